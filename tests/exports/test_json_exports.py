"""Telegram, Discord, Slack, Element and ChatLab."""

import json

import pytest

from unsnarl.errors import InputError
from unsnarl.exports import Source

EPOCH = 1740164400


def post(id, text="hi", **fields):
    base = {
        "id": id,
        "type": "message",
        "date": f"2025-02-21T19:00:{id:02}",
        "from": "Ines",
        "from_id": "user1",
    }
    return base | {"text": text} | fields


def service(id, action, **fields):
    return {"id": id, "type": "service", "date": "2025-02-21T19:00:00", "action": action} | fields


def test_telegram_entities_media_and_false_replies(read):
    named = [{"type": "mention_name", "text": "Ines", "user_id": 1}, ", at ", {"type": "bold", "text": "8"}]
    entries = [
        post(1, named, **{"from": None, "from_id": "user2"}),
        service(2, "pin_message", message_id=1),
        post(3, reply_to_message_id=2),
        post(4, reply_to_message_id=1, reply_to_peer_id="channel9"),
        post(5, "news", forwarded_from="Paper"),
        post(6, "", photo="(File not included.)", reply_to_message_id=1),
        post(7, "", media_type="voice_message", file="a.ogg"),
        post(8, "", poll={"question": "When?"}),
        {"id": 9, "type": "unsupported"},
    ]
    messages = read({"name": "Choir", "id": 5, "messages": entries})
    assert [m.text for m in messages] == [
        "Ines, at 8",
        "hi",
        "hi",
        "news",
        "[image]",
        "[audio]",
        "[poll] When?",
    ]
    assert [m.reply_to for m in messages] == [None, None, None, None, "1", None, None]
    assert (messages[0].sender_name, messages[0].mentions) == ("Deleted Account", (messages[1].sender,))


def test_telegram_forum_topics_are_groups(read):
    entries = [service(2, "topic_created", title="Tour"), post(3, reply_to_message_id=2)]
    entries += [post(4), post(5, reply_to_message_id=3)]
    assert [(m.group, m.reply_to) for m in read({"name": "Choir", "id": 5, "messages": entries})] == [
        ("Choir / Tour", None),
        ("Choir", None),
        ("Choir / Tour", "3"),
    ]


@pytest.mark.parametrize("dump", [{}, {"sort_keys": True}])
def test_telegram_account_keeps_chats_apart(read, dump):
    chats = [
        {"type": "saved_messages", "id": 1, "messages": [post(1, "note")]},
        {"name": "Empty", "id": 2, "messages": []},
        {"name": "Choir", "id": 3, "messages": [post(1, "a"), post(9, "c")]},
        {"name": "Choir", "id": 4, "messages": [post(1, "b")]},
    ]
    left = [{"name": "Old", "id": 5, "messages": [post(2, "bye")]}]
    account = {"about": "", "contacts": {"list": []}, "chats": {"list": chats}, "left_chats": {"list": left}}
    assert [(m.group, m.text) for m in read(json.dumps(account, **dump))] == [
        *[("Saved Messages", "note"), ("Choir", "a"), ("Choir (2)", "b"), ("Old", "bye"), ("Choir", "c")]
    ]


def test_telegram_folder_leaves_attachments_alone(save):
    folder = save({"name": "Choir", "id": 5, "messages": [post(1)]}, "export/result.json").parent
    save('{"broken', "export/files/sent.json")
    assert [m.group for m in Source(folder)] == ["Choir"]


def test_half_an_emoji_is_replaced(read):
    document = json.dumps({"name": "x", "id": 1, "messages": [post(1, "a\ud83d b\udc00 😀 \\ud83d")]})
    assert read(document)[0].text == "a\ufffd b\ufffd 😀 \\ud83d"


