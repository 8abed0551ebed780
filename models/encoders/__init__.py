"""Texts to vectors: static (the `fast` profile) or from a transformer (`accurate`)."""

TEACHER = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)
"""The encoder that the static vectors imitate."""
ACCURATE = "ibm-granite/granite-embedding-107m-multilingual@d6cffd338414d6a1c1f5decfad5fec62eebc90d5#first"
"""The encoder that the `accurate` profile trains with. A stored model names its own."""
