"""The cases that labelled chat has too few of, and that mislead a reader most: stock replies, and wrong threads.

A made-up thread is a real question with a stock reply: "+1", "no idea", "thanks, but it still fails".
"""

import random
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from recipes.labelled_chat import Gold, LabelledChat
from unsnarl.models.classify.predictor import Classifier
from unsnarl.phrases import SELF_SOLVED_WORDS, SETBACK_WORDS, SOLVED_WORDS, UNHELPFUL_WORDS
from unsnarl.schema import Event
from unsnarl.text import has_chinese

MADE_UP = "made-up"
N_CHATS, THREADS_A_CHAT = 20, 70

_THANKS = ("thanks|thank you|thx|ty|ok thanks|cheers|ok", "谢谢|多谢|谢了|感谢|好的|试了")
_MISTAKE_SHARE = 0.3
"""Times the reply model's doubt, the probability that a parent is replaced."""
_FALSE_START_SHARE = 0.3
_START = datetime(2026, 1, 1, tzinfo=UTC)

_Line = tuple[str, str, list[str], int]
"""The sender, the text, the marks, and the index of the parent in the thread."""


def made_up_chats(chats: Sequence[LabelledChat], acts: Classifier) -> list[LabelledChat]:
    """Chats made of the opening questions of these, and their answers."""
    chance = random.Random(0)
    exchanges: list[tuple[str, Gold, str]] = []
    remarks: tuple[list[str], list[str]] = [], []
    for chat in chats:
        texts = {event.id: event.text or "" for event in chat.events}
        for id, gold in chat.gold.items():
            asked = chat.gold.get(gold.parent)
            if id not in texts:
                continue
            if "answers" in gold.marks and asked and "asks" in asked.marks and asked.parent is None:
                exchanges.append((texts.get(gold.parent, ""), asked, texts[id]))
            elif not gold.marks and not gold.weight:
                remarks[has_chinese(texts[id])].append(texts[id])
    made = []
    for number in range(N_CHATS):
        chat = LabelledChat(MADE_UP, [])
        for question, gold, answer in chance.sample(exchanges, min(THREADS_A_CHAT, len(exchanges))):
            lines = _replies(answer, has_chinese(question), remarks, chance)
            _add(chat, f"{MADE_UP}-{number}", [("asker", question, ["asks"], -1), *lines], gold, chance)
        found = acts.predict(
            acts.encoder.encode([event.text or "" for event in chat.events], acts.max_tokens)
        )
        chat.events = [replace(event, act=act) for event, act in zip(chat.events, found, strict=True)]
        made.append(chat)
    return made


def _replies(
    answer: str, chinese: bool, remarks: Sequence[Sequence[str]], chance: random.Random
) -> list[_Line]:
    def pick(phrases: Sequence[str]) -> str:
        return chance.choice(phrases[chinese].split("|"))

    comma = chance.choice(("，", " ") if chinese else (", ", " "))
    unhelpful: list[_Line] = [
        (f"other{n}", pick(UNHELPFUL_WORDS), [], 0) for n in range(chance.choice((1, 1, 2)))
    ]
    answered: _Line = ("helper", answer, ["answers"], 0)
    setback = chance.choice(("", pick(_THANKS) + comma, pick(_THANKS) + comma)) + pick(SETBACK_WORDS)
    cases: list[tuple[int, list[_Line]]] = [
        (6, unhelpful),
        (2, [("other", chance.choice(remarks[chinese] or [""]), [], 0)]),
        (2, [*unhelpful, answered]),
        (2, [answered]),
        (4, [answered, ("asker", setback, [], 1)]),
        (2, [answered, ("asker", pick(SOLVED_WORDS) + comma + pick(_THANKS), ["settles"], 1)]),
        (2, [("asker", pick(SELF_SOLVED_WORDS), ["settles"], 0)]),
    ]
    return chance.choices([lines for _, lines in cases], [share for share, _ in cases])[0]


def _add(chat: LabelledChat, group: str, lines: Sequence[_Line], asked: Gold, chance: random.Random) -> None:
    first, time = len(chat.events), _START + timedelta(hours=len(chat.events))
    for index, (role, text, marks, parent_index) in enumerate(lines):
        id, parent = str(first + index), str(first + parent_index) if index else None
        time += timedelta(seconds=chance.lognormvariate(4, 1.3))
        event = Event(
            event_id=id, group=group, id=id, sender=f"{role}-{first}", time=time, text=text, thread=str(first)
        )
        if index and chance.random() < 0.25:
            chat.events.append(replace(event, parent=parent, parent_source="native", confidence=1.0))
        else:
            # The engine often hangs a reply on the message before it.
            guess = chance.choice((parent, str(first + index - 1))) if index else None
            chat.events.append(
                replace(event, parent=guess, parent_source="model", confidence=chance.uniform(0.6, 1))
            )
        chat.gold[id] = Gold(event.sender or "", parent, str(first), marks, asked.title, asked.weight, True)


def with_mistakes(chat: LabelledChat, chance: random.Random) -> LabelledChat:
    """The chat with more wrong parents. The reply model has trained on it, and errs less there than on new chat."""
    events: list[Event] = []
    threads: dict[str | None, str | None] = {}
    for event in chat.events:
        parent, confidence = event.parent, event.confidence or 0.0
        if event.parent_source == "model" and events and chance.random() < _MISTAKE_SHARE * (1 - confidence):
            recent = events[-chance.choice((1, 3, 8)) :]
            parent = None if parent and chance.random() < _FALSE_START_SHARE else chance.choice(recent).id
        thread = threads[event.id] = threads.get(parent, parent or event.id)
        events.append(replace(event, parent=parent, thread=thread))
    return LabelledChat(chat.name, events, chat.gold)
