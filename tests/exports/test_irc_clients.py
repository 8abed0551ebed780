"""The same chat as many IRC clients and bots log it."""

import pytest

from unsnarl.exports import Source

# In each, tom joins, ines speaks at 23:59 on 31 December, somebody quits, and tom waves at 00:01.
LOGS = {
    "mIRC": """Session Start: Tue Dec 31 23:50:00 2024
Session Ident: #choir
[23:50] * Now talking in #choir
[23:50] * Topic is 'Sing: loudly'
[23:50] * Set by ines!i@h on Mon Mar 03 18:00:00
[23:51] * ChanServ sets mode: +o ines
[23:51] -ChanServ- Welcome
[23:58] * tom (~t@h) has joined #choir
[23:59] <@ines> note: hi
[23:59] * ada (a@h) Quit (Ping timeout)
[00:01] * tom waves
Session Close: Wed Jan 01 00:02:00 2025""",
    "HexChat": """**** BEGIN LOGGING AT Tue Dec 31 23:50:00 2024

Dec 31 23:50:00 *\tTopic for #choir is: Sing
Dec 31 23:50:00 *\tCapabilities supported: sasl
Dec 31 23:51:00 *\tChanServ gives channel operator status to ines
Dec 31 23:58:00 *\ttom (~t@h) has joined
Dec 31 23:59:00 <ines>\tnote: hi
Dec 31 23:59:00 *\tines has quit ()
Jan 01 00:01:00 *\ttom waves""",
    "HexChat in German": """**** BEGINNE LOGBUCH UM Tue Dec 31 23:50:00 2024
Dez 31 23:50:00 *\tSie sprechen jetzt in #choir
Dez 31 23:59:00 <ines>\tnote: hi
Dez 31 23:59:00 *\tada hat die Verbindung getrennt (Quit: bye)
Jan 01 00:01:00 *\ttom waves""",
    "HexChat in Chinese": """**** 聊天记录于 Tue Dec 31 23:50:00 2024 开始记录
12月 31 23:50:00 *\t正在与 #choir 交谈
12月 31 23:59:00 <ines>\tnote: hi
 1月 01 00:01:00 *\ttom waves""",
    "The Lounge": """[2024-12-31T23:58:00.120Z] *** tom (~t@h) joined
[2024-12-31T23:59:00.000Z] <@ines> note: hi
[2024-12-31T23:59:00.000Z] *** ada (a@h) quit (bye)
[2025-01-01T00:01:00.000Z] * +tom waves""",
    "The Lounge 2": """[2024-12-31 23:58:00] * tom (~t@h) join
[2024-12-31 23:59:00] <ines> note: hi
[2024-12-31 23:59:00] * ines mode +o tom
[2025-01-01 00:01:00] * tom waves""",
    "Konversation": """*** Logfile started
*** on Tue Dec 31 23:50:00 2024
[Tuesday, December 31, 2024] [11:58:00 PM UTC] Join\ttom (~t@h) has joined this channel.
[Tuesday, December 31, 2024] [11:59:00 PM UTC] <ines>\tnote: hi
[Wednesday, January 1, 2025] [12:01:00 AM UTC] \t * tom waves""",
    "Textual": """[2025-01-01T00:58:00+0100] tom (~t@h) joined the channel
[2024-12-31T23:59:00+0000] <@ines> note: hi
[2025-01-01T00:01:00+0000] • tom waves""",
    "IRCCloud": """[2024-12-31 23:58:00] → tom joined (t@h)
[2024-12-31 23:59:00] <ines> note: hi
[2024-12-31 23:59:00] ⇐ ada quit (a@h): Quit: bye
[2025-01-01 00:01:00] — tom waves""",
    "Quassel": """[Tuesday, 31 December 2024 23:58:00] --> tom (~t@h) has joined #choir
[Tuesday, 31 December 2024 23:59:00] <ines> note: hi
[Tuesday, 31 December 2024 23:59:00] <-> ada is now known as eve
[Wednesday, 1 January 2025 00:01:00] -*- tom waves""",
    "Limnoria": """2024-12-31T23:58:00  *** tom <tom!t@h> has joined #choir
2024-12-31T23:59:00  <ines> note: hi
2025-01-01T00:01:00  * tom waves""",
    "Eggdrop": """[00:00] --- Tue Dec 31 2024
[23:58] tom (t@h) joined #choir.
[23:59] <ines> note: hi
[23:59] #choir: mode change '+o tom' by ines!i@h
[00:01] Action: tom waves""",
    "Pidgin": """Conversation with #choir at Tue 31 Dec 2024 11:50:00 PM UTC on me@irc.example.org (irc)
(11:58:00 PM) tom [~t@h] entered the room.
(11:59:00 PM) ines: note: hi
(11:59:00 PM) ada left the room (quit: bye).
(12:01:00 AM) ***tom waves""",
    "a bot": """[2024-12-31 23:58:00] tom joined #choir
[2024-12-31 23:59:00] ines: note: hi
[2024-12-31 23:59:00] ada, quitting. (Quit: Leaving.)
[2024-12-31 23:59:00] Topic: Sing
[2025-01-01 00:01:00] tom: waves""",
    "the protocol": """1735689540 :ines!i@h PRIVMSG #choir :note: hi
1735689540 :ada!a@h QUIT :bye
1735689660 :tom!t@h PRIVMSG #choir :\x01ACTION waves\x01""",
}


