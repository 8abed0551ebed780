"""From OneBot's message segments to the bot's messages."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from nonebot.adapters.onebot import v11

from unsnarl.exports.markup import placeholder
from unsnarl.plugin.adapters.base import Inbox, Incoming
from unsnarl.schema import Message

PRIVATE = "private/"
_MEDIA = {
    "image": "图片",
    "record": "语音",
    "video": "视频",
    "file": "文件",
    "mface": "表情",
    "face": "表情",
    "dice": "表情",
    "rps": "表情",
    "forward": "聊天记录",
    "json": "卡片",
    "xml": "卡片",
    "share": "链接",
    "music": "音乐",
    "location": "位置",
    "contact": "名片",
}
_SAME_MESSAGE_SECONDS = 3600


def mentioned(event: v11.MessageEvent) -> list[str]:
    """The numbers that a message mentions, but for the bot's own."""
    numbers = [str(segment.data.get("qq")) for segment in event.original_message["at"]]
    return [number for number in numbers if number.isdecimal() and number != str(event.self_id)]


def incoming(
    event: v11.MessageEvent, chat: str, inbox: Inbox, names: Mapping[str, str], prefixes: Sequence[str]
) -> Incoming | None:
    """None for a message with nothing to show. `names` are those of the people that it mentions."""
    # NoneBot takes the reply out of `event.message`, and drops it if it cannot fetch the message replied to.
    replies = [str(segment.data["id"]) for segment in event.original_message["reply"] if "id" in segment.data]
    segments = [
        segment
        for segment in event.original_message
        if segment.type != "reply" and not (segment.is_text() and not segment.data.get("text", "").strip())
    ]
    # Replying in QQ puts a mention first, even before a command.
    leading = next((i for i, segment in enumerate(segments) if segment.type != "at"), len(segments))
    own = [
        index
        for index, segment in enumerate(segments)
        if (segment.type, str(segment.data.get("qq"))) == ("at", str(event.self_id))
        and (index < leading or index == len(segments) - 1)
    ]
    typed = event.original_message.extract_plain_text().strip().replace("／", "/")
    is_command = typed.startswith(tuple(filter(None, prefixes)))
    dropped = {*own, *range(leading if is_command or (own and replies) else 0)}
    text = "".join(_shown(segment, names) for i, segment in enumerate(segments) if i not in dropped).strip()
    if not text and not own:
        return None
    answers_bot = event.reply is not None and event.reply.sender.user_id == event.self_id
    message = Message(
        group=chat,
        id=_new_id(inbox, chat, event),
        sender=str(event.user_id),
        sender_name=event.sender.card or event.sender.nickname,
        text=text,
        time=datetime.fromtimestamp(event.time, UTC),
        reply_to=stored_id(inbox, chat, replies[0]) if replies else None,
        mentions=tuple(mentioned(event)),
    )
    return Incoming(message, chat.startswith(PRIVATE), addressed=bool(own) and not answers_bot)


def stored_id(inbox: Inbox, chat: str, message_id: int | str) -> str:
    """The bot's id for the latest message that had this one."""
    return inbox.recall(f"reused id {chat} {message_id}") or str(message_id)


def _new_id(inbox: Inbox, chat: str, event: v11.MessageEvent) -> str:
    """NapCat's ids are 31 bits of a hash, so in a large group one comes up twice now and then."""
    message_id = stored_id(inbox, chat, event.message_id)
    if (seen := inbox.seen(chat, message_id)) and event.time - seen.time > _SAME_MESSAGE_SECONDS:
        message_id = f"{event.message_id}@{event.time}"
        inbox.remember(f"reused id {chat} {event.message_id}", message_id)
    return message_id


def _shown(segment: v11.MessageSegment, names: Mapping[str, str]) -> str:
    data = segment.data
    if segment.type == "at":
        number = str(data.get("qq"))
        name = data.get("name") or names.get(number) or ("全体成员" if number == "all" else number)
        return f"@{str(name).removeprefix('@')} "
    if segment.type == "markdown":
        return str(data.get("content") or "")
    # NapCat reports stickers as images.
    if segment.type == "image" and (data.get("emoji_id") or str(data.get("sub_type")) == "1"):
        return placeholder(_MEDIA["mface"])
    if segment.type == "json":
        # A shared link or app, whose `prompt` is the line that the list of chats shows.
        with suppress(ValueError, TypeError, KeyError):
            return str(json.loads(data["data"])["prompt"])
    if segment.type in _MEDIA:
        return placeholder(_MEDIA[segment.type]) + str(data.get("title") or "")
    return str(data.get("text", "")) if segment.is_text() else ""
