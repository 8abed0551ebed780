"""The commands that show and change a chat's settings. Anyone may look; only admins may change."""

import re
from collections.abc import Awaitable, Callable

from unsnarl.errors import InputError
from unsnarl.models.tags.definitions import TagDefinition
from unsnarl.plugin.adapters.errors import PlatformError
from unsnarl.plugin.commands import OFF, Command, parse_time
from unsnarl.plugin.context import BotContext
from unsnarl.plugin.layout import Response
from unsnarl.plugin.phrases import Phrasebook
from unsnarl.plugin.store.preferences import MAX_TAGS, ChatPreferences, Switch

_SWITCHES: dict[str, Switch] = {
    "history": "open_history",
    "autothread": "auto_threads",
    "answers": "public_answers",
}
_ON = ("on", "open", "public", "enable", "开启", "开", "开放", "公开")
_OFF = (*OFF, "closed", "close", "private", "私聊")
_TAG_EDIT = re.compile(
    r"(?:(?P<add>(?:add|define) |添加|定义)|(?:remove|delete) |删除) ?(?P<rest>.+)", re.IGNORECASE
)


def edits_tags(command: Command) -> bool:
    """Whether it defines or removes a tag, rather than listing one's threads."""
    return command.name == "tag" and _TAG_EDIT.fullmatch(command.argument) is not None


async def change_setting(
    context: BotContext,
    chat: int,
    command: Command,
    phrases: Phrasebook,
    is_admin: Callable[[], Awaitable[bool]],
) -> Response:
    """Make the change that the command asks for, if any, and say how the setting stands."""
    try:
        if command.argument and command.name != "settings" and not await is_admin():
            return phrases.response("admins only")
    except PlatformError:
        return phrases.response("cannot check")
    preferences = ChatPreferences(context.database, chat)
    if command.name == "tag":
        return _edit_tags(preferences, command.argument, phrases)
    if command.name == "digest":
        return _digest(context, chat, command.argument, phrases)
    switches = {
        name: one for name, one in _SWITCHES.items() if name != "autothread" or context.adapter.opens_threads
    }
    if command.name == "settings":
        states = [_state(preferences, switch, phrases) for switch in switches.values()]
        return [block for state in (_digest(context, chat, "", phrases), *states) for block in state]
    if command.name not in switches:
        return phrases.response("no native threads")
    if (word := command.argument.lower()) in (*_ON, *_OFF):
        preferences.turn(switches[command.name], word in _ON, context.clock.now())
    return _state(preferences, switches[command.name], phrases)


def _state(preferences: ChatPreferences, switch: Switch, phrases: Phrasebook) -> Response:
    return phrases.response(f"{switch} {'on' if preferences.is_on(switch) else 'off'}")


def _digest(context: BotContext, chat: int, argument: str, phrases: Phrasebook) -> Response:
    if argument.lower() in OFF:
        context.schedule.cancel(chat)
    elif argument:
        try:
            context.schedule.arrange(chat, *parse_time(argument), context.clock.now())
        except InputError:
            return phrases.response("which time")
    if (digest := context.schedule.next_digest(chat)) is None:
        return phrases.response("digest off")
    time = "{:02}:{:02}".format(*divmod(digest.minute, 60))
    return phrases.response("digest on", time=time, zone=context.local_time(chat, digest.due).tzinfo)


def _edit_tags(preferences: ChatPreferences, argument: str, phrases: Phrasebook) -> Response:
    edit = _TAG_EDIT.fullmatch(argument)
    assert edit is not None
    try:
        tag = TagDefinition.parse(edit["rest"])
    except InputError:
        return phrases.response("which tag")
    if not edit["add"]:
        return phrases.response(
            "tag removed" if preferences.remove_tag(tag.name) else "no own tag", name=tag.name
        )
    return phrases.response(
        "tag added" if preferences.define_tag(tag) else "too many tags", name=tag.name, most=MAX_TAGS
    )
