"""The dialogue acts that the model `act` tells apart."""

ACTS = ("question", "thanks", "greeting", "statement")

# The labels of the NPS Chat, CPED and Molweni corpora.
_CORPUS_LABELS = {
    **dict.fromkeys(("ynQuestion", "whQuestion", "Clarification_question", "Q-Elab"), "question"),
    **dict.fromkeys(("Greet", "Bye"), "greeting"),
    "thanking": "thanks",
    **{act: act for act in ACTS},
}


def act_named(label: str) -> str:
    """The act that a public corpus's label stands for."""
    return _CORPUS_LABELS.get(label, "statement")
