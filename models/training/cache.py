"""Transformer vectors kept on disk, so that a text is encoded once across training runs."""

import hashlib
import sqlite3
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.encoders.base import Encoded, Encoder
from unsnarl.progress import track

_CHUNK = 2048


class CachedEncoder:
    """Wraps an encoder with a progress bar and a store of its results."""

    def __init__(self, encoder: Encoder, folder: Path | None) -> None:
        """With no `folder`, the store is temporary."""
        self._encoder = encoder
        self.name, self.width = encoder.name, encoder.width
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(folder / "vectors.sqlite" if folder else "", timeout=600)
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("CREATE TABLE IF NOT EXISTS texts (key BLOB PRIMARY KEY, sentence, ids, vectors)")

    def encode(self, texts: Sequence[str], max_tokens: int = 64) -> Encoded:
        """As the wrapped encoder, with token vectors in float16."""
        keys = [hashlib.sha1(f"{self.name}\0{max_tokens}\0{text}".encode()).digest() for text in texts]
        missing = {key: text for key, text in zip(keys, texts, strict=True) if not self._row(key, "1")}
        waiting = sorted(missing, key=lambda key: len(missing[key]))
        for start in track(range(0, len(waiting), _CHUNK), "Encoding"):
            chunk = waiting[start : start + _CHUNK]
            self._store(chunk, self._encoder.encode([missing[key] for key in chunk], max_tokens))
        sentences, ids, vectors = bytearray(), bytearray(), bytearray()
        offsets = [0]
        for key in keys:
            row = self._row(key, "sentence, ids, vectors")
            for column, value in zip((sentences, ids, vectors), row, strict=True):
                column += value
            offsets.append(len(ids) // 8)
        return Encoded(
            sentences=np.frombuffer(sentences, np.float32).reshape(-1, self.width),
            offsets=np.array(offsets),
            ids=np.frombuffer(ids, np.int64),
            rows=np.arange(offsets[-1]),
            table=np.frombuffer(vectors, np.float16).reshape(-1, self.width),
        )

    def embed(self, texts: Sequence[str]) -> Floats:
        """As the wrapped encoder. Sentence embeddings alone are not stored."""
        starts = track(range(0, len(texts), _CHUNK), "Encoding")
        return np.concatenate([self._encoder.embed(texts[start : start + _CHUNK]) for start in starts])

    def _row(self, key: bytes, columns: str) -> tuple[bytes, ...]:
        return self._db.execute(f"SELECT {columns} FROM texts WHERE key = ?", (key,)).fetchone() or ()

    def _store(self, keys: list[bytes], encoded: Encoded) -> None:
        with self._db:
            for index, key in enumerate(keys):
                tokens = slice(*encoded.offsets[index : index + 2])
                vectors = encoded.table[encoded.rows[tokens]].astype(np.float16)
                arrays = (encoded.sentences[index], encoded.ids[tokens], vectors)
                self._db.execute(
                    "INSERT OR IGNORE INTO texts VALUES (?, ?, ?, ?)", (key, *(a.tobytes() for a in arrays))
                )
