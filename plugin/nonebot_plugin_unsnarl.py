"""The NoneBot2 plugin under its longer name, `unsnarl.plugin.nonebot_plugin_unsnarl`."""

from unsnarl.plugin.nonebot_plugin import METADATA, load

__plugin_meta__ = METADATA

load()
