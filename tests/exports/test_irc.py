import pytest

from unsnarl.exports import Source
from unsnarl.exports.markup import irc_text

LOGS = {
    "#choir.log": "--- Log opened Fri Feb 21 23:00:00 2025\n23:58 -!- tom [~t@h] has joined #choir\n"
    "23:58 -!- tom is now known as tim\n23:59 <@ines> 09:00 <x> pasted\n23:59 -!- x [x@h] has quit [bye]\n"
    "--- Day changed Sat Feb 22 2025\n00:01  * tim waves\n--- Log closed Sat Feb 22 00:02:00 2025\n",
    "irc.net.#choir.weechatlog": "2025-02-21 23:58:00\t-->\ttom (~t@h) has joined #choir\n"
    "2025-02-21 23:58:00\t--\ttom is now known as tim\n2025-02-21 23:59:00\t@ines\t09:00 <x> pasted\n"
    "2025-02-21 23:59:00\t<--\tx (x@h) has quit (bye)\n2025-02-22 00:01:00\t *\ttim waves\n",
    "#choir/2025-02-21.log": "[23:58:00] *** Joins: tom (~t@h)\n[23:58:00] *** tom is now known as tim\n"
    "[23:59:00] <ines> 09:00 <x> pasted\n[23:59:00] *** Quits: x (x@h) (bye)\n[00:01:00] * tim waves\n",
    "2025/02/21/%23choir.txt": "=== tom [~t@h]  has joined #choir\n=== tom is now known as tim\n"
    "[23:59] <ines> 09:00 <x> pasted\n=== x [x@h]  has left #choir []\n[00:01]  * tim waves\n",
}


@pytest.mark.parametrize("name", LOGS)
def test_every_client_gives_the_same(read, name, caplog):
    messages = read(LOGS[name], name)
    assert [(m.group, m.kind, m.sender, m.text) for m in messages] == [
        ("#choir", "notice", "tom", "has joined #choir"),
        ("#choir", "notice", "tom", "is now known as tim"),
        ("#choir", "message", "ines", "09:00 <x> pasted"),
        ("#choir", "message", "tim", "waves"),
    ]
    assert [m.time.isoformat()[:16] for m in messages[2:]] == ["2025-02-21T23:59", "2025-02-22T00:01"]
    assert "left out system notices (1)" in caplog.text


def test_a_folder_of_days_is_one_channel_and_their_ids_differ(save):
    days = [save(f"[10:00:00] <ines> day {day}\n", f"#choir/2025-02-{day}.log") for day in (22, 21)]
    assert [(m.group, m.text) for m in Source(days[0].parent)] == [("#choir", "day 21"), ("#choir", "day 22")]
    assert len({m.id for day in days for m in Source(day)}) == 2


def test_without_a_date_times_are_unknown(read, caplog):
    messages = read("[10:00] <ines> one\n[09:00] <tom> two\ngarbage\n", "a/b/c/chat.log")
    assert [(m.time, m.text) for m in messages] == [(None, "one"), (None, "two")]
    assert "no date" in caplog.text
    assert "no part of an IRC log (1)" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_colour_codes_do_not_hide_the_encoding(read, encoding):
    log = "[10:00] <a> \x0304Zoë\x03 is here \x02\x1b[0m\x0f\n[10:01] <b> Who has the stands for the café?\n"
    assert [m.text for m in read(log.encode(encoding))] == ["Zoë is here", "Who has the stands for the café?"]


@pytest.mark.parametrize(
    ("raw", "text"),
    [("\x0304,01red\x03 \x02bold\x0f", "red bold"), ("\x030712 bars", "12 bars"), ("\x03,5", ",5")],
)
def test_colour_codes_go_and_digits_stay(raw, text):
    assert irc_text(raw) == text


@pytest.mark.parametrize("day", ["Fr Mär 07", "ven. mars  7", "五  3月 07", "Пт мар 07"])
def test_irssi_writes_its_dates_in_the_locale(read, day):
    (message,) = read(f"--- Log opened {day} 09:00:00 2025\n09:02 < ines> hi\n")
    assert message.time.isoformat() == "2025-03-07T09:02:00+00:00"
