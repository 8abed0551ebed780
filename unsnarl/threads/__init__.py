"""What people read: thread records, digests and chapters, made from annotated events."""

from unsnarl.models.summary.llm import Llm
from unsnarl.threads.history import by_group, by_thread, fold
from unsnarl.threads.narrator import Narrator
from unsnarl.threads.scope import Scope, parse_scope
from unsnarl.threads.status import open_question, status_of
from unsnarl.threads.story import Chapter, Digest, Point, Story

__all__ = [
    "Chapter",
    "Digest",
    "Llm",
    "Narrator",
    "Point",
    "Scope",
    "Story",
    "by_group",
    "by_thread",
    "fold",
    "open_question",
    "parse_scope",
    "status_of",
]
