"""Texts to vectors: static (the `fast` profile) or from a transformer (`accurate`)."""
