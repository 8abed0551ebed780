"""The turns of phrase around what people mean to say, in English and Chinese."""

import re


def any_of(*alternatives: str) -> str:
    """One pattern for several."""
    return f"(?:{'|'.join(alternatives)})"


_INTERJECTION = any_of(
    r"(?:hi|hello|hey|hiya|yo)(?: (?:all|there|everyone|everybody|guys|folks))?",
    r"(?:good )?(?:morning|evening)(?: all| everyone| guys)?(?=[,!.])",
    r"(?:guys|folks|well|ok|okay|so|sure|great|cool|thanks|sorry|anyway|fyi)(?=[,!.:])",
    r"oh|ah|u+h*m+|hm+|btw|yeah|lol|(?:ha){2,}h?|wow|omg",
)
_CHINESE_INTERJECTION = r"大家好|哈{2,}|[嗯哦啊呃额唉哎]+(?=\W)|对了|话说|就是说"
_APPROACH = any_of(
    r"guys|ok|okay|so|also|and|but|or|then|yes|yep|please|pls|actually|basically",
    r"(?:(?:i have|got) a |one more |another |repeating the )?(?:\w+ )?question(?=\s*[,:.-])",
    r"(?:(?:does|do|did|can|could|would) )?(?:any|some)(?:one|body|1) (?:here )?(?:please )?"
    r"(?:knows?(?: of| if)?|tell me|help(?: me)?(?: with| to)?|(?:have|got) any? idea)",
    r"any ideas?(?: on)?|i(?: was| am|'?m) wondering(?: if)?|i (?:think|guess|mean)(?: that)?",
)
_CHINESE_APPROACH = any_of(
    r"各位大佬|大佬们|各位|请问(?:一下)?|请教(?:一下)?|想?问一?下|求助|(?:有人|有?谁)知道",
    r"顺便|另外|然后|所以说?|但是|其实|那么|我觉得",
)
_DANGLING = r"and|because|or|but|the|a|an|to|of|with|for|from|that|if|please|pls|thanks"
_SMILEY = (
    r"(?<!\S)[:;=]-?[()DPpO*]{1,4}|<file_\w+>|\b(?:lol|(?:ha){2,}h?|xd)\W{0,3}|(?<![a-z\d])\[[^\W\d]{1,4}\]"
)

_GREETING = re.compile(rf"(?i)^(?:(?:{_INTERJECTION}(?![\w'’-])|{_CHINESE_INTERJECTION})[\s,.!:，。！]*)+")
_DECORATION = re.compile(rf"(?i)(?:\s?(?:{_SMILEY})){{1,8}}$")
_LEAD_IN = re.compile(
    rf"(?i)^(?:[\s,.!?:;，。！？：…~～、)）*>-]|{any_of(_INTERJECTION, _APPROACH)}(?![\w'’-])"
    rf"|{_CHINESE_INTERJECTION}|{_CHINESE_APPROACH})+"
)
_TAIL = re.compile(rf"(?i)(?:[^\w)\]\"”）?？+#%]|\b(?:{_DANGLING})\b|哈哈|谢谢){{1,12}}$")

# Who, when, where and what next: a proper noun, a number or a day, a preposition, a plan.
_DETAILS = (
    re.compile(r"[a-z,] [A-Z][a-z]"),
    re.compile(r"\d|day\b|tomorrow|tonight|week|[明今后][天晚]|周[一二三四五六日末]|[点月]半?[见到在]"),
    re.compile(r" (?:to|the|at|in|for) "),
    re.compile(r"(?:\bwill|['’]ll|going to|gonna|[Ll]et['’]s|need|want|ha(?:ve|s) to)\b|决定|打算|记得|通知"),
)


def details(text: str) -> int:
    """How many kinds of concrete detail a text gives, from 0 to 4."""
    return sum([pattern.search(text) is not None for pattern in _DETAILS])


def without_pleasantries(text: str) -> str:
    """A text without its opening greeting and its closing smileys, unless they are all there is."""
    return _DECORATION.sub("", _GREETING.sub("", text)).strip() or text


def gist(text: str) -> str:
    """A phrase without the words by which people come to the point, or trail off."""
    return _TAIL.sub("", _LEAD_IN.sub("", _DECORATION.sub("", text)))
