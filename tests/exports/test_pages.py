"""The HTML of Telegram Desktop and of DiscordChatExporter."""

from datetime import UTC, datetime

import pytest

from tests.exports.writers import discord_block, discord_page, snowflake, telegram_block, telegram_page
from unsnarl.errors import InputError
from unsnarl.exports import Source, html_stream

AT = "21.02.2025 19:05:00"


def page(*blocks, title="Choir"):
    return "\n".join(telegram_page(blocks, title))


def service(id, text):
    return f'<div class="message service" id="message{id}"><div class="body details">\n{text}\n</div></div>'


def media(classes, inside=""):
    return f'<div class="media_wrap clearfix"><div class="media clearfix {classes}">{inside}</div></div>'


def test_telegram_words_wherever_they_stand(read, caplog):
    forward = (
        '<div class="pull_left forwarded userpic_wrap">P</div><div class="forwarded body">'
        '<div class="from_name">Paper<span class="date details" title="01.01.2020 10:00:00"> x</span></div>'
        '<div class="text">news</div></div>'
    )
    extras = (
        '<div class="signature details">Ed</div><span class="reactions"><span class="count">2</span></span>'
    )
    content = page(
        service(-1, "21 February 2025"),
        service(1, "Ines created group &laquo;Choir&raquo;"),
        telegram_block(
            2, AT, "a &lt;b&gt;<br><br><pre>x  = 1<br>  y</pre>it&apos;s", "Ines via @gif", more=extras
        ),
        telegram_block(3, AT, "", more=forward),
        telegram_block(4, AT, "caption", parent=1, more=media("media_photo")),
        telegram_block(5, AT, "", "Tom", 2, media("media_photo", '<div class="title bold">Sticker</div>')),
        telegram_block(6, AT, "", more=media("media_poll", '<div class="question bold">When?</div>')),
        telegram_block(7, AT, "", more='<div class="a_later_kind"><h2>Plan</h2><p>Sing</p></div>'),
        telegram_block(8, AT, "", more=media("media_voice_message")),
    )
    messages = read(content)
    assert [(m.sender_name, m.text, m.reply_to) for m in messages] == [
        ("Ines", "a <b>\n\nx  = 1\n  y\nit's", None),
        ("Ines", "news", None),
        ("Ines", "caption", None),
        ("Tom", "[sticker]", "2"),
        ("Tom", "[poll] When?", None),
        ("Tom", "Plan\nSing", None),
        ("Tom", "[audio]", None),
    ]
    assert {(m.group, m.time.isoformat()) for m in messages} == {("Choir", "2025-02-21T19:05:00+00:00")}
    assert "system notices (1)" in caplog.text


@pytest.fixture
def pages(save):
    """Eleven pages of a forum, all of one second, and a page that somebody sent to it."""
    save(page(telegram_block(1, AT, "sent", "Eve"), title="Other"), "export/files/page.html")
    topic = service(100, "Ines created topic &laquo;Tour&raquo;")
    paths = [save(page(topic, telegram_block(1, AT, "1", "Ines", 100)), "export/messages.html")]
    for n in range(2, 12):
        link = f'<a class="pagination block_link" href="{paths[-1].name}">Previous messages</a>'
        paths.append(save(page(link, telegram_block(n, AT, n, "Tom", n - 1)), f"export/messages{n}.html"))
    return paths


def test_telegram_pages_are_one_chat_from_the_folder_or_the_first_page(pages):
    expected = [("Choir / Tour", str(n), str(n - 1) if n > 1 else None) for n in range(1, 12)]
    for path in (pages[0].parent, pages[0]):
        assert [(m.group, m.text, m.reply_to) for m in Source(path)] == expected


def test_telegram_pages_that_are_not_read_are_named(pages, caplog):
    assert len(list(Source(pages[2]))) == 1
    assert "one page of several" in caplog.text
    pages[4].unlink()
    assert len(list(Source(pages[0].parent))) == 10
    assert "messages5.html is missing" in caplog.text


def test_telegram_chats_of_an_account_stay_apart_and_json_wins_over_pages(read):
    files = {f"chats/chat_{n}/messages.html": page(telegram_block(1, AT, n, "Ines")) for n in (1, 2)}
    assert [(m.group, m.text) for m in read(files, "a.zip")] == [("Choir", "1"), ("Choir (2)", "2")]
    entry = {"id": 1, "date": "2025-02-21T19:05:00", "from": "Ines", "text": "json"}
    both = files | {"result.json": {"name": "Choir", "id": 1, "messages": [entry]}}
    assert [m.text for m in read(both, "b.zip")] == ["json"]


