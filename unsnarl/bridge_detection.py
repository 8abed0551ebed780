"""Telling a bridge, as its messages arrive, from a person who quotes a line in a bridge's form."""

from unsnarl.bridges import RelayedLine, parse_relayed
from unsnarl.schema import Message
from unsnarl.window import Group, Member

_LINES_NEEDED = 4
_TAGGED_LINES_NEEDED = 2
"""For lines that also name a platform, as in `[discord] <name> text`."""
_MAX_LINES = 12
_OWN_WORDS_PENALTY = 3
"""A bridge says little of its own, and a person little else."""


def relayed_name(group: Group, account: Member, message: Message) -> str | None:
    """Whose words a message passes on, if its account is a bridge. Counts the message as evidence either way."""
    line = parse_relayed(message.text)
    if not line:
        if account.n_relay_lines:
            account.n_relay_lines = max(account.n_relay_lines - _OWN_WORDS_PENALTY, 0)
        return None
    if account.n_relay_lines < _LINES_NEEDED and _is_quotation(group, line):
        return None
    account.n_relay_lines = min(account.n_relay_lines + 1, _MAX_LINES)
    needed = 1 if message.bot else _TAGGED_LINES_NEEDED if message.text.startswith("[") else _LINES_NEEDED
    # `n_said` counts only what the account said for itself. Someone who talks must paste many lines in a row.
    needed += min(max(account.n_said - account.n_relay_lines + 1, 0), _LINES_NEEDED) * (not message.bot)
    return line.name if account.n_relay_lines >= needed else None


def _is_quotation(group: Group, line: RelayedLine) -> bool:
    """Whether it pastes several lines of a log, or repeats what that member has just said here."""
    if any(map(parse_relayed, line.text.splitlines()[1:])):
        return True
    name, words = line.name.lstrip("@+").lower(), line.text[:20].lower()
    return any(
        entry.author.name.lower() == name and words in entry.message.text.lower() for entry in group.entries
    )
