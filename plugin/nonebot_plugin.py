"""The NoneBot2 plugin. A host loads it as `nonebot_plugin_unsnarl`."""

from pathlib import Path

from unsnarl.errors import needs_extra

with needs_extra("qq"):
    import nonebot
    from nonebot.plugin import PluginMetadata
    from pydantic import BaseModel

    from unsnarl.plugin.nonebot_host import attach

from unsnarl.plugin.options import BotOptions
from unsnarl.settings import Device, Profile, Settings, parse_zone

_STORE = "unsnarl-qq.sqlite"


class PluginConfig(BaseModel):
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


METADATA = PluginMetadata(
    name="unsnarl",
    description="梳理群聊：对话、总结、待回答的问题和标签，无需大模型",
    usage="在群里发送 /帮助 查看全部命令，如 /总结、/未回答、/搜索 关键词",
    type="application",
    homepage="https://pypi.org/project/nonebot-plugin-unsnarl/",
    config=PluginConfig,
    supported_adapters={"~onebot.v11"},
)


def load() -> None:
    """Join the host. Call it from the plugin's own module, by which localstore picks the folder."""
    config = nonebot.get_plugin_config(PluginConfig)
    chats = config.unsnarl_chat
    attach(
        BotOptions(
            store=config.unsnarl_store or _default_store(),
            retention_days=config.unsnarl_retention_days,
            cooldown=config.unsnarl_cooldown,
            chats=tuple(map(str, chats if isinstance(chats, list) else [chats])),
            broker=config.unsnarl_broker or None,
            prefix=config.unsnarl_prefix,
        ),
        Settings(
            profile=config.unsnarl_profile,
            device=config.unsnarl_device,
            models=config.unsnarl_models,
            window=config.unsnarl_window,
            dictionary=config.unsnarl_dictionary,
            tz=parse_zone(config.unsnarl_tz) if config.unsnarl_tz else None,
        ),
    )


def _default_store() -> Path:
    """In localstore's folder, unless there is one in the working directory, where it used to be kept."""
    if Path(_STORE).exists():
        return Path(_STORE)
    return Path(nonebot.require("nonebot_plugin_localstore").get_plugin_data_file(_STORE))
