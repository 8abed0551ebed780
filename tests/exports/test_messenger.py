import json


def garbled(value):
    """JSON as Meta writes it: each byte of UTF-8 is a character."""
    return json.dumps(json.loads(json.dumps(value, ensure_ascii=False).encode().decode("latin-1")))


def entry(second, **fields):
    return {"sender_name": "Søren Holm", "timestamp_ms": (1740164400 + second) * 1000} | fields


def thread(entries, path="inbox/choir_1"):
    return garbled({"participants": [], "messages": entries[::-1], "title": "合唱团", "thread_path": path})


def test_words_media_and_notices(read, caplog):
    fields = [
        {"content": "排练 at eight 🎺"},
        {"content": "Tom left the group."},
        {"photos": [{"uri": "a.jpg"}]},
        {
            "content": "Søren sent an attachment.",
            "share": {"link": "https://a.example", "share_text": "Café"},
        },
        {"content": "Søren named the group Choir."},
        {"content": "Søren hat Tom hinzugefügt.", "users": [{"name": "Tom"}]},
        {"content": "Reacted 👍 to your message "},
        {"content": "You called Tom.", "call_duration": 0},
        {"is_unsent": True},
    ]
    messages = read(thread([entry(n, **one) for n, one in enumerate(fields)]))
    assert [m.text for m in messages] == [
        *["排练 at eight 🎺", "Tom left the group.", "[image]", "Café\nhttps://a.example"]
    ]
    assert {(m.group, m.sender) for m in messages} == {("合唱团", "Søren Holm")}
    assert "system notices (4), deleted messages (1)" in caplog.text


def test_a_download_joins_pages_and_keeps_chats_apart(read):
    files = {
        "messages/inbox/choir_1/message_1.json": thread([entry(2, content="b")]),
        "messages/inbox/choir_1/message_2.json": thread([entry(1, content="a")]),
        "messages/inbox/choir_1/files/sent.txt": "[10:00] <a> an attachment",
        "messages/inbox/choir_2/message_1.json": thread([entry(3, content="c")], "inbox/choir_2"),
        "posts/your_posts_1.json": [{"timestamp": 1, "title": "A post"}],
    }
    assert [(m.group, m.text) for m in read(files, "a.zip")] == [
        *[("合唱团", "a"), ("合唱团", "b"), ("合唱团 (2)", "c")]
    ]


def test_an_encrypted_chat(read):
    base = {"senderName": "Søren", "timestamp": 1740164400000, "isUnsent": False, "type": "text"}
    entries = [base | {"text": "Grüße"}, base | {"text": "", "media": [{"uri": "./media/a.mp4"}]}]
    messages = read({"participants": ["Søren"], "threadName": "Choir_3", "messages": entries})
    assert [(m.group, m.sender, m.text) for m in messages] == [
        *[("Choir", "Søren", "Grüße"), ("Choir", "Søren", "[video]")]
    ]


def test_instagram_until_2020(read):
    def chat(other):
        said = {"sender": other, "created_at": "2019-02-21T19:05:00.5+00:00", "text": "hi"}
        return {"participants": ["ines", other], "conversation": [said]}

    assert [(m.group, m.sender) for m in read([chat("tom"), chat("ada")])] == [
        *[("ines, tom", "tom"), ("ines, ada", "ada")]
    ]
