"""The answers to the commands that read a chat's history."""

import re

from unsnarl.errors import InputError
from unsnarl.plugin.access import Access, Request
from unsnarl.plugin.adapters.base import Line
from unsnarl.plugin.layout import Block, Response
from unsnarl.plugin.options import DAY
from unsnarl.plugin.page import LISTED, Page
from unsnarl.plugin.scopes import StoredScope, resolve
from unsnarl.plugin.search import matches, search
from unsnarl.plugin.store.reader import MessageRange, StoredThread
from unsnarl.plugin.summaries import summary
from unsnarl.plugin.topics import topics

_MESSAGE_WIDTH = 1500
_LINE_OVERHEAD = 24
_MAX_QUERY_CHARS = 250
_EVERYTHING = StoredScope(MessageRange())
_NUMBER_AND_PAGE = re.compile(r"(?:[#＃]?(\d{1,9})(?: (\d{1,4}))?)?")


class Views:
    """Answers one request."""

    def __init__(self, page: Page, request: Request, access: Access) -> None:
        self._page = page
        self._reader = page.reader
        self._phrases = page.phrases
        self._request = request
        self._access = access
        message = request.message
        self._replied = [one for one in (message.reply_to, message.thread_root) if one and request.chat]

    def answer(self) -> Response:
        name, argument = self._request.command.name, self._request.command.argument
        match name:
            case "thread":
                return self._thread(argument)
            case "tags":
                return self._tags()
            case "tag":
                threads = self._reader.tagged(argument.removeprefix("#"), LISTED)
                return self._listing("tagged", self._page.headings(threads), "no such tag")
            case "search":
                return self._search(argument)
        try:
            scope = resolve(self._page, self._request)
        except InputError:
            return self._phrases.response("which scope", name=self._phrases.command(name))
        match name:
            case "threads":
                return self._threads(scope or _EVERYTHING)
            case "unanswered":
                return self._unanswered(scope or _EVERYTHING)
            case "topics":
                return self._topics(scope or StoredScope(self._last_day()))
        return self._summary(scope)

    def _summary(self, scope: StoredScope | None) -> Response:
        page, request = self._page, self._request
        if scope:
            return summary(page, scope, "summary") or self._nothing("nothing")
        if request.relayed != "" and (
            missed := self._reader.since_spoke(self._access.identities, request.relayed)
        ):
            response = summary(page, StoredScope(missed), "missed", request.speaker)
            return response or self._phrases.response("nothing missed")
        return summary(page, StoredScope(self._last_day()), "summary", request.speaker) or self._nothing(
            "nothing"
        )

    def _last_day(self) -> MessageRange:
        """The day up to the latest message, so that a quiet chat has something to show too."""
        latest = [event.time for event in self._reader.latest(1) if event.time]
        return MessageRange(since=min([*latest, self._page.now]).timestamp() - DAY)

    def _threads(self, scope: StoredScope) -> Response:
        if scope.subject:
            threads = self._reader.threads_of(matches(self._page, scope.subject, scope.within)[: 4 * LISTED])
        else:
            recent = self._reader.recent_threads(scope.within, 4 * LISTED)
            # A lone remark is listed only if there is room.
            threads = sorted(recent, key=lambda one: one.size == 1 and one.status != "unanswered")
        otherwise = "nothing" if self._request.command.argument else "no threads"
        return self._listing("threads", self._page.headings(threads[: 2 * LISTED]), otherwise)

    def _thread(self, argument: str) -> Response:
        match = _NUMBER_AND_PAGE.fullmatch(argument)
        if match and match[1]:
            thread = next(iter(self._reader.threads([int(match[1])])), None)
        elif match and self._replied:
            thread = next(filter(None, map(self._reader.thread_of, self._replied)), None)
        else:
            return self._phrases.response("which thread")
        if thread is None:
            return self._nothing("no such thread")
        starts = self._page_starts(thread)
        pages = len(starts) - 1
        number = min(max(int(match[2] or 1), 1), pages)
        events = self._reader.part_of(thread, starts[number - 1], starts[number] - starts[number - 1])
        width = min(_MESSAGE_WIDTH, self._page.limits.page)
        lines = [
            self._page.quote(one, f"{n}. ", width) for n, one in enumerate(events, starts[number - 1] + 1)
        ]
        response = [self._page.headings([thread]), lines]
        if number < pages:
            response += self._phrases.response(
                "next page", page=number, pages=pages, number=thread.number, next=number + 1
            )
        return response

    def _page_starts(self, thread: StoredThread) -> list[int]:
        """The place of each page's first message, and then the count of messages."""
        starts, room = [0], self._page.limits.page
        lengths = self._reader.lengths(thread)
        for place, length in enumerate(lengths):
            cost = min(length, _MESSAGE_WIDTH) + _LINE_OVERHEAD
            if (room := room - cost) < 0 and place:
                starts.append(place)
                room = self._page.limits.page - cost
        return [*starts, len(lengths)]

    def _unanswered(self, scope: StoredScope) -> Response:
        questions = self._reader.open_questions(scope.within, 50 * LISTED if scope.subject else LISTED)
        if scope.subject:
            questions = self._page.narrator.search(scope.subject, questions[::-1], LISTED)
        lines = [
            self._page.quote(question, f"#{thread.number} ")
            for question in questions
            if (thread := self._reader.thread_of(question.id or ""))
        ]
        return self._listing("unanswered", lines, "all answered")

    def _topics(self, scope: StoredScope) -> Response:
        if scope.subject or scope.within.senders or scope.within.relayed:
            return self._threads(scope)
        return self._listing("topics", topics(self._page, scope.within), "nothing")

    def _tags(self) -> Response:
        listed = ", ".join(f"{tag} ({count:,})" for tag, count in self._reader.tags(3 * LISTED))
        return self._listing("tags", [Line(listed)] if listed else [], "no tags")

    def _search(self, query: str) -> Response:
        # As a reply, it asks whether that message's question has come up before.
        replied = self._reader.message(self._replied[0]) if self._replied and not query else None
        if not (query := query or (replied.text or "" if replied else "")[:_MAX_QUERY_CHARS].strip()):
            return self._phrases.response("which words")
        found = search(self._page, query, replied.id if replied else None)
        return [self._phrases.lines("found"), *found] if found else self._nothing("nothing")

    def _listing(self, heading: str, lines: Block, otherwise: str) -> Response:
        return (
            [self._phrases.lines(heading), *([line] for line in lines)] if lines else self._nothing(otherwise)
        )

    def _nothing(self, phrase: str) -> Response:
        """An empty answer says so if messages are hidden from the asker."""
        return [
            self._phrases.lines(phrase) + (self._phrases.lines("since joining") if self._reader.floor else [])
        ]
