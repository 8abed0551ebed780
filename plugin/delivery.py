"""Where an answer goes: a short one to the group as a reply, and a long one to the asker alone."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from unsnarl.plugin.access import Request
from unsnarl.plugin.adapters.base import Address
from unsnarl.plugin.adapters.errors import RefusedError
from unsnarl.plugin.context import BotContext
from unsnarl.plugin.layout import Response, beginning, is_short
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.sender import WithdrawnError
from unsnarl.plugin.store import texts
from unsnarl.plugin.store.preferences import ChatPreferences

_ATTEMPTS = 3


class Draft(NamedTuple):
    """An answer that is yet to be sent."""

    response: Response
    quoted: Collection[int] = ()
    """The keys of the texts that it rests on. It is void once one of them is removed."""


class Delivery:
    """The answering of one request."""

    def __init__(self, context: BotContext, request: Request) -> None:
        self._context = context
        self._request = request
        self.phrases: Phrasebook = context.phrases(request.chat, request.command.chinese)
        message, interaction = request.message, request.incoming.interaction
        place = Address(chat=message.group, thread_root=message.thread_root)
        self._here = replace(place, reply_to=message.id)
        if interaction:
            self._here = replace(place, person=message.sender, interaction=interaction)
        self._is_seen_by_others = not (interaction or request.incoming.private)
        self._last = self._here

    async def say(self, key: str, **values: object) -> None:
        """Say one phrase where the command was given."""
        await self._send(self._here, Draft(self.phrases.response(key, **values)), key)

    async def deliver(self, make: Callable[[], Awaitable[Draft]]) -> None:
        """Make an answer and send it. If what it quotes is removed before it starts, it is made again."""
        for _ in range(_ATTEMPTS):
            try:
                return await self._route(await make())
            except WithdrawnError as error:
                if error.sent:
                    break
        return await self._send(self._last, Draft(self.phrases.response("withdrawn")), "withdrawn")

    async def _route(self, draft: Draft) -> None:
        request, adapter = self._request, self._context.adapter
        asked_privately = request.command.private
        if not self._is_seen_by_others or not (asked_privately or self._is_too_long(draft.response)):
            return await self._send(self._here, draft)
        # A private message to a bridge would reach nobody, or everybody.
        obstacle = "no private relayed"
        if request.relayed is None:
            alone = Address(chat=self._here.chat, person=request.message.sender)
            if not asked_privately:
                alone = replace(alone, thread_root=self._here.thread_root, ephemeral=True)
            try:
                await self._send(alone, draft)
            except RefusedError:
                obstacle = "no private"
            else:
                return (
                    None if asked_privately or adapter.ephemeral_answers else await self.say("sent privately")
                )
        if asked_privately:
            return await self.say(obstacle)
        response = beginning(draft.response) + self.phrases.response(obstacle)
        return await self._send(self._here, draft._replace(response=response))

    def _is_too_long(self, response: Response) -> bool:
        chat = self._request.chat
        is_allowed = chat is not None and ChatPreferences(self._context.database, chat).is_on(
            "public_answers"
        )
        return not (is_allowed or is_short(response, self._context.adapter))

    async def _send(self, to: Address, draft: Draft, part: str = "") -> None:
        self._last = to
        message = self._request.message
        is_current = partial(texts.are_live, self._context.database, draft.quoted)
        await self._context.sender.say(to, draft.response, f"{message.id} {part}", is_current=is_current)
