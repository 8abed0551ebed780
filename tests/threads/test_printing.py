from datetime import UTC

from click import unstyle
from msgspec.structs import replace

from tests.threads.chats import WIFI, marked, thread
from unsnarl.threads.passages import width
from unsnarl.threads.printing import Printer


def tree(narrator, events, columns=None):
    (summary,) = narrator.summaries(events)
    return [unstyle(line) for line in Printer("en", UTC, columns).tree(summary, 0)]


def test_forks_indent_and_chains_do_not(narrator):
    events = thread(*WIFI)
    events[5] = replace(events[5], parent="0")
    _, title, facts, *messages = tree(narrator, events)
    assert title.startswith(f"● {narrator.records(events)[0].title}  [resolved]")
    assert facts.startswith("│ 2026-03-02 09:00 – 09:05 · 6 messages · 3 people")
    assert messages[1:] == [
        "│ 09:01 ├─ Bob: which card?",
        "│ 09:02 │  ↳ Ann: Broadcom",
        "│ 09:03 │  ↳ Bob: Ann: reinstall the Broadcom driver package and reboot",
        "│ 09:04 │  ↳ Ann: that worked, thanks!",
        "│ 09:05 └─ Cleo: ha, classic",
    ]


def test_a_reply_to_a_deleted_message_is_still_shown(narrator):
    events = thread(*WIFI)
    assert "that worked" in tree(narrator, events[1:3] + events[4:5])[-1]


def test_a_very_deep_thread_keeps_to_the_screen(narrator):
    events = thread(*(f"Ann: 第{n}步 " + "很长的说明" * 10 for n in range(3000)))
    forked = [replace(event, parent=str(max(n - 1, 0) // 2 * 2)) for n, event in enumerate(events)]
    lines = tree(narrator, [events[0], *forked[1:]], columns=80)
    assert max(width(line.translate(dict.fromkeys(map(ord, "│├└─↳"), " "))) for line in lines[2:]) <= 84
    assert any("第2999步" in line for line in lines)


def test_a_digest_has_its_sections_under_headings(narrator):
    events = marked(("a", "Rosa", "Fees are due on Friday", "i"), ("b", "Dev", "Where is the cable?", "q"))
    lines = [unstyle(line) for line in Printer("en", UTC, None).digest(narrator.digest(events))]
    assert lines[2:] == [
        "Worth knowing",
        "  • Rosa: Fees are due on Friday",
        "",
        "Open questions",
        "  ? Dev: Where is the cable?",
    ]
