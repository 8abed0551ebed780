"""Reads chat exports as messages.

`source` is the entry point. `folders` lists an export's files, `formats` picks the reader of each (one module
for each format), and `sorting` puts the readers' messages in order.
"""

from unsnarl.exports.refusals import UnknownFormatError
from unsnarl.exports.source import Source

__all__ = ["Source", "UnknownFormatError"]
