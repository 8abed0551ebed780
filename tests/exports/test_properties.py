"""Seeded properties that hold for every format."""

import gzip
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.exports.writers import ONE_LINE, TO_THE_MINUTE, WITH_REPLIES, WRITERS, Post, slack
from unsnarl.errors import InputError
from unsnarl.exports import Source
from unsnarl.schema import parse_message, to_json

pytestmark = pytest.mark.slow
every_format = pytest.mark.parametrize("write", WRITERS)
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)

NAMES = ["Ines", "Søren", "乔一帆", "o'neil", "🎺tom"]
AWKWARD = [
    '"',
    ",",
    ";",
    "\\",
    "\\u",
    "{[",
    "a: b",
    "\n",
    "\n\n",
    "\n9:15 warm up",
    "\n12/12/2024 is the day",
]
AWKWARD += ["\nsender,time,text\n", "<b>", "&amp;", "> ", "👩‍🔬", "好", "é", "\\\\", '"messages": [', " - "]
texts = st.lists(st.sampled_from(AWKWARD) | st.text("ab 排练", max_size=5), max_size=6).map(
    lambda parts: "\n".join(line.strip() for line in f"x{''.join(parts)}y".split("\n"))
)


@st.composite
def chats(draw):
    time, posts = datetime(2024, 12, 30, 23, 50, tzinfo=UTC), []
    for id in range(1, draw(st.integers(1, 8)) + 1):
        time += timedelta(seconds=draw(st.sampled_from([1, 59, 3600, 200_000])))
        user = draw(st.integers(0, len(NAMES) - 1))
        posts.append(Post(id, user + 1, NAMES[user], time, draw(texts), draw(st.integers(0, id - 1)) or None))
    return posts


@every_format
@seeded
@given(posts=chats())
def test_what_is_written_is_read(write, posts, tmp_path):
    write(tmp_path / "chat", posts)
    messages = list(Source(tmp_path / "chat", tz=UTC))
    times = [p.time.replace(second=0) if write in TO_THE_MINUTE else p.time for p in posts]
    texts = [" ".join(p.text.split()) if write in ONE_LINE else p.text for p in posts]
    expected = list(zip([p.name for p in posts], times, texts, strict=True))
    assert [(m.sender_name, m.time, m.text) for m in messages] == expected
    number = {m.id: index for index, m in enumerate(messages, 1)}
    assert len(number) == len(posts)
    if write in WITH_REPLIES:
        assert [number.get(m.reply_to) for m in messages] == [p.parent for p in posts]


RESAVED = {
    "crlf": lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "utf-16": lambda data: data.decode().encode("utf-16"),
    "gzip": gzip.compress,
    "blank ends": lambda data: b"\n" + data + b"\n \n",
    "no last newline": bytes.rstrip,
}


@pytest.mark.parametrize("write", [write for write in WRITERS if write is not slack])
@seeded
@given(posts=chats(), change=st.sampled_from(sorted(RESAVED)))
def test_saving_it_another_way_changes_nothing(write, posts, change, tmp_path):
    path = tmp_path / "chat"
    write(path, posts)
    clean = list(Source(path, tz=UTC))
    path.write_bytes(RESAVED[change](path.read_bytes()))
    assert list(Source(path, tz=UTC)) == clean


JUNK = [
    b"",
    b"\x00",
    b"\xff",
    b"9",
    b"99999999999999",
    b"null",
    b"[",
    b"}",
    b'"',
    b"\n",
    b",",
    b"-",
    b"\\ud83d",
]


@every_format
@settings(seeded, max_examples=60)
@given(posts=chats(), at=st.floats(0, 1), cut=st.sampled_from([0, 1, 4, 10**6]), junk=st.sampled_from(JUNK))
def test_damage_gives_valid_messages_or_an_error_that_names_the_file(write, posts, at, cut, junk, tmp_path):
    path = tmp_path / "chat"
    write(path, posts)
    data = path.read_bytes()
    start = int(at * len(data))
    path.write_bytes(data[:start] + junk + data[start + cut :])
    try:
        messages = list(Source(path, tz=UTC))
    except InputError as error:
        assert str(error).startswith(str(path))
    else:
        assert messages
        assert all(parse_message(to_json(message)).id == message.id for message in messages)
