"""Archives, limits, and files that hold no chat."""

import gzip
import io
import os
import pty
import subprocess
import sys
import zipfile
from contextlib import suppress

import pytest

from unsnarl.errors import InputError
from unsnarl.exports import Source, UnknownFormatError, folders

CHAT = "21/02/2025, 19:05 - Ines: hi\n"
DAY = '[{"type": "message", "user": "U1", "ts": "1740164400.000100", "text": "hi"}]'


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_names_that_the_archive_does_not_mark(save, encoding):
    name = "合唱团排练".encode(encoding)
    path = save({f"{'x' * len(name)}/2025-02-21.json": DAY}, "a.zip")
    path.write_bytes(path.read_bytes().replace(b"x" * len(name), name))
    assert [m.group for m in Source(path)] == ["合唱团排练"]


def test_overlapping_exports_give_each_message_once(read, caplog):
    assert len(read({"a/2025-02-21.json": DAY, "a/2025-02-21 copy.json": DAY}, "a.zip")) == 1
    assert "repeats of an id (1)" in caplog.text


def test_bombs_are_refused(read):
    zeros = b" " * 40_000_000
    with pytest.raises(InputError, match="250 times its size"):
        read({"_chat.txt": zeros}, "a.zip")
    with pytest.raises(InputError, match="250 times its size"):
        read(gzip.compress(zeros))


def test_too_many_files_are_refused(read, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 2)
    with pytest.raises(InputError, match="more files than the limit"):
        read({f"{n}.txt": CHAT for n in range(3)}, "a.zip")


def test_archives_are_not_opened_inside_archives(read):
    inner = io.BytesIO()
    with zipfile.ZipFile(inner, "w") as archive:
        archive.writestr("_chat.txt", CHAT)
    with pytest.raises(InputError, match=r"no messages.*inner archives.*inner\.zip"):
        read({"inner.zip": inner.getvalue()}, "a.zip")
    with pytest.raises(InputError, match="archive inside an archive"):
        read({"a.txt": gzip.compress(CHAT.encode())}, "a.zip")


def test_deep_nesting_is_refused_but_brackets_in_text_are_not(read):
    with pytest.raises(InputError, match="nested deeper than the limit of 64"):
        read('{"messages": ' + "[" * 1_000_000)
    text = '[,\\"[\\\\' * 9000
    assert len(read(DAY.replace("hi", text))[0].text) == 5 * 9000


def test_a_long_text_is_cut_and_an_endless_line_refused(read, caplog):
    assert read(CHAT.replace("hi", "好" * 30_000))[0].text == "好" * (65_536 // 3)
    assert "limit of 64 KB (1)" in caplog.text
    with pytest.raises(InputError, match="line 2: the line is over the limit"):
        read(CHAT + "x" * 2_000_000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 4, "not text"),
        ('{"name": "package"}', "JSON, but no known chat export"),
        ('{"name": "Choir", "type": "private_group", "id": 1, "messages": []}', "no messages"),
        ("21/02/2025, 19:05 - Ines left\n", r"no messages found; left out system notices \(1\)"),
        ("<!DOCTYPE html><html>", "web page"),
        (gzip.compress(CHAT.encode())[:-9], "cut short"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=range(8),
)
def test_the_cause_is_named_and_it_is_no_document(read, content, cause):
    with pytest.raises(InputError, match=f"chat: .*{cause}") as caught:
        read(content)
    assert not isinstance(caught.value, UnknownFormatError)


@pytest.mark.parametrize(
    "content",
    [
        "=== Title ===\n",
        "[1] A note.\nMore.\n",
        "2025-02-21\nDear diary\n",
        "Minutes\n21/02/2025, 19:00 - 21:00\n",
    ],
)
def test_prose_is_an_unknown_format(read, content):
    with pytest.raises(UnknownFormatError):
        read(content)


def test_a_workbook_and_a_missing_file(read, tmp_path):
    with pytest.raises(InputError, match="save it as CSV"):
        read({"[Content_Types].xml": ""}, "book.zip")
    with pytest.raises(InputError, match="absent: No such file"):
        list(Source(tmp_path / "absent"))


def test_a_large_export_shows_a_bar_on_a_terminal_and_keeps_results_apart(save):
    program = "import sys, unsnarl.exports as e\nfor m in e.Source(sys.argv[1]): print(m.text)"
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", program, save(CHAT * 10_000)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        assert process.stdout.read() == b"hi\n" * 10_000
    assert b"Reading" in shown
    assert b"Messages" in shown
