"""Stock phrases of chat: fillers, thanks, greetings and changes of plan. Models and views take them from here."""

import re

_FILLERS = """ok|OK|okay|k|yes|yeah|yep|no|nope|lol|haha|hahaha|hmm|oh|ah|wow|nice|cool|true|same|+1|thanks|thx
ty|sure|right|i see|got it|agreed|?|...|:)|👍|😂|🙏|[image]|[sticker]||哈哈|哈哈哈|哈哈哈哈哈|嗯|嗯嗯|哦|好|好的
对|是的|收到|谢谢|666|确实|行|可以|明白了|笑死|啊这|？|[图片]|[表情]"""
FILLERS = _FILLERS.replace("\n", "|").split("|")
"""Turns that shift nothing, wherever they fall. The dialogue sets have far fewer than a group does."""

THANKS = (
    "Thanks, that's all I needed.",
    "Great, thank you very much for your help!",
    "no, that is everything for today, thanks",
    "Perfect, thanks a lot. Bye!",
    "ok thank you",
    "That works, thanks!",
    "好的，没有别的问题了，谢谢",
    "太好了，多谢帮忙",
)
FAREWELLS = (
    "You're welcome!",
    "Glad I could help. Have a nice day!",
    "no problem, good luck",
    "My pleasure, goodbye.",
    "Any time. Take care!",
    "you are welcome, let me know if you need anything else",
    "不客气，再见",
    "没事，有问题再找我",
)
"""With `THANKS`, how people close a subject: these belong to it, and what follows them opens another."""

THANKING_WORDS = (
    "thanks|thank you|thank u|thankyou|thx|thnx|thanx|thks|tnx|ty|tyvm|tysm|cheers|many thanks|thanks a lot|"
    "much appreciated|appreciate it|appreciated|ta|merci|danke|gracias|"
    "谢谢|多谢|感谢|谢了|谢啦|感恩|辛苦了|辛苦啦|蟹蟹|3q|太感谢了|非常感谢|万分感谢|谢谢啦|十分感谢|跪谢|🙏"
)
GREETING_WORDS = (
    "hi|hii|hello|hallo|helo|hey|heya|heyy|hiya|howdy|yo|hola|greetings|good morning|morning|good afternoon|"
    "good evening|evening|gm|gn|welcome|welcome back|wb|bye|goodbye|good bye|bye bye|cya|see you|see ya|ttyl|"
    "good night|goodnight|night|nite|take care|have a nice day|have a good one|"
    "你好|您好|你们好|大家好|各位好|哈喽|哈啰|嗨|早|早安|早上好|上午好|中午好|下午好|晚上好|晚安|再见|拜拜|"
    "明天见|回见|欢迎|欢迎新人|新人报到|新人报道|大家早|大家早上好|大家晚上好|👋"
)
SOLVED_WORDS = (
    "that worked|it works now|got it|ok|great|that fixed it|solved|perfect|will try|makes sense",
    "解决了|可以了|搞定了|好的|明白了|懂了|收到|我试试|已经好了|成功了|原来如此|学到了",
)
SETBACK_WORDS = (
    "but it still fails|but that didn't work|still the same error|but no luck|but it doesn't help|"
    "but I already tried that|still broken|but I get another error",
    "不过还是不行|但是没用|还是报错|可是我试过了|问题还在|还是一样|但还是没解决",
)
SELF_SOLVED_WORDS = (
    "never mind, figured it out|nvm found it|nvm, got it working|oh, fixed it|solved it myself|ignore me, it works now|"
    "ok sorted, it was my mistake|got it, nevermind|update: works now|found the answer, thanks anyway",
    "没事了 解决了|自己搞定了|找到了|不用了 已经好了|已解决|好了 是我弄错了|没事了 我找到了|解决了 打扰了",
)
UNHELPFUL_WORDS = (
    "+1|same here|same question|same problem|same issue here|me too|I'd like to know too|following|bump|"
    "also wondering|good question|no idea|idk|not sure|no clue, sorry|I don't know|never tried it|wish I knew|"
    "I'm not sure I understand the question|what do you mean|can you be more specific|sorry, can't help with that|"
    "lol|hmm|oof|good luck",
    "+1|同问|同求|蹲一个|蹲个答案|我也想知道|我也是|我也遇到了|帮顶|不知道|不清楚|不懂|没试过|不太清楚哎|没看懂你的问题|"
    "什么意思|好问题|哈哈哈|等大佬",
)
"""The `_WORDS` hold alternatives between bars. A pair has them in English, then in Chinese."""

