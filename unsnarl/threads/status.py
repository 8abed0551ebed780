"""The questions of a thread, and what became of each."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from unsnarl.schema import Event, Question, QuestionStatus
from unsnarl.threads.labels import label_of
from unsnarl.threads.marking import ChatMarks
from unsnarl.threads.summaries import ThreadStatus

if TYPE_CHECKING:
    from unsnarl.models.marks.config import MarksConfig
    from unsnarl.models.marks.predictor import QuestionGuess

_LIKELY = 0.5
_SURE = 0.8
_OUTCOME_ABOVE = 0.35


class AskedQuestion(NamedTuple):
    """A question, with the messages that decide its status, by their places in the chat."""

    place: int
    status: QuestionStatus
    probability: float
    """That it is a question, and has this status."""
    answer: int | None = None
    outcome: int | None = None
    """The asker's word that it is settled."""


def questions_of(
    places: Sequence[int], events: Sequence[Event], marks: ChatMarks, config: "MarksConfig"
) -> list[AskedQuestion]:
    """The questions of one thread. A given label wins over the model, and a person's word over both."""
    questions = []
    for index, place in enumerate(places):
        question = None
        if place in marks.questions and marks.spoken[place]:
            question = _guessed(marks.questions[place], config)
        elif marks.asks[place] == 1 and label_of(events[place]):
            question = _labelled(place, places[index + 1 :], events, marks)
        if question:
            questions.append(question)
    for place in places:
        if events[place].status:
            questions = _corrected(questions, place, events[place])
    return questions


def thread_status(questions: Sequence[AskedQuestion], events: Sequence[Event]) -> ThreadStatus:
    """A thread's status is that of its first question."""
    records = tuple(
        Question(
            id=events[q.place].id or "",
            status=q.status,
            answer=None if q.answer is None else events[q.answer].id,
        )
        for q in questions
    )
    return ThreadStatus(records[0].status if records else "chat", records)


def _guessed(guess: "QuestionGuess", config: "MarksConfig") -> AskedQuestion | None:
    """A message is not listed if it is in doubt both that it asks and whether it was answered."""
    closed = guess.answered + guess.resolved
    is_sure = guess.unanswered + closed > _SURE
    if guess.unanswered > config.unanswered_above or (is_sure and guess.unanswered > closed):
        return AskedQuestion(guess.place, "unanswered", guess.unanswered)
    answer = guess.answer if guess.answer_probability > config.answer_above else None
    outcome = guess.outcome if guess.outcome_probability > _OUTCOME_ABOVE else None
    if (closed <= _LIKELY and not is_sure) or (guess.answer is None and outcome is None):
        return None
    if outcome is not None and (guess.resolved > guess.answered or guess.answer is None):
        return AskedQuestion(guess.place, "resolved", closed, answer, outcome)
    return AskedQuestion(guess.place, "answered", closed, answer)


def _labelled(place: int, later: Sequence[int], events: Sequence[Event], marks: ChatMarks) -> AskedQuestion:
    """Its answers are those that reply to it, directly or not, with no other person's question in between."""
    asker = events[place].sender
    follows = {events[place].id}
    answer = outcome = None
    for other in later:
        event = events[other]
        if event.sender == asker and marks.settles[other] > _LIKELY and outcome is None:
            outcome = other
        if event.parent in follows:
            if answer is None and marks.answers[other] > _LIKELY and event.sender != asker:
                answer = other
            if marks.asks[other] <= _LIKELY or event.sender == asker:
                follows.add(event.id)
    status: QuestionStatus = "resolved" if outcome else "answered" if answer else "unanswered"
    return AskedQuestion(place, status, 1.0, answer, outcome)


def _corrected(questions: list[AskedQuestion], place: int, event: Event) -> list[AskedQuestion]:
    """A person's word on a question is about that question; on any other message, about the thread's first."""
    index = next((n for n, question in enumerate(questions) if question.place == place), 0)
    if event.status is None or event.status == "chat":
        return questions[:index] + questions[index + 1 :] if index else []
    was = questions[index] if questions else AskedQuestion(place, event.status, 1.0)
    answer = None if event.status == "unanswered" else was.answer
    outcome = was.outcome if event.status == "resolved" else None
    return [
        *questions[:index],
        AskedQuestion(was.place, event.status, 1.0, answer, outcome),
        *questions[index + 1 :],
    ]
