"""Writes a list of posts in every format, for the property tests and the readers' benchmark."""

import csv
import json
import zipfile
from datetime import datetime
from itertools import groupby
from typing import NamedTuple


class Post(NamedTuple):
    id: int
    user: int
    name: str
    time: datetime
    text: str
    parent: int | None


def _json(value):
    return json.dumps(value, ensure_ascii=False)


def _document(path, header, entries):
    with path.open("w", encoding="utf-8") as out:
        out.write(_json(header)[:-1] + ', "messages": [')
        for index, entry in enumerate(entries):
            out.write(("," if index else "") + "\n " + _json(entry))
        out.write("\n]}")


def _lines(path, lines, opening=""):
    with path.open("w", encoding="utf-8") as out:
        out.write(opening)
        out.writelines(f"{line}\n" for line in lines)


def _table(path, header, rows):
    with path.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(header.split())
        writer.writerows(rows)


def messages(path, posts):
    def record(p):
        ids = {"group": "g", "id": p.id, "sender": p.user, "sender_name": p.name}
        return ids | {"time": p.time.isoformat(), "text": p.text, "reply_to": p.parent}

    _lines(path, (_json(record(p)) for p in posts))


def telegram(path, posts):
    def entry(p):
        return {
            "id": p.id,
            "type": "message",
            "date": p.time.isoformat()[:19],
            "date_unixtime": f"{p.time.timestamp():.0f}",
            "from": p.name,
            "from_id": f"user{p.user}",
            "text": p.text,
            "text_entities": [{"type": "plain", "text": p.text}],
        } | ({"reply_to_message_id": p.parent} if p.parent else {})

    _document(path, {"name": "Choir", "type": "private_supergroup", "id": 1}, map(entry, posts))


def discord(path, posts):
    def entry(p):
        return {
            "id": str(p.id),
            "type": "Reply" if p.parent else "Default",
            "timestamp": p.time.isoformat(),
            "isPinned": False,
            "content": p.text,
            "author": {"id": str(p.user), "name": "x", "nickname": p.name, "isBot": False, "roles": []},
            **{key: [] for key in ("attachments", "embeds", "stickers", "reactions", "mentions")},
        } | ({"reference": {"messageId": str(p.parent)}} if p.parent else {})

    _document(path, {"guild": {"name": "Choir"}, "channel": {"id": "1", "name": "altos"}}, map(entry, posts))


def element(path, posts):
    def events():
        for p in posts:
            base = {"sender": f"@u{p.user}:x", "origin_server_ts": p.time.timestamp() * 1000}
            if p.user not in seen:
                seen.add(p.user)
                join = {"type": "m.room.member", "state_key": base["sender"], "event_id": f"$join{p.user}"}
                yield base | join | {"content": {"displayname": p.name}}
            reply = {"m.relates_to": {"m.in_reply_to": {"event_id": f"${p.parent}"}}} if p.parent else {}
            content = {"msgtype": "m.text", "body": p.text} | reply
            yield base | {
                "type": "m.room.message",
                "event_id": f"${p.id}",
                "room_id": "!r",
                "content": content,
            }

    seen = set()
    _document(path, {"room_name": "Choir"}, events())


def chatlab(path, posts):
    def entry(p):
        ids = {"platformMessageId": p.id, "replyToMessageId": p.parent, "sender": p.user}
        return ids | {"accountName": p.name, "timestamp": p.time.timestamp(), "type": 0, "content": p.text}

    _document(path, {"chatlab": {}, "meta": {"name": "Choir"}, "members": []}, map(entry, posts))


def qq_json(path, posts):
    def entry(p):
        reply = [{"type": "reply", "data": {"referencedMessageId": str(p.parent)}}] if p.parent else []
        return {
            "id": str(p.id),
            "timestamp": int(p.time.timestamp() * 1000),
            "sender": {"uid": f"u_{p.user}", "name": p.name},
            "content": {"text": "[回复消息]" * len(reply) + p.text, "elements": reply},
        }

    _document(path, {"metadata": {}, "chatInfo": {"name": "Choir"}}, map(entry, posts))


def slack(path, posts):
    users = {}

    def entry(p):
        users[p.user] = {"id": f"U{p.user}", "profile": {"display_name": p.name}}
        text = p.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return {"type": "message", "user": f"U{p.user}", "ts": f"{p.time.timestamp():.6f}", "text": text}

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for day, of_day in groupby(posts, lambda p: p.time.date()):
            archive.writestr(f"altos/{day}.json", _json([entry(p) for p in of_day]))
        archive.writestr("users.json", _json(list(users.values())))


def whatsapp(path, posts):
    _lines(path, (f"[{p.time:%d.%m.%y, %H:%M:%S}] {p.name}: {p.text}" for p in posts))


def qq_text(path, posts):
    blocks = (f"{p.time:%Y-%m-%d %H:%M:%S} {p.name}({p.user + 20000})\n{p.text}\n" for p in posts)
    _lines(path, blocks, f"{'=' * 64}\n消息对象:Choir\n{'=' * 64}\n\n")


def weechat(path, posts):
    _lines(path, (f"{p.time:%Y-%m-%d %H:%M:%S}\t{p.name}\t{' '.join(p.text.split())}" for p in posts))


def chatlog(path, posts):
    rows = (
        (p.time.isoformat(" ")[:19], p.name, f"wxid_{p.user}", "Choir", "1@chatroom", p.text) for p in posts
    )
    _table(path, "Time SenderName Sender TalkerName Talker Content", rows)


def plain_csv(path, posts):
    _table(path, "id sender time text reply_to", ((p.id, p.name, p.time, p.text, p.parent) for p in posts))


WITH_REPLIES = (messages, telegram, discord, element, chatlab, qq_json, plain_csv)
WRITERS = (*WITH_REPLIES, slack, whatsapp, qq_text, weechat, chatlog)