def test_a_long_page_is_read_in_sections(read):
    blocks = [telegram_block(n, AT, f"é{n}" * 100, "Ines" if n == 1 else None) for n in range(1, 1500)]
    assert [(m.sender, m.text) for m in read(page(*blocks))] == [
        ("Ines", f"é{n}" * 100) for n in range(1, 1500)
    ]


def test_damaged_and_endless_pages_are_refused(read, monkeypatch):
    content = page(telegram_block(1, AT, "one", "Ines"), telegram_block(2, AT, "two"))
    with pytest.raises(InputError, match="cut short"):
        read(content[: content.index("two")])
    with pytest.raises(InputError, match=r"broken HTML|cut short"):
        read(content.replace("two", "<b>" * 5000))
    monkeypatch.setattr(html_stream, "MAX_ELEMENT_BYTES", 100_000)
    with pytest.raises(InputError, match="over the limit"):
        read(content.replace("two", "<i>x</i>" * 50_000))


def sent(minute):
    return snowflake(datetime(2025, 2, 3, 18, minute, 30, tzinfo=UTC))


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("2/3/2025 1:00\u202fPM", "13:00:30-05:00"),
        ("03/02/2025 19:00", "19:00:30+01:00"),
        ("03-Feb-25 11:30 PM", "23:30:30+05:30"),
        ("a form of the user's own", "18:00:30+00:00"),
    ],
)
def test_discord_ids_give_the_zone_and_the_day_order(read, stamp, time):
    (message,) = read("".join(discord_page([discord_block(sent(0), stamp, "hi", "Ines")])))
    assert message.time.isoformat() == f"2025-02-03T{time}"


def test_discord_runs_replies_notices_and_media(read):
    stamp = "03.02.2025 18:00"
    text = (
        '<span class=chatlog__markdown-mention>@Tom</span> <img class=chatlog__emoji alt="🎺">\n\n'
        "<img class=chatlog__emoji alt=tuba><span class=chatlog__edited-timestamp>(edited)</span>"
    )
    embed = "<div class=chatlog__embed><div class=chatlog__embed-title>Weather</div></div>"
    notice = "<span class=chatlog__system-notification-content>pinned a message</span>"
    runs = [
        discord_block(sent(0), stamp, text, "Ines", more=embed)
        + discord_block(sent(1), "", "", more="<div class=chatlog__attachment><video></video></div>")
        + discord_block(sent(2), "", "", more="<div class=chatlog__forwarded-content>news</div>"),
        discord_block(sent(3), "", "", more=notice),
        discord_block(sent(4), "03.02.2025 18:04", "Pinned a message.", "Tom", sent(0))
        + discord_block(sent(5), "", "", more=embed),
    ]
    messages = read("".join(discord_page(runs)))
    assert [(m.sender_name, m.time.minute, m.text, m.reply_to) for m in messages] == [
        ("Ines", 0, "@Tom 🎺\n\n:tuba:", None),
        ("Ines", 1, "[video]", None),
        ("Ines", 2, "news", None),
        ("Tom", 4, "Pinned a message.", messages[0].id),
        ("Tom", 5, "Weather", None),
    ]
    assert messages[0].group == "Choir #altos"


def test_discord_pages_without_usable_ids_keep_the_written_times(read):
    run = discord_block(1, "2/21/2025 7:05 PM", "a", "Ines") + discord_block(
        2, "Friday, February 21, 2025 7:06 PM", "b"
    )
    assert [f"{m.time:%d %H:%M}" for m in read("".join(discord_page([run])))] == ["21 19:05", "21 19:06"]


def test_discord_pages_of_early_releases(read):
    content = """<!DOCTYPE html><div class="info"><div class="info__guild-name">Choir</div>
        <div class="info__channel-name">altos</div></div><div class="chatlog"><div class="chatlog__message-group">
        <span class="chatlog__author-name" title="ines#1234">Ines</span><span class="chatlog__bot-tag">BOT</span>
        <span class="chatlog__timestamp">21-Feb-19 07:05 PM</span>
        <div class="chatlog__content">\n  one<br />two\n  </div><div class="chatlog__content">Pinned a message.</div>
        </div></div>"""
    assert [(m.group, m.sender, m.bot, m.time.hour, m.text) for m in read(content)] == [
        ("Choir #altos", "ines#1234", True, 19, "one\ntwo")
    ]


def test_discord_parts_join_and_channels_stay_apart(read):
    def part(minute):
        return "".join(discord_page([discord_block(sent(minute), "", minute + 1, "Ines")]))

    files = {"altos [1].html": part(0), "altos [1] [part 2].html": part(1), "altos [2].html": part(2)}
    files["altos [1].html_Files/notes.txt"] = "[10:00] <a> an attachment\n"
    assert [m.group for m in read(files, "a.zip")] == ["Choir #altos", "Choir #altos", "Choir #altos (2)"]
