"""Runs the models over a batch of newly admitted messages, and fills in their annotations."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple, Protocol, cast

from unsnarl.models.classify.config import ACT
from unsnarl.models.classify.predictor import Classifier
from unsnarl.models.device import to_device, to_host
from unsnarl.models.encoders.base import MAX_TOKENS, Encoded, Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS, EncodedWords
from unsnarl.models.feature_cache import rows_of
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import Ranking, calibrate, choose, doubts_start, with_similarity
from unsnarl.models.reply.drafts import draft_of
from unsnarl.models.reply.predictor import ReplyPredictor
from unsnarl.models.topic.clusters import assign_topic, extend_topic, topic_shares
from unsnarl.models.topic.predictor import TopicPredictor, group_context, is_group_context, thread_context
from unsnarl.schema import Act, Event
from unsnarl.window import Annotation, Entry, Group, Rewrite

_SETTLED = ("parent", "parent_source", "confidence", "thread", "topic_shift", "topic_score", "topic", "act")
_DIGITS = 5
_CHECK_EVERY = 8
"""The model ranks one in this many of a sender's native replies, for a probe to measure it by."""

_Encode = Callable[[Encoder, int], Encoded]


class Probe(Protocol):
    """Lets a host measure the engine, which itself reads no clock."""

    def stage(self, name: str) -> AbstractContextManager[object]:
        """Entered around `encoder`, `reply`, `topic` and `classify`, once or more for each batch."""
        ...

    def native_reply(self, agreed: bool) -> None:
        """Told, for a sample of the native replies, whether the model would have chosen the same parent."""
        ...


class Arrival(NamedTuple):
    """A new message, with what its group held when it came."""

    group: Group
    window: list[Entry]
    """Its own entry, then its candidates, newest first."""
    anchor: Annotation | None
    """The annotation of the message that its `reply_to`, or else its `thread_root`, names."""
    published: Event | None
    """In a replay, the answer to keep."""


