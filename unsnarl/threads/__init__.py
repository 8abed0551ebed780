"""What people read: thread records, digests and chapters, made from annotated events."""

from unsnarl.threads.history import by_group, by_thread, fold
from unsnarl.threads.llm import Llm
from unsnarl.threads.narrator import Narrator
from unsnarl.threads.scope import Scope, parse_scope
from unsnarl.threads.status import open_question, status_of
from unsnarl.threads.summaries import Chapter, Digest, Point, ThreadSummary

__all__ = [
    "Chapter",
    "Digest",
    "Llm",
    "Narrator",
    "Point",
    "Scope",
    "ThreadSummary",
    "by_group",
    "by_thread",
    "fold",
    "open_question",
    "parse_scope",
    "status_of",
]
