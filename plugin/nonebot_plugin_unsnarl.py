"""The NoneBot2 plugin, which a host loads by this module's name."""

from pathlib import Path

from unsnarl.errors import needs_extra

with needs_extra("qq"):
    import nonebot
    from nonebot.plugin import PluginMetadata
    from pydantic import BaseModel

    from unsnarl.plugin.nonebot_host import attach

from unsnarl.plugin.options import BotOptions
from unsnarl.settings import Device, Profile, Settings, parse_zone


class Config(BaseModel):
    """Read from the host's `.env` or environment. Each is the `unsnarl bot` option of that name."""

    unsnarl_store: Path | None = None
    unsnarl_retention_days: float = BotOptions.retention_days
    unsnarl_cooldown: float = BotOptions.cooldown
    unsnarl_chat: list[int] | int = []
    unsnarl_broker: str | None = None
    unsnarl_prefix: str = BotOptions.prefix
    unsnarl_profile: Profile = Settings.profile
    unsnarl_device: Device = Settings.device
    unsnarl_models: Path | None = None
    unsnarl_window: int = Settings.window
    unsnarl_dictionary: Path | None = None
    unsnarl_tz: str | None = None


__plugin_meta__ = PluginMetadata(
    name="unsnarl",
    description="梳理群聊：对话、总结、待回答的问题和标签，无需大模型",
    usage="/帮助",
    type="application",
    config=Config,
    supported_adapters={"~onebot.v11"},
)

_config = nonebot.get_plugin_config(Config)
_chats = _config.unsnarl_chat
attach(
    BotOptions(
        store=_config.unsnarl_store,
        retention_days=_config.unsnarl_retention_days,
        cooldown=_config.unsnarl_cooldown,
        chats=tuple(map(str, _chats if isinstance(_chats, list) else [_chats])),
        broker=_config.unsnarl_broker or None,
        prefix=_config.unsnarl_prefix,
    ),
    Settings(
        profile=_config.unsnarl_profile,
        device=_config.unsnarl_device,
        models=_config.unsnarl_models,
        window=_config.unsnarl_window,
        dictionary=_config.unsnarl_dictionary,
        tz=parse_zone(_config.unsnarl_tz) if _config.unsnarl_tz else None,
    ),
)
