"""Runs the models over a batch of newly admitted messages, and fills in their answers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple, Protocol, cast

import numpy as np

from unsnarl.models.arrays import Floats
from unsnarl.models.classify.config import ACT
from unsnarl.models.classify.predictor import Classifier
from unsnarl.models.encoders.base import MAX_TOKENS, Encoded, Encoder
from unsnarl.models.encoders.static import MESSAGE_TOKENS, EncodedWords
from unsnarl.models.feature_cache import FeatureCache
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.choice import Ranking
from unsnarl.models.reply.drafts import draft_of
from unsnarl.models.reply.predictor import ReplyPredictor
from unsnarl.models.topic.clusters import extend_topic, nearest_topic
from unsnarl.models.topic.predictor import TopicPredictor, context_of
from unsnarl.schema import Act, Event
from unsnarl.window import Annotation, Entry, Group

_SETTLED = ("parent", "parent_source", "confidence", "thread", "topic_shift", "topic_score", "topic", "act")
_DIGITS = 5
_SHORT_BYTES = 20
"""A text no longer than this, such as a greeting, founds no subject unless it is a shift."""

_Encode = Callable[[Encoder, int], Encoded]


class Probe(Protocol):
    """Lets a host measure the engine, which itself reads no clock."""

    def stage(self, name: str) -> AbstractContextManager[object]:
        """Entered around `encoder`, `reply`, `topic` and `classify`, once or more for each batch."""
        ...

    def native_reply(self, agreed: bool) -> None:
        """Told, for each native reply, whether the model would have chosen the same parent."""
        ...


class Arrival(NamedTuple):
    """A new message, with what its group held when it came."""

    group: Group
    window: list[Entry]
    """Its own entry, then its candidates, newest first."""
    anchor: Annotation | None
    """The answer of the message that its `reply_to`, or else its `thread_root`, names."""
    published: Event | None
    """In a replay, the answer to keep."""


class Annotator:
    """The networks take the whole batch at once. Only the cheap choices between them go in order of arrival."""

    def __init__(self, library: ModelRegistry, probe: Probe | None) -> None:
        self.rows = FeatureCache()
        self._static = library.static
        self._probe = probe
        self._stage: Callable[[str], AbstractContextManager[object]] = probe.stage if probe else nullcontext
        self._reply = ReplyPredictor(library, self.rows)
        self._topic = TopicPredictor(library, self.rows)
        self._act = Classifier(library, ACT)
        self._classifiers = {name: Classifier(library, f"labels/{name}") for name in library.names("labels")}

    def annotate(self, arrivals: Sequence[Arrival], stale: Sequence[Entry]) -> None:
        """Answer for the arrivals. `stale` are earlier entries without vectors: restored, or edited."""
        if stale:
            self._read(stale)
        encode = self._read([arrival.window[0] for arrival in arrivals])
        with self._stage("reply"):
            rankings = self._reply.rank([arrival.window for arrival in arrivals])
            for arrival, ranking in zip(arrivals, rankings, strict=True):
                self._link(arrival, ranking)
        with self._stage("topic"):
            self._place(arrivals)
        with self._stage("classify"):
            acts = self._act.predict(encode(self._act.encoder, self._act.max_tokens))
            labels = {
                name: c.predict(encode(c.encoder, c.max_tokens)) for name, c in self._classifiers.items()
            }
            for index, (arrival, act) in enumerate(zip(arrivals, acts, strict=True)):
                _label(arrival, cast(Act, act), {name: found[index] for name, found in labels.items()})

    def draft_of(self, entry: Entry) -> bytes:
        """The one part of an entry's row that cannot be made again from its text."""
        return draft_of(self.rows, entry)

    def refresh(self, entries: Sequence[Entry]) -> None:
        """Make entries stale, because their text has changed."""
        for entry in entries:
            entry.draft = self.draft_of(entry)
        self.rows.release(entries)

    def _read(self, entries: Sequence[Entry]) -> _Encode:
        """Make the entries' vectors. Returns their encodings, of which each is computed once."""
        texts = [entry.content for entry in entries]
        encode = cast(_Encode, cache(lambda encoder, max_tokens: encoder.encode(texts, max_tokens)))
        self.rows.assign(entries)
        with self._stage("encoder"):
            words = cast(EncodedWords, encode(self._static, MESSAGE_TOKENS))
            for_reply, for_topic = (
                words if encoder is self._static else encode(encoder, MAX_TOKENS)
                for encoder in (self._reply.encoder, self._topic.encoder)
            )
        with self._stage("reply"):
            self._reply.read(entries, words, for_reply)
        with self._stage("topic"):
            self._topic.read(entries, for_topic)
        return encode

    def _link(self, arrival: Arrival, ranking: Ranking) -> None:
        _, window, anchor, published = arrival
        message, answer = window[0].message, window[0].annotation
        if published:
            for field in _SETTLED:
                setattr(answer, field, getattr(published, field))
            return
        chosen, confidence = self._reply.parent(window, ranking)
        native = message.reply_to or (None if chosen else message.thread_root)
        if message.reply_to and self._probe:
            self._probe.native_reply(chosen is not None and chosen.message.id == message.reply_to)
        if native:
            answer.parent, answer.parent_source, answer.confidence = native, "native", 1.0
            answer.thread = anchor.thread if anchor else native
        else:
            answer.parent_source, answer.confidence = "model", round(confidence, _DIGITS)
            if chosen:
                answer.parent, answer.thread = chosen.message.id, chosen.annotation.thread

    def _place(self, arrivals: Sequence[Arrival]) -> None:
        contexts = [context_of(arrival.window) for arrival in arrivals]
        similarities = self._topic.similarities(contexts)
        at = np.array([context[0].row for context in contexts])
        gists, substance = self.rows["gist"][at], self.rows["word_weights"][at].sum(axis=1, keepdims=True)
        shares = gists * np.minimum(substance / 4, 1)
        for arrival, context, similarity, gist, share in zip(
            arrivals, contexts, similarities, gists, shares, strict=True
        ):
            answer = context[0].annotation
            if not arrival.published:
                self._name_topic(arrival, context, similarity, gist)
            extend_topic(arrival.group, answer.topic or answer.thread, share)

    def _name_topic(self, arrival: Arrival, context: list[Entry], similarity: float, gist: Floats) -> None:
        group, anchor, config = arrival.group, arrival.anchor, self._topic.config
        entry, *before = context
        answer = entry.annotation
        answer.topic_shift, answer.topic = False, entry.message.id
        if not before:
            return
        previous = before[0].annotation
        if previous.thread != answer.thread and anchor and anchor.topic:
            # Its thread has left the window, and the group's recent messages say nothing about that thread.
            answer.topic = anchor.topic
            return
        answer.topic_score = round(similarity, _DIGITS)
        answer.topic_shift = similarity < config.shift_below
        if answer.topic_shift:
            topic, cosine = nearest_topic(group, gist, [t for t in group.topics if t != previous.topic])
            answer.topic = topic if cosine >= config.return_above else entry.message.id
        elif previous.thread == answer.thread:
            answer.topic = previous.topic
        else:
            recent = dict.fromkeys(e.annotation.topic for e in before if e.annotation.topic)
            topic, cosine = nearest_topic(group, gist, recent)
            is_own_subject = cosine < config.return_above / 2 and len(entry.content.encode()) > _SHORT_BYTES
            answer.topic = entry.message.id if is_own_subject else topic or previous.topic


def _label(arrival: Arrival, act: Act, labels: dict[str, str]) -> None:
    """No text shows by itself that it is an answer: that is a statement in reply to someone else's question."""
    entry, published = arrival.window[0], arrival.published
    answer = entry.annotation
    answer.labels = (published.labels if published else labels) or None
    if published:
        return
    in_window = (other.annotation for other in arrival.window if other.message.id == answer.parent)
    parent = next(in_window, arrival.anchor) if answer.parent else None
    answers = (
        act == "statement"
        and parent
        and parent.act == "question"
        and (parent.sender, parent.relayed) != (answer.sender, answer.relayed)
    )
    answer.act = "answer" if answers else act
