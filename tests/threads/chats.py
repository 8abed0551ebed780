"""Events written out by hand, so that no test here rests on a close call of the reply model."""

from datetime import UTC, datetime, timedelta

from unsnarl.schema import Event
from unsnarl.threads import MessageLabel, with_labels

START = datetime(2026, 3, 2, 9, tzinfo=UTC)


def chat(*lines, group="g"):
    """Each line is (thread, sender, text). A message answers the last of its thread, a minute later."""
    events, roots, latest = [], {}, {}
    for number, (thread, sender, text) in enumerate(lines):
        id = str(number)
        thanks = "thank" in text.lower() or "谢" in text
        events.append(
            Event(
                event_id=f"{group}/{id}",
                group=group,
                id=id,
                sender=sender.lower(),
                sender_name=sender,
                time=START + timedelta(minutes=number),
                text=text,
                bot=sender.endswith("bot"),
                parent=latest.get(thread),
                thread=roots.setdefault(thread, id),
                topic=roots[thread],
                act="question" if "?" in text or "？" in text else "thanks" if thanks else "statement",
            )
        )
        latest[thread] = id
    return events


def thread(*lines):
    """One thread, from lines like "Ann: hello"."""
    return chat(*(("t", *line.split(": ", 1)) for line in lines))


WIFI = (
    "Ann: Hi all, does anyone know why my wifi driver crashes after the kernel update?",
    "Bob: which card?",
    "Ann: Broadcom",
    "Bob: Ann: reinstall the Broadcom driver package and reboot",
    "Ann: that worked, thanks!",
    "Cleo: ha, classic",
)


MARKS = {"q": "asks", "a": "answers", "k": "settles", "i": "notable", "n": "noise", "o": "outdated"}


def marked(*lines, weight=1):
    """As `chat`, with each line's marks as letters at its end, so that no model decides them."""
    events = chat(*(line[:3] for line in lines))
    labels = {
        event.id: MessageLabel(event.parent, frozenset(map(MARKS.get, "".join(line[3:]))), weight=weight)
        for event, line in zip(events, lines, strict=True)
    }
    return with_labels(events, labels)


def filler(count):
    """Small talk, in threads of ten."""
    talk = ["haha", "morning all", "lol same", "nice", "ok", "so sleepy today", "yeah", "me too", "wow", "hm"]
    return [(f"talk{n // 10}", f"P{n % 7}", talk[n * 7 % 10]) for n in range(count)]
