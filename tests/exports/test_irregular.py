"""One odd entry does not stop an export, and a file that only resembles a format is refused."""

import json
import re

import pytest

from unsnarl.errors import InputError


def post(id, **fields):
    return {"id": id, "type": "message", "date": "2025-02-21T19:00:00", "from": "Ines", "text": "hi"} | fields


def chat(*entries):
    return {"name": "Choir", "id": 5, "messages": list(entries)}


@pytest.mark.parametrize(
    ("entry", "kept", "cause"),
    [
        (post(1, text={"type": "bold", "text": "odd"}), "odd", "Expected .* at `text`"),
        (post(1, text="odd", date="soon"), "odd", "the time is 'soon'"),
        (post(1, text="odd", photo=[7], poll=3), "odd", "Expected .* at `photo`"),
        (post(None, text="odd"), "odd", "the message has no id"),
        (post(1, text="odd", **{"from": "x" * 600}), "odd", "a name or an id is over the limit"),
        ("junk", None, "Expected `object`"),
    ],
)
def test_an_odd_entry_is_read_as_far_as_it_can_be_and_counted(read, caplog, entry, kept, cause):
    assert [m.text for m in read(chat(entry, post(2)))] == [kept, "hi"][kept is None :]
    assert re.search(rf"irregular entries as far as possible \(1\).*chat, message 1: {cause}", caplog.text)


def test_nulls_and_numbers_are_not_irregular(read, caplog):
    assert [m.text for m in read(chat(post(1, text=42, type=None, **{"from": 7})))] == ["42"]
    assert not caplog.text


def test_odd_rows_of_a_table(read, caplog):
    rows = ["Ines,hi,2025-02-21 10:00"] * 4 + ["Tom,yes, both,2025-02-21 10:01", "Tom,late,soon", ",who,"]
    messages = read("\n".join(["sender,text,time", *rows]))[4:]
    assert [(m.sender, m.text, bool(m.time)) for m in messages] == [
        *[("Tom", "yes, both", True), ("Tom", "late", False), ("unknown", "who", False)]
    ]
    assert "(3); the first is" in caplog.text


def test_a_broken_line_of_an_export_in_json_lines(read, caplog):
    line = json.dumps({"_type": "message", "sender": "1", "timestamp": 1740164400, "content": "hi"})
    assert len(read(f"{line}\n{line[:30]}\n{line}\n")) == 2
    assert "line 2" in caplog.text


def test_escapes_and_bytes_that_json_forbids(read, caplog):
    document = json.dumps(chat(post(1, text="a\\x41 ONE", data="TWO"))).encode()
    (message,) = read(document.replace(b"ONE", rb"\x01").replace(b"TWO", b"\x02\xff"))
    assert message.text == "a\\x41 \x01"
    assert not caplog.text


def test_a_few_bad_bytes_are_replaced_and_a_wrong_encoding_is_refused(read, caplog):
    line = "[10:00] <ines> 今晚几点排练\n".encode()
    assert read(line * 50 + line[:-2] + b"\n" + line)[50].text.startswith("今晚几点排\ufffd")
    assert "not valid UTF-8" in caplog.text
    document = json.dumps(chat(post(1, text="café"), post(2, text="déjà")), ensure_ascii=False)
    with pytest.raises(InputError, match="not valid UTF-8; save it as UTF-8, or give --encoding"):
        read(document.encode("cp1252"))


def test_a_folder_goes_on_past_a_file_that_cannot_be_read(read, caplog):
    files = {"a.json": chat(post(1)), "b.json": '{"messages": [', "c.csv": "AuthorID,Author,Date\n"}
    files["d.json"] = chat(post(1, date="?"), post(2, date="?")) | {"id": 6}
    assert [m.group for m in read(files, "a.zip")] == ["Choir"]
    for cause in ("read whole (3)", "b.json, line 1: broken JSON", "lacks `Content`", "d.json, message 1"):
        assert cause in caplog.text


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (
            "[2025-02-21 19:05:00] production.ERROR: no disk\n[2025-02-21 19:05:01] local.INFO: ok\n",
            "program",
        ),
        ("2025-02-21 19:05:00 - app - INFO - port: 80\n", "program"),
        ("2025-02-21 19:05:00\tinfo\tstarted\n2025-02-21 19:05:00\twarn\tslow\n", "program"),
        ("[19:05:00] [Server thread/INFO]: <ines> hi\n", "program"),
        ("19:05:00\tInes K:\thi\n19:05:09\tTom:\tho\n", "Zoom"),
        ("19:05:00 From Ines to Everyone:\n\thi\n", "Zoom"),
        ("2025. 2. 21. 오후 7:05, Ines : hi\n", "KakaoTalk"),
        ("2025.02.21 Friday\n19:05 Ines K hi there\n", "LINE for the desktop"),
        ("ID,Timestamp,Contents,Attachments\n1,2025-02-21 19:05,hi,\n", "data package"),
        ('<html><div class="_a6-g">Ines</div></html>', "Messenger or Instagram page"),
        ({"messages": [{"creator": {"name": "Ines"}, "created_date": "", "text": "hi"}]}, "Google Chat"),
        (
            {
                "messages": [
                    {"channel_id": "1", "author": {"global_name": "I"}, "timestamp": "", "content": ""}
                ]
            },
            "Discord's API",
        ),
        ({"messages": [{"id": 1, "date": "2025-02-21", "message": "hi"}]}, "no known chat export"),
        ({"session": "abc", "messages": [{"role": "user", "content": "hi"}]}, "no known chat export"),
        ({"chats": [{"title": "a"}]}, "no known chat export"),
        (
            chat(post(1, **{"from": {"id": 1}}), post(2, **{"from": {"id": 2}})),
            "message 1: Expected .* `from`",
        ),
        ("09:00\tWelcome\tHall\n10:00\tCoffee\tFoyer\n", "unknown format"),
        ("09:00 Welcome: the plan\n10:00 Break: coffee\n", "unknown format"),
        ("09:00 — Welcome all\n10:00 — Coffee break\n", "unknown format"),
        (
            "21/02/2025 09:00 - Doors open\n21/02/2025 09:10 - Decision: sing\n21/02/2025 09:20 - Break\n",
            "unknown",
        ),
        ("<note> hello\n<to> Ines </to>\n</note>\n", "unknown format"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_resembles_a_chat_is_refused_by_name(read, content, name):
    with pytest.raises(InputError, match=f"chat[:,] .*{name}"):
        read(content)


@pytest.mark.parametrize("text", ["ERROR: no disk", "INFO", "see KakaoTalk", "From me to you:"])
@pytest.mark.parametrize(
    "form", ["21/02/2025, 19:05 - Ines: {}", "[19:05:00] <Ines> {}", "2025-02-21 19:05:00\tInes\t{}"]
)
def test_a_chat_may_mention_anything(read, form, text):
    assert [m.text for m in read(form.format(text))] == [text]
