"""LINE, and the text and CSV of DiscordChatExporter."""

import pytest

from unsnarl.errors import InputError

RULE = "=" * 62


@pytest.mark.parametrize(
    ("title", "day", "clock"),
    [
        ("Chat history with Choir", "Mon, 02/03/2025", "7:05PM"),
        ("Chat history in Choir", "Mon, 03/02/2025", "19:05"),
        ("Choirのトーク履歴", "2025/02/03(月)", "19:05"),
        ("Choirとのトーク履歴", "2025.02.03 月曜日", "午後7:05"),
        ("與Choir的聊天記錄", "2025/2/3（週一）", "下午07:05"),
        ("ประวัติการแชทกับ Choir", "จ. 03/02/2568 BE", "19:05"),
    ],
)
def test_line_in_many_locales_with_the_weekday_deciding_the_order(read, title, day, clock):
    (message,) = read(f"[LINE] {title}\nSaved on: 2025/03/15 10:00\n\n{day}\n{clock}\tInes K\thi\n")
    assert (message.group, message.sender, message.text) == ("Choir", "Ines K", "hi")
    assert message.time.isoformat() == "2025-02-03T19:05:00+00:00"


def test_line_quotes_notices_and_media(read):
    lines = [
        "2025/02/21(Fri)",
        *["19:00\t\tTom joined the group.", "19:00\tAda unsent a message.", "19:00\tTom\t☎ Call time 3:21"],
        '19:01\tInes\t"Fine, he said',
        '19:02\tInes\t"Plan ""B"":\n\n2025/03/01(Sat)\n20:00\tDoors\topen\nbring stands"',
        "19:03\tTom\tunquoted\n2025/03/01 is the day",
        '19:04\tTom\t"one line"',
        "19:05\tTom\t[スタンプ]",
    ]
    messages = read("\n".join(lines))
    assert [m.text for m in messages] == [
        '"Fine, he said',
        'Plan "B":\n\n2025/03/01(Sat)\n20:00\tDoors\topen\nbring stands',
        "unquoted\n2025/03/01 is the day",
        '"one line"',
        "[sticker]",
    ]
    assert {m.time.day for m in messages} == {21}


@pytest.mark.parametrize(
    "stamp", ["2/21/2025 7:05\u202fPM", "21.02.2025 19:05", "21-Feb-25 07:05 PM", "2025. 2. 21. 오후 7:05"]
)
def test_discord_text(read, stamp, caplog):
    bodies = [
        "Joined the server.\n",
        "Plan:\n\n[2024-01-01 10:00:00] pasted\n\n{Embed}\nA preview\n\n{Reactions}\n👍 (2)",
        "\n\n{Attachments}\nhttps://cdn.example/a.png?x=1\n",
        f"\n\n{{Forwarded Message}}\nnews\nOriginally sent: {stamp}\n",
        "\n\n{Embed}\nhttps://example.org\nWeather\nRain\n",
        "last\n",
    ]
    content = f"{RULE}\nGuild: Choir\nChannel: Text / altos\nTopic: Sing\n{RULE}\n\n"
    content += "".join(f"[{stamp}] ines (pinned)\n{body}\n\n" for body in bodies)
    messages = read(f"{content}{RULE}\nExported 6 message(s)\n{RULE}\n")
    assert [m.text for m in messages] == [
        *["Plan:\n\n[2024-01-01 10:00:00] pasted", "[image]", "news", "Weather\nRain", "last"]
    ]
    assert {(m.group, m.sender, m.time.isoformat()[:16]) for m in messages} == {
        ("Choir #altos", "ines", "2025-02-21T19:05")
    }
    assert "system notices (1)" in caplog.text


def table(*hours):
    return "AuthorID,Author,Date,Content\n" + "".join(f"1,ines,2025-02-21 {h}:00,hi\n" for h in hours)


def test_discord_channels_in_numbered_files(read):
    files = {"altos/1.csv": table(10), "altos/2.csv": table(11), "tenors/1.csv": table(12, 14)}
    files["tenors/2.csv"] = table(13)
    assert [m.group for m in read(files, "a.zip")] == ["altos", "altos", "tenors", "tenors (2)", "tenors"]


def test_discord_channels_with_one_name(read):
    files = {"a [1].csv": table(10), "a [1] [part 2].csv": table(11), "a [2].csv": table(12)}
    assert [m.group for m in read(files, "a.zip")] == ["a", "a", "a (2)"]


def test_plain_tables_with_one_name_take_their_folders(read):
    names = ["altos/chat.csv", "tenors/chat.csv", "x/spring.csv", "y/spring.csv", "y/tour.csv"]
    groups = [m.group for m in read(dict.fromkeys(names, "sender,text\nines,hi\n"), "a.zip")]
    assert groups == ["altos", "tenors", "x/spring", "y/spring", "tour"]


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("AuthorID,Author,Date,Attachments,Reactions", "DiscordChatExporter CSV.*`Content`"),
        ("AuthorID,Date,Content,Attachments", "DiscordChatExporter CSV.*`Author`"),
        ("localId,TalkerId,Type,IsSender,StrTime", "WeChat CSV.*`StrContent`"),
    ],
)
def test_a_missing_column_is_named(read, header, missing):
    with pytest.raises(InputError, match=missing):
        read(f"{header}\n1,2,3,4\n")
