"""Texts to vectors: static (the `fast` profile) or from a transformer (`accurate`)."""

TEACHER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
"""The encoder of the `accurate` profile, and the one that the static vectors imitate."""
RETRIEVER = "ibm-granite/granite-embedding-107m-multilingual@d6cffd338414d6a1c1f5decfad5fec62eebc90d5#first"
"""That profile's encoder for replies. It learned to match questions with answers, not with paraphrases."""
