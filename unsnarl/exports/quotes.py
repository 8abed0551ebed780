"""Finds the message that a WeChat quote repeats, since its exports give the words and not the id."""

REMEMBERED = 100_000
_OPENING = 24


class QuoteIndex:
    """The latest messages of one file, by who wrote them, when, and how they begin."""

    def __init__(self) -> None:
        self._recent: dict[int, str] = {}
        self._older: dict[int, str] = {}
        self._count = 0

    def remember(self, group: str, sender: str, id: str, text: str, stamp: str = "") -> None:
        """Note a message. `stamp` is its time as a quote would write it, in formats whose quotes have one."""
        self._count += 1
        if self._count % REMEMBERED == 0:
            self._recent, self._older = {}, self._recent
        for key in _keys(group, sender, text, stamp):
            self._recent[key] = id

    def find(self, group: str, sender: str, text: str, stamp: str = "") -> str | None:
        """The id of the latest message that fits the quote best."""
        found = (self._recent.get(key) or self._older.get(key) for key in _keys(group, sender, text, stamp))
        return next(filter(None, found), None)


def _keys(group: str, sender: str, text: str, stamp: str) -> list[int]:
    """Best first. A spreadsheet drops the seconds of a time, and media is not quoted as it was written."""
    opening = "".join(text[: 4 * _OPENING].split())[:_OPENING]
    if not stamp:
        return [hash((group, sender, opening))]
    minute = stamp[:-3]
    return [hash((group, sender, *parts)) for parts in ((stamp, opening), (minute, opening), (stamp,))]
