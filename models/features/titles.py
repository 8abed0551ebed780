"""The features of a word, in a message that a title may be taken from."""

from unsnarl.models.features.columns import Feature, FeatureSet

WORD = FeatureSet(
    "word",
    Feature("idf", "The word's inverse document frequency", 5),
    Feature("weight", "Its weight in the glossary: 0 for filler, most for a rare noun", 5),
    Feature("characters", "Log of its length", 1.5),
    Feature("chinese", "It is Chinese"),
    Feature("capital", "It begins with a capital"),
    Feature("inner_capital", "It has a capital further on"),
    Feature("digit", "It has a digit"),
    Feature("is_break", "It is a mark, or stands for a name, a link or code"),
    Feature("count", "Log of how often it stands in the start of the thread"),
    Feature("count_elsewhere", "Log of how often it stands there in other messages"),
    Feature("in_opening", "It stands in the thread's first message"),
    Feature("place", "Log of its place in the message", 2),
    Feature("message_words", "Log of how many words the message has", 3),
    Feature("message_place", "Log of the message's place in the thread", 2),
    Feature("message_rank", "Its message's rank among those chosen, from 0"),
    Feature("central", "The share of the title that the marks model expects in the message", 0.2),
    Feature("asks", "The probability that the message asks"),
    Feature("notable", "The probability that the message is notable", 0.5),
    Feature("thread_size", "Log of how many messages the thread has", 2),
)
