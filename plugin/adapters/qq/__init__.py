"""QQ, on NoneBot2's OneBot v11 adapter."""

from unsnarl.plugin.adapters.qq.adapter import QqAdapter

__all__ = ["QqAdapter"]