class Annotator:
    """The networks take the whole batch at once. Only the cheap choices between them go in order of arrival."""

    def __init__(self, library: ModelRegistry, probe: Probe | None, *, topics: bool) -> None:
        self._names_topics = topics
        self._static = library.static
        self._probe = probe
        self._stage: Callable[[str], AbstractContextManager[object]] = probe.stage if probe else nullcontext
        self._reply = ReplyPredictor(library)
        self.cache = self._reply.cache
        self._topic = TopicPredictor(library, self.cache)
        self._act = Classifier(library, ACT)
        self._classifiers = {name: Classifier(library, f"labels/{name}") for name in library.names("labels")}

    def annotate(
        self, arrivals: Sequence[Arrival], stale: Sequence[Entry], rewrites: Sequence[Rewrite]
    ) -> None:
        """Annotate the arrivals. `stale` are earlier entries without vectors; `rewrites` came among the arrivals."""
        if stale := [*stale, *(new for _, new in rewrites)]:
            self._read(stale)
        windows = [arrival.window for arrival in arrivals]
        encode = self._read([window[0] for window in windows])
        with self._stage("reply"):
            rankings = self._reply.rank(windows, list(map(self._needs_ranking, arrivals)), rewrites)
        with self._stage("topic"):
            in_group = self._weigh_starts(windows, rankings)
        with self._stage("reply"):
            for arrival, ranking in zip(arrivals, rankings, strict=True):
                self._link(arrival, ranking)
        if self._names_topics:
            with self._stage("topic"):
                self._assign_topics(arrivals, in_group)
        with self._stage("classify"):
            acts = self._act.predict(encode(self._act.encoder, self._act.max_tokens))
            labels = {
                name: c.predict(encode(c.encoder, c.max_tokens)) for name, c in self._classifiers.items()
            }
            for index, (arrival, act) in enumerate(zip(arrivals, acts, strict=True)):
                _label(arrival, cast(Act, act), {name: found[index] for name, found in labels.items()})
        self.cache.release(old for old, _ in rewrites)

    def draft_of(self, entry: Entry) -> bytes:
        """The one part of an entry's row that cannot be made again from its text."""
        return draft_of(self.cache, entry)

    def refresh(self, rewrites: Sequence[Rewrite]) -> None:
        """Free the old entries' rows, which no waiting message needs. The new entries are stale."""
        for old, new in rewrites:
            new.draft = self.draft_of(old)
        self.cache.release(old for old, _ in rewrites)

    def _read(self, entries: Sequence[Entry]) -> _Encode:
        """Make the entries' vectors. Returns their encodings, of which each is computed once."""
        texts = [entry.content for entry in entries]
        encode = cast(_Encode, cache(lambda encoder, max_tokens: encoder.encode(texts, max_tokens)))
        self.cache.assign(entries)
        with self._stage("encoder"):
            words = cast(EncodedWords, encode(self._static, MESSAGE_TOKENS))
            for_topic = (
                words if self._topic.encoder is self._static else encode(self._topic.encoder, MAX_TOKENS)
            )
            sentences = None if self._reply.encoder is self._static else self._reply.encoder.embed(texts)
        with self._stage("reply"):
            self._reply.read(entries, words, sentences)
        with self._stage("topic"):
            self._topic.read(entries, for_topic)
        return encode

    def _needs_ranking(self, arrival: Arrival) -> bool:
        entry = arrival.window[0]
        is_checked = self._probe is not None and entry.author.n_replies % _CHECK_EVERY == 0
        return not arrival.published and (is_checked or not entry.message.reply_to)

    def _weigh_starts(self, windows: Sequence[list[Entry]], rankings: list[Ranking]) -> dict[int, float]:
        """Where a start is in doubt, a message that is unlike the group's recent talk is likelier to be one.

        Returns those messages' similarities to that talk, by index.
        """
        config = self._reply.config
        doubtful = [i for i, ranking in enumerate(rankings) if config.topic_weight and doubts_start(ranking)]
        similarities = self._topic.similarities([group_context(windows[index]) for index in doubtful])
        for index, similarity in zip(doubtful, similarities, strict=True):
            rankings[index] = with_similarity(rankings[index], similarity, config)
        return dict(zip(doubtful, similarities, strict=True))

    def _link(self, arrival: Arrival, ranking: Ranking) -> None:
        _, window, anchor, published = arrival
        message, annotation, config = window[0].message, window[0].annotation, self._reply.config
        if published:
            for field in _SETTLED:
                setattr(annotation, field, getattr(published, field))
            return
        place, probability = choose(window, ranking, config) if ranking else (0, 1.0)
        chosen = window[place] if place else None
        native = message.reply_to or (None if chosen else message.thread_root)
        if message.reply_to and ranking and self._probe:
            self._probe.native_reply(chosen is not None and chosen.message.id == message.reply_to)
        if native:
            annotation.parent, annotation.parent_source, annotation.confidence = native, "native", 1.0
            annotation.thread = anchor.thread if anchor else native
        else:
            annotation.parent_source = "model"
            annotation.confidence = round(calibrate(probability, config.calibration), _DIGITS)
            if chosen:
                annotation.parent, annotation.thread = chosen.message.id, chosen.annotation.thread

    def _assign_topics(self, arrivals: Sequence[Arrival], in_group: Mapping[int, float]) -> None:
        contexts = [thread_context(arrival.window) for arrival in arrivals]
        similarities = {
            i: s for i, s in in_group.items() if is_group_context(contexts[i], arrivals[i].window)
        }
        asked = [i for i, arrival in enumerate(arrivals) if not arrival.published and i not in similarities]
        similarities.update(zip(asked, self._topic.similarities([contexts[i] for i in asked]), strict=True))
        rows = to_device(rows_of([context[0] for context in contexts]), self.cache.device)
        embeddings = to_host(self.cache.get("static_embedding", rows))
        shares = topic_shares(embeddings, to_host(self.cache.get("word_weights", rows)))
        for index, (arrival, context, share) in enumerate(zip(arrivals, contexts, shares, strict=True)):
            annotation = context[0].annotation
            if not arrival.published:
                score, embedding = round(similarities[index], _DIGITS), embeddings[index]
                assign_topic(arrival.group, context, arrival.anchor, score, embedding, self._topic.config)
            extend_topic(arrival.group, annotation.topic or annotation.thread, share)


def _label(arrival: Arrival, act: Act, labels: dict[str, str]) -> None:
    """No text shows by itself that it is an answer: that is a statement in reply to someone else's question."""
    annotation, published = arrival.window[0].annotation, arrival.published
    annotation.labels = (published.labels if published else labels) or None
    if published:
        return
    annotation.act = act
    if act == "statement" and annotation.parent:
        in_window = (other.annotation for other in arrival.window if other.message.id == annotation.parent)
        parent = next(in_window, arrival.anchor)
        speaker = annotation.sender, annotation.relayed
        if parent and parent.act == "question" and (parent.sender, parent.relayed) != speaker:
            annotation.act = "answer"
