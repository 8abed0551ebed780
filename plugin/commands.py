"""The commands: their names, the other words for them, and how platforms list them."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal

from unsnarl.errors import InputError
from unsnarl.plugin.adapters.base import MenuCommand
from unsnarl.settings import parse_zone

Name = Literal[
    "summary", "threads", "thread", "unanswered", "search", "topics", "tags", "tag",
    "resolved", "reopen", "title", "split", "merge",
    "digest", "history", "autothread", "answers", "settings",
    "forget", "optout", "optin", "chats", "help", "unknown",
]  # fmt: skip

# The first word is the Chinese name. Many of the others are what people type for other summary bots.
ALIASES: dict[Name, tuple[str, ...]] = {
    "summary": (
        *("总结", "摘要", "群总结", "群聊总结", "群分析", "概括", "总结群聊"),
        *("summarize", "summarise", "recap", "tldr", "tl;dr", "tldr_since", "catchup", "catch-up", "missed"),
    ),
    "threads": ("对话列表", "在聊什么", "讨论"),
    "thread": ("对话", "上下文"),
    "unanswered": ("未回答", "待回答", "未解答", "questions"),
    "search": ("搜索", "查找"),
    "topics": ("话题",),
    "tags": ("标签列表",),
    "tag": ("标签",),
    "resolved": ("已解决", "resolve", "solved", "close"),
    "reopen": ("未解决", "unresolved", "unsolved"),
    "title": ("标题", "改标题"),
    "split": ("拆分",),
    "merge": ("合并",),
    "digest": ("日报", "总结定时", "定时总结", "subscribe_recap", "configure_recap"),
    "history": ("历史消息",),
    "autothread": ("自动开帖", "auto-thread", "autothreads"),
    "answers": ("长回答",),
    "settings": ("群设置", "分析设置"),
    "forget": ("忘记", "忘掉"),
    "optout": ("停止记录", "退出记录", "opt-out"),
    "optin": ("恢复记录", "加入记录", "opt-in"),
    "chats": ("选群",),
    "help": ("帮助",),
}
SHORTCUTS: dict[str, tuple[Name, str]] = {
    "今日总结": ("summary", "今天"),
    "昨日总结": ("summary", "昨天"),
    "本周总结": ("summary", "本周"),
    "今日话题": ("topics", "今天"),
    "forgetme": ("forget", "me"),
    "unsubscribe_recap": ("digest", "off"),
}
"""Words that stand for a command with its argument."""

CORRECTIONS = ("resolved", "reopen", "title", "split", "merge")
SETTINGS = ("digest", "history", "autothread", "answers", "settings")

ME = ("me", "我")
ALL = ("all", "more", "全部", "更多")
OFF = ("off", "stop", "cancel", "disable", "取消", "关闭", "关")

_SCOPE = "100, last hour, today, @name or a subject"
MENU = (
    MenuCommand("summary", "What you missed", "总结你错过的内容", _SCOPE),
    MenuCommand("threads", "What is being discussed", "正在讨论什么", _SCOPE),
    MenuCommand("thread", "One whole conversation", "查看整段对话", "its number"),
    MenuCommand("unanswered", "Questions that nobody has answered", "还没有人回答的问题", _SCOPE),
    MenuCommand("search", "Has this been asked?", "搜索以前的对话和回答", "words or a question"),
    MenuCommand("topics", "The main subjects", "主要话题", "a period"),
    MenuCommand("tag", "The tags, or the threads that have one", "标签，或带某个标签的对话", "a tag"),
    MenuCommand("resolved", "Mark a question as resolved", "把问题标为已解决", "the thread's number"),
    MenuCommand("reopen", "Mark a question as unanswered", "把问题标为待回答", "the thread's number"),
    MenuCommand("title", "Give a thread a title", "修改对话的标题", "the thread's number, and the title"),
    MenuCommand(
        "split", "Move a message to a new thread", "把消息拆成新对话", "the thread's and the message's number"
    ),
    MenuCommand("merge", "Join two threads", "合并两个对话", "their numbers"),
    MenuCommand(
        "digest", "Schedule a daily summary (admins)", "每日总结（管理员）", "a time and a zone, or off"
    ),
    MenuCommand("settings", "Show or change the settings", "查看或修改本群设置", "a setting and its value"),
    MenuCommand("forget", "Delete all that you wrote here", "删除你在这里的发言", "me"),
    MenuCommand("optout", "Delete your messages and keep no more", "删除你的发言并停止记录"),
    MenuCommand("optin", "Keep your messages again", "恢复记录你的消息"),
    MenuCommand("help", "What I can do", "使用说明", "all"),
)

_CLOCK = re.compile(
    r"(?:at\s+|每天)?(?P<half>早上|上午|下午|晚上)?(?P<hour>\d\d?)(?:[:.点](?P<minute>\d\d|半)?分?)?"
    r"\s*(?P<noon>[ap]m)?(?:\s+(?P<zone>\S+))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Command:
    """What someone asked of the bot. The argument of an `unknown` one is the command that they may have meant."""

    name: Name
    argument: str = ""
    private: bool = False
    chinese: bool = False
    """Whether it was typed in Chinese, which settles the language where the chat does not."""
    guessed: bool = False
    """Whether the text was only addressed to the bot's account, which other plugins may share."""

    @property
    def is_privacy_request(self) -> bool:
        """Whether it says to forget, to opt out or to opt in, rather than only asking about that."""
        if self.name == "forget":
            return self.argument.lower() in ME
        return self.name in ("optout", "optin") and self.argument.lower() in ("", *ME)


def parse_time(text: str) -> tuple[int, str | None]:
    """The minute of the day and the zone's name in "21:30 Asia/Shanghai", "9pm" or "晚上9点半"."""
    if match := _CLOCK.fullmatch(unicodedata.normalize("NFKC", text)):
        hour, minute = int(match["hour"]), int((match["minute"] or "0").replace("半", "30"))
        if match["noon"] and hour <= 12:
            hour = hour % 12 + 12 * (match["noon"].lower() == "pm")
        elif match["half"] in ("下午", "晚上") and hour <= 12:
            hour = hour % 12 + 12 * ((match["half"], hour) != ("晚上", 12))
        if hour < 24 and minute < 60:
            if match["zone"]:
                parse_zone(match["zone"])
            return hour * 60 + minute, match["zone"]
    raise InputError("expected a time of day such as 21:00, and perhaps a zone such as Asia/Shanghai")