def test_discord_forwards_and_pins_are_no_replies(read):
    def entry(id, kind, content, **fields):
        author = {"id": "7", "name": "ines_k", "nickname": "Ines", "isBot": kind == "20"}
        time = f"2025-02-21T19:00:0{id}.25+01:00"
        return {"id": str(id), "type": kind, "timestamp": time, "content": content, "author": author} | fields

    first = {"reference": {"messageId": "1"}}
    entries = [
        entry(1, "Default", "<@8> hi", mentions=[{"id": "8", "name": "tom"}]),
        entry(2, "ChannelPinnedMessage", "Pinned a message.", **first),
        entry(3, "Default", "", forwardedMessage={"content": "news"}, **first),
        entry(4, "Reply", "", attachments=[{"fileName": "a.PNG"}], **first),
        entry(5, "Reply", "nice pin", reference={"messageId": "2"}),
        entry(6, "20", "", embeds=[{"title": "Weather", "description": "Rain"}]),
    ]
    messages = read(
        {"guild": {"name": "Choir"}, "channel": {"id": "1", "name": "altos"}, "messages": entries}
    )
    assert [(m.text, m.reply_to, m.bot) for m in messages] == [
        ("@tom hi", None, False),
        ("news", None, False),
        ("[image]", "1", False),
        ("nice pin", None, False),
        ("Weather\nRain", None, True),
    ]
    assert (messages[0].group, messages[0].mentions) == ("Choir #altos", ("8",))
    assert messages[0].time.isoformat() == "2025-02-21T19:00:01+01:00"


def ts(n):
    return f"{EPOCH + n}.000100"


def said(n, text, **fields):
    return {"type": "message", "user": "U1", "ts": ts(n), "text": text} | fields


SLACK = {
    "users.json": [{"id": "U1", "name": "ik", "profile": {"display_name": "", "real_name": "Ines"}}],
    "channels.json": [{"id": "C1", "name": "排练"}],
    "排练/2025-02-22.json": [
        said(90000, "too", subtype="thread_broadcast", thread_ts=ts(1)),
        {"subtype": "message_changed", "ts": ts(90001), "message": said(2, "at nine")},
        {"subtype": "message_deleted", "ts": ts(90002), "deleted_ts": ts(3)},
    ],
    "排练/2025-02-21.json": [
        said(0, "<@U1> has joined the channel", subtype="channel_join"),
        said(1, "<@U1> <#C1> <!here> <https://a.example|map> <https://b.example> &amp;lt;", thread_ts=ts(1)),
        said(2, "at eight"),
        said(3, "secret"),
        said(4, "", files=[{"name": "score.pdf"}]),
        said(5, "", attachments=[{"is_share": True, "text": "news"}]),
        {"subtype": "bot_message", "bot_id": "B1", "username": "Rota", "ts": ts(6), "text": "beep"},
    ],
    "排练/2025-02-23.json": [],
    "random/2025-02-21.json": [said(7, "hello", user="U9", user_profile={"real_name": "Guest"})],
}


@pytest.mark.parametrize("form", ["zip", "wrapped zip", "folder"])
def test_slack(save, form, caplog):
    if form == "folder":
        path = next(iter([save(value, f"export/{name}") for name, value in SLACK.items()])).parent
    else:
        top = "My export/" if form == "wrapped zip" else ""
        path = save(
            {top + name: value for name, value in SLACK.items()} | {"__MACOSX/._a.json": "x"}, "a.zip"
        )
    messages = list(Source(path))
    assert [(m.group, m.sender_name, m.text, m.thread_root) for m in messages] == [
        ("排练", "Ines", "@Ines #排练 @here map https://b.example &lt;", None),
        ("排练", "Ines", "at nine", None),
        ("排练", "Ines", "[file]", None),
        ("排练", "Ines", "news", None),
        ("排练", "Rota", "beep", None),
        ("random", "Guest", "hello", None),
        ("排练", "Ines", "too", ts(1)),
    ]
    assert (messages[0].id, messages[0].mentions, messages[4].bot) == (ts(1), ("U1",), True)
    assert "deleted messages (1)" in caplog.text
    assert "other files" not in caplog.text


