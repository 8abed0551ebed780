"""Chats with known threads and statuses, and the report on them."""

import json
import re
from datetime import UTC, timedelta
from functools import cache

from msgspec.structs import replace

from tests.threads.chats import START, chat
from unsnarl.models.registry import ModelRegistry
from unsnarl.report.page import write_page
from unsnarl.threads import Narrator, Scope, by_group
from unsnarl.threads.loading import LoadedChat

PER_DAY = 48
ITEMS = ("projector", "kettle", "ladder", "banner", "toolbox", "speaker", "whiteboard")


def season(days=40):
    """From Monday 2 March 2026. Each day has five threads, two at a time, and then eight ignored questions."""
    lines = []
    for day in range(days):
        for n in range(40):
            thread = (day, n // 16 * 2 + n % 2 if n < 32 else 4)
            text = f"On day {day} the {ITEMS[(day + thread[1]) % 7]} goes to room {n} by the harbour"
            lines.append((thread, f"P{n % 7}", text))
        lines += [
            ((day, "q", n), f"Q{n}", f"Where can I borrow spare {ITEMS[n % 7]} {day}-{n}?") for n in range(8)
        ]
    return [
        replace(
            event,
            time=START + timedelta(days=n // PER_DAY, minutes=10 * (n % PER_DAY)),
            status="unanswered" if n % PER_DAY >= 40 else None,
        )
        for n, event in enumerate(chat(*lines))
    ]


@cache
def narrator():
    return Narrator(ModelRegistry())


def write_report(path, events, tz=UTC):
    groups = by_group(events)
    with path.open("wb") as file:
        write_page(file, LoadedChat(narrator(), groups, groups, dict.fromkeys(groups, Scope())), tz=tz)
    return path


def data_in(path):
    """The JSON of the page's first group."""
    return json.loads(re.search(r"<script [^>]*data-group[^>]*>(.*?)</script>", path.read_text())[1])
