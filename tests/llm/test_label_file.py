"""The labels that `adapt` pays for: kept without text, and never bought twice."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.llm.endpoint import START, refusal, targets, two_back
from unsnarl.errors import LlmError, StateError
from unsnarl.schema import Message
from unsnarl.threads.llm.label_file import LabelFile


def chat(count, group="class 3"):
    """Two messages a minute from one sender, as in an export whose times have no seconds."""
    return [
        Message(
            group=group,
            id=f"m{n}",
            sender="ann-lee",
            text=f"remark {n}",
            time=START + timedelta(minutes=n // 2),
        )
        for n in range(count)
    ]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "models" / "labels.jsonl"


def links(path, records, llm=None, n_latest=10_000):
    file = LabelFile(path, records)
    if llm:
        file.fill(llm, file.unlabelled_sheets(n_latest))
    return {record.id: record.parent for record in file.corrections()}


def test_links_become_corrections_and_the_file_holds_nothing_of_the_chat(path, llm):
    assert links(path, chat(4), llm) == {"m0": None, "m1": None, "m2": "m0", "m3": "m1"}
    assert not any(word in path.read_text() for word in ("remark", "ann-lee", "class", "m0", "2026"))


def test_native_replies_and_peoples_corrections_win(path, llm):
    records = chat(5)
    records[2] = replace(records[2], reply_to="m1")
    assert "m2" not in links(path, records, llm)
    records.append(Message(kind="correct", group="class 3", id="m3", parent=None))
    assert links(path, records) == {"m0": None, "m1": None, "m4": "m2"}


def test_what_was_deleted_or_forgotten_is_not_sent_and_groups_stay_apart(path, llm, endpoint):
    records = [
        *chat(4),
        Message(group="class 3", id="x", sender="gone", text="my address"),
        *(Message(group="staff", id=f"m{n}", sender="boss", text="salaries") for n in range(3)),
        Message(kind="delete", group="class 3", id="m1"),
        Message(kind="edit", group="class 3", id="m2", text="reworded"),
        Message(kind="forget", group="class 3", sender="gone"),
    ]
    links(path, records, llm)
    staff, pupils = (request["prompt"] for request in endpoint.requests)
    assert "remark" not in staff and "reworded" in pupils
    assert not any(text in pupils for text in ("salaries", "remark 1", "remark 2", "my address"))


def test_a_later_export_pays_only_for_its_new_messages(path, llm, endpoint):
    links(path, chat(60), llm)
    later = [replace(message, id=f"line {n}") for n, message in enumerate(chat(70, "renamed")[10:], 10)]
    found = links(path, later, llm)
    assert [len(targets(request["prompt"])) for request in endpoint.requests] == [60, 10]
    assert found == {f"line {n}": f"line {n - 2}" for n in range(12, 70)}


def test_an_interrupted_run_goes_on_where_it_stopped(path, llm, endpoint):
    no_credit = refusal(402, "Insufficient balance")
    endpoint.respond = lambda request: (
        no_credit if len(endpoint.requests) > 1 else two_back(request["prompt"])
    )
    with pytest.raises(LlmError, match=r"Insufficient balance.*run this again"):
        links(path, chat(500), llm)
    path.write_bytes(path.read_bytes() + b'\n{"v":1,"parents":{"0a')
    endpoint.requests.clear()
    endpoint.respond = lambda request: two_back(request["prompt"])
    links(path, chat(500), llm)
    assert [len(targets(request["prompt"])) for request in endpoint.requests] == [250]
    assert set(links(path, chat(500))) == {message.id for message in chat(500)}


def test_only_the_latest_messages_are_labelled(path, llm):
    assert links(path, chat(100), llm, n_latest=2) == {"m98": "m96", "m99": "m97"}


def test_a_file_from_a_later_release_is_refused(tmp_path):
    (tmp_path / "labels.jsonl").write_text('{"v":2}')
    with pytest.raises(StateError, match="later release"):
        LabelFile(tmp_path / "labels.jsonl", [])
