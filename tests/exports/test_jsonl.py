import gzip
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import click
import pytest
from click.testing import CliRunner

from unsnarl.cli.options import tz_option
from unsnarl.cli.source import with_source
from unsnarl.errors import InputError
from unsnarl.exports import Source, UnknownFormatError
from unsnarl.schema import parse_message


def line(id, **fields):
    return json.dumps({"group": "g", "id": id, "sender": "ines", "text": "hi"} | fields) + "\n"


@pytest.fixture
def pipe(monkeypatch):
    """The writing end of standard input."""
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb") as stdin, os.fdopen(writing, "wb", buffering=0) as end:
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=stdin))
        yield end


def test_records_stay_as_they_are(read):
    late, early = line(1, time="2025-01-02T00:00:00Z"), line(1, time="2025-01-01T08:00:00")
    messages = read(late + early + line(1, kind="delete"), tz=ZoneInfo("Asia/Shanghai"))
    assert [(m.id, m.kind) for m in messages] == [("1", "message"), ("1", "message"), ("1", "delete")]
    assert messages[1].time.isoformat() == "2025-01-01T08:00:00+08:00"


def test_unknown_fields_do_not_make_it_an_export(read):
    assert len(read(line(1, messages=[], _type="header") + line(2))) == 2


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"group": "g", "id"\n', "truncated"),
        ("hello\n", "malformed"),
        ("[1]\n", "Expected `object`"),
        ("{}\n", "`group` is missing"),
        (line(2, sender=None), "`sender` is missing"),
        (line(2, time="noon"), "`time`"),
        (line(2, text="x" * 70_000), "64 KB"),
        (line(2, text="x" * 3_000_000), "limit"),
        (line(2).replace("hi", "\udcff"), "UTF-8"),
        (line(2)[:-2] + ', "x": ' + "[" * 100_000 + "\n", "nested"),
    ],
    ids=lambda value: ascii(value[:20]),
)
@pytest.mark.parametrize("before", [0, 2])
def test_a_bad_line_is_named_with_its_cause(read, bad, cause, before):
    content = line(1) * before + bad + line(3)
    with pytest.raises(InputError, match=rf"chat\.jsonl, line {before + 1}: .*{cause}"):
        read(content.encode(errors="surrogateescape"), "chat.jsonl")


def test_half_an_emoji_keeps_its_message(read):
    record = {"group": "g", "id": "1", "sender": "in\ud83d", "text": "😀 \\ud83d cut \ud83d"}
    forms = [record, json.dumps(record), json.dumps(record).encode(), json.dumps(record, ensure_ascii=False)]
    for message in [*map(parse_message, forms), *read(json.dumps(record))]:
        assert (message.sender, message.text) == ("in\ufffd", "😀 \\ud83d cut \ufffd")


def test_messages_before_a_bad_line_come_out(save):
    batches = Source(save(line(1) + line(2) + "oops\n")).batches(64)
    assert len(next(batches)) == 2
    with pytest.raises(InputError, match="line 3"):
        next(batches)


def test_batches_are_full_across_blocks(save):
    path = save(gzip.compress("".join(map(line, range(3000))).replace("\n", "\r\n").encode()))
    batches = list(Source(path).batches(700))
    assert [len(batch) for batch in batches] == [700, 700, 700, 700, 200]
    assert [m.id for batch in batches for m in batch] == [str(id) for id in range(3000)]


def test_a_pause_on_standard_input_gives_a_short_batch(pipe):
    batches = Source("-").batches(64)
    with ThreadPoolExecutor(1) as pool, pipe:
        pipe.write(line(1).encode())
        assert [m.id for m in pool.submit(next, batches).result(60)] == ["1"]
        pipe.write((line(2) + line(3)[:9]).encode())
        assert [m.id for m in pool.submit(next, batches).result(60)] == ["2"]
        pipe.write(line(3)[9:].encode())
    assert [m.id for batch in batches for m in batch] == ["3"]


@pytest.mark.parametrize(
    "content", [gzip.compress(line(1).encode()), b"14/02/2025, 18:30 - ines: hi\n"], ids=["gz", "txt"]
)
def test_standard_input_takes_other_formats(pipe, content):
    with pipe:
        pipe.write(content)
    assert [(m.sender, m.text) for m in Source("-")] == [("ines", "hi")]


def test_text_that_is_no_chat_is_still_a_document(pipe):
    with pipe:
        pipe.write("第一章\r\n排练从七点开始，请大家准时到场。\r\n".encode("gbk"))
    source = Source("-")
    with pytest.raises(UnknownFormatError, match="standard input: unknown format"):
        list(source)
    assert source.document() == "第一章\n排练从七点开始，请大家准时到场。\n"


def test_the_options_reach_the_source(save):
    @click.command()
    @tz_option
    @with_source
    def show(source):
        click.echo([(m.time.astimezone(UTC).isoformat(), m.text) for m in source])

    path = save("03/04/2025, 08:00 - Ola: Wrócę\n".encode("cp1250"))
    options = ["--tz", "+08:00", "--date-order", "mdy", "--encoding", "cp1250"]
    assert (
        CliRunner().invoke(show, [str(path), *options]).output == "[('2025-03-04T00:00:00+00:00', 'Wrócę')]\n"
    )
