"""The store of a group's messages from which its thread records are made."""

import json
import random
from datetime import datetime

import msgspec

from unsnarl.schema import Event, Question, Summary, ThreadRecord, to_json
from unsnarl.streams import archive as archive_module
from unsnarl.streams.describe import MAX_THREAD_RECORD_BYTES, bounded_json
from unsnarl.streams.entries import decompress
from unsnarl.streams.migrations import import_history
from unsnarl.streams.thread_archive import ENDING, OPENING, ThreadArchive
from unsnarl.threads import by_thread, fold


def message(number, thread, sender="ann", **more):
    fields = {"id": str(number), "sender": sender, "text": f"text {number}", "thread": thread} | more
    return Event(event_id="", group="g", **fields)


def change(kind, **fields):
    return Event(event_id=f"{kind}-{random.random()}", group="g", kind=kind, **fields)


class Pages(dict):
    def open(self, events=()):
        archive = ThreadArchive(lambda name: self.get(name, b""))
        for event in events:
            archive.add(event)
        return archive

    def reopen(self, archive):
        self.update({name: decompress(data) for name, data in archive.changed_pages().items()})
        return self.open()

    def text(self):
        return b"".join(self.values())


def texts(archive, thread):
    return [event.text for event in archive.thread(thread).messages]


def test_a_message_comes_back_whole_with_the_offset_of_its_time():
    event = message(
        1, "1", time=datetime.fromisoformat("2026-01-01T08:00+08:00"), mentions=("bo",), act="question"
    )
    pages = Pages()
    assert to_json(pages.reopen(pages.open([event])).thread("1").messages) == to_json([event])


def test_changes_name_just_the_threads_that_they_touch():
    pages = Pages()
    events = [message(1, "1"), message(2, "2", "eve"), message(3, "1", "bo"), message(4, "4", "eve")]
    archive = pages.reopen(pages.open(events))
    for event, threads in [
        (change("edit", id="3", text="better"), ["1"]),
        (change("delete", id="1"), ["1"]),
        (change("delete", id="unknown"), []),
        (change("forget", sender="eve"), ["2", "4"]),
        (message(1, "1"), []),
        (change("correct", id="3", parent_source="correction"), ["1", "3"]),
    ]:
        archive.add(event)
        assert archive.changed_threads() == threads
    assert texts(pages.reopen(archive), "3") == ["better"]
    assert b'"eve"' not in pages.text() and b"text " not in pages.text()


def test_it_agrees_with_fold_across_pages_saves_and_equal_hashes(monkeypatch):
    monkeypatch.setattr(archive_module, "ROWS_PER_PAGE", 16)
    monkeypatch.setattr(archive_module, "KEYS_PER_PAGE", 64)
    monkeypatch.setattr(archive_module, "hash_of", lambda name: sum(name.encode()) if name else 0)
    rng, pages, events = random.Random(0), Pages(), []
    archive = pages.open()
    for number in range(700):
        old, person = str(rng.randrange(number + 1)), f"person-{rng.randrange(60)}"
        thread = archive.thread_of(old) if rng.random() < 0.7 else None
        events.append(message(number, thread or str(number), person, parent=thread and old))
        other = str(rng.randrange(number + 1))
        changes = [
            change("edit", id=old, text=f"edit {number}"),
            change("delete", id=old),
            change("forget", sender=person),
            change("correct", id=old, parent=rng.choice([None, other]), parent_source="correction"),
            change("correct", id=old, title="A title", status="resolved"),
        ]
        new = [events[-1], *rng.choices(changes, [4, 4, 1, 4, 2], k=int(rng.random() < 0.3))]
        events += new[1:]
        for event in new:
            archive.add(event)
        if rng.random() < 0.02:
            archive = pages.reopen(archive)
    for (_, thread), expected in by_thread(fold(events)).items():
        assert archive.thread(thread) == (expected, len(expected))


def test_a_long_thread_keeps_its_exact_count_and_all_its_speakers_through_a_forgetting():
    senders = ["lurker" if number == 2000 else ("ann", "eve")[number % 2] for number in range(9000)]
    pages = Pages()
    archive = pages.reopen(pages.open(message(number, "0", sender) for number, sender in enumerate(senders)))
    archive.add(change("forget", sender="eve"))
    held = pages.reopen(archive).thread("0")
    assert held.n_messages == 4500
    assert (held.messages[0].id, held.messages[-1].id) == ("0", "8998")
    assert len(held.messages) == OPENING + ENDING + 1
    assert {each.sender for each in held.messages} == {"ann", "lurker"}


def test_a_quiet_thread_loses_its_texts_but_a_removal_still_finds_it():
    pages = Pages()
    archive = pages.open([message(1, "quiet", "eve"), message(2, "busy"), message(3, "revived")])
    archive.expire(now=0, lifetime=100)
    archive.add(message(4, "busy"))
    archive.expire(now=101, lifetime=100)
    archive.add(change("edit", id="3", text="text again"))
    archive = pages.reopen(archive)
    assert b"text 1" not in pages.text() and b"text again" not in pages.text()
    assert texts(archive, "busy") == ["text 2", "text 4"]

    archive.add(change("forget", sender="eve"))
    assert archive.changed_threads() == ["quiet"]
    assert archive.thread("quiet") == ([], 0)
    archive.add(message(5, "revived"))
    assert archive.thread("revived") == ([message(5, "revived")], 2)


def test_a_bridge_is_shown_as_its_speakers_and_forgotten_with_them():
    pages = Pages()
    archive = pages.open([message(1, "1", "bridge", text="<zoe> hello", relayed="zoe", sender_name="zoe")])
    assert [(each.sender_name, each.text) for each in archive.thread("1").messages] == [("zoe", "hello")]
    archive.add(change("forget", sender="bridge"))
    pages.reopen(archive)
    assert b"zoe" not in pages.text()


def test_format_1_keeps_its_counts_and_its_deletions():
    row = [
        1,
        "",
        "message",
        "g",
        "1",
        "ann",
        "Ann",
        None,
        "hello",
        None,
        None,
        [],
        False,
        None,
        None,
        None,
        "1",
    ]
    stored = {
        "v": 1,
        "threads": {"1": [json.dumps([row]).encode(), 1, 500, ["2"], []]},
        "names": {"ann": "Ann"},
    }
    archive = Pages().open()
    import_history(archive, "g", msgspec.msgpack.encode(stored))
    archive.add(message(2, "1"))
    assert (texts(archive, "1"), archive.thread("1").n_messages) == (["hello"], 501)


def test_a_record_with_huge_lists_is_cut_to_the_limit():
    ids = tuple(f"{number:0500}" for number in range(2000))
    record = ThreadRecord(
        group="g",
        thread="0",
        topic=None,
        title="t",
        keywords=(),
        tags=(),
        summary=Summary(text="s", sources=()),
        status="unanswered",
        participants=ids,
        message_count=2000,
        first_time=None,
        last_time=None,
        questions=tuple(Question(id=each, status="answered", answer=each) for each in ids),
    )
    value = bounded_json(record)
    found = json.loads(value)
    assert len(value) <= MAX_THREAD_RECORD_BYTES
    assert found["participants"][0] == found["questions"][0]["id"] == ids[0]
