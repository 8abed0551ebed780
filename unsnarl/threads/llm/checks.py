"""Checks on the only text of the LLM's that readers see: titles and summary lines.

The LLM may choose and arrange words, but not bring its own. Each word must stand in the messages that the text
rests on, or be one of the connecting words below. So an instruction hidden in a chat cannot put words into
another member's mouth.
"""

import re
from collections.abc import Iterable, Sequence, Set

from unsnarl.text import HAN, has_chinese, normalise, words
from unsnarl.threads.passages import width

_MAX_TITLE_WIDTH = 70
_MAX_LINE_WIDTH = 200

# No word here may negate, date, count or decide anything.
_CONNECTING = """a an the and or of for on in at to from with by as about is are was were be been has have had
do does it its this that their they he she his her how what which when where who why whether
asks asked says said suggests suggested explains mentions reports notes adds wants thinks offers shares recommends
的 了 和 与 及 或 在 是 把 被 对 从 到 用 吗 呢 说 问 称 询问 请问 表示 建议 认为 提到 推荐 分享 如何 怎么 是否 能否"""
_SUBJECTS = """after before during between versus vs into over up new getting using finding choosing making running
setting setup question request advice help tips ideas options plan problem issue trouble error fix discussion
talk chat feedback update status progress details meaning purpose cost price time date schedule wanted needed
access changes features steps guide list design limits information newcomer beginner member looking sharing adding
recommendation comparison support version startup reminder news results rules
求 后 时 间 新 求助 讨论 闲聊 吐槽 咨询 问题 疑问 方法 办法 安排
选择 配置 设置 使用 经验 情况 原因 区别 价格 报错 相关 聊
求教 求解 对比 比较 选购 解决 处理 通知 提醒 报名 规则 步骤 进度 调整 计划 征集 寻找 找 新人 群友"""
_LINE_WORDS = frozenset(_CONNECTING.split())
_TITLE_WORDS = _LINE_WORDS | frozenset(_SUBJECTS.split())

# Words and plain punctuation: no markup, mention, command or hidden character.
_is_plain = re.compile(r"[\w“‘\"'《$€£¥][\w .,;:!?'\"()%$€£¥&+=/#°’‘“”–—、，。；：！？（）《》·-]*").fullmatch
_FILE_TYPES = "js|ts|py|json|txt|yml|yaml|toml|conf|log|exe|dll|sys|pdf|docx|xlsx"
_LINK_OR_CHANNEL = re.compile(
    rf"//|[a-z\d]\.(?!(?:{_FILE_TYPES})\b)[a-z]{{2}}|\w\.\w+/|(?<![cf])#|(?<![^\s(])[/_]"
)
_SHOWN_LINK = re.compile(r"\(link: [a-z\d.-]*\)")
_CLAUSE = re.compile(r"(?m).+?(?:[.,;!?]+(?: |$)|[,;!?。]+(?=\D)|\s(?=but )|(?=但)|$)")
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nobody|nothing|without|cannot|\w+n't|(?:do|does|did|is|are|was|wo|ca)nt)\b"
    r"|不(?![错过少])|没|勿|未(?!来)|无法|(?<![特分区告级类识性个差])别(?![人的])"
)
_QUESTION = re.compile(r"[?吗]\W*$")
_REPORTED_QUESTION = re.compile(r"[?吗问]|\b(?:asks|asked|whether)\b")
_DAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday|today|tonight|tomorrow|yesterday"
_NUMBER_OR_DAY = re.compile(
    rf"\d+(?:[.:,/]\d+)*|\b(?:{_DAYS})\b|(?:周|星期|礼拜)[一二三四五六日天]|[今明后昨][天晚]"
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|s|e)$")
_CHINESE_RUN = re.compile(f"[{HAN}]+")


def is_faithful_title(title: str, texts: Sequence[str], names: Set[str]) -> bool:
    """Whether a title is short plain text in the words of its thread's `texts`, and names none of its senders."""
    source = _source(texts)
    return (
        _is_short_text(title, _MAX_TITLE_WIDTH)
        and not any(_is_named(name, title) for name in names)
        and set(_NUMBER_OR_DAY.findall(normalise(title))) <= set(_NUMBER_OR_DAY.findall(source))
        and _is_covered(title, source, _TITLE_WORDS)
    )


def is_faithful_line(line: str, texts: Sequence[str]) -> bool:
    """Whether a summary line is short plain text that only condenses `texts`, which are one person's.

    What they negate stays negated, what they ask stays a question, and numbers and days keep their order.
    """
    if not _is_short_text(line, _MAX_LINE_WIDTH):
        return False
    line, source = normalise(line), _source(texts)
    clauses = _CLAUSE.findall(source)
    if not _REPORTED_QUESTION.search(line):
        clauses = [clause for clause in clauses if not _QUESTION.search(clause)]
    affirmed, negated = _by_polarity(clauses)
    said, denied = _by_polarity(_CLAUSE.findall(line))
    remaining = iter(_NUMBER_OR_DAY.findall(source))
    return (
        all(term in remaining for term in _NUMBER_OR_DAY.findall(line))
        and _is_covered(said, affirmed, _LINE_WORDS)
        and _is_covered(denied, negated, _LINE_WORDS)
        and bool(set(words(line)) - _LINE_WORDS)
    )


def _source(texts: Iterable[str]) -> str:
    return _SHOWN_LINK.sub("link", normalise("\n".join(f"{text} " for text in texts)))


def _is_short_text(text: str, limit: int) -> bool:
    return width(text) <= limit and bool(_is_plain(text)) and not _LINK_OR_CHANNEL.search(normalise(text))


def _is_named(name: str, text: str) -> bool:
    pattern = rf"(?<![a-z\d]){re.escape(normalise(name))}(?![a-z\d])"
    return len(name) > 1 and re.search(pattern, normalise(text)) is not None


def _by_polarity(clauses: Iterable[str]) -> tuple[str, str]:
    """The text before each clause's first negation, and the text from that negation on."""
    affirmed, negated = [], []
    for clause in clauses:
        cut = negation.start() if (negation := _NEGATION.search(clause)) else len(clause)
        affirmed.append(clause[:cut])
        negated.append(clause[cut:])
    return "\n".join(affirmed), "\n".join(negated)


def _is_covered(text: str, source: str, allowed: Set[str]) -> bool:
    """Whether each word is allowed or in the source: a Chinese one anywhere, another in any of its forms."""
    needed = [word for word in words(text) if word not in allowed and any(map(str.isalnum, word))]
    stems = {stem for word in words(_CHINESE_RUN.sub(" ", source)) for stem in _stems(word)}
    return all(word in source if has_chinese(word) else _stems(word) <= stems for word in needed)


def _stems(word: str) -> set[str]:
    """Of each part of a word, so that "re-install", "installing" and "installs" all hold "instal"."""
    if _NEGATION.fullmatch(word):
        return {"not"}
    parts = (_ENDING.sub("", part) for part in word.removesuffix("'s").split("-"))
    return {re.sub(r"([a-z])\1$", r"\1", part) for part in parts}
