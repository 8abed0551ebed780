"""Tells a command from chat. The more clearly a text is meant for the bot, the more loosely it is read."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

from unsnarl.plugin.adapters.quoting import INVISIBLE
from unsnarl.plugin.commands import ALIASES, ALL, CORRECTIONS, ME, SETTINGS, SHORTCUTS, Command, Name
from unsnarl.text import has_chinese

_MAX_ARGUMENT_CHARS = 250
_MIN_LIKENESS = 0.8
_WORDS: dict[str, tuple[Name, str]] = SHORTCUTS | {
    word: (name, "") for name, words in ALIASES.items() for word in (name, *words)
}
_OTHER_BOTS = ("topic", "merged", "settopic")
"""Commands of IRC services and the like, which are no misspellings of ours."""
_FREE_TEXT = ("search", "title", "tag", "answers", "settings")
"""Commands whose argument may well hold the word "private"."""

# Chinese needs no space after the command.
_ANY_WORD = "|".join(
    re.escape(word) + (r"(?:[?!.:,](?!\S)|(?!\S))" if word.isascii() else "(?:一下|下(?!\\S))?[:：,，]?")
    for word in sorted(_WORDS, key=len, reverse=True)
)
_COMMAND = re.compile(rf"({_ANY_WORD})(.*)", re.IGNORECASE)
_PRIVATE = re.compile(r"(?<!\S)(?:private(?:ly)?|dm|pm)(?!\S)|私[聊信发]我?", re.IGNORECASE)
_PRIVATELY = re.compile(r"\s(?:privately|私[聊信发]我?)$", re.IGNORECASE)
_HOUR_PM = re.compile(r"(?<=\d) (?=pm\b)", re.IGNORECASE)
_POLITE = re.compile(
    r"^(?:(?:hi|hey|please|pls|(?:can|could|would) you|(?:give|show|send) me(?: an?| the)?|list)[, ]+"
    r"|请你?|麻烦你?|[帮给]我们?|帮忙|能不能|来个|看看)+|[, ]+(?:please|pls|thanks)[.!?]?$|[，, ]?谢谢$",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(
    r"(?:thanks?|thx|ty|ok(?:ay)?|good|nice|great|cool|lol)\b.{0,20}|谢.{0,5}|好的?|\W+", re.I
)
_QUESTION = re.compile(
    r"(?:how|what|where|when|why|which|who|is|does|can)\b.* .*|.{4,}[?？吗呢]|.*(?:怎么|如何).+", re.I
)
_SENTENCE_MARK = re.compile(r"[,，。；;、：!！?？]|[.:] ")
# What other summary bots of Chinese groups take without a prefix.
_CUSTOMARY = re.compile(r"\$?(总结 ?\d+(?:条|个?小时|天|h|(?= |$)).*|[今昨]日总结|群分析(?: \d+)?)")
# Plain ways of asking. What a group captures is the argument.
_INTENTS: tuple[tuple[Name, str], ...] = (
    (
        "help",
        r"what can you do|who are you|commands|start|hi|hello|hey|你是谁|你[能会][做干](?:什么|啥)|怎么用|你好",
    ),
    (
        "search",
        r"(?:has|was) (?:this|that|it) (?:been )?(?:asked|answered)(?: before| already)?|这个?(?:问题)?有人问过吗",
    ),
    ("search", r"(?:has|did) (?:any|some)(?:one|body) (?:asked|ask|mentioned|mention)(?: about)? (.+?)"),
    ("search", r"(?:find|look for|look up) (.+?)|有(?:没有)?人问过(.+?)[吗么]?|[搜查找]一?下(.+?)"),
    (
        "unanswered",
        r"(?:any |what are the )?(?:open|unanswered) questions(.*?)|.{0,8}[没未]有?人?(?:回答|解答).{0,4}",
    ),
    (
        "threads",
        r"what(?:'?s| is) (?:going on|happening|being discussed)(.*?)|.{0,4}在(?:聊|说|讨论)些?(?:什么|啥)呢?",
    ),
    ("threads", r"what (?:are|is) [\w ]{1,12} (?:talking about|discussing)"),
    (
        "summary",
        r"what(?:'?d| did| have) (?:i|we) miss(?:ed)?(.*?)|(?:catch|fill) me (?:up|in)(?: on)?(.*?)",
    ),
    (
        "summary",
        r"what(?:'?s| has)? (?:new|happened)(.*?)|(?:sum|catch) up(.*?)|我?(?:错过|漏掉?)了些?(?:什么|啥)",
    ),
    ("summary", r"(?:刚才|刚刚)?(.*?)(?:大家|群里|你们)?都?(?:聊|说|讨论|发生)了些?(?:什么|啥)"),
    ("optout", r"opt (?:me )?out"),
    ("optin", r"opt (?:me )?in"),
    ("resolved", r"mark (?:it |this )?(?:as )?(?:re)?solved"),
)


def parse_command(
    text: str, prefixes: Sequence[str], nicknames: Sequence[str] = (), *, addressed: bool = False
) -> Command | None:
    """The command in a text, or the attempt at one. None for chat, and for other bots' commands.

    `addressed` says that the text is meant for the bot, by a mention or in a private chat.
    """
    text = " ".join(text[: 2 * _MAX_ARGUMENT_CHARS].replace(INVISIBLE, "").replace("’", "'").split())
    text, is_called, is_named = _without_nickname(text, nicknames)
    addressed |= is_called
    for prefix in sorted(filter(None, prefixes), key=len, reverse=True):
        # Chinese keyboards give the full-width form of a prefix.
        if unicodedata.normalize("NFKC", text[: len(prefix)]) == prefix:
            rest = text[len(prefix) :]
            if addressed:
                return _meant_for_us(rest)
            return (
                _exact(rest)
                or (_intent(rest) if " " in rest or has_chinese(rest) else None)
                or _near_miss(rest)
            )
    if addressed:
        return _meant_for_us(text)
    if is_named:
        plain = _POLITE.sub("", text)
        return _terse(plain) or _intent(plain)
    if customary := _CUSTOMARY.fullmatch(text):
        return _terse(customary[1])
    return _terse(text) if "" in prefixes else None


def _without_nickname(text: str, nicknames: Sequence[str]) -> tuple[str, bool, bool]:
    """The rest of the text; whether it calls on the bot, as "bot: …" does; whether it merely begins with its name."""
    for nickname in sorted(filter(None, nicknames), key=len, reverse=True):
        name = re.escape(nickname) + r"(?![\w'-])" * nickname[-1].isascii()
        if start := re.match(rf"(?:hey |hi )?([@＠])?{name} ?([:：,，])? ?", text, re.IGNORECASE | re.ASCII):
            return text[start.end() :], bool(start[1] or start[2]), start.end() < len(text)
        if end := re.search(rf"(?:, | @){name}[?!.]*$", text, re.IGNORECASE | re.ASCII):
            return text[: end.start()], False, True
    return text, False, False


def _meant_for_us(text: str) -> Command | None:
    if _PLEASANTRY.fullmatch(text):
        return None
    chinese = has_chinese(text)
    plain = _POLITE.sub("", text)
    if not plain:
        return Command("help", chinese=chinese)
    if command := _intent(plain) or _exact(plain) or _near_miss(plain):
        return command
    if _QUESTION.fullmatch(plain):
        return Command("search", plain[:_MAX_ARGUMENT_CHARS], chinese=chinese, guessed=True)
    return Command("unknown", chinese=chinese, guessed=True)


def _exact(text: str) -> Command | None:
    if not (match := _COMMAND.match(text)):
        return None
    word = max((word for word in _WORDS if match[1].lower().startswith(word)), key=len, default=None)
    if word is None:
        return None
    name, given = _WORDS[word]
    rest = match[2]
    if word == "群分析":
        rest = re.sub(r"^ ?(\d+)(?!\S)", r"\1天", rest or "1")
    return _command(name, f"{given} {rest}", not word.isascii())


def _command(name: Name, argument: str, chinese: bool) -> Command:
    argument, private = (_PRIVATELY if name in _FREE_TEXT else _PRIVATE).subn(" ", _HOUR_PM.sub("", argument))
    argument = " ".join(argument.split())[:_MAX_ARGUMENT_CHARS]
    if name not in _FREE_TEXT:
        argument = re.sub(r"(?i)(?:^|,? )(?:please|pls)$|[吧。!！]+$", "", argument)
    if name == "search":
        argument = re.sub(r"(?i)^for (?=\S+$)", "", argument)
    if name in ("tag", "tags"):
        name = "tag" if argument else "tags"
    command = Command(name, argument, private > 0, chinese)
    # A platform's menu has only `settings`, as in `settings history open`.
    setting = _exact(argument) if name == "settings" else None
    return setting if setting and setting.name in SETTINGS else command


def _terse(text: str) -> Command | None:
    """A command that cannot be the start of a sentence, as "search engines are bad" and "总结一下，…" are."""
    command, match = _exact(text), _COMMAND.match(text)
    if not command or not match or _SENTENCE_MARK.search(text.rstrip("?？")):
        return None
    argument, rest = command.argument, match[2]
    if argument[:1].isdigit() or argument[:1] in ("@", "#"):
        return command
    if command.name in CORRECTIONS or (rest and not rest.startswith(" ") and argument not in ME):
        return None
    if command.name in ("summary", "search"):
        return command if len(argument.split()) <= 2 else None
    is_its_name = match[1].lower() in (command.name, ALIASES[command.name][0], *SHORTCUTS)
    is_complete = not rest or command.is_privacy_request or argument.lower() in (*ALL, "on", "off")
    return command if is_its_name and is_complete else None


def _intent(text: str) -> Command | None:
    plain, private = _PRIVATELY.subn("", text)
    for name, pattern in _INTENTS:
        if match := re.fullmatch(rf"(?:{pattern})[?？!！.。]*", plain, re.IGNORECASE):
            argument = "".join(filter(None, match.groups()))
            return replace(_command(name, argument, has_chinese(text)), private=private > 0)
    return None


def _near_miss(text: str) -> Command | None:
    """An `unknown` command that names the one which the first word nearly spells."""
    word = text.partition(" ")[0].lower()
    if word in _OTHER_BOTS or not re.fullmatch(r"[a-z_-]{4,20}", word):
        return None
    swapped = [known for known in _WORDS if known[0] == word[0] and sorted(known) == sorted(word)]
    close = swapped or get_close_matches(word, _WORDS, 1, _MIN_LIKENESS)
    return Command("unknown", _WORDS[close[0]][0]) if close else None