@pytest.mark.parametrize("client", LOGS)
def test_speech_and_actions_stay_and_the_server_is_no_speaker(read, client):
    messages = [m for m in read(LOGS[client], "#choir.log") if m.kind == "message"]
    assert [(m.group, m.sender, m.text, m.time.isoformat()) for m in messages] == [
        ("#choir", "ines", "note: hi", "2024-12-31T23:59:00+00:00"),
        ("#choir", "tom", "waves", "2025-01-01T00:01:00+00:00"),
    ]


@pytest.mark.parametrize(
    "client", ["mIRC", "HexChat", "The Lounge", "IRCCloud", "Limnoria", "Eggdrop", "a bot"]
)
def test_a_join_has_one_wording(read, client):
    join = read(LOGS[client], "#choir.log")[0]
    assert (join.kind, join.sender, join.text) == ("notice", "tom", "has joined #choir")


def test_a_persons_words_stay_under_any_mark(read):
    lines = [
        *[
            "*** Joins: tom (t@h)",
            "* tom has left",
            "-ines:#choir- moved to eight",
            "<***> Buffer Playback...",
        ],
        *["<ines>one", "| two", "<*status> Connected", "-irc.example.org- Restarting"],
    ]
    messages = read("".join(f"[2025-02-21 19:05:00] {line}\n" for line in lines))[1:]
    assert [(m.sender, m.text) for m in messages] == [
        *[("tom", "has left"), ("ines", "moved to eight"), ("ines", "one\ntwo")]
    ]
    assert read("2025-02-21 19:05:00\tines\tone\n2025-02-21 19:05:00\t\ttwo\n")[0].text == "one\ntwo"
    old = read("[19:05] <ines> hi\n=== ines waves\n=== Netsplit over\n=== ines [i@h] has left #choir []\n")
    assert [m.text for m in old] == ["hi", "waves"]


def test_a_log_without_stamps(read):
    messages = read("<ines> hi\n* Joins: tom (t@h)\n* tom waves\n<tom> hello\n")
    assert [(m.sender, m.text, m.time) for m in messages if m.kind == "message"] == [
        *[("ines", "hi", None), ("tom", "waves", None), ("tom", "hello", None)]
    ]


@pytest.mark.parametrize(
    "name",
    [
        *["#choir_20250221.log.txt", "#choir.2025-02-21.log", "2025-02-21-#choir.txt", "#choir.log-20250221"],
        *["libera_#choir_20250221.log", "#choir/2025/02/21.log", "#choir/2025-02/2025-02-21.txt"],
    ],
)
def test_the_path_gives_the_channel_and_the_date(save, tmp_path, name):
    for path in (save("[10:00] <ines> hi\n", name), tmp_path):
        assert [(m.group, m.time.date().isoformat()) for m in Source(path)] == [("#choir", "2025-02-21")]


def test_networks_and_channels_stay_apart_and_days_join(read):
    names = ["a/2025/02/21/#choir.txt", "a/2025/02/22/#choir.txt", "b/2025/02/23/#choir.txt"]
    files = dict.fromkeys(names, "[10:00] <ines> hi\n")
    assert [m.group for m in read(files, "logs.zip")] == ["#choir", "#choir", "#choir (2)"]
    assert [m.group for m in read("10:00 <a:#altos> hi\n10:01 #tenors: <b> ho\n")] == ["#altos", "#tenors"]
