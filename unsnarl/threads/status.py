"""How a thread stands: what was asked in it, whether anyone answered, and whether that settled it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from unsnarl.schema import Event, Status
from unsnarl.threads.history import is_spoken
from unsnarl.threads.phrasing import any_of

_READ_CHARS = 600
_OPENING_MESSAGES = 3


def _cue(*alternatives: str, chinese: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)\b{any_of(*alternatives)}\b|{chinese}")


# People who want help often state their trouble and ask nothing.
_TROUBLE = _cue(
    r"any(?:one|body|1)|some(?:one|body|1) (?:help|know|tell)|how (?:do|can|to)|i need",
    r"help (?:me|please|pls|plz)|(?:please|pls|plz|need|need some|use some) help",
    r"i(?:'?m| am) (?:trying|looking for|having|getting|unable)",
    r"i (?:can'?t|cannot|can not)(?! wait| believe| come| make)",
    r"(?:have|having|got) (?:an? |some )?(?:\w+ )?(?:problem|trouble|issue|error)s?",
    r"(?:does ?n[o']?t|won'?t|is ?n[o']?t|not|stopped) (?:\w+ly )?(?:work|boot|start|load|open|connect)(?:ing)?",
    chinese="求助|请问|请教|求推荐|求大佬|怎么办|咋办|报错|有人知道|有没有人|[打连登装启]不[开上了动]",
)
_SOLVED = _cue(
    r"(?:that|it|this) (?:worked|fixed it|did it|did the trick|solved it|helped)|work(?:s|ing) (?:now|again)",
    r"(?:fixed|solved|sorted|found) it|(?:problem|issue) solved|figured it out|got it (?:working|to work)",
    r"never ?mind|nvm",
    chinese=r"(?<![没不未])(?:解决了|搞定|可以了|成功了|找到了)(?![吗没么])|已解决|(?:^|[\W就在然])好了",
)
_UNSOLVED = _cue(
    r"still (?:not?|does\w*|isn'?t|can\w*|won'?t|the same|fail\w*|get\w*|broken|crash\w*|hang\w*)",
    r"(?:did|does) ?n[o']?t (?:work|help|fix)|no luck|same error|not working",
    r"thanks?(?: you)?,? (?:anyway|but)|in advance",
    chinese="还是(?:不|没|报错|一样)|没用|不行|没解决|先谢",
)
_PLEASANTRY = re.compile(
    r"(?i)\W*(?:(?:hi|hey|hello|yo|(?:good )?morning|all|guys|everyone)\W+)*"
    r"(?:how(?: are| r|'re) (?:you|u|ya|things|we)(?: all)?(?: doing)?(?: today)?"
    r"|how'?s (?:it going|everyone|life)|what'?s up|sup|really|seriously|right|huh|eh|what"
    r"|真的假的|真的吗|是吗|啊|最近怎么样|吃了吗)\W*$"
)
_ME_TOO = re.compile(
    r"(?i)\W*(?:\S+\s+)?(?:\+1|same (?:here|question|problem|issue)|bump|following"
    r"|同问|同求|蹲一?个?(?:答案)?|我?也想知道|帮顶)\W*$"
)


class Standing(NamedTuple):
    """A thread's status, and the messages that decide it."""

    status: Status
    question: Event | None = None
    replies: Sequence[Event] = ()
    """What others wrote after the question."""
    outcome: Event | None = None
    """The asker's word that it is settled."""


def standing_of(events: Sequence[Event]) -> Standing:
    """Judge the messages of one thread by its first question."""
    place = _first_question(events)
    if place is None:
        return Standing("chat")
    question = events[place]
    replies: list[Event] = []
    outcome = None
    for event in events[place + 1 :]:
        text = (event.text or "")[:_READ_CHARS]
        if event.sender != question.sender:
            if len(text) > 48 or not _ME_TOO.match(text):
                replies.append(event)
        elif (setback := _UNSOLVED.search(text)) and not _SOLVED.search(text, setback.end()):
            outcome = None
        elif event.act != "question" and (says_solved(event) or (replies and event.act == "thanks")):
            outcome = event
    status: Status = "resolved" if outcome else "answered" if replies else "unanswered"
    return Standing(status, question, replies, outcome)


def status_of(events: Sequence[Event]) -> Status:
    """The status of the thread that has these messages."""
    return standing_of(events).status


def open_question(events: Sequence[Event]) -> Event | None:
    """The question in a thread that nobody has answered, if there is one."""
    standing = standing_of(events)
    return standing.question if standing.status == "unanswered" else None


def says_solved(event: Event) -> bool:
    """Whether a message says that a trouble is over, rather than only giving thanks."""
    return _SOLVED.search(event.text or "", 0, _READ_CHARS) is not None


def _first_question(events: Sequence[Event]) -> int | None:
    for place, event in enumerate(events):
        text = (event.text or "")[:_READ_CHARS]
        opening = place < _OPENING_MESSAGES and event.sender == events[0].sender
        asks = event.act == "question" or (opening and _TROUBLE.search(text))
        if asks and is_spoken(event) and not _PLEASANTRY.match(text):
            return place
    return None
