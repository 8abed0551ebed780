"""The file: its version, its owner, and that what is removed is gone from it."""

import gzip
import itertools
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.plugin.conversations import ENGLISH, check_untangled
from tests.plugin.running import on_disk, wait_for
from unsnarl.errors import InputError, StateError
from unsnarl.plugin.adapters.base import Membership
from unsnarl.plugin.options import DAY
from unsnarl.plugin.store.database import open_store
from unsnarl.plugin.store.export import is_store, read_store
from unsnarl.plugin.store.reader import ChatReader, MessageRange
from unsnarl.plugin.store.writer import MessageWriter
from unsnarl.schema import Message


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bot.sqlite"


def test_a_store_of_version_1_opens(memory):
    """It holds `ENGLISH` and its window, a digest, an opt-out, and a message still in the outbox."""
    memory.store.write_bytes(gzip.decompress((Path(__file__).parent / "store-v1.db.gz").read_bytes()))
    assert is_store(memory.store)
    released = list(read_store(memory.store))
    assert [message.text for message in released[:7]] == [text for _, text, _ in ENGLISH]
    memory.advance(600)
    memory.numbers = itertools.count(1000)
    memory.start()
    assert list(read_store(memory.store)) == released
    memory.adapter.member_of = lambda chat, sender: Membership(sees_history=False)
    assert "ntfs-3g" in memory.ask("c", "annika", "thread 1")
    memory.adapter.member_of = lambda chat, sender: Membership()
    check_untangled(memory, "c")
    assert "21:00 (Asia/Shanghai)" in memory.ask("c", "emeka", "digest")
    assert "porcelain" in memory.ask("waiting", "emeka", "unanswered")
    memory.say("c", "shy", "ukulele")
    memory.say("c", "carmen", "one more thing about ukulele mounts", reply_to="m3")
    assert re.findall(r"#(\d) \S+ (\w+)", memory.ask("c", "emeka", "search ukulele")) == [("1", "Carmen")]


def test_a_new_store_is_private_and_has_one_user(path):
    with open_store(path, "irc"):
        assert {file.stat().st_mode & 0o077 for file in (path, Path(f"{path}-wal"))} == {0}
        with pytest.raises(InputError, match="in use by another bot"), open_store(path, "irc"):
            pass
    with pytest.raises(InputError, match="holds the chats of irc"), open_store(path, "qq"):
        pass


def test_a_store_has_one_user_under_any_name_and_is_closed_to_others(path):
    with open_store(path, "irc"):
        (link := path.with_name("link")).symlink_to(path)
        with pytest.raises(InputError, match="in use by another bot"), open_store(link, "irc"):
            pass
    path.chmod(0o644)
    with open_store(link, "irc"):
        assert {file.stat().st_mode & 0o077 for file in (path, Path(f"{path}-wal"))} == {0}
    path.with_name("hard").hardlink_to(path)
    with pytest.raises(InputError, match="hard link"), open_store(path, "irc"):
        pass


def test_a_damaged_store_is_refused(path):
    with open_store(path, "irc") as connect:
        writer = MessageWriter(database := connect())
        with database.transaction():
            for n in range(1000):
                writer.add(
                    writer.register("c", "c"), Message(group="c", id=str(n), sender="a", text="word " * 50), n
                )
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"x"))
    with pytest.raises(StateError, match="is damaged; put a backup"), open_store(path, "irc"):
        pass


def test_damage_that_shows_later_stops_the_bot(memory, monkeypatch):
    def fail(*_):
        error = sqlite3.DatabaseError("database disk image is malformed")
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error

    memory.start()
    monkeypatch.setattr(MessageWriter, "add", fail)
    with pytest.raises(sqlite3.DatabaseError):
        memory.say("c", "annika", "hello")
    assert "is damaged" in str(memory.end())


@pytest.mark.parametrize(
    ("change", "cause"),
    [("PRAGMA user_version = 99", "version 99"), ("PRAGMA application_id = 0", "another program")],
)
def test_a_file_that_is_not_ours_to_read_is_left_alone(path, change, cause):
    with open_store(path, "irc") as connect:
        connect().execute(change)
    before = path.read_bytes()
    with pytest.raises(StateError, match=cause), open_store(path, "irc"):
        pass
    assert path.read_bytes() == before


def test_a_file_that_is_no_database_is_named(path):
    path.write_text("my notes " * 100)
    with pytest.raises(StateError, match="cannot be opened as a store"), open_store(path, "irc"):
        pass


@pytest.mark.slow
def test_no_removed_text_is_left_however_the_pages_were_shuffled(path):
    chance = random.Random(1)
    texts = {n: f"<{n:05}>" + " word" * chance.choice([1, 6, 16, 60, 180, 1200]) for n in range(6000)}
    with open_store(path, "irc") as connect:
        database = connect()
        writer = MessageWriter(database)
        chat = writer.register("c", "c")
        with database.transaction():
            for n, text in texts.items():
                writer.add(chat, Message(group="c", id=str(n), sender=f"u{n % 10}", text=text), n)
            for n in chance.sample(sorted(texts), 4000):
                del texts[n]
                if n % 3:
                    writer.delete(chat, str(n), 0)
                else:
                    writer.edit(chat, Message(kind="edit", group="c", id=str(n), text="edited"), None, 0)
        writer.forget("c", "u7", 0)
        while writer.expire(before=3500):
            pass
        assert database.scrub()
        kept = {n for n in texts if n % 10 != 7 and n >= 3500}
        left = {int(n) for n in re.findall(rb"<(\d{5})>", on_disk(path))}
        assert left <= kept
        assert {
            int(event.id)
            for event in ChatReader(database, chat).find([["word"]], MessageRange(), 10_000, 10_000)
        } == kept
        assert database.value("SELECT min(text) FROM texts") > 1
        assert database.value("PRAGMA integrity_check") == "ok"


def test_an_edit_takes_the_old_text_out_of_the_window_too(memory):
    memory.start()
    message = memory.say("c", "annika", "my password is wombatglacier")
    memory.ask("c", "annika", "threads")
    assert on_disk(memory.store).count(b"wombatglacier") >= 2
    memory.edit("c", "annika", message, "never mind")
    wait_for(lambda: b"wombatglacier" not in on_disk(memory.store))


@pytest.mark.slow
def test_old_messages_expire_even_from_the_window_of_a_quiet_chat(memory):
    memory.start(retention_days=7)
    memory.play("c", ENGLISH)
    memory.ask("c", "annika", "threads")
    memory.advance(5 * DAY)
    memory.say("c", "annika", "the pottery exhibition moves to Saturday")
    memory.advance(3 * DAY)
    wait_for(lambda: b"NTFS" not in on_disk(memory.store))
    assert memory.ask("c", "emeka", "summary 100").startswith("Summary of 1 message")
    memory.advance(7 * DAY)
    wait_for(lambda: b"pottery" not in on_disk(memory.store))
    memory.stop()
    with closing(sqlite3.connect(memory.store)) as store:
        for table in ("messages", "members", "threads", "tags"):
            assert store.execute(f"SELECT count(*) FROM {table}").fetchone() == (0,)
