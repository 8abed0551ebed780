"""QQ, on NoneBot2's OneBot v11 adapter. The NoneBot host owns the connection and hands events over."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import nonebot
from nonebot.adapters.onebot import v11
from nonebot.exception import ApiNotAvailable

from unsnarl.exports.markup import placeholder
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line
from unsnarl.plugin.adapters.errors import RefusedError, TryAgainError, UnconfirmedError
from unsnarl.schema import Message

_MEDIA = {"image": "图片", "record": "语音", "video": "视频", "file": "文件", "mface": "表情", "face": "表情"}
_PRIVATE = "private/"


class QqAdapter(Adapter):
    """A chat is a group's number."""

    name = "qq"
    prefix = "/"
    # QQ publishes no limits, and its risk control silences accounts that send long or fast.
    limits = Limits(size=1500, burst=3, interval=2, page=3000)

    def __init__(self) -> None:
        self._inbox: Inbox | None = None
        self.listening = asyncio.Event()

    async def listen(self, inbox: Inbox) -> None:
        self._inbox = inbox
        self.listening.set()
        try:
            await asyncio.Event().wait()
        finally:
            self._inbox = None

    def take(self, event: v11.MessageEvent | v11.GroupRecallNoticeEvent) -> None:
        """Hand over one of the host's events."""
        group = getattr(event, "group_id", None)
        private = isinstance(event, v11.PrivateMessageEvent) or group is None
        chat = f"{_PRIVATE}{event.user_id}" if private else str(group)
        if self._inbox is None or not self._serves(self._inbox, str(event.self_id), chat, private):
            return
        if isinstance(event, v11.GroupRecallNoticeEvent):
            self._inbox.receive(Incoming(Message(kind="delete", group=chat, id=str(event.message_id))))
        elif str(event.user_id) not in nonebot.get_bots():
            self._inbox.receive(Incoming(_message(event, chat), private))

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        # As a text segment, "[CQ:at,qq=all]" stays text.
        message = v11.Message(v11.MessageSegment.text(self.compose(lines)))
        account = self._account(to.chat)
        with _translated():
            if to.chat.startswith(_PRIVATE):
                await account.send_private_msg(user_id=int(to.chat.removeprefix(_PRIVATE)), message=message)
            elif to.person:
                # With the group named, a member need not be the bot's friend.
                await account.call_api(
                    "send_private_msg", user_id=int(to.person), group_id=int(to.chat), message=message
                )
            else:
                await account.send_group_msg(group_id=int(to.chat), message=message)

    async def is_admin(self, chat: str, sender: str) -> bool:
        account = self._account(chat)
        if sender in account.config.superusers:
            return True
        with _translated():
            member = await account.get_group_member_info(
                group_id=int(chat), user_id=int(sender), no_cache=True
            )
        return member.get("role") in ("owner", "admin")

    def markup(self, line: Line) -> str:
        return line.text

    def _serves(self, inbox: Inbox, account: str, chat: str, private: bool) -> bool:
        """Of a host's several accounts in one group, one listens, as each has its own message ids."""
        current = inbox.recall(f"account {chat}")
        if current != account and (private or current not in nonebot.get_bots()):
            inbox.remember(f"account {chat}", current := account)
        return current == account

    def _account(self, chat: str) -> v11.Bot:
        account = nonebot.get_bots().get((self._inbox and self._inbox.recall(f"account {chat}")) or "")
        if not isinstance(account, v11.Bot):
            raise TryAgainError("the OneBot client is not connected")
        return account


def _message(event: v11.MessageEvent, chat: str) -> Message:
    # NoneBot takes the reply out of `event.message`, and drops it if it cannot fetch the message replied to.
    segments = event.original_message
    replies = [str(segment.data["id"]) for segment in segments["reply"] if "id" in segment.data]
    text = "".join(map(_shown, segments)).strip()
    # Replying in QQ puts a mention first, even before a command.
    if segments.has("at") and (typed := segments.extract_plain_text().strip()).startswith(("/", "／")):
        text = text[text.find(typed[0]) :]
    return Message(
        group=chat,
        id=str(event.message_id),
        sender=str(event.user_id),
        sender_name=event.sender.card or event.sender.nickname,
        text=text,
        time=datetime.fromtimestamp(event.time, UTC),
        reply_to=replies[0] if replies else None,
        mentions=tuple(qq for segment in segments["at"] if (qq := str(segment.data.get("qq"))) != "all"),
    )


def _shown(segment: v11.MessageSegment) -> str:
    if segment.type == "at":
        return f"@{str(segment.data.get('name') or segment.data.get('qq')).removeprefix('@')} "
    if segment.type in _MEDIA:
        return placeholder(_MEDIA[segment.type])
    return str(segment.data.get("text", "")) if segment.is_text() else ""


@contextmanager
def _translated() -> Iterator[None]:
    """Under risk control a send that times out or fails may still arrive, so neither is repeated."""
    try:
        yield
    except ApiNotAvailable:
        raise TryAgainError("the OneBot client is not connected") from None
    except v11.ActionFailed as error:
        raise RefusedError(f"OneBot answered {error.info.get('retcode')}") from None
    except v11.NetworkError:
        raise UnconfirmedError("no answer from the OneBot client") from None
