"""The answers to the commands that read a chat's history. They block, so the bot runs them in a thread."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.base import Adapter, Line
from unsnarl.plugin.commands import Command
from unsnarl.plugin.layout import Block, Response
from unsnarl.plugin.options import DAY
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.scopes import Chosen, resolve
from unsnarl.plugin.store.reader import ChatReader, MessageRange, StoredThread
from unsnarl.plugin.store.rows import moment
from unsnarl.schema import Event, Message
from unsnarl.threads import Narrator, Scope, ThreadSummary, by_thread, open_question
from unsnarl.threads.history import is_spoken, name_of
from unsnarl.threads.passages import shorten
from unsnarl.threads.wording import clock, period, say

LISTED = 8
"""How many threads, questions or matches an answer has."""

_QUOTE_WIDTH = 200
_MESSAGE_WIDTH = 1500
_NAME_WIDTH = 32
_READ_FOR_TITLE = 20
_NUMBER_AND_PAGE = re.compile(r"(?:[#＃]?(\d{1,9})(?: (\d{1,4}))?)?")


@dataclass(frozen=True, kw_only=True)
class Views:
    """One chat, as it is shown at one moment."""

    history: ChatReader
    narrator: Narrator
    adapter: Adapter
    phrases: Phrasebook
    zone: tzinfo | None
    now: float

    def answer(self, command: Command, message: Message) -> Response:
        """Answer the command that came in `message`."""
        argument = command.argument
        match command.name:
            case "threads":
                return self._threads()
            case "thread":
                return self._thread(argument, message.reply_to or message.thread_root)
            case "tags":
                return self._tags()
            case "tag":
                threads = self.history.tagged(argument.removeprefix("#"), LISTED)
                return self._listing("tagged", self._headings(threads), "no such tag")
            case "search":
                return self._search(argument)
            case "summary" if not argument and (missed := self.history.since_spoke(message.sender)):
                return self.summary(missed, "missed") or self.phrases.answer("nothing missed")
        now = datetime.fromtimestamp(self.now, self.zone).astimezone(self.zone)
        try:
            stretch = resolve(argument, message.mentions, self.history, now) if argument else None
        except InputError:
            return self.phrases.answer("which scope" if command.name == "summary" else "which period")
        if command.name == "unanswered":
            return self._unanswered(stretch or MessageRange())
        stretch = stretch or self._last_day()
        if command.name == "topics":
            return self._topics(stretch)
        return self.summary(stretch, "summary") or self.phrases.answer("nothing")

    def summary(self, stretch: MessageRange, heading: str) -> Response:
        """The main threads of a stretch with their points. Empty if no person wrote anything in it."""
        count, first, last = extent = self.history.extent(stretch)
        if not count:
            return []
        threads = self.history.largest(stretch, extent, LISTED)
        events, inside = self.history.read(threads, stretch)
        if not (digest := self.narrator.digest(events, Chosen(ids=inside), LISTED)):
            return []
        times = period(moment(first), moment(last), self.zone)
        answer = self.phrases.answer(heading, messages=self._say("messages", count), period=times)
        known = {thread.thread: thread for thread in threads}
        stories = [*digest.stories, *self._left_out(digest.stories, events, Chosen(ids=inside))]
        # Small talk has no keywords, and is shown only if there was nothing else.
        for story in [story for story in stories if story.record.keywords] or stories[:1]:
            by_id = {event.id: event for event in story.events}
            points = [self._linked(f"• {point.line}", by_id[point.sources[0]]) for point in story.points]
            answer.append([Line(self._heading(known[story.record.thread], story).text), *points])
        return answer

    def _left_out(
        self, told: Sequence[ThreadSummary], events: Sequence[Event], scope: Scope
    ) -> list[ThreadSummary]:
        """The digest of a short stretch has few points, but in a chat there is room for each real subject."""
        shown = {story.record.thread for story in told}
        others = [messages for (_, thread), messages in by_thread(events).items() if thread not in shown]
        others.sort(key=len, reverse=True)
        digests = (self.narrator.digest(messages, scope) for messages in others[: LISTED - len(told)])
        return [story for digest in digests if digest for story in digest.stories]

    def _last_day(self) -> MessageRange:
        """The day up to the latest message, so that a quiet chat has something to show too."""
        latest = [event.time.timestamp() for event in self.history.latest(1) if event.time]
        return MessageRange(since=max(latest, default=self.now) - DAY)

    def _threads(self) -> Response:
        recent = self.history.recent_threads(4 * LISTED)
        # A lone remark is listed only if there is room.
        shown = sorted(recent, key=lambda one: one.size == 1 and one.status != "unanswered")[:LISTED]
        return self._listing("threads", self._headings(shown), "no threads")

    def _thread(self, argument: str, replied: str | None) -> Response:
        match = _NUMBER_AND_PAGE.fullmatch(argument)
        if match and match[1]:
            thread = next(iter(self.history.threads([int(match[1])])), None)
        elif match and replied:
            thread = self.history.thread_of(replied)
        else:
            return self.phrases.answer("which thread")
        if thread is None:
            return self.phrases.answer("no such thread")
        pages: list[list[Event]] = []
        room = 0
        for event in self.history.whole(thread):
            if (room := room - (cost := min(len(event.text or ""), _MESSAGE_WIDTH) + 20)) < 0:
                pages.append([])
                room = self.adapter.limits.page - cost
            pages[-1].append(event)
        page = min(max(int(match[2] or 1), 1), len(pages))
        lines = [self._quote(event, _MESSAGE_WIDTH) for events in pages[page - 1 : page] for event in events]
        answer = [self._headings([thread]), lines]
        if page < len(pages):
            place = {"page": page, "pages": len(pages), "number": thread.number, "next": page + 1}
            answer += self.phrases.answer("next page", **place)
        return answer

    def _unanswered(self, stretch: MessageRange) -> Response:
        threads = self.history.unanswered(stretch, LISTED)
        read = by_thread(self.history.read(threads)[0])
        lines = [
            self._quote(question, _QUOTE_WIDTH, f"#{thread.number} ")
            for thread in threads
            if (question := open_question(read.get((self.history.group, thread.thread), ())))
        ]
        return self._listing("unanswered", lines, "all answered")

    def _topics(self, stretch: MessageRange) -> Response:
        lines = []
        for size, numbers in self.history.topics(stretch.since, stretch.until, LISTED):
            if stories := [story for _, story in self._stories(self.history.threads(numbers[:2]))]:
                words = [word for story in stories for word in story.record.keywords[:3]]
                subject = ", ".join(dict.fromkeys(words)) or stories[0].record.title
                threads = " ".join(f"#{number}" for number in numbers)
                text = f"{subject} · {self._say('messages', size)} · {threads}"
                lines.append(self._linked(text, stories[0].events[0]))
        return self._listing("topics", lines, "nothing")

    def _tags(self) -> Response:
        listed = ", ".join(f"{tag} ({count:,})" for tag, count in self.history.tags(3 * LISTED))
        return self._listing("tags", [Line(listed)] if listed else [], "no tags")

    def _search(self, words: str) -> Response:
        if not words:
            return self.phrases.answer("which words")
        lines = []
        for event in self.history.search(words, LISTED):
            thread = self.history.thread_of(event.id or "")
            start = _start_of_quote((event.text or "").lower(), words.split()[0].lower())
            lines.append(self._quote(event, _QUOTE_WIDTH, f"#{thread.number} " if thread else "", start))
        return self._listing("found", lines, "nothing")

    def _listing(self, heading: str, lines: Block, otherwise: str) -> Response:
        return (
            [self.phrases.lines(heading), *([line] for line in lines)]
            if lines
            else self.phrases.answer(otherwise)
        )

    def _stories(self, threads: Sequence[StoredThread]) -> list[tuple[StoredThread, ThreadSummary]]:
        """The threads in which a person spoke, each with its story."""
        stories = self.narrator.stories(self.history.read(threads, most=_READ_FOR_TITLE)[0], self._names)
        told = {story.record.thread: story for story in stories if any(map(is_spoken, story.events))}
        return [(thread, told[thread.thread]) for thread in threads if thread.thread in told]

    def _headings(self, threads: Sequence[StoredThread]) -> Block:
        return [self._heading(thread, story) for thread, story in self._stories(threads)]

    def _heading(self, thread: StoredThread, story: ThreadSummary) -> Line:
        names = [shorten(name, _NAME_WIDTH) for name in story.names]
        status = thread.status or story.record.status
        facts = [
            f"#{thread.number} {story.record.title}",
            self._say("messages", thread.size),
            ", ".join(names[:3]) + ("…" if names[3:] else ""),
            *([] if status == "chat" else [self._say(status)]),
        ]
        return self._linked(" · ".join(facts), story.events[0])

    def _quote(self, event: Event, width: int, label: str = "", start: int = 0) -> Line:
        today = clock(moment(self.now), self.zone)[:11]
        time = clock(event.time, self.zone).removeprefix(today) if event.time else ""
        text = "…" * bool(start) + shorten((event.text or "")[start:], width)
        return self._linked(f"{label}{time} {shorten(name_of(event), _NAME_WIDTH)}: {text}", event)

    def _linked(self, text: str, source: Event) -> Line:
        return Line(text, self.adapter.link(source.group, source.id or "", source.thread_root))

    def _say(self, key: str, count: int | None = None) -> str:
        return say(key, self.phrases.language, count=count)

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        """The names of recent speakers, to keep them out of titles."""
        return {self.history.group: [name_of(event) for event in self.history.latest(200)]}


def _start_of_quote(text: str, word: str) -> int:
    """0, or shortly before the word if a quotation from the beginning would end before it."""
    if word in shorten(text, _QUOTE_WIDTH):
        return 0
    place = max(text.find(word), 0)
    start = max(place - _QUOTE_WIDTH // 8, 0)
    return text.find(" ", start, place) + 1 or start
