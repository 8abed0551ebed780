"""Texts to vectors: static (the `fast` profile) or from a transformer (`accurate`)."""

TEACHER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
"""The encoder of the `accurate` profile, and the one that the static vectors imitate."""
