"""Answers commands."""

import logging
import math
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from unsnarl.plugin.access import Access, AccessControl, Request
from unsnarl.plugin.adapters.base import Line
from unsnarl.plugin.adapters.errors import PlatformError
from unsnarl.plugin.admin import change_setting, edits_tags
from unsnarl.plugin.commands import ALL, CORRECTIONS, SETTINGS
from unsnarl.plugin.context import BotContext, wait_until
from unsnarl.plugin.corrections import CorrectionPlanner
from unsnarl.plugin.delivery import Delivery, Draft
from unsnarl.plugin.failures import log_failure
from unsnarl.plugin.layout import Response
from unsnarl.plugin.limits import Cooldown
from unsnarl.plugin.page import Page
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.review import review_latest
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.outbox import Outbox
from unsnarl.plugin.store.people import EVERYWHERE
from unsnarl.plugin.store.reader import ChatReader
from unsnarl.plugin.views import Views
from unsnarl.threads import Narrator

log = logging.getLogger(__name__)

CATCH_UP = 5.0
"""Seconds that a command waits for the engine before it is answered without the latest messages."""
_MAX_PENDING = 5


class Responder:
    """Decides whether a request is answered, and with what."""

    def __init__(self, context: BotContext) -> None:
        self._context = context
        self._control = AccessControl(context.database, context.adapter, context.serves)
        self._cooldown = Cooldown(context.options.cooldown)
        self._pending: dict[str, list[Hashable]] = {}
        """By speaker, the requests whose answers are still under way."""

    async def respond(self, request: Request) -> None:
        """Raises only what must stop the bot."""
        delivery = Delivery(self._context, request)
        try:
            if request.command.is_privacy_request:
                await self._confirm(request, delivery)
            else:
                await self._admit(request, delivery)
        except PlatformError as error:
            log.warning("could not answer in %s: %s", request.message.group, error)
        except Exception as error:
            log_failure(request.command.name, error)
            with suppress(PlatformError):
                await delivery.say("failed")

    async def _admit(self, request: Request, delivery: Delivery) -> None:
        command, message, now = request.command, request.message, time.monotonic()
        must_answer = request.incoming.interaction is not None
        if command.guessed and not must_answer:
            is_hint = command.name == "unknown"
            if self._context.adapter.shares_account or (
                is_hint and not self._cooldown.may_hint(request.speaker, now)
            ):
                return
        asked = (message.group, command, message.reply_to, message.thread_root)
        pending = self._pending.get(request.speaker, [])
        wait = self._context.options.cooldown if asked in pending or len(pending) >= _MAX_PENDING else 0
        if wait := wait or self._cooldown.admit(message.group, request.speaker, asked, now):
            if must_answer or (
                self._cooldown.may_warn(message.group, now) and await self._may_speak(request)
            ):
                await delivery.say("too fast", seconds=math.ceil(wait))
            return
        self._pending[request.speaker] = pending
        pending.append(asked)
        try:
            await self._serve(request, delivery)
        finally:
            pending.remove(asked)
            if not pending:
                del self._pending[request.speaker]

    async def _may_speak(self, request: Request) -> bool:
        """An outsider must not make the bot speak in a group."""
        return (
            request.chat is None
            or await self._control.in_group(request, self._context.clock.now()) is not None
        )

    async def _serve(self, request: Request, delivery: Delivery) -> None:
        now, needs_chat = self._context.clock.now(), request.command.name not in ("help", "unknown", "forget")
        access, heading = None, Response()
        try:
            if request.chat is not None:
                access = await self._control.in_group(request, now)
            elif needs_chat:
                request, access, heading = await self._pick_chat(request, delivery, now)
        except PlatformError as error:
            log.warning("could not check a member of %s: %s", request.message.group, error)
            return await delivery.say("cannot check")
        if access is None and request.chat is not None:
            return await delivery.say("members only") if request.incoming.interaction else None

        async def make() -> Draft:
            if not needs_chat:
                return Draft(self._explain(request, delivery.phrases))
            if access is None:
                return Draft(heading)
            draft = await self._answer(request, access, delivery.phrases)
            return draft._replace(response=heading + draft.response)

        return await delivery.deliver(make)

    async def _pick_chat(
        self, request: Request, delivery: Delivery, now: float
    ) -> tuple[Request, Access | None, Response]:
        """For a private command: it without any chat's name; its chat; and a heading, or else the whole answer."""
        command = request.command
        accesses = sorted(found := await self._control.in_private(request, now))
        if not accesses:
            return request, None, delivery.phrases.response("ask in the group")
        names = [await self._context.adapter.chat_name(access.group) for access in accesses]
        access, words = found[0], f" {command.argument} "
        for number, (other, name) in enumerate(zip(accesses, names, strict=True), 1):
            is_choice = command.name == "chats" and command.argument.lower() in (str(number), name.lower())
            # Any other name may be meant as a subject.
            is_named = name.startswith("#") and f" {name} " in words
            if is_choice or is_named:
                access, argument = other, words.replace(f" {name} ", " ").strip()
                request = replace(request, command=replace(command, argument=argument))
                self._control.choose(request.message.sender, access)
        delivery.phrases = phrases = self._context.phrases(access.chat, command.chinese)
        if command.name == "chats":
            listed = [
                [Line(f"{number}. {name}" + " ✓" * (other is access))]
                for number, (other, name) in enumerate(zip(accesses, names, strict=True), 1)
            ]
            return request, None, phrases.response("chats") + listed
        name = names[accesses.index(access)]
        return request, access, phrases.response("in chat", name=name) if len(accesses) > 1 else []

    def _explain(self, request: Request, phrases: Phrasebook) -> Response:
        """The answers that need no chat."""
        command = request.command
        if command.name == "forget":
            return phrases.response("forget whom")
        if command.name == "unknown":
            return phrases.response(
                "did you mean" if command.argument else "not understood", name=command.argument
            )
        is_full = command.argument.lower() in ALL or request.chat is None or request.incoming.interaction
        return phrases.response("full help" if is_full else "help", days=self._context.options.retention_days)

    async def _answer(self, request: Request, access: Access, phrases: Phrasebook) -> Draft:
        context, command = self._context, request.command
        if command.name in ("optout", "optin", "chats"):
            return Draft(phrases.response(f"about {command.name}"))
        is_admin = partial(self._control.is_admin, request, access)
        if command.name in SETTINGS or edits_tags(command):
            return Draft(await change_setting(context, access.chat, command, phrases, is_admin))
        now = context.clock.now()
        behind = await context.catch_up(access.chat, phrases, now, CATCH_UP)
        if command.name in CORRECTIONS:
            return Draft(await self._correct(request, access, phrases))
        if command.name != "search":
            await review_latest(context.executor, access.chat)
        executor = context.summary_executor if command.name == "summary" else context.executor
        local_time = context.local_time(access.chat, now)

        def show(database: Database, narrator: Narrator) -> Draft:
            reader = ChatReader(database, access.chat, access.floor)
            page = Page(reader, narrator, context.adapter, phrases, local_time, uses_llm=executor.uses_llm)
            return Draft(Views(page, request, access).answer() + behind, page.quoted)

        return await executor.run(show)

    async def _correct(self, request: Request, access: Access, phrases: Phrasebook) -> Response:
        context = self._context
        if request.relayed is not None:
            return phrases.response("not yours")
        plan = await context.executor.run(
            lambda database, narrator: CorrectionPlanner(database, narrator, request, access).plan()
        )
        if plan.records and not (plan.is_own or await self._control.is_admin(request, access)):
            return phrases.response("not yours")
        with context.database.transaction():
            for record in plan.records:
                context.writer.correct(access.chat, record, context.clock.now())
        context.backend.wake()
        thread = (
            ChatReader(context.database, access.chat).thread_of(plan.records[0].id) if plan.records else None
        )
        return phrases.response(plan.phrase, number=thread and thread.number, former=plan.former)

    async def _confirm(self, request: Request, delivery: Delivery) -> None:
        """Say that a request for privacy, which has been carried out already, is done."""
        if not request.incoming.interaction:
            if not self._cooldown.may_confirm(request.message.group, request.speaker, time.monotonic()):
                return
            with suppress(PlatformError):
                if not await self._may_speak(request):
                    return
        if request.relayed == "":
            await delivery.say("who is relayed")
        else:
            await delivery.deliver(partial(self._confirmation, request, delivery.phrases))

    async def _confirmation(self, request: Request, phrases: Phrasebook) -> Draft:
        if request.command.name == "optin":
            incoming = request.incoming
            community = (incoming.community or request.message.group) if request.chat else EVERYWHERE
            is_still_out = self._context.writer.is_unwanted(community, request.message, incoming.lookalike)
            return Draft(phrases.response("lookalike opted out" if is_still_out else "opted in"))
        is_removing = partial(Outbox(self._context.database).removing, request.chat)
        await wait_until(lambda: not is_removing(), CATCH_UP)
        await self._context.executor.scrub()
        response = phrases.response(
            "opted out" if request.command.name == "optout" else "forgotten",
            where=phrases.lines("here" if request.chat else "everywhere")[0].text,
            messages=phrases.word("messages", request.removed),
        )
        return Draft(response + (phrases.response("removal queued") if is_removing() else []))
