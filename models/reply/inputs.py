"""From entries to the inputs of the network's parts. Training and serving both use this."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from unsnarl.models.arrays import Array, Floats, Ints, unit
from unsnarl.models.device import (
    DeviceArray,
    arange,
    at_least,
    cast,
    gather,
    in_order,
    namespace,
    to_device,
    zeros,
)
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.feature_cache import FeatureCache, rows_of
from unsnarl.models.features import message
from unsnarl.models.features.grams import rarest_grams
from unsnarl.models.features.pair import PAIR
from unsnarl.models.features.pair_source import Pairs
from unsnarl.models.features.selection import AllPlaces, Selection
from unsnarl.models.features.storing import N_KEYWORDS, store_messages
from unsnarl.models.features.thread import THREAD, Forest, WindowFacts
from unsnarl.models.features.windows import Windows
from unsnarl.models.lexicon import Lexicon
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.graph import WindowGraph, build_graph
from unsnarl.models.reply.word_pairs import look_up_pmi
from unsnarl.window import Entry

N_FIRST_TOKENS, N_LAST_TOKENS = 16, 4
"""What the reader gets of a long message."""
N_READ_TOKENS = N_FIRST_TOKENS + N_LAST_TOKENS
_STATISTICS = ("pmi_codes", "pmi_values", "gram_weights", "centre", "lexicon")
_BARRED = -1e4
_DAY = 86_400


class Shortlist(NamedTuple):
    """The candidates that are left of each window, with their features. The first axis is the window."""

    places: DeviceArray
    """[candidates]: in order, with place 0 first."""
    rows: DeviceArray
    features: DeviceArray
    """[candidates, pair features]"""
    mask: DeviceArray
    barred: DeviceArray
    """Added to the logits: far below zero for a candidate that cannot be the parent, a little for an old one."""
    word_edges: DeviceArray
    """[candidates, N_KEYWORDS]: the TF-IDF weight of each of the new message's keywords in each."""
    facts: WindowFacts

    @property
    def pick(self) -> Selection:
        """Takes these candidates' share of an array over all places."""
        return Selection(self.places, self.facts.rows.shape[1])

    def subset(self, windows: DeviceArray) -> "Shortlist":
        """Some of the windows, by index."""
        facts = WindowFacts(*(array[windows] for array in self.facts))
        return Shortlist._make([*(array[windows] for array in self[:-1]), facts])

    @classmethod
    def joined(cls, parts: Sequence["Shortlist"]) -> "Shortlist":
        """Several on the host, end to end."""
        *arrays, facts = zip(*parts, strict=True)
        joined_facts = WindowFacts(*map(np.concatenate, zip(*facts, strict=True)))
        return cls._make([*map(np.concatenate, arrays), joined_facts])


