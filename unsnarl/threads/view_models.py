"""The models that views use, each loaded on first use."""

from functools import cached_property
from typing import TYPE_CHECKING

from unsnarl.threads.glossary import Glossary

if TYPE_CHECKING:
    from unsnarl.models.marks.predictor import MarksPredictor
    from unsnarl.models.registry import ModelRegistry
    from unsnarl.models.segment.predictor import Segmenter
    from unsnarl.models.tags.predictor import Tagger
    from unsnarl.threads.search import Searcher
    from unsnarl.threads.titles import Titler


class ViewModels:
    """They hold no chat text, beyond single words and names."""

    def __init__(self, registry: "ModelRegistry") -> None:
        self.registry = registry
        self.glossary = Glossary(registry.static.idf)

    @cached_property
    def marks(self) -> "MarksPredictor":
        """Tells what asks, answers and matters."""
        from unsnarl.models.marks.predictor import MarksPredictor

        return MarksPredictor(self.registry)

    @cached_property
    def titler(self) -> "Titler":
        """Names threads."""
        from unsnarl.threads.titles import Titler

        return Titler(self.registry, self.glossary)

    @cached_property
    def tagger(self) -> "Tagger":
        """Tags threads."""
        from unsnarl.models.tags.predictor import Tagger

        return Tagger(self.registry)

    @cached_property
    def segmenter(self) -> "Segmenter":
        """Finds where chapters start."""
        from unsnarl.models.segment.predictor import Segmenter

        return Segmenter(self.registry)

    @cached_property
    def searcher(self) -> "Searcher":
        """Matches a query."""
        from unsnarl.threads.search import Searcher

        return Searcher(self.registry, self.glossary)
