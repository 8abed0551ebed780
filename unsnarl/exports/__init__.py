"""Files in, messages out: message JSON Lines and the chat exports, a reader a file."""

from unsnarl.exports.source import Source, UnknownFormatError

__all__ = ["Source", "UnknownFormatError"]