class ReplyInputs:
    """Keeps each message's features in its row of the cache, and assembles windows from the rows."""

    def __init__(
        self, cache: FeatureCache, config: ReplyConfig, word_vectors: Floats, arrays: Mapping[str, Array]
    ) -> None:
        """`arrays` holds what the model counted on its training chat."""
        self.cache, self.config = cache, config
        self.statistics = {name: arrays[name] for name in _STATISTICS if name in arrays}
        self.message_columns = message.MESSAGE.read_by(config)
        self.pair_columns, self.thread_columns = PAIR.read_by(config), THREAD.read_by(config)
        self.pruner_columns = PAIR.select(config.features.get("pruner", ()))
        lexicon = Lexicon(self.statistics.get("lexicon", np.zeros(0, np.int32)))
        tables = {name: self.statistics[name] for name in ("pmi_codes", "pmi_values", "gram_weights")}
        tables |= {
            "word_vectors": word_vectors,
            "lexicon_rows": lexicon.rows(np.arange(len(word_vectors))),
            "message_columns": np.array(message.indexes(self.message_columns.names)),
        }
        self._tables = {name: to_device(table, cache.device) for name, table in tables.items()}

    def check_widths(self, weights: Mapping[str, Array]) -> None:
        """Refuse a config whose lists of features do not fit the weights."""
        self.pair_columns.check_width(weights["ranker.pair.weight"].shape[1], "reply")
        self.thread_columns.check_width(weights["ranker.thread.weight"].shape[1], "reply")
        self.message_columns.check_width(
            weights["arrival.mix.0.weight"].shape[1] - self.config.text_width, "reply"
        )
        if self.config.n_candidates:
            self.pruner_columns.check_width(weights["pruner.hidden.weight"].shape[1], "reply")

    def store(self, entries: Sequence[Entry], words: EncodedWords, sentences: Floats | None) -> None:
        """Compute the per-message features. `sentences` are a transformer's embeddings, if the model has one."""
        store_messages(self.cache, entries, words)
        texts, messages = [entry.content for entry in entries], [entry.message for entry in entries]
        grams, scales = rarest_grams(texts, self.statistics["gram_weights"], self.config.n_grams)
        tokens, n_tokens = _read_tokens(words)
        self.cache.put(
            rows_of(entries),
            grams=grams,
            gram_scale=scales,
            tokens=tokens.astype(np.uint16),
            n_tokens=n_tokens,
            # Hashes of ids are compared only inside this process. 0 stands for none.
            id_hash=np.array([hash(m.id) | 1 for m in messages], np.int64),
            reply_hash=np.array([hash(m.reply_to) | 1 if m.reply_to else 0 for m in messages], np.int64),
            root_hash=np.array([hash(m.thread_root) | 1 if m.thread_root else 0 for m in messages], np.int64),
        )
        if sentences is not None:
            centred = unit(sentences - self.statistics.get("centre", 0))
            self.cache.put(rows_of(entries), sentence_embedding=centred)

    def embeddings(self, rows: DeviceArray) -> DeviceArray:
        """The sentence embeddings of the model's encoder."""
        return self.cache.get(
            "sentence_embedding" if "sentence_embedding" in self.cache else "static_embedding", rows
        )

    def arrival(self, rows: DeviceArray, max_tokens: int | None = None) -> tuple[DeviceArray, ...]:
        """The inputs of `network.MessageEncoder` for these rows. To say how long the longest is spares padding."""
        cache, vectors = self.cache, self._tables["word_vectors"]
        tokens, last = cache.get("tokens", rows)[:, :max_tokens], cache.get("n_tokens", rows)[:, None] - 1
        step = arange(tokens.shape[1], tokens)
        # The first, second and last token, where "yes", "thanks" and "?" stand.
        edges = namespace(last).concatenate([last * 0, cast(last > 0, "int64"), at_least(last, 0)], axis=1)
        inputs = (
            cache.get("message_features", rows)[:, self._tables["message_columns"]],
            self.embeddings(rows),
            gather(vectors, tokens[arange(len(rows), rows)[:, None], edges]),
            self._keywords(rows),
            cache.get("word_weights", rows)[:, :N_KEYWORDS],
        )
        if not self.config.reader_width:
            return inputs
        return (
            *inputs,
            gather(vectors, tokens),
            gather(self._tables["lexicon_rows"], tokens),
            cast(step <= last),
        )

    def windows(self, rows: DeviceArray) -> Windows:
        """The windows whose messages have these rows."""
        return Windows(self.cache, rows, self._tables)

    def pruner(self, windows: Windows) -> DeviceArray:
        """The input of `network.Pruner`: [features, windows, places]."""
        return self.pruner_columns.planes(Pairs(windows, AllPlaces(windows.rows)), windows.mask)

    def shortlist(self, windows: Windows, pruner_logits: DeviceArray | None) -> Shortlist:
        """The start and the pruner's best candidates, or all of them if the model has no pruner."""
        xp, barred = windows.xp, self._barred(windows)
        if pruner_logits is None:
            pick: Selection = AllPlaces(windows.rows)
        else:
            logits = pruner_logits + barred + _BARRED * cast(~windows.mask)
            logits[:, 0] = -_BARRED
            best = xp.argsort(-logits, stable=True)[:, : self.config.n_candidates]
            pick = Selection(in_order(best), len(windows.place))
        pairs = Pairs(windows, pick)
        return Shortlist(
            places=pick.places,
            rows=pick(windows.rows),
            features=self.pair_columns.compute(pairs, pairs.mask),
            mask=cast(pairs.mask),
            barred=pick(barred) - self.config.fading * xp.log(at_least(pairs.age / _DAY, 1)),
            word_edges=pairs.shared[..., :N_KEYWORDS],
            facts=WindowFacts(*(getattr(windows, name) for name in WindowFacts._fields)),
        )

    def graph(self, shortlist: Shortlist, draft: DeviceArray) -> WindowGraph:
        """The graphs of these windows, given their `draft` probabilities [windows, places].

        The earlier messages' drafts must be stored.
        """
        forest = Forest(shortlist.facts, shortlist.pick, self.cache["draft"], draft)
        new = shortlist.rows[:, 0]
        return build_graph(
            forest,
            n_users=self.config.n_users,
            features=shortlist.features,
            thread_features=self.thread_columns.compute(forest, shortlist.mask > 0),
            mask=shortlist.mask,
            word_vectors=self._keywords(new),
            word_edges=shortlist.word_edges,
            word_pmi=look_up_pmi(self._tables, self.cache.get("word_ids", new)),
        )

    def native_links(self, rows: DeviceArray) -> DeviceArray:
        """[windows, places]: 1 at each native reply's parent, or at place 0 if that has left the window."""
        replies = self.cache.get("reply_hash", rows[:, :1])
        links = cast((self.cache.get("id_hash", rows) == replies) & (replies != 0))
        links[:, 0] = cast(replies[:, 0] != 0) * (1 - links[:, 1:].sum(axis=1)).clip(0, 1)
        return links

    def _barred(self, windows: Windows) -> DeviceArray:
        """A parent is never across the wall of a platform's thread container, and nothing starts inside one."""
        roots = self.cache.get("root_hash", windows.rows)
        if not roots.any():
            return zeros(roots.shape, roots)
        inside = (roots == roots[:, :1]) | (self.cache.get("id_hash", windows.rows) == roots[:, :1])
        barred = ~inside
        barred[:, 0] = (roots[:, 0] != 0) & (inside & windows.earlier).any(axis=1)
        return _BARRED * cast(barred)

    def _keywords(self, rows: DeviceArray) -> DeviceArray:
        return gather(self._tables["word_vectors"], self.cache.get("word_ids", rows))


def _read_tokens(encoded: EncodedWords) -> tuple[Ints, Ints]:
    """The ids [messages, tokens] of each message's first and last tokens, and how many there are."""
    lengths, step = encoded.lengths[:, None], np.arange(N_READ_TOKENS)
    skipped = np.maximum(lengths - len(step), 0) * (step >= N_FIRST_TOKENS)
    ids = encoded.ids.take(encoded.offsets[:-1, None] + step + skipped, mode="clip") * (step < lengths)
    return ids, np.minimum(lengths[:, 0], len(step))
