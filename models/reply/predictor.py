"""Ranks the candidates of each new message."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from unsnarl.errors import needs_extra
from unsnarl.models.arrays import Array, Floats, Ints
from unsnarl.models.device import CPU, DeviceArray, highest, softmax, to_device, to_host
from unsnarl.models.encoders.static import EncodedWords
from unsnarl.models.feature_cache import FeatureCache, row_matrix, rows_of
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import Ranking, rank
from unsnarl.models.reply.config import ReplyConfig
from unsnarl.models.reply.drafts import draft_origins, link_drafts, store_drafts
from unsnarl.models.reply.inputs import N_READ_TOKENS, ReplyInputs, Shortlist
from unsnarl.window import Entry, Rewrite

# Windows at a time: on a CPU, few enough for their arrays to stay in its cache.
_CPU_BATCH, _GPU_BATCH = 128, 512


class ReplyPredictor:
    """A cascade: the pruner keeps a few candidates, the draft scores them, and the graph decides what it doubts."""

    def __init__(self, library: ModelRegistry) -> None:
        model = library.load("reply", ReplyConfig)
        self.config = model.config
        self.cache = FeatureCache(model.device)
        self.encoder = library.encoder(model.config.encoder)
        self._n_places = library.settings.window + 1
        self._batch = _CPU_BATCH if model.device == CPU else _GPU_BATCH
        self._inputs = ReplyInputs(self.cache, model.config, library.static.table, model.weights)
        self._inputs.check_widths(model.weights)
        self._arrival, self._draft, self._ranker = map(model.device_part, ("arrival", "draft", "ranker"))
        self._pruner = model.device_part("pruner") if model.config.n_candidates else None
        self._reranker = None
        if model.config.reranker:
            with needs_extra("torch"):
                from unsnarl.models.reply.reranker import Reranker
            self._reranker = Reranker(model.config, model.weights, library.torch_device)

    def read(self, entries: Sequence[Entry], words: EncodedWords, sentences: Floats | None) -> None:
        """Compute the per-message features and states of entries. `sentences` are a transformer's embeddings."""
        self._inputs.store(entries, words, sentences)
        store_drafts(self.cache, entries, self._n_places)
        rows = rows_of(entries)
        for batch in words.by_length(self._batch, N_READ_TOKENS):
            some = to_device(rows[batch], self.cache.device)
            inputs = self._inputs.arrival(some, int(words.lengths[batch[-1]]))
            self.cache.put(some, reply_state=self._arrival(*inputs)[0])

    def rank(
        self, windows: Sequence[Sequence[Entry]], wanted: Sequence[bool], rewrites: Sequence[Rewrite]
    ) -> list[Ranking]:
        """Rank the `wanted` ones of windows whose entries have been read, given in order of arrival.

        The others get an empty ranking, and only their draft: for a native reply, that is its link.
        """
        rows, is_wanted = row_matrix(windows, self._n_places), np.array(wanted, bool)
        is_native = np.array([window[0].message.reply_to is not None for window in windows])
        origins = draft_origins(rewrites)
        rankings: list[Ranking] = [[] for _ in windows]
        for start in range(0, len(windows), self._batch):
            some = slice(start, start + self._batch)
            for index, ranking in self._rank(rows[some], is_native[some], is_wanted[some], origins):
                rankings[start + index] = ranking
        return self._reranker.rerank(windows, rankings) if self._reranker else rankings

    def _rank(
        self, host_rows: Ints, is_native: Array, is_wanted: Array, origins: Mapping[int, int]
    ) -> Iterable[tuple[int, Ranking]]:
        device = self.cache.device
        rows = to_device(host_rows, device)
        links = np.zeros(host_rows.shape, np.float32)
        if is_native.any():
            links = to_host(self._inputs.native_links(rows))
        scored = (is_wanted | ~is_native).nonzero()[0]
        if not len(scored):
            link_drafts(self.cache, host_rows, links, origins)
            return []
        windows = self._inputs.windows(rows[to_device(scored, device)])
        pruner_logits = self._pruner(self._inputs.pruner(windows))[0] if self._pruner else None
        shortlist = self._inputs.shortlist(windows, pruner_logits)
        states = self.cache.get("reply_state", shortlist.rows)
        texts = states if self.config.draft_reads_states else self._inputs.embeddings(shortlist.rows)
        probabilities = _probabilities(self._draft(shortlist.features, texts, shortlist.mask)[0], shortlist)
        draft = shortlist.pick.spread(probabilities)
        links[scored] = np.where(is_native[scored, None], links[scored], to_host(draft))
        link_drafts(self.cache, host_rows, links, origins)

        is_sure = to_host(highest(probabilities, 1)) > self.config.sure_above
        doubtful = to_device((is_wanted[scored] & ~is_sure).nonzero()[0], device)
        if len(doubtful):
            some = shortlist.subset(doubtful)
            logits = self._ranker(states[doubtful], *self._inputs.graph(some, draft[doubtful]))[0]
            probabilities[doubtful] = _probabilities(logits, some)
        kept = is_wanted[scored]
        return zip(
            scored[kept].tolist(),
            rank(to_host(shortlist.places)[kept], to_host(probabilities)[kept]),
            strict=True,
        )


def _probabilities(logits: DeviceArray, shortlist: Shortlist) -> DeviceArray:
    return softmax(logits[..., 0] + shortlist.barred)
