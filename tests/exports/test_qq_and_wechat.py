import json

import pytest

from unsnarl.errors import InputError
from unsnarl.exports import Source

RULE = "=" * 64


def banner(name):
    return f"{RULE}\n消息分组:我的群聊\n{RULE}\n消息对象:{name}\n{RULE}\n\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_qq_text_with_several_chats_and_pasted_headers(read, encoding):
    pasted = "他说：\n2025-02-20 8:00:00 路遥(30002)\n不来了\n\n2025-02-22 19:00:00 排练开始"
    content = (
        f"消息记录（此消息记录为文本格式，不支持重新导入）\n\n{banner('合唱团')}"
        "2025-02-21 9:00:00 系统消息(10000)\n路遥加入本群。\n\n"
        f"2025-02-21 9:01:00 【团长】乔一帆(高音)(30001)\n{pasted}\n\n"
        "2025/2/21 下午 1:02:00 路遥<lu@example.org>\n[图片]\n\n"
        f"{banner('路遥')}2025-02-21 9:30:00 路遥\n在吗\n\n2025-02-21 9:31:00 乔一帆\n在\n"
    )
    messages = read(content.replace("\n", "\r\n").encode(encoding))
    assert [(m.group, m.sender, m.sender_name, m.time.hour, m.text) for m in messages] == [
        ("合唱团", "30001", "乔一帆(高音)", 9, pasted),
        ("路遥", "路遥", "路遥", 9, "在吗"),
        ("路遥", "乔一帆", "乔一帆", 9, "在"),
        ("合唱团", "lu@example.org", "路遥", 13, "[图片]"),
    ]


def test_qq_exporter_version_4(read):
    def entry(n, content, **fields):
        base = {"messageId": str(n), "timestamp": f"2025-02-21T11:00:0{n}.000Z", "content": content}
        return base | {"sender": {"uid": "u_a", "uin": "30001", "name": "帆"}} | fields

    reply = {"messageId": "0", "referencedMessageId": "1", "senderName": "帆", "content": "几点 :]"}
    entries = [
        entry(1, {"text": "几点 :]"}, rawMessage={"sendMemberName": "乔一帆"}),
        entry(2, {"text": "[回复 帆: 几点 :]]\n@帆 七点", "reply": reply, "mentions": [{"uid": "u_a"}]}),
        entry(3, {"text": "秘密"}, isRecalled=True),
        entry(4, {"text": "加入"}, isSystemMessage=True),
        entry(5, {"text": "[图片: A1.jpg]"}),
    ]
    messages = read({"metadata": {}, "chatInfo": {"name": "合唱团"}, "messages": entries})
    assert [(m.sender_name, m.text, m.reply_to, m.mentions) for m in messages] == [
        ("乔一帆", "几点 :]", None, ()),
        ("帆", "@帆 七点", "1", (messages[0].sender,)),
        ("帆", "[图片]", None, ()),
    ]


def chunked(*paths):
    def chunk(n):
        entry = {
            "id": str(n),
            "timestamp": 1740164400000 + n,
            "sender": {"uid": "u_a", "groupCard": "乔一帆"},
        }
        return json.dumps(entry | {"content": {"text": f"第{n}条"}}) + "\n"

    listed = [{"relativePath": path} for path in paths]
    manifest = {"metadata": {}, "chatInfo": {"name": "合唱团"}, "chunked": {"chunks": listed}}
    return {"manifest.json": manifest, "chunks/c1.jsonl": chunk(1), "chunks/c2.jsonl": chunk(2)}


def test_qq_chunks_by_manifest_folder_or_zip(save):
    files = chunked("chunks/c1.jsonl", "chunks/c2.jsonl")
    manifest, chunk, _ = (save(value, f"export/{name}") for name, value in files.items())
    for path in (manifest, manifest.parent, save(files, "export.zip")):
        assert [(m.group, m.text) for m in Source(path)] == [("合唱团", "第1条"), ("合唱团", "第2条")]
    assert [m.text for m in Source(chunk)] == ["第1条"]


