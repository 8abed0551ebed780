"""Every command, in conversation, through both back ends."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.plugin.conversations import CHINESE, ENGLISH, check_untangled, threads_in
from unsnarl.plugin.commands import ALIASES

NOTHING = "No messages match that."


@pytest.fixture
def stage(either_bot):
    return either_bot


@pytest.fixture
def chat(stage):
    return stage.new_chat()


def ago(stage, **span):
    return datetime.fromtimestamp(stage.clock(), UTC) - timedelta(**span)


def test_threads_summary_and_unanswered(stage, chat):
    stage.play(chat, ENGLISH)
    check_untangled(stage, chat)


@pytest.mark.parametrize(
    "command", ["threads", "summary", "unanswered", "topics", "tags", "tag x", "thread 1"]
)
def test_an_empty_chat_gets_a_sentence(stage, chat, command):
    assert re.fullmatch(r"(No|I have no).*\.", stage.ask(chat, "annika", command))


def test_thread_by_number_and_by_reply(stage, chat):
    ids = stage.play(chat, ENGLISH)
    answer = stage.ask(chat, "emeka", "thread #2")
    assert [line.partition(": ")[2] for line in answer.splitlines()[1:]] == [ENGLISH[n][1] for n in (1, 3, 5)]
    assert stage.ask(chat, "emeka", "thread", reply_to=ids[5]) == answer
    assert stage.ask(chat, "emeka", "thread").startswith("Reply to a message")
    assert stage.ask(chat, "emeka", "thread 99").startswith("I have no such thread")


def test_a_long_thread_comes_in_pages(stage, chat):
    stage.play(
        chat, [("annika", f"step{n:03} " + "of the recipe " * 4, n - 1 if n else None) for n in range(150)]
    )
    pages = [stage.ask(chat, "emeka", f"thread 1 {page}") for page in (1, 2, 3)]
    assert pages[0].endswith("Page 1 of 3. Next: /thread 1 2")
    assert re.findall(r"Annika: step(\d+)", "".join(pages)) == [f"{n:03}" for n in range(150)]


def test_a_bare_summary_is_what_came_after_the_asker_spoke(stage, chat):
    second = ago(stage, seconds=5).replace(microsecond=0)
    stage.say(chat, "bertil", "the kiln thermostat is broken again", time=second)
    stage.say(chat, "annika", "I am off to the dentist for an hour", time=second)
    assert stage.ask(chat, "annika", "summary").startswith("Nothing new since you last spoke")
    stage.say(chat, "carmen", "the pottery exhibition moves to Saturday", time=second)
    stage.say(chat, "annika", "hello")
    answer = stage.ask(chat, "annika", "summary")
    assert answer.startswith("Since you last spoke: 2 messages")
    assert "• Carmen: the pottery exhibition" in answer
    assert "• Bertil" not in answer


@pytest.mark.parametrize(
    ("words", "speakers"),
    [
        ("1", "Dmitri"),
        ("3h", "Carmen Dmitri"),
        ("today", "Bertil Carmen Dmitri"),
        ("yesterday", "Annika"),
        ("@Bertil", "Bertil"),
        ("3小时内 @carmen", "Carmen"),
        ("last hour", "Dmitri"),
        ("since yesterday", "Annika Bertil Carmen Dmitri"),
        ("bertil", "Bertil"),
        ("@me", "Dmitri"),
        ("100 invoice", "Carmen"),
    ],
)
def test_a_summary_of_a_count_a_period_a_person_or_a_subject(stage, chat, words, speakers):
    for who, text, hours in (
        ("annika", "the kiln thermostat needs a new relay", 20),
        ("bertil", "our hiking route crosses the glacier", 5),
        ("carmen", "the invoice template lacks a tax field", 2),
        ("dmitri", "tomato seedlings want stronger lamps", 0.1),
    ):
        stage.say(chat, who, text, time=ago(stage, hours=hours), reply_to=who)
    answer = stage.ask(chat, "dmitri", f"summary {words}")
    quoted = set(re.findall(r"• (\w+):", answer))
    assert answer.startswith(f"Summary of {len(speakers.split())} message")
    assert quoted and quoted <= set(speakers.split())


@pytest.mark.slow
@pytest.mark.parametrize(("counted", "whole"), [(20_000, 600), (20_000, 100), (10, 100)])
def test_a_loud_hour_does_not_crowd_the_morning_out_of_a_summary(stage, chat, monkeypatch, counted, whole):
    monkeypatch.setattr("unsnarl.plugin.summaries._READ_WHOLE", whole)
    monkeypatch.setattr("unsnarl.plugin.store.reader._MAX_COUNTED", counted)
    for who, text, _ in ENGLISH[1::2]:
        stage.say(chat, who, text, time=ago(stage, hours=11), reply_to="morning")
    for n in range(160):
        stage.say(chat, f"fan{n % 5}", "lol", time=ago(stage, seconds=200 - n), reply_to=f"joke{n // 4}")
    answer = stage.ask(chat, "emeka", "summary today")
    assert answer.startswith("Summary of 163 messages")
    assert "printer" in answer


def test_today_begins_at_the_groups_midnight(stage, chat):
    stage.say(chat, "annika", "the kiln thermostat needs a new relay", time=ago(stage, hours=14))
    assert stage.ask(chat, "emeka", "summary today") == NOTHING
    stage.ask(chat, "annika", "digest 9:00 Asia/Shanghai")
    assert "2026-03-10 06:" in stage.ask(chat, "emeka", "summary today")


def test_a_mention_tells_namesakes_apart(stage, chat):
    stage.say(chat, "u1", "the kiln thermostat needs a new relay", sender_name="Kim Lee")
    stage.say(chat, "u2", "our hiking route crosses the glacier", sender_name="Kim Lee")
    answer = stage.ask(chat, "emeka", "summary Kim Lee 3h", mentions=("u2",))
    assert answer.startswith("Summary of 1 message")
    assert "glacier" in answer


def test_a_scope_out_of_range_gets_advice(stage, chat):
    stage.play(chat, ENGLISH[:1])
    assert stage.ask(chat, "emeka", "summary banana") == NOTHING
    assert stage.ask(chat, "emeka", "summary 99999999 weeks").startswith("Give a count")
    assert stage.ask(chat, "emeka", "summary @nobody") == NOTHING


def test_bots_stay_out_of_summaries(stage, chat):
    stage.say(chat, "ci", "build 4711 of the payment service has failed", bot=True)
    stage.say(chat, "ci", "/threads", bot=True)
    assert stage.ask(chat, "emeka", "summary 10") == NOTHING


def test_an_answer_takes_a_question_off_the_list(stage, chat):
    question = stage.say(chat, "annika", "which glaze suits a porcelain teapot?")
    assert "porcelain" in stage.ask(chat, "emeka", "unanswered")
    assert "porcelain" in stage.ask(chat, "emeka", "unanswered @annika")
    assert "porcelain" not in stage.ask(chat, "emeka", "unanswered yesterday")
    reply = stage.say(chat, "bertil", "celadon looks best on porcelain", reply_to=question)
    assert "porcelain" not in stage.ask(chat, "emeka", "unanswered")
    stage.delete(chat, "bertil", reply)
    assert "porcelain" in stage.ask(chat, "emeka", "unanswered")


def test_topics_name_subjects_and_their_threads(stage, chat):
    stage.play(chat, ENGLISH)
    answer = stage.ask(chat, "emeka", "topics")
    assert sorted(re.findall(r"#\d", answer)) == ["#1", "#2", "#3"]
    assert re.search("ntfs|printer", answer.lower())


def test_a_group_defines_its_own_tags(stage, chat):
    question = stage.say(chat, "annika", "My bootloader shows only a rescue prompt, how do I repair it?")
    assert stage.ask(chat, "emeka", "tag add grub2: bootloader").startswith("Only an admin")
    stage.ask(chat, "annika", "tag add grub2: bootloader, boot menu")
    assert "grub2 (1)" in stage.ask(chat, "emeka", "tags")
    assert list(threads_in(stage.ask(chat, "emeka", "tag GRUB"))) == [1]
    assert stage.ask(chat, "annika", "tag remove grub2") == "The tag grub2 is gone."
    assert "grub2" not in stage.ask(chat, "emeka", "tags")
    stage.delete(chat, "annika", question)
    assert stage.ask(chat, "emeka", "tags").startswith("No thread has a tag")


def test_search_takes_a_question_and_shows_the_answer(stage, chat):
    stage.play(chat, ENGLISH)
    question = stage.say(
        chat, "bertil", "what is the best way of installing a new font?", reply_to="elsewhere"
    )
    stage.say(chat, "carmen", "copy the ttf file to ~/.local/share and run fc-cache", reply_to=question)
    again = stage.say(chat, "dmitri", "how do I install fonts?", reply_to="later")
    for command, more in (("search how do I install fonts", {}), ("search", {"reply_to": again})):
        answer = stage.ask(chat, "emeka", command, **more)
        assert re.search(r"#4 \? \S+ Bertil: what is the best.*\n#4 → \S+ Carmen: copy the ttf", answer)
        assert ("Dmitri: how do I" in answer) == (not more)


def test_each_question_of_a_thread_has_its_own_status(stage, chat):
    first = stage.say(chat, "annika", "which glaze suits a porcelain teapot?")
    answer = stage.say(chat, "bertil", "use a celadon glaze, it suits porcelain best", reply_to=first)
    stage.say(
        chat, "carmen", "does anyone know at what temperature I should fire stoneware mugs?", reply_to=answer
    )
    listed = stage.ask(chat, "emeka", "unanswered")
    assert ("stoneware" in listed, "teapot" in listed) == (True, False)


@pytest.mark.parametrize(
    ("words", "found"),
    [("ntfs WRITABLE", [4]), ("Roller", [5, 3]), ("certif", [6]), ("ntfs-3g", [2])],
)
def test_search_finds_each_message_that_has_every_word(stage, chat, words, found):
    stage.play(chat, ENGLISH)
    lines = stage.ask(chat, "emeka", f"search {words}").splitlines()[1:]
    assert all(any(ENGLISH[n][1] in line for line in lines) for n in found)
    assert len({line.split()[0] for line in lines}) == 1


def test_search_takes_its_words_literally(stage, chat):
    stage.say(chat, "annika", "filler " * 100 + 'NEAR("100%") OR drop_table*')
    assert "drop_table*" in stage.ask(chat, "emeka", 'search NEAR("100%") OR')
    assert stage.ask(chat, "emeka", "search %") == NOTHING


def test_every_chinese_alias_is_answered_in_chinese(stage, chat):
    stage.play(chat, CHINESE)
    assert "春熙路" in stage.ask(chat, "emeka", "搜索火锅店")
    assert stage.ask(chat, "emeka", "threads").startswith("正在讨论")
    for aliases in ALIASES.values():
        answer = stage.ask(chat, "emeka", aliases[0])
        assert re.match(r"[\u4e00-\u9fff]", answer)
        assert "出错" not in answer


def test_forget_me_removes_only_the_asker_and_only_here(stage, chat):
    other = stage.new_chat()
    stage.play(chat, ENGLISH)
    stage.play(other, ENGLISH)
    assert "Annika" in stage.ask(chat, "emeka", "thread 1")
    assert "(2 messages)" in stage.ask(chat, "annika", "forget me")
    answer = stage.ask(chat, "emeka", "thread 1")
    assert "Annika" not in answer
    assert "ntfs-3g" in answer
    assert "write access" in stage.ask(other, "emeka", "thread 1")
    stage.say(chat, "annika", "back with a new ukulele")
    assert "ukulele" in stage.ask(chat, "emeka", "summary @annika")


def test_an_optout_covers_the_community_until_the_optin(stage, chat):
    sibling, where = stage.new_chat(), {"community": f"server of {chat}"}
    stage.say(sibling, "annika", "ukulele one", **where)
    assert "(1 message)" in stage.ask(chat, "annika", "optout", **where)
    stage.say(sibling, "annika", "ukulele two", **where)
    stage.ask(chat, "annika", "optin", **where)
    stage.say(sibling, "annika", "ukulele three", **where)
    assert re.findall(r"ukulele (\w+)", stage.ask(sibling, "emeka", "search ukulele")) == ["three"]


def test_redeliveries_change_nothing(stage, chat):
    stage.delete(chat, "annika", "overtaken")
    for _ in range(2):
        stage.say(chat, "annika", "ukulele deleted before it came", id="overtaken")
        stage.say(chat, "annika", "ukulele deleted later", id="deleted")
        stage.delete(chat, "annika", "deleted")
        stage.say(chat, "bertil", "/forget me", id="command")
        stage.say(chat, "bertil", "ukulele kept", id="kept")
    stage.hear(chat)
    assert re.findall(r"ukulele (\w+)", stage.ask(chat, "emeka", "search ukulele")) == ["kept"]
    assert sum(said.text.startswith("Done") for said in stage.poll(chat)) == 1


def test_an_old_command_is_obeyed_but_not_answered(stage, chat):
    stage.say(chat, "annika", "ukulele", time=ago(stage, hours=2))
    stage.say(chat, "annika", "/help", time=ago(stage, hours=1))
    stage.say(chat, "annika", "/forget me", time=ago(stage, hours=1))
    assert stage.ask(chat, "emeka", "search ukulele") == NOTHING
    assert stage.poll(chat)[0].text == NOTHING


def test_only_the_author_can_edit(stage, chat):
    message = stage.say(chat, "annika", "ukulele lessons are free")
    stage.edit(chat, "bertil", message, "ukulele lessons cost a fortune")
    assert "are free" in stage.ask(chat, "emeka", "search ukulele")


def test_oversized_and_broken_text_stalls_nothing(stage, chat):
    stage.say(chat, "annika", "ukulele \ud83d\x00 " + "汉" * 100_000, sender_name="A" * 5000)
    stage.say(chat, "bertil", "")
    assert "ukulele" in stage.ask(chat, "emeka", "thread 1")