def test_element_edits_threads_and_redactions(read, caplog):
    def event(n, content, sender="@ines:x", type="m.room.message", **fields):
        base = {"type": type, "sender": sender, "event_id": f"${n}", "origin_server_ts": (EPOCH + n) * 1000}
        return base | {"content": content} | fields

    def text(body, **relation):
        return {"msgtype": "m.text", "body": body} | ({"m.relates_to": relation} if relation else {})

    def edit(body):
        return text(f"* {body}", rel_type="m.replace", event_id="$1") | {"m.new_content": text(body)}

    reply = {"m.in_reply_to": {"event_id": "$1"}}
    events = [
        event(1, text("at seven")),
        event(3, edit("at nine")),
        event(2, edit("at eight")),
        event(4, edit("cancelled"), sender="@tom:x"),
        event(5, text("> <@ines:x> at seven\n> sharp\n\n> my quote\nok", **reply), sender="@tom:x"),
        event(6, text("in thread", rel_type="m.thread", event_id="$1", is_falling_back=True, **reply)),
        event(7, text("secret")),
        event(8, {}, type="m.room.redaction", redacts="$7"),
        event(9, {"msgtype": "m.image", "body": "IMG_1.jpg"}),
        event(10, {"ciphertext": "x"}, type="m.room.encrypted"),
        event(11, {"displayname": "Ines"}, type="m.room.member", state_key="@ines:x"),
    ]
    assert [
        (m.sender_name, m.text, m.reply_to, m.thread_root)
        for m in read({"room_name": "Choir", "messages": events})
    ] == [
        ("Ines", "at nine", None, None),
        (None, "> my quote\nok", "$1", None),
        ("Ines", "in thread", None, "$1"),
        ("Ines", "[image]", None, None),
    ]
    assert "could not decrypt (1)" in caplog.text
    assert "somebody else's message (1)" in caplog.text


@pytest.mark.parametrize("as_lines", [False, True])
def test_chatlab(read, as_lines):
    header = {"chatlab": {"version": "0.0.1"}, "meta": {"name": "合唱团"}}
    member = {"platformId": "1", "accountName": "帆", "groupNickname": "乔一帆"}
    entries = [
        {
            "sender": "1",
            "accountName": "帆",
            "timestamp": EPOCH + 9 - kind % 7,
            "type": kind,
            "content": content,
        }
        for kind, content in [(0, "几点？"), (1, None), (80, "加入了群聊"), (81, "撤回")]
    ]
    records = [header | {"_type": "header"}, member | {"_type": "member"}]
    lines = "# note\n" + "\n".join(map(json.dumps, records + [one | {"_type": "message"} for one in entries]))
    messages = read(lines if as_lines else header | {"members": [member], "messages": entries})
    assert [(m.group, m.sender_name, m.text) for m in messages] == [
        ("合唱团", "乔一帆", "[image]"),
        ("合唱团", "乔一帆", "几点？"),
    ]


def test_broken_json_gives_its_line_and_no_chat_text(read):
    document = json.dumps({"name": "Choir", "id": 5, "messages": [post(1), post(2, "secret")]}, indent=1)
    with pytest.raises(InputError, match=r"chat, line 19: broken JSON") as caught:
        read(document.replace('"secret"', '"secret" x'))
    assert "secret" not in str(caught.value)
    with pytest.raises(InputError, match="cut short"):
        read(document[:-10])


def test_telegram_words_in_unusual_fields(read):
    def plain(text):
        return {"type": "plain", "text": text}

    blocks = [
        {"type": "heading", "text": {"type": "concat", "text": [plain("The "), {"text": plain("plan")}]}},
        {
            "type": "list",
            "items": [{"content": "text", "text": plain("sing")}, {"content": "blocks", "blocks": []}],
        },
        {"type": "table", "rows": [{"cells": [{"text": plain("a")}, {"text": plain("b")}]}]},
    ]
    entries = [
        post(1, None, rich_message={"blocks": blocks}),
        post(2, "", text_entities=[plain("only "), plain("here")]),
        post(3, "", poll={"question": ["When ", {"type": "custom_emoji", "text": "🎺"}]}),
        post(4, "", place_name="The hall", location_information={"latitude": 1}),
        service(5, "send_gift", actor="Tom", text="for you"),
    ]
    assert sorted(m.text for m in read({"name": "Choir", "id": 5, "messages": entries})) == [
        *["The plan\nsing\na | b", "[location] The hall", "[poll] When 🎺", "for you", "only here"]
    ]


