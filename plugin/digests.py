"""Sends the daily digests."""

import logging
from functools import partial

from unsnarl.plugin.adapters.base import Address
from unsnarl.plugin.adapters.errors import PlatformError, RefusedError
from unsnarl.plugin.context import BotContext
from unsnarl.plugin.delivery import Draft
from unsnarl.plugin.failures import log_failure
from unsnarl.plugin.page import Page
from unsnarl.plugin.review import review_latest
from unsnarl.plugin.sender import WithdrawnError
from unsnarl.plugin.store import texts
from unsnarl.plugin.store.database import Database
from unsnarl.plugin.store.reader import ChatReader, MessageRange
from unsnarl.plugin.store.schedule import ScheduledDigest
from unsnarl.plugin.summaries import daily_digest
from unsnarl.threads import Narrator

log = logging.getLogger(__name__)

_CATCH_UP = 900.0


async def send_digest(context: BotContext, digest: ScheduledDigest) -> None:
    """Send what is left of a digest. While the platform or all its content is away, it stays due."""
    chat, executor = digest.chat, context.summary_executor
    phrases, local_time = context.phrases(chat), context.local_time(chat, digest.due)
    group, community = context.database.names(chat)

    def make(database: Database, narrator: Narrator) -> Draft:
        reader = ChatReader(database, chat)
        page = Page(reader, narrator, context.adapter, phrases, local_time, uses_llm=executor.uses_llm)
        return Draft(daily_digest(page, MessageRange(digest.since, digest.due)), page.quoted)

    try:
        if context.serves(group, community):
            behind = await context.catch_up(chat, phrases, digest.due, _CATCH_UP)
            await review_latest(context.executor, chat)
            response, quoted = await executor.run(make)
            if behind and not response:
                return
            await context.sender.say(
                Address(chat=group),
                response + behind,
                f"digest {digest.due}",
                is_current=partial(texts.are_live, context.database, quoted),
                skip=digest.sent,
                progress=partial(context.schedule.note_progress, digest),
            )
    except WithdrawnError:
        return
    except RefusedError as error:
        log.warning("could not send the digest to %s: %s", group, error)
    except PlatformError as error:
        log.warning("the digest for %s waits: %s", group, error)
        return
    except Exception as error:
        log_failure("the digest", error)
    context.schedule.finish(digest)
