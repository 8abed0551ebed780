"""Dialogue acts by rule. The rules only label training data; the network learns to go beyond them."""

import re

from unsnarl.phrases import GREETING_WORDS
from unsnarl.text import has_chinese, normalise

_AUXILIARY = (
    r"(?:is|are|am|r|was|were|do|does|did|can|could|will|would|should|shall|may|has|have)(?:n'?t|'t)?|won'?t"
)
_PERSON = r"i|you|u|ya|we|they|he|she|any ?(?:one|body|1)|some ?(?:one|body|1)"
_OPENING = r"(?:(?:so|and|but|ok|okay|well|hi|hey|hello|also|then|now|um+|btw|oh|guys|all|please|pls) )*"
_ASKS = re.compile(
    rf"(?:^|[,.:;!] *|- ){_OPENING}(?:"
    rf"(?:what|wat|where|why|how|who|wtf)(?:'?s| (?:{_AUXILIARY}|about|come|u|ya))"
    rf"|(?:when|which \w+|what(?! an? | i | you | we ) \w+|what \w+ of \w+) (?:{_AUXILIARY}) (?:{_PERSON}|it)"
    rf"|how (?:many|much|long|old|often)|(?:{_AUXILIARY}) (?:{_PERSON})"
    r"|(?:is|are|was|does|will|would|isn'?t) (?:there|it|this|that)"
    r"|any ?(?:one|body|1) (?:else |here )?(?:know|knows|have|use|using|tried|got|want|wanna|familiar|help)"
    r"|any (?:ideas?|suggestions?|clue|thoughts|tips|way|chance)|any \w+ (?:here|wanna|want|know)"
    r"|(?:i'?m |i am |i was |just )?wondering (?:if|how|wh\w+)|(?:do )?(?:you|u) wanna"
    rf")\b|^{_OPENING}(?:how to\b|(?:what|why|how|where|who|huh)\W*$)"
    r"|[吗嘛么]\W*$(?<![那这多要]么)(?<!什么)(?<!嘛)|吗[,。 ]|[用行好去来对以要]不\W*$"
    r"|请问|请教|想问|问一?下|求问|有没有|有人知道|谁知道|咋办|怎么办"
    r"|怎么回事|咋回事|(?:^|[,。 ])(?:为什么|为啥|怎么|如何|咋|啥)|(是|能|会|要|可|行|好|对)不\1"
)
_MARK = re.compile(r"\?(?![\w=&/])|\?(?=[^\x00-\x7f])")
_LINK = re.compile(r"https?://\S+|```.*?```|`[^`]*`", re.DOTALL)
_THANKING = re.compile(
    r"\b(?:thanks?(?! (?:to|god|goodness|in advance))|thankyou|thx|thn?a?n?x|thks"
    r"|tnx|ty|tyvm|tysm|cheers|much appreciated|appreciate (?:it|that|the|your))\b"
    r"|谢谢|多谢|感谢|谢了|谢啦|辛苦了|蟹蟹|3q"
)
_DECLINING = re.compile(r"\b(?:no|nah|nope)\W+(?:thank|thx)|(?:不用|不必|不需要|不要|不)了?\W*多?谢")
_UNSOLVED = re.compile(r"\b(?:still|but)\b.*(?:n'?t|\bnot?\b|error|fail|same)|还是不|先谢")
_GREETING = re.compile(
    rf"\W*(?:\w+[,:] )?(?:(?:ok|oh|well) )?(?:h+i+|he+y+a?|h[ae]l+o+|{GREETING_WORDS})(?![a-z])"
    r"(?:\W+\w+){0,2}\W*"
)
_CHINESE_GREETING = re.compile(rf"\W*\w{{0,3}}?(?:{GREETING_WORDS.replace('|早|', '|')})\w{{0,3}}\W*")


def act_by_rule(text: str) -> str:
    """A text's act, by its question marks and set phrases. Asking outranks thanking and greeting."""
    plain = _LINK.sub("link", normalise(text))
    greets = (_CHINESE_GREETING if has_chinese(plain) else _GREETING).fullmatch(plain)
    if _ASKS.search(plain) or (_MARK.search(plain) and not (greets and len(plain.split()) < 3)):
        return "question"
    if _THANKING.search(plain) and len(plain) < (30 if has_chinese(plain) else 160):
        return "statement" if _UNSOLVED.search(plain) or _DECLINING.search(plain) else "thanks"
    return "greeting" if greets else "statement"
