"""Giving texts the tags that a group has defined, with no training."""

from collections import Counter
from collections.abc import Sequence

from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.models.tags.phrases import PhraseIndex, units_of


class DefinedTagger:
    """Matches texts against definitions."""

    def __init__(self, definitions: Sequence[TagDefinition], static: StaticEncoder) -> None:
        self._names = [definition.name for definition in definitions]
        self._phrases = PhraseIndex.with_plurals((tag.name, *tag.words) for tag in definitions)

    def tag(self, texts: Sequence[str]) -> list[list[str]]:
        """The tags that fit each text, best first."""
        counts = (
            Counter(tag for match in self._phrases.find(units_of(text)) for tag in match.tags)
            for text in texts
        )
        return [[self._names[tag] for tag, _ in count.most_common()] for count in counts]
