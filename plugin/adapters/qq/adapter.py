"""What the bot does on QQ. The NoneBot host owns the connection, and hands its events over."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import nonebot
from nonebot.adapters.onebot import v11
from nonebot.exception import ApiNotAvailable

from unsnarl.plugin.adapters.backfill import Backfill, FetchedHistory, Gap
from unsnarl.plugin.adapters.base import Adapter, Address, Inbox, Incoming, Limits, Line, Membership
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError, TryAgainError, UnconfirmedError
from unsnarl.plugin.adapters.qq.messages import PRIVATE, incoming, mentioned, stored_id
from unsnarl.schema import Message

_HOST_SECONDS = 2
"""How long an event holds back later ones while the host decides whether plugins get it."""
_HISTORY_COUNTS = (100, 500, 2500)
"""Clients differ in how they page, so a longer history is asked for in one piece."""

QqEvent = v11.MessageEvent | v11.GroupRecallNoticeEvent


class QqAdapter(Adapter):
    """A chat is a group's number."""

    name = "qq"
    # QQ publishes no limits, and its risk control silences accounts that send long or fast.
    limits = Limits(size=1500, burst=3, interval=2, page=3000)

    def __init__(self) -> None:
        self._config = nonebot.get_driver().config
        self.prefix = min(self.prefixes(), key=lambda start: (start != "/", not start, start), default="")
        self.listening = asyncio.Event()
        self._running: tuple[Inbox, Backfill] | None = None
        self._accounts: dict[str, v11.Bot] = {}
        self._announced: dict[tuple[int, str, int], asyncio.Event] = {}

    async def listen(self, inbox: Inbox) -> None:
        backfill = Backfill(inbox, self._history)
        self._running = (inbox, backfill)
        self.listening.set()
        try:
            await asyncio.Event().wait()
        finally:
            self._running = None
            await backfill.close()

    def connected(self, account: object) -> None:
        """Note a OneBot client's connection, and read what its groups said before."""
        if (
            self._running
            and isinstance(account, v11.Bot)
            and self._accounts.get(account.self_id) is not account
        ):
            self._accounts[account.self_id] = account
            self._running[1].connected()
            self._running[1].spawn(self._read_groups(account))

    def announce(self, event: object) -> None:
        """Keep an event's place as it arrives. NoneBot fetches what a reply answers before any plugin runs."""
        if not self._running or not isinstance(event, v11.Event):
            return
        self.connected(nonebot.get_bots().get(str(event.self_id)))
        if isinstance(event, QqEvent) and _key(event) not in self._announced:
            self._announced[_key(event)] = passed = asyncio.Event()
            self._running[1].spawn(self._store(event, passed))
        elif (
            isinstance(event, v11.GroupIncreaseNoticeEvent)
            and event.user_id == event.self_id
            and self._listens(str(event.self_id), str(event.group_id))
        ):
            self._running[1].reopen(str(event.group_id))

    def take(self, event: QqEvent) -> None:
        """Hand over an event that the host has let through to its plugins."""
        if passed := self._announced.get(_key(event)):
            passed.set()
        elif self._running:
            self._running[1].spawn(self._store(event, None))

    async def send(self, to: Address, lines: Sequence[Line], key: str) -> None:
        # As a text segment, "[CQ:at,qq=all]" stays text.
        message = v11.Message(v11.MessageSegment.text(self.compose(lines)))
        if to.chat.startswith(PRIVATE):
            await self._call(
                to.chat, "send_private_msg", user_id=int(to.chat.removeprefix(PRIVATE)), message=message
            )
        elif to.person:
            # Naming the group lets a non-friend get it, but NapCat posts it there if it does not know the user.
            await self._member(to.chat, to.person)
            await self._call(
                to.chat, "send_private_msg", user_id=int(to.person), group_id=int(to.chat), message=message
            )
        else:
            if to.reply_to:
                message.insert(0, v11.MessageSegment.reply(int(to.reply_to.partition("@")[0])))
            await self._call(to.chat, "send_group_msg", group_id=int(to.chat), message=message)

    async def is_admin(self, chat: str, sender: str) -> bool:
        if not self._config.superusers.isdisjoint((sender, f"onebot:{sender}")):
            return True
        return (await self._member(chat, sender, no_cache=True)).get("role") in ("owner", "admin")

    async def membership(self, chat: str, sender: str) -> Membership | None:
        with suppress(RefusedError):
            return Membership(
                sees_history=False, joined=(await self._member(chat, sender)).get("join_time") or None
            )
        return None

    async def chat_name(self, chat: str) -> str:
        with suppress(PlatformError):
            return str(
                (await self._call(chat, "get_group_info", group_id=int(chat))).get("group_name") or chat
            )
        return chat

    def prefixes(self) -> Sequence[str]:
        return sorted(self._config.command_start)

    def nicknames(self) -> Sequence[str]:
        return sorted(self._config.nickname)

    def markup(self, line: Line) -> str:
        return line.text

    def _inbox(self) -> Inbox:
        if self._running is None:
            raise TryAgainError("the bot is not running")
        return self._running[0]

    def _listens(self, account: str, chat: str) -> bool:
        """Of a host's several accounts in one group, one listens, as each has its own message ids."""
        inbox, private = self._inbox(), chat.startswith(PRIVATE)
        if not private and not inbox.serves(chat):
            return False
        current = inbox.recall(f"account {chat}")
        if current != account and (private or current not in nonebot.get_bots()):
            inbox.remember(f"account {chat}", current := account)
        return current == account

    async def _store(self, event: QqEvent, passed: asyncio.Event | None) -> None:
        deadline = asyncio.get_running_loop().time() + _HOST_SECONDS
        group = getattr(event, "group_id", None)
        private = isinstance(event, v11.PrivateMessageEvent) or group is None
        chat = f"{PRIVATE}{event.user_id}" if private else str(group)
        try:
            if self._running is None or not self._listens(str(event.self_id), chat):
                return
            inbox, backfill = self._running
            async with backfill.turn(chat, str(event.message_id), private=private):
                if passed and not passed.is_set():
                    with suppress(TimeoutError):
                        async with asyncio.timeout_at(deadline):
                            await passed.wait()
                    if not passed.is_set():
                        return
                if isinstance(event, v11.GroupRecallNoticeEvent):
                    recalled = stored_id(inbox, chat, event.message_id)
                    inbox.receive(Incoming(Message(kind="delete", group=chat, id=recalled)))
                elif found := await self._incoming(event, chat):
                    inbox.receive(found)
        finally:
            self._announced.pop(_key(event), None)

    async def _incoming(self, event: v11.MessageEvent, chat: str) -> Incoming | None:
        if str(event.user_id) in nonebot.get_bots():
            return None
        inbox, names = self._inbox(), {}
        # NapCat's mentions have the number only.
        for number in () if chat.startswith(PRIVATE) else mentioned(event):
            if not (name := inbox.display_name(chat, number)):
                with suppress(PlatformError):
                    member = await self._member(chat, number, _timeout=_HOST_SECONDS)
                    name = member.get("card") or member.get("nickname")
            names[number] = name or number
        return incoming(event, chat, inbox, names, self.prefixes())

    async def _read_groups(self, account: v11.Bot) -> None:
        groups = list(self._inbox().chats())
        with suppress(PlatformError), _translated():
            groups = [str(group["group_id"]) for group in await account.get_group_list()]
        if self._running:
            await self._running[1].read(group for group in groups if self._listens(account.self_id, group))

    async def _history(self, chat: str, gap: Gap) -> FetchedHistory:
        """NapCat's and go-cqhttp's call; OneBot itself has none. It shows no recalls."""
        for count in _HISTORY_COUNTS:
            page = await self._call(chat, "get_group_msg_history", group_id=int(chat), count=count)
            records = sorted((page or {}).get("messages") or (), key=lambda record: record.get("time", 0))
            if (
                len(records) < count
                or count >= gap.limit
                or records[0]["time"] < max(gap.since, gap.stored_until)
            ):
                break
        header = {"post_type": "message", "self_id": int(self._account(chat).self_id)}
        events = [v11.Adapter.json_to_event(record | header) for record in records]
        found = [
            await self._incoming(event, chat)
            for event in events
            if isinstance(event, v11.MessageEvent)
            and event.time >= gap.stored_until
            and _key(event) not in self._announced
        ]
        return FetchedHistory(list(filter(None, found)), {})

    async def _member(self, chat: str, person: str, **more: Any) -> Any:
        given = {"group_id": int(chat), "user_id": int(person), "no_cache": False} | more
        return await self._call(chat, "get_group_member_info", **given) or {}

    async def _call(self, chat: str, action: str, **given: Any) -> Any:
        with _translated():
            return await self._account(chat).call_api(action, **given)

    def _account(self, chat: str) -> v11.Bot:
        account = nonebot.get_bots().get(self._inbox().recall(f"account {chat}") or "")
        if not isinstance(account, v11.Bot):
            raise TryAgainError("the OneBot client is not connected")
        return account


def _key(event: QqEvent) -> tuple[int, str, int]:
    return event.self_id, event.post_type, event.message_id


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
