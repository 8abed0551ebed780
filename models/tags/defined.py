"""Giving texts the tags that a group has defined, with no training."""

import re
from collections import Counter
from collections.abc import Sequence

from unsnarl.models.encoders.static import StaticEncoder
from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.models.tags.phrases import PhraseIndex, Units, units_of
from unsnarl.models.tags.terms import MAX_CHARS

MIN_FORM_SIMILARITY = 0.7
"""Another form of a word counts if their vectors are this close: "exam" for "exams", but not "new" for "news"."""

_ENGLISH_WORD = re.compile("[a-z]{4,}")
_ENDINGS = ("", "e", "y", "s", "es", "ies", "ed", "ied", "ing")


class DefinedTagger:
    """Matches texts against the words of definitions.

    It does not guess from other words near in meaning: with static vectors, most such guesses are wrong.
    """

    def __init__(self, definitions: Sequence[TagDefinition], static: StaticEncoder) -> None:
        self._names = [definition.name for definition in definitions]
        listed = ([units_of(word) for word in (tag.name, *tag.words)] for tag in definitions)
        phrases = ([form for phrase in own if phrase for form in _forms(phrase, static)] for own in listed)
        self._phrases = PhraseIndex(phrases, plurals=True)

    def tag(self, text: str, model_tags: Sequence[str] = ()) -> list[str]:
        """The tags whose words a text holds, the most often first. The tags that the model gave count as words."""
        units = units_of(" ".join([text[:MAX_CHARS], *model_tags]))
        counts = Counter(tag for match in self._phrases.find(units) for tag in match.tags)
        return [self._names[tag] for tag, _ in counts.most_common()]


def _forms(phrase: Units, static: StaticEncoder) -> list[Units]:
    """A phrase, and the same with each inflection of its last word that keeps the meaning."""
    *first, word = phrase
    if not _ENGLISH_WORD.fullmatch(word):
        return [phrase]
    stems = {word.removesuffix(ending) for ending in _ENDINGS}
    forms = sorted({stem + ending for stem in stems for ending in _ENDINGS} - {word})
    encoded = static.encode([word, *forms])
    # An unknown word is spelled with pieces, so its vector says nothing of its form.
    word_known, *known = encoded.keys[encoded.offsets[:-1]] == encoded.ids[encoded.offsets[:-1]]
    close = encoded.sentences[1:] @ encoded.sentences[0] >= MIN_FORM_SIMILARITY
    kept = (
        form
        for form, form_known, form_close in zip(forms, known, close, strict=True)
        if (form_close if word_known and form_known else form + "s" == word)
    )
    return [phrase, *((*first, form) for form in kept)]
