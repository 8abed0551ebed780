"""The outputs, sizes and thresholds of the marks model."""

from unsnarl.models.classify.config import ClassifyConfig
from unsnarl.models.folder import ModelConfig

MARKS = "marks"
"""The model's folder."""

TEXT_OUTPUTS = ("asks", "answers", "settles", "notable", "noise", "weight", "central", "starts")
"""The labelling guide's five marks; how much a digest needs the message's thread; what share of that thread's
title the message holds; and whether it starts the thread."""
MESSAGE_OUTPUTS = TEXT_OUTPUTS[:-1]
QUESTION_OUTPUTS = ("none", "unanswered", "answered", "resolved")
FOLLOWER_OUTPUTS = ("answers", "settles")
CHAT_OUTPUTS = ("notable", "weight")


class MarksConfig(ModelConfig, frozen=True, kw_only=True):
    """BERT_BGCN and character n-grams on the text, and small networks over them and the reply structure."""

    text: ClassifyConfig
    width: int = 48
    dropout_prob: float = 0.3
    unanswered_above: float = 0.43
    """A message is listed as an open question when it is this likely to be one."""
    answer_above: float = 0.4
    """An answer is named when it is this likely to answer the question."""
    outdated_above: float = 0.2
    """A message is left out when a later one is this likely to change it. A stale plan costs more than a gap."""
