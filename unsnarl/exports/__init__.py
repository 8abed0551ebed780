"""Files in, messages out.

`source` is the way in. `folders` lists an export's files, `formats` picks the reader of each (a module a
format), and `timeline` puts what the readers give in order.
"""

from unsnarl.exports.formats import UnknownFormatError
from unsnarl.exports.source import Source

__all__ = ["Source", "UnknownFormatError"]
