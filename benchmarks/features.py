"""Each feature of the command line, and the same through Python, on a small, a usual and a large chat.

    python -m benchmarks.features DATA/chat/en-discord-code4rena/train.jsonl.gz [NAME]...

CHAT is a labelled chat, repeated as one group until it is long enough. Its labels stand in for an LLM's answers.
"""

import argparse
import math
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from benchmarks.llm_replay import read_rows, replaying
from benchmarks.views import START, run
from unsnarl import Engine, Message
from unsnarl.exports import Source
from unsnarl.terminal import json_lines
from unsnarl.text import words
from unsnarl.threads import Narrator, fold

SIZES = (100, 5000, 50_000)
N_TAGS = 100


def repeated(messages: Sequence[Message], count: int) -> Iterator[Message]:
    """With their native replies, and a message every 20 seconds."""
    latest: dict[tuple[str, str | None], str] = {}
    for number, message in enumerate(islice(cycle(messages), count)):
        latest[message.group, message.id] = str(number)
        yield replace(
            message,
            group="chat",
            id=str(number),
            time=START + timedelta(seconds=20 * number),
            reply_to=latest.get((message.group, message.reply_to)),
            thread_root=None,
        )


def bridged(messages: Sequence[Message]) -> Iterator[Message]:
    return (replace(m, sender="relay", sender_name=None, text=f"<{m.sender}> {m.text}") for m in messages)


def in_one_thread(messages: Sequence[Message]) -> Iterator[Message]:
    return (replace(message, reply_to=str(number - 1)) for number, message in enumerate(messages))


def with_changes(messages: Sequence[Message]) -> Iterator[Message]:
    """Of 100 messages, 4 are soon edited, 2 deleted and 1 given another parent."""
    rng = random.Random(0)
    for number, message in enumerate(messages):
        yield message
        target, draw = messages[max(0, number - rng.randrange(4))], rng.randrange(100)
        if draw < 4:
            yield Message(kind="edit", group=target.group, id=target.id, text=f"{target.text} (edited)")
        elif draw < 6:
            yield Message(kind="delete", group=target.group, id=target.id)
        elif draw == 6:
            yield Message(kind="correct", group=target.group, id=target.id, parent=str(max(0, number - 9)))


Variation = Callable[[Sequence[Message]], Iterator[Message]]

COMMANDS: dict[str, tuple[Variation, str]] = {
    "annotate": (iter, "annotate {chat}"),
    "annotate, bridge": (bridged, "annotate {chat}"),
    "annotate, changes": (with_changes, "annotate {chat}"),
    "threads": (iter, "threads {chat}"),
    "threads, one thread": (in_one_thread, "threads {chat}"),
    "threads, changes": (with_changes, "threads {chat} --json"),
    "threads, own tags": (iter, "threads {chat} --tags {tags}"),
    "summarize": (iter, "summarize {chat}"),
    "summarize, one thread": (in_one_thread, "summarize {chat}"),
    "summarize, 200 points": (iter, "summarize {chat} --points 200 --json"),
    "summarize 3h": (iter, "summarize {chat} 3h"),
    "summarize @person": (iter, "summarize {chat} @{person}"),
    "summarize SUBJECT": (iter, "summarize {chat} {subject}"),
    "summarize, LLM": (iter, "summarize {chat}"),
    "report": (iter, "report {chat} -o {folder}/report.html"),
    "report, one thread": (in_one_thread, "report {chat} -o {folder}/report.html"),
    "report @person": (iter, "report {chat} @{person} -o {folder}/report.html"),
    "segment": (iter, "segment {chat}"),
    "adapt": (iter, "adapt {chat} -o {folder}/models"),
}


def time_command(name: str, messages: Sequence[Message], llm: dict[str, str]) -> float:
    vary, command = COMMANDS[name]
    terms = Counter(
        word for m in messages[:5000] for word in words(m.text) if word.isalpha() and len(word) > 5
    )
    common = [word for word, _ in terms.most_common(2 * N_TAGS)]
    person = Counter(message.sender for message in messages).most_common(20)[-1][0]
    with tempfile.TemporaryDirectory() as folder:
        chat, tags = Path(folder, "chat.jsonl"), Path(folder, "tags.txt")
        chat.write_bytes(json_lines(list(vary(messages))))
        tags.write_text("".join(f"{a}: {a}, {b}\n" for a, b in zip(common[::2], common[1::2], strict=False)))
        names = {"chat": chat, "tags": tags, "folder": folder, "person": person, "subject": common[-1]}
        arguments = [word.format(**names) for word in command.split()]
        return run(*arguments, environment=llm if name.endswith("LLM") else None)[0]


def time_calls(messages: Sequence[Message]) -> dict[str, float]:
    """The Python API, with the models loaded."""
    engine = Engine()
    narrator, events = Narrator(engine.library), fold(engine.feed_many(messages))
    calls = {
        "Engine.dump, restore": lambda: engine.restore(engine.dump("chat")),
        "Narrator.records": lambda: narrator.records(events),
        "Narrator.questions": lambda: narrator.questions(events),
        "Narrator.digest": lambda: narrator.digest(events),
        "Narrator.digest, reader": lambda: narrator.digest(events, reader=events[0].sender),
        "Narrator.search": lambda: narrator.search("the contest ends tomorrow", events),
    }
    narrator.records(events[:100])
    narrator.search("warm-up", events[:100])
    seconds = {}
    for name, call in calls.items():
        start = time.process_time()
        call()
        seconds[name] = time.process_time() - start
    return seconds


def show(name: str, seconds: Sequence[float]) -> None:
    print(f"{name:26}{''.join(f'{each:9.2f}' for each in seconds)}{seconds[2] / seconds[1]:9.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("chat", type=Path)
    parser.add_argument("names", nargs="*", help="only the rows that hold one of these words")
    given = parser.parse_args()
    source = [message for message in Source(given.chat) if message.kind == "message"]
    chats = [list(repeated(source, size)) for size in SIZES]
    print(f"{'CPU seconds':26}{''.join(f'{size:9,}' for size in SIZES)}{'growth':>9}")
    with replaying(2 * read_rows(given.chat)) as llm:
        for name in COMMANDS:
            if not given.names or any(word in name for word in given.names):
                # `adapt` refuses a chat with so few replies to learn from.
                small = math.nan if name == "adapt" else time_command(name, chats[0], llm)
                show(name, [small, *(time_command(name, chat, llm) for chat in chats[1:])])
    if not given.names or "Python" in given.names:
        timed = list(map(time_calls, chats))
        for name in timed[0]:
            show(name, [each[name] for each in timed])


if __name__ == "__main__":
    main()
