"""What people read: thread records, digests and chapters, made from annotated events."""

from unsnarl.threads.analysis import ChatAnalysis
from unsnarl.threads.digest import digest_size
from unsnarl.threads.history import by_group, by_thread, fold
from unsnarl.threads.labels import MessageLabel, label_of, with_labels
from unsnarl.threads.llm import Llm
from unsnarl.threads.narrator import Narrator
from unsnarl.threads.scope import Scope, parse_scope
from unsnarl.threads.summaries import (
    Chapter,
    Digest,
    DigestEntry,
    Point,
    Section,
    ThreadStatus,
    ThreadSummary,
)

__all__ = [
    "Chapter",
    "ChatAnalysis",
    "Digest",
    "DigestEntry",
    "Llm",
    "MessageLabel",
    "Narrator",
    "Point",
    "Scope",
    "Section",
    "ThreadStatus",
    "ThreadSummary",
    "by_group",
    "by_thread",
    "digest_size",
    "fold",
    "label_of",
    "parse_scope",
    "with_labels",
]
