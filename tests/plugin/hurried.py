"""`unsnarl`, but sending fifty times as fast as the platforms allow. With `nonebot`, somebody else's host."""

import sys

from unsnarl.cli.main import main
from unsnarl.plugin import limits, sender


def run_nonebot(module="nonebot_plugin_unsnarl"):
    import nonebot
    from nonebot.adapters.onebot import v11
    from nonebot.exception import IgnoredException
    from nonebot.message import event_preprocessor

    nonebot.init()
    nonebot.get_driver().register_adapter(v11.Adapter)
    plugin = nonebot.load_plugin(module)
    assert plugin.name == "nonebot_plugin_unsnarl"
    assert plugin.metadata.name == "unsnarl"

    @nonebot.on_fullmatch("ping", priority=10).handle()
    async def another_plugin(bot: v11.Bot, event: v11.GroupMessageEvent):
        await bot.send(event, "pong")

    @event_preprocessor
    async def blacklist(event: v11.GroupMessageEvent):
        if "blacklisted" in event.raw_message:
            raise IgnoredException("blacklisted")

    nonebot.run()


if __name__ == "__main__":
    sender.TokenBucket = lambda burst, interval: limits.TokenBucket(burst, interval / 50)
    run_nonebot(*sys.argv[2:]) if sys.argv[1] == "nonebot" else main()
