"""The optional LLM: it labels a chat, and the views are made from its labels. See docs/llm.md."""

from unsnarl.threads.llm.client import Llm
from unsnarl.threads.llm.labelling import Labeller

__all__ = ["Labeller", "Llm"]
