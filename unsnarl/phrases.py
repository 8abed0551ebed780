"""Stock phrases of chat: fillers, thanks and farewells. Every model and view takes them from here."""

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
