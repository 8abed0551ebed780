"""Dialogue acts by rule. The rules only label training data; the network learns to go beyond them."""

import re

from unsnarl.text import has_chinese, normalise

ACTS = ("question", "thanks", "greeting", "statement")

# The labels of the NPS Chat, CPED and Molweni corpora.
_CORPUS_LABELS = {
    **dict.fromkeys(("ynQuestion", "whQuestion", "Clarification_question", "Q-Elab"), "question"),
    **dict.fromkeys(("Greet", "Bye"), "greeting"),
    "thanking": "thanks",
    **{act: act for act in ACTS},
}

THANKS = (
    "thanks|thank you|thank u|thankyou|thx|thnx|thanx|thks|tnx|ty|tyvm|tysm|cheers|many thanks|thanks a lot|"
    "much appreciated|appreciate it|appreciated|ta|merci|danke|gracias|"
    "谢谢|多谢|感谢|谢了|谢啦|感恩|辛苦了|辛苦啦|蟹蟹|3q|太感谢了|非常感谢|万分感谢|谢谢啦|十分感谢|跪谢|🙏"
)
GREETINGS = (
    "hi|hii|hello|hallo|helo|hey|heya|heyy|hiya|howdy|yo|hola|greetings|good morning|morning|good afternoon|"
    "good evening|evening|gm|gn|welcome|welcome back|wb|bye|goodbye|good bye|bye bye|cya|see you|see ya|ttyl|"
    "good night|goodnight|night|nite|take care|have a nice day|have a good one|"
    "你好|您好|你们好|大家好|各位好|哈喽|哈啰|嗨|早|早安|早上好|上午好|中午好|下午好|晚上好|晚安|再见|拜拜|"
    "明天见|回见|欢迎|欢迎新人|新人报到|新人报道|大家早|大家早上好|大家晚上好|👋"
)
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
    rf"\W*(?:\w+[,:] )?(?:(?:ok|oh|well) )?(?:h+i+|he+y+a?|h[ae]l+o+|{GREETINGS})(?![a-z])"
    r"(?:\W+\w+){0,2}\W*"
)
_CHINESE_GREETING = re.compile(rf"\W*\w{{0,3}}?(?:{GREETINGS.replace('|早|', '|')})\w{{0,3}}\W*")


def act_named(label: str) -> str:
    """The act that a public corpus's label stands for."""
    return _CORPUS_LABELS.get(label, "statement")


def act_by_rule(text: str) -> str:
    """A text's act, by its question marks and set phrases. Asking outranks thanking and greeting."""
    plain = _LINK.sub("link", normalise(text))
    greets = (_CHINESE_GREETING if has_chinese(plain) else _GREETING).fullmatch(plain)
    if _ASKS.search(plain) or (_MARK.search(plain) and not (greets and len(plain.split()) < 3)):
        return "question"
    if _THANKING.search(plain) and len(plain) < (30 if has_chinese(plain) else 160):
        return "statement" if _UNSOLVED.search(plain) or _DECLINING.search(plain) else "thanks"
    return "greeting" if greets else "statement"