CHANGE_OF_PLAN = re.compile(
    r"\b(?:mov(?:ed|es|ing)|cancel+(?:ed|ing)|postpon\w+|resched\w+|delayed|pushed|brought forward|extended"
    r"|called off|(?:is|are|'s) (?:now|off)|no longer|instead|after all|chang(?:e of|e for|ed)|switch(?:ed|ing) to"
    r"|new (?:plan|time|date|venue|deadline|place|location|link|price|room|meeting)|correction|update:|^update"
    r"|scratch that|scrap that|ignore (?:my|that|the (?:last|above))|i meant|make (?:it|that) \w*(?:\d|day)"
    r"|actually|final (?:list|plan)|now (?:at|on|in|due|\d|\w+day)|day now|, not|not (?:\d|\w+day))"
    r"|改(?![天革善进])|取消|推迟|推到|延[到期后至迟长]|提前[到了至]|顺延|挪到|换[到成]|調整|调整|更正|有变|有變|变更|變更|作废|为准|為準"
    r"|不[去办来开做用]了|[说发写搞]错了|最[新终]"
)
"""For lower-case text."""

OPENING_WORDS = (
    r"(?:(?:hi|hello|hey|hiya|yo)(?: (?:all|there|everyone|everybody|guys|folks))?"
    r"|(?:good )?(?:morning|evening)(?: all| everyone| guys)?(?=[,!.])"
    r"|(?:guys|folks|well|ok|okay|so|great|cool|thanks|sorry|anyway|fyi)(?=[,!.:])"
    r"|oh|ah|u+h*m+|hm+|btw|lol|(?:ha){2,}h?|wow|omg)(?![\w'’-])"
    r"|大家好|哈{2,}|[嗯哦啊呃额唉哎]+(?=\W)|对了|话说|就是说"
)
"""A pattern for what people say before they come to the point."""

BAIT = re.compile(
    r"free (?:discord )?(?:nitro|gift|crypto|followers)|claim (?:now|fast|your|here)|airdrop|/claim\b|double your"
    r"|guaranteed (?:profit|return)|earn \$?\d|加[v微薇q]|[日月][入赚]\d|刷单|内部渠道|免费领|稳赚"
)
"""What adverts and scams promise, in lower-case text. Labelled chat has too few of them to learn from."""

# Stored models read the three tests below as features, so these must match just what they do now.
# A search for a word's edge is slow, so each comes after a quicker one.
_OPENS_SUBJECT = re.compile(
    r"\W*(?:\w+\W+){0,3}?(?:btw|by the way|anyways?|unrelated|off.?topic|side note|separately|on another note"
    r"|in other news|psa|fyi|reminder|heads up)\b"
    r"|.{0,4}(?:话说|对了|顺便|另外|还有个|说起来|题外|插一句|突然|通知|提醒|注意)"
).match
_NEW_QUESTION = re.compile(
    r"\b(?:another|quick|one more|last|a|random|noob|dumb|stupid) (?:question|q)\b"
).search
_NEW_CHINESE_QUESTION = re.compile("问一?[下个]|请问|请教").search
_GREETS = re.compile(r"\W*(?:hi|hey|hello|gm|good morning|morning|yo)\b|求").match
_CALLS = re.compile(r"\b(?:(?:any|some|every) ?(?:one|body)|guys|y'?all|folks|does any)\b").search
_MAY_CALL = re.compile("any|some|every|guys|y'?all|folks").search
_CALLS_IN_CHINESE = re.compile("有人|有没有|大家|各位|谁有|谁知道|大佬|兄弟们|姐妹们|家人们|同学们").search
_REFERS_BACK = re.compile(
    r"\W*(?:and|but|so|or|because|cause|then|its?|thats?|they|s?he|same|me too|yes|yeah|yep|no|nope|ok|okay|oh|ah"
    r"|lol|haha|why|true|thanks?|thx|ty|\+1)\b"
    r"|[那但也他她它是好嗯哦哈谢同]|不过|所以|因为|而且|就是|然后|我也|对[^了]|确实|不是|收到|为啥|为什么"
).match


def changes_subject(lower: str) -> bool:
    """Whether a lower-case text says that it changes the subject."""
    return bool(
        _OPENS_SUBJECT(lower) or (" q" in lower and _NEW_QUESTION(lower)) or _NEW_CHINESE_QUESTION(lower)
    )


def calls_group(lower: str) -> bool:
    """Whether a lower-case text greets or asks the group at large."""
    return bool(_GREETS(lower) or (_MAY_CALL(lower) and _CALLS(lower)) or _CALLS_IN_CHINESE(lower))


def refers_back(lower: str) -> bool:
    """Whether a lower-case text opens with a connective, a pronoun or a reaction."""
    return _REFERS_BACK(lower) is not None
