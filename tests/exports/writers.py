"""Writes a list of posts in every format, for the property tests and the readers' benchmark."""

import csv
import html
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


def hexchat(path, posts):
    def lines():
        for index, p in enumerate(posts):
            if index % 1000 == 0:
                yield f"**** BEGIN LOGGING AT {p.time.ctime()}\n"
            yield f"{p.time:%b %d %H:%M:%S} <{p.name}>\t{' '.join(p.text.split())}"

    _lines(path, lines())


def line(path, posts):
    def lines():
        for day, of_day in groupby(posts, lambda p: p.time.date()):
            yield f"\n{day:%a, %m/%d/%Y}"
            for p in of_day:
                text = '"{}"'.format(p.text.replace('"', '""')) if "\n" in p.text else p.text
                yield f"{p.time:%H:%M}\t{p.name}\t{text}"

    _lines(path, lines(), "[LINE] Chat history in Choir\n")


def discord_text(path, posts):
    blocks = (f"[{p.time:%d.%m.%Y %H:%M}] {p.name}\n{p.text}\n\n" for p in posts)
    _lines(path, blocks, f"{'=' * 62}\nGuild: Choir\nChannel: Text / altos\n{'=' * 62}\n\n")


def messenger(path, posts):
    def entry(p):
        name, text = (value.encode().decode("latin-1") for value in (p.name, p.text))
        return {"sender_name": name, "timestamp_ms": int(p.time.timestamp() * 1000), "content": text}

    _document(path, {"participants": []}, map(entry, posts))


def telegram_block(id, time, text, name=None, parent=None, more=""):
    """One message of a page."""
    parts = [f'<div class="pull_right date details" title="{time}">\n{time[11:16]}\n</div>']
    if name:
        parts.append(f'<div class="from_name">\n{name} \n</div>')
    if parent:
        link = f'<a href="messages.html#go_to_message{parent}">this message</a>'
        parts.append(f'<div class="reply_to details">\nIn reply to {link}\n</div>')
    parts += [more, f'<div class="text">\n{text}\n     </div>' * bool(text)]
    picture = (
        '<div class="pull_left userpic_wrap"><div class="userpic"><div class="initials">I</div></div></div>'
    )
    opening = f'<div class="message default clearfix{" joined" * (not name)}" id="message{id}">'
    return "\n  ".join([opening, picture * bool(name), '<div class="body">', *parts, "</div>", "</div>"])


def telegram_page(blocks, title="Choir"):
    """The lines of a page."""
    yield '<!DOCTYPE html>\n<html><head><meta charset="utf-8"/></head><body><div class="page_wrap">'
    yield f'<div class="page_header"><div class="content"><div class="text bold">\n{title} \n</div></div></div>'
    yield '<div class="page_body chat_page"><div class="history">'
    yield from blocks
    yield "</div></div></div></body></html>"


def telegram_html(path, posts):
    def block(p):
        time, text = f"{p.time:%d.%m.%Y %H:%M:%S} UTC+00:00", html.escape(p.text).replace("\n", "<br>")
        return telegram_block(p.id, time, text, html.escape(p.name), p.parent)

    _lines(path, telegram_page(map(block, posts)))


def snowflake(time):
    """The id of a Discord message that was sent then."""
    return int(time.timestamp() * 1000 - 1_420_070_400_000) << 22


def discord_block(id, stamp, text, name=None, parent=None, more=""):
    """One message of a page, minified as the exporter does it. Only the first of a run has a name."""
    reply = (
        "<div class=chatlog__reply><div class=chatlog__reply-author>Ada</div><div class=chatlog__reply-content>"
        f"<span class=chatlog__reply-link onclick=\"scrollToMessage(event,'{parent}')\">earlier</span></div></div>"
    )
    header = (
        f'<div class=chatlog__header><span class=chatlog__author data-user-id="id-{name}">{name}</span> '
        f"<span class=chatlog__timestamp><a href=#{id}>{stamp}</a></span></div>"
    )
    content = f'<div class="chatlog__content chatlog__markdown"><span>{text}</span></div>'
    time = f'<div class=chatlog__short-timestamp title="{stamp}"></div>'
    return (
        f"<div class=chatlog__message-container data-message-id={id}><div class=chatlog__message>"
        f"{reply * bool(parent)}{header if name else time}{content * bool(text)}{more}</div></div>"
    )


def discord_page(runs, channel="altos"):
    """The lines of a page."""
    yield "<!DOCTYPE html><html lang=en><head><style>.chatlog__message-group{}.chatlog__system-notification-icon{}"
    yield "</style></head><body><div class=preamble><div class=preamble__entry>Choir</div>"
    yield f"<div class=preamble__entry>Text / {channel}</div></div><div class=chatlog>"
    yield from (f"<div class=chatlog__message-group>{run}</div>" for run in runs)
    yield "</div><div class=postamble>Exported</div></body></html>"


def discord_html(path, posts):
    ids = {}

    def block(p):
        ids[p.id] = snowflake(p.time)
        stamp = f"{p.time:%m/%d/%Y %I:%M %p}"
        return discord_block(ids[p.id], stamp, html.escape(p.text), html.escape(p.name), ids.get(p.parent))

    _lines(path, discord_page(map(block, posts)))


def chatlog(path, posts):
    rows = (
        (p.time.isoformat(" ")[:19], p.name, f"wxid_{p.user}", "Choir", "1@chatroom", p.text) for p in posts
    )
    _table(path, "Time SenderName Sender TalkerName Talker Content", rows)


def plain_csv(path, posts):
    _table(path, "id sender time text reply_to", ((p.id, p.name, p.time, p.text, p.parent) for p in posts))


WITH_REPLIES = (
    messages,
    telegram,
    telegram_html,
    discord,
    discord_html,
    element,
    chatlab,
    qq_json,
    plain_csv,
)
ONE_LINE = (weechat, hexchat)
TO_THE_MINUTE = (line, discord_text)
WRITERS = (*WITH_REPLIES, *ONE_LINE, *TO_THE_MINUTE, slack, whatsapp, messenger, qq_text, chatlog)
