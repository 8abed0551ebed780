"""The features that the marks model reads beside a message's text."""

from unsnarl.models.features.columns import Feature, FeatureSet
from unsnarl.models.marks.config import TEXT_OUTPUTS

_NEIGHBOURS = {
    "parent": "its parent",
    "root": "its thread's first message",
    "previous": "the message before it in its thread",
    "next": "the message after it in its thread",
    "previous_own": "its sender's previous message in the thread",
    "next_own": "its sender's next message in the thread",
    "reply": "the first reply to it by someone else",
}
_OF_A_NEIGHBOUR = (
    Feature("exists", "Whether there is {}"),
    *(
        Feature(name, f"The text's probability of `{name}` for {{}}")
        for name in ("asks", "answers", "settles", "notable", "starts")
    ),
    Feature("same_sender", "Whether the same person wrote {}"),
    Feature("gap", "Log seconds to {}", 6),
    Feature("similarity", "Cosine of the sentence embeddings with {}", 0.5),
    Feature("length", "Log bytes of {}", 4),
    Feature("confidence", "The reply model's confidence in the parent of {}"),
)

MESSAGE = FeatureSet(
    "message",
    Feature("length", "Log bytes of the text", 3),
    Feature("has_link", "The text holds a link"),
    Feature("has_question_mark", "The text holds a question mark"),
    Feature("act_question", "The engine's `act` is question"),
    Feature("act_thanks", "The engine's `act` is thanks"),
    Feature("unhelpful", "The text is a stock reply that answers nothing, such as '+1' or 'no idea'"),
    Feature("addresses", "The text opens with a name, or has an @name"),
    Feature("bot", "A bot wrote it"),
    Feature("native", "The platform or a person gave its parent"),
    Feature("confidence", "The reply model's confidence in its parent"),
    Feature("position", "Log of how many messages of its thread came before", 3),
    Feature("remaining", "Log of how many come after", 3),
    Feature("thread_people", "Log of how many people wrote in its thread", 2),
    Feature("replies", "Log of how many replies it has from others"),
    Feature("native_replies", "Log of how many of those are native"),
    Feature("parent_is_previous", "Its parent is the message before it in the thread"),
    Feature("answers_own_reply", "Its parent replies to its own sender"),
    *(Feature(f"network_{name}", f"BERT_BGCN's logit of `{name}`", 2) for name in TEXT_OUTPUTS),
    *(Feature(f"grams_{name}", f"The character n-grams' logit of `{name}`", 2) for name in TEXT_OUTPUTS),
    *(Feature(f"thread_{name}", f"The thread's mean probability of `{name}`", 0.5) for name in TEXT_OUTPUTS),
    *(
        Feature(f"{side}_{name}", f"The highest probability of `{name}` {side} in the thread")
        for name in ("asks", "answers", "notable", "central")
        for side in ("earlier", "later")
    ),
    *(
        Feature(f"{relation}_{feature.name}", feature.meaning.format(other), feature.scale)
        for relation, other in _NEIGHBOURS.items()
        for feature in _OF_A_NEIGHBOUR
    ),
)

FOLLOWER = FeatureSet(
    "follower",
    Feature("same_sender", "The asker wrote the later message too"),
    Feature("gap", "Log seconds from the question", 6),
    Feature("similarity", "Cosine of the two sentence embeddings", 0.5),
    Feature("distance", "Log of how many messages of the thread later it is", 2),
    Feature("unhelpful", "It is a stock reply that answers nothing"),
    Feature("is_reply", "Its parent is the question"),
    Feature("is_native_reply", "The platform or a person says so"),
    Feature("is_second_reply", "Its parent's parent is the question"),
    Feature("replies_to_asker", "The asker wrote its parent"),
    Feature("replies_to_earlier", "Its parent came before the question"),
    Feature("addresses_asker", "It names the asker"),
    Feature("was_addressed", "The question names its sender"),
    Feature("was_replied_to", "The question replies to its sender"),
    Feature("questions_between", "Log of the expected number of questions between the two"),
)

CHAT = FeatureSet(
    "chat",
    *(
        Feature(f"sender_{name}", f"The mean probability of `{name}` in the sender's other messages", 0.15)
        for name in ("asks", "answers", "notable", "noise")
    ),
    Feature("sender_replies", "The mean number of replies to the sender's other messages", 0.5),
    Feature("chat_notable", "The mean probability of `notable` in the messages around it", 0.05),
    Feature("chat_length", "The mean log bytes of the messages around it, less its own"),
    Feature("pause_before", "Log seconds since the chat's previous message", 6),
    Feature("pause_after", "Log seconds to the chat's next message", 6),
    Feature("continues", "The same person wrote the chat's previous message"),
    Feature("continued", "The same person wrote the chat's next message"),
    Feature("notable_before", "The probability of `notable` for the chat's previous message", 0.5),
    Feature("notable_after", "The probability of `notable` for the chat's next message", 0.5),
    Feature("echo", "The highest cosine with the chat's next few messages", 0.5),
)

REVISION = FeatureSet(
    "revision",
    Feature("earlier_notable", "The logit of `notable` for the earlier text", 3),
    Feature("later_notable", "The logit of `notable` for the later text", 3),
    Feature("earlier_changes", "The earlier text alone has a phrase such as 'moved to' or '改到'"),
    Feature("later_changes", "The later text has such a phrase"),
    Feature("earlier_timed", "The earlier text names a day or a time"),
    Feature("later_timed", "The later text does"),
    Feature("shares_day", "They name the same day"),
    Feature("same_sender", "One person wrote both"),
    Feature("same_thread", "They are in one thread"),
    Feature("is_reply", "The later replies to the earlier"),
    Feature("is_native_reply", "The platform or a person says so"),
    Feature("replies_elsewhere", "The later is a native reply to another message"),
    Feature("similarity", "Cosine of the sentence embeddings", 0.3),
    Feature("similarity_lead", "That cosine, less the highest that the later has with an earlier plan", 0.3),
    Feature("overlap", "The share of the earlier text's rare words that the later has too", 0.3),
    Feature("distance", "Log of how many messages apart they are", 3),
)
