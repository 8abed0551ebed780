"""What the bot does about an error that nobody expected."""

import logging
import traceback

from unsnarl.plugin.store.database import is_damage

log = logging.getLogger(__name__)


def log_failure(what: str, error: Exception) -> None:
    """Log where an error arose, but not its text, which may quote the chat.

    Damage to the store is raised again: it must stop the bot, which would otherwise lose messages in silence.
    """
    if is_damage(error):
        raise error
    place = "".join(traceback.format_tb(error.__traceback__))
    log.error("%s failed with %s:\n%s", what, type(error).__name__, place)
