"""From `resolved`, `reopen`, `title`, `split` and `merge` to records of the kind `correct`."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from unsnarl.plugin.access import Access, Request
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.messages import SqlMessageStore
from unsnarl.plugin.store.reader import ChatReader, MessageRange, StoredThread
from unsnarl.plugin.store.rows import seconds_of
from unsnarl.schema import MAX_TITLE_CHARS, Event, Message, Question, Status
from unsnarl.threads import Narrator

_HEAD, _TAIL = 20, 120
_NUMBER = r"[#＃]?(\d{1,9})"
_NUMBERS = re.compile(rf"(?:{_NUMBER}(?:(?:[ .,，]| ?(?:into|with|and|到|和) ?)+{_NUMBER})?)?")
_NUMBER_AND_TITLE = re.compile(r"([#＃]?)(\d{1,9})(?![.\d])[ :：]*(.*)")


class CorrectionPlan(NamedTuple):
    """What a command would change, and the phrase that says so. Without records, the phrase says why not."""

    phrase: str
    records: Sequence[Message] = ()
    is_own: bool = False
    """Whether the sender needs no admin's rights for it."""
    former: int | None = None
    """The number of the thread that a merge ends."""


class CorrectionPlanner:
    """A thread is named by its number or by a reply. A bare `resolved` or `reopen` means the sender's latest."""

    def __init__(self, database: Database, narrator: Narrator, request: Request, access: Access) -> None:
        self._narrator = narrator
        self._command = request.command
        self._identities = access.identities
        self._visible = ChatReader(database, access.chat, access.floor)
        # Whose thread it is must not depend on how much of it the sender may read.
        self._whole = ChatReader(database, access.chat)
        self._store = SqlMessageStore(database, access.chat)
        message = request.message
        self._replied = message.reply_to if request.chat else None
        self._anchor = (message.reply_to or message.thread_root) if request.chat else None
        self._root = message.thread_root if request.chat else None

    def plan(self) -> CorrectionPlan:
        name, argument = self._command.name, self._command.argument
        if name == "title":
            return self._title(argument)
        match = _NUMBERS.fullmatch(argument)
        numbers = [int(number) for number in match.groups() if number] if match else []
        if name == "split":
            return self._split(numbers)
        if name == "merge":
            return self._merge(numbers)
        if argument and not numbers and not self._anchor:
            return CorrectionPlan(f"how to {name}")
        return self._set_status(numbers, "resolved" if name == "resolved" else "unanswered")

    def _set_status(self, numbers: Sequence[int], status: Status) -> CorrectionPlan:
        thread = self._thread(numbers[0] if numbers else None)
        if not (numbers or self._anchor):
            thread = self._latest_own_question()
        if thread is None:
            return CorrectionPlan("no such thread" if numbers else f"how to {self._command.name}")
        replied = self._visible.message(self._replied) if self._replied and not numbers else None
        events, questions = self._read(thread, [replied] if replied else [])
        by_id = {event.id: event for event in events}
        asked = [by_id[question.id] for question in questions] or events[:1]
        meant = [event for event in asked if self._is_own(event)] or asked
        if replied:
            answered = {question.id for question in questions if question.answer == replied.id}
            near = [event for event in asked if event.id in (replied.id, replied.parent, *answered)]
            meant = near[-1:] or meant
        if status == "unanswered":
            meant = meant[:1]
        records = [self._record(event.id, status=status) for event in meant]
        return CorrectionPlan(f"marked {self._command.name}", records, all(map(self._is_own, meant)))

    def _title(self, argument: str) -> CorrectionPlan:
        number, title = None, argument
        # In a reply, a title may begin with a number, as "2027 budget" does.
        replied, match = self._thread(None), _NUMBER_AND_TITLE.fullmatch(argument)
        if match and (match[1] or replied is None or replied.number == int(match[2])):
            number, title = int(match[2]), match[3]
        thread = self._thread(number)
        if thread is None or not 0 < len(title := title.strip('"“”')) <= MAX_TITLE_CHARS:
            return CorrectionPlan("no such thread" if number and not thread else "how to title")
        events, questions = self._read(thread)
        titled = [event for event in events if event.title] or events[:1]
        records = [self._record(event.id, title=title) for event in titled]
        return CorrectionPlan("titled", records, self._is_theirs(events, questions))

    def _split(self, numbers: Sequence[int]) -> CorrectionPlan:
        message = self._visible.message(self._replied) if self._replied and not numbers else None
        if len(numbers) == 2 and numbers[1] and (numbered := self._thread(numbers[0])):
            message = next(iter(self._visible.part_of(numbered, numbers[1] - 1, 1)), None)
        thread = self._visible.thread_of(message.id or "") if message else None
        if message is None or thread is None:
            return CorrectionPlan("how to split")
        if message.id == thread.thread:
            return CorrectionPlan("already first")
        is_own = self._is_own(message) or self._is_theirs(*self._read(thread))
        return CorrectionPlan("split", [self._record(message.id, parent=None)], is_own)

    def _merge(self, numbers: Sequence[int]) -> CorrectionPlan:
        named: list[int | None] = [*numbers, None][:2]
        if len(named) < 2 or (named[1] is None and not self._anchor):
            return CorrectionPlan("how to merge")
        threads = [thread for number in named if (thread := self._thread(number))]
        if len(threads) < 2 or threads[0].number == threads[1].number:
            return CorrectionPlan("no such thread" if len(threads) < 2 else "already merged")
        read = sorted(
            ((self._read(thread), thread) for thread in threads),
            key=lambda one: (seconds_of(one[0][0][0]), one[1].number),
        )
        (earlier, _), (later, ended) = read
        # The likeliest parent of a stray thread is what was said last before it began.
        parent = [event for event in earlier[0] if seconds_of(event) <= seconds_of(later[0][0])][-1]
        parents = self._store.parents_in(ended.thread)
        records = [
            self._record(one, parent=parent.id) for one, above in parents.items() if above not in parents
        ]
        return CorrectionPlan(
            "merged", records, self._is_theirs(*earlier) or self._is_theirs(*later), ended.number
        )

    def _thread(self, number: int | None) -> StoredThread | None:
        if number is not None:
            return next(iter(self._visible.threads([number])), None)
        anchors = (self._visible.thread_of(one) for one in (self._anchor, self._root) if one)
        return next(filter(None, anchors), None)

    def _latest_own_question(self) -> StoredThread | None:
        ranges = [MessageRange(one.since, one.until, senders=(one.sender,)) for one in self._identities]
        own = sorted(
            (event for one in ranges for event in self._visible.latest(20, one)), key=seconds_of, reverse=True
        )
        for thread in self._visible.threads_of(own)[:5]:
            events, questions = self._read(thread)
            asked = {question.id for question in questions}
            if any(self._is_own(event) for event in events if event.id in asked):
                return thread
        return None

    def _read(
        self, thread: StoredThread, also: Iterable[Event] = ()
    ) -> tuple[list[Event], Sequence[Question]]:
        events = self._whole.read([thread], _HEAD, _TAIL, also)
        return events, [
            one for status in self._narrator.questions(events).values() for one in status.questions
        ]

    def _is_theirs(self, events: Sequence[Event], questions: Sequence[Question]) -> bool:
        """Whether the sender began the thread or asked its first question."""
        firsts = (events[0].id, *(question.id for question in questions[:1]))
        return any(self._is_own(event) for event in events if event.id in firsts)

    def _is_own(self, event: Event) -> bool:
        return any(
            one.sender == event.sender and one.since <= seconds_of(event) <= one.until
            for one in self._identities
        )

    def _record(self, message_id: str | None, **fields: Any) -> Message:
        return Message(kind="correct", group=self._whole.group, id=message_id or "", **fields)
