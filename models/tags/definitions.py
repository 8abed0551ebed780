"""Tags that a group defines for itself by a name and a few words, and the file that lists them."""

import re
from dataclasses import dataclass
from pathlib import Path

from unsnarl.errors import InputError
from unsnarl.files import File

MAX_NAME_CHARS = 40
MAX_WORDS = 100
MAX_WORD_CHARS = 60

_COLON = re.compile("[:：]")
_COMMAS = re.compile("[,;，；、]")
_GROUP = re.compile(r"\[(.+)\]")
_COMMENT = re.compile(r"#(\s|$)")


@dataclass(frozen=True)
class TagDefinition:
    """A tag for threads that use its name or one of its words."""

    name: str
    words: tuple[str, ...] = ()
    """Words or short phrases."""
    group: str | None = None
    """The group whose tag it is. None is every group."""

    def __post_init__(self) -> None:
        if isinstance(self.words, str):
            raise InputError(f"the words of the tag {self.name} are one string; give a list of words")
        object.__setattr__(self, "words", tuple(self.words))
        if not (0 < len(self.name.strip()) <= MAX_NAME_CHARS and self.name.isprintable()):
            raise InputError(
                f"a tag needs a name of 1 to {MAX_NAME_CHARS} characters, as in `homework: essay, worksheet`"
            )
        if len(self.words) > MAX_WORDS or any(len(word) > MAX_WORD_CHARS for word in self.words):
            raise InputError(
                f"the tag {self.name} may have {MAX_WORDS} words or phrases of {MAX_WORD_CHARS} characters each; "
                "put commas between them"
            )

    @classmethod
    def parse(cls, line: str, group: str | None = None) -> "TagDefinition":
        """Read `homework: essay, problem set` or `homework essay worksheet`. Without commas, spaces part words."""
        line = " ".join(line.strip().removeprefix("#").split())
        name, *rest = _COLON.split(line, maxsplit=1) if _COLON.search(line) else line.split(" ", 1)
        listed = "".join(rest)
        words = map(str.strip, _COMMAS.split(listed) if _COMMAS.search(listed) else listed.split())
        return cls(name.strip(" ,，").replace(" ", "-"), tuple(dict.fromkeys(filter(None, words))), group)


def read_definitions(path: Path | str) -> tuple[TagDefinition, ...]:
    """A file with one tag a line. The tags below a line `[GROUP]` are that group's only."""
    file, group, definitions = File.on_disk(Path(path)), None, []
    with file.named_in_errors():
        for line in map(str.strip, file.lines()):
            if heading := _GROUP.fullmatch(line):
                group = heading[1].strip()
            elif line and not _COMMENT.match(line):
                definitions.append(TagDefinition.parse(line, group))
    return tuple(definitions)