@pytest.mark.parametrize("path", ["chunks/c3.jsonl", "../other.jsonl"])
def test_a_qq_chunk_that_is_missing_or_outside_is_an_error(save, path):
    files = chunked(path)
    save(files["chunks/c1.jsonl"], "other.jsonl")
    with pytest.raises(InputError, match="not in the manifest's folder"):
        list(Source(save(files["manifest.json"], "export/manifest.json")))


def parents(messages):
    index = {m.id: n for n, m in enumerate(messages)}
    return [(m.text, index.get(m.reply_to)) for m in messages]


def test_memotrace_resaved_by_excel(read):
    quote = "<title>七点 &amp; 八点</title><refermsg><chatusr>a</chatusr><content>几点？</content>"
    content = (
        "localId;TalkerId;Type;CreateTime;StrContent;StrTime;Remark;NickName;Sender\r\n"
        "1;1;10000;1738407600;路遥加入了群聊;01/02/2025 19:00;;;\r\n"
        "2;1;1;1738407660;几点？;01/02/2025 19:01;团长;乔一帆;a\r\n"
        "3;1;3;1738407720;<msg><img/></msg>;01/02/2025 19:02;;路遥;b\r\n"
        f'4;1;49;1738407780;"{quote}";01/02/2025 19:03;;路遥;b\r\n'
        "1;2;1;1738407840;另一个群里的消息;01/02/2025 19:04;;路遥;b\r\n"
    )
    messages = read(content.encode("gbk"))
    assert parents(messages)[:3] == [("几点？", None), ("[图片]", None), ("七点 & 八点", 0)]
    assert (messages[0].sender_name, messages[0].time.isoformat()) == ("团长", "2025-02-01T19:01:00+00:00")
    assert messages[3].group != messages[0].group


def test_memotrace_with_chinese_columns(read):
    content = (
        "消息ID,类型,发送人,时间,内容,备注,昵称,更多信息\n"
        "6.1E+18,文本,乔一帆,2025/2/21 19:00,几点？,,,more\n"
        "6.1E+18,系统消息,,2025/2/21 19:00,路遥加入了群聊,,,more\n"
        "6.1E+18,图片,路遥,2025/2/21 19:01,【图片】,,,more\n"
        '6.1E+18,引用消息,路遥,2025/2/21 19:02,"七点\n引用：乔一帆: 几点？",,,more\n'
    )
    assert parents(read(content)) == [("几点？", None), ("[图片]", None), ("七点", 0)]


@pytest.mark.parametrize("seconds", [":30", ""])
def test_chatlog_quotes_find_their_message(read, seconds):
    rows = [
        ("a", "1", "好"),
        ("a", "1", "好"),
        ("b", "1", "> 帆(高音)(a) 02-21 19:00:30\n> 好\n收到"),
        ("b", "2", "> 帆(a) 02-21 19:00:30\n> 好\n别的群"),
        ("b", "1", "> 自己打的引用\n对"),
        ("系统消息", "1", "路遥加入了群聊"),
        ("b", "1", "![图片](http://127.0.0.1:5030/image/1)"),
    ]
    content = "Time,SenderName,Sender,TalkerName,Talker,Content\n" + "".join(
        f'2025/2/21 19:0{n}{seconds},,{sender},群,{talker},"{text}"\n'
        for n, (sender, talker, text) in enumerate(rows)
    )
    assert parents(read(content))[2:] == [
        ("收到", 0),
        ("别的群", None),
        ("> 自己打的引用\n对", None),
        ("[图片]", None),
    ]


def test_weflow(read):
    def entry(n, kind, content, sender="a"):
        names = {"senderUsername": sender, "senderDisplayName": "乔一帆"}
        return {"localId": 1, "createTime": 1740164400 + n, "type": kind, "content": content} | names

    entries = [
        entry(1, "文本消息", "几点？"),
        entry(2, "图片消息", None),
        entry(3, "系统消息", "加入", "1@chatroom"),
    ]
    entries.append(entry(4, "引用消息", "七点[引用 乔一帆：几点？]"))
    messages = read({"session": {"wxid": "1@chatroom", "displayName": "合唱团"}, "messages": entries})
    assert parents(messages) == [("几点？", None), ("[图片]", None), ("七点", 0)]
    assert messages[0].group == "合唱团"