def test_slack_words_in_blocks_and_attachments(read):
    spans = [
        *[{"type": "user", "user_id": "U1"}, {"type": "text", "text": " a <b> &amp; "}],
        *[{"type": "link", "url": "https://a.example"}, {"type": "emoji", "name": "tada"}],
    ]
    rich = {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": spans}]}
    section = {"type": "section", "fields": [{"type": "mrkdwn", "text": "<#C1> is full"}]}
    button = {
        "type": "actions",
        "elements": [{"type": "button", "text": {"type": "plain_text", "text": "OK"}}],
    }
    entries = [
        said(1, "", blocks=[rich]),
        said(2, "This content can't be displayed.", blocks=[section, button]),
        said(3, "", attachments=[{"fields": [{"title": "Room", "value": "4"}]}]),
        said(4, "", file={"name": "a.png", "initial_comment": {"comment": "the hall"}}),
    ]
    files = {name: SLACK[name] for name in ("users.json", "channels.json")} | {"a/2025-02-21.json": entries}
    assert [m.text for m in read(files, "a.zip")] == [
        *["@Ines a <b> &amp; https://a.example:tada:", "#排练 is full", "Room\n4", "the hall"]
    ]


def test_slackdump_keeps_channels_apart_and_unnests_threads(read):
    root = said(1, "when?", thread_ts=ts(1), files=None, slackdump_thread_replies=[said(3, "at eight")])
    files = {name: SLACK[name] for name in ("users.json", "channels.json")}
    files["C1.json"] = {"channel_id": "C1", "name": "", "messages": [root]}
    files["C2.json"] = {"channel_id": "C2", "name": "random", "messages": [said(2, "hi")]}
    assert [(m.group, m.sender_name, m.text, m.thread_root) for m in read(files, "a.zip")] == [
        ("排练", "Ines", "when?", None),
        ("random", "Ines", "hi", None),
        ("排练", "Ines", "at eight", ts(1)),
    ]


def test_element_words_in_edits_polls_and_captions(read):
    def event(n, content, type="m.room.message", **fields):
        base = {
            "type": type,
            "sender": "@ines:x",
            "event_id": f"${n}",
            "origin_server_ts": (EPOCH + n) * 1000,
        }
        return base | {"content": content} | fields

    def edit(id, body):
        return {"m.new_content": {"body": body}, "m.relates_to": {"rel_type": "m.replace", "event_id": id}}

    quote = "> <@tom:x> when?\n\n"
    reply = {"body": f"{quote}seven", "m.relates_to": {"m.in_reply_to": {"event_id": "$0"}}}
    bundled = {"m.relations": {"m.replace": event(9, edit("$3", f"{quote}nine"))}}
    poll = {"org.matrix.msc3381.poll.start": {"question": {"org.matrix.msc1767.text": "When?"}}}
    events = [
        *[event(1, reply), event(2, edit("$1", f"{quote}eight")), event(3, reply, unsigned=bundled)],
        event(4, edit("$earlier", "an edit alone")),
        event(5, poll, "org.matrix.msc3381.poll.start"),
        event(6, {"msgtype": "m.image", "body": "the hall at night"}),
    ]
    assert [m.text for m in read({"room_name": "Choir", "messages": events})] == [
        *["eight", "nine", "an edit alone", "[poll] When?", "the hall at night"]
    ]


def test_discord_keeps_the_words_of_an_unknown_kind(read):
    base = {"timestamp": "2025-02-21T19:00:00Z", "author": {"id": "7", "name": "ines"}}
    entries = [base | {"id": n, "type": kind, "content": "2"} for n, kind in enumerate(["8", "99"], 1)]
    assert [m.id for m in read({"guild": {}, "messages": entries})] == ["2"]
