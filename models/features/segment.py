"""The segmenter's features of a sentence. Those of cohesion are of the gap before it."""

from collections.abc import Iterator

from unsnarl.models.features.columns import Feature, FeatureSet

SPAN_LENGTHS = (1, 2, 4, 8, 16, 32)
"""How many sentences on each side of a gap are compared."""
NEAR = 5


def _cohesion(space: str, vectors: str) -> Iterator[Feature]:
    compared = {f"sides_{n}": f"the {n} sentences before the gap and the {n} after" for n in SPAN_LENGTHS} | {
        "next_with_before": f"the sentence after the gap and the {NEAR} before it",
        "next_with_after": f"the sentence after the gap and the {NEAR} after it",
        "previous_with_after": f"the sentence before the gap and the {NEAR} after it",
        "previous_with_before": f"the sentence before the gap and the {NEAR} before it",
    }
    for name, spans in compared.items():
        yield Feature(f"{space}.{name}", f"Cosine of the {vectors} of {spans}", scale=1 / 3, since=2)
    for n in SPAN_LENGTHS:
        yield Feature(f"{space}.sides_{n}_z", f"`sides_{n}` as a z-score among the block's gaps", since=2)


SENTENCE_FEATURES = FeatureSet(
    "sentence",
    *_cohesion("embedding", "sentence embeddings"),
    *_cohesion("centred", "sentence embeddings, less the block's mean,"),
    *_cohesion("tf_idf", "TF-IDF vectors"),
    Feature("log_length", "log(tokens) - 2, which is 0 at a usual length", since=2),
    Feature("first_uses", "log(1 + summed IDF / 8) of the recurring keywords that it uses first", since=2),
    Feature("last_uses", "The same, of those that it uses last", since=2),
    Feature("near_start", "1 at the block's first sentence, and 1/e four sentences on", since=2),
    Feature("near_end", "The same, from the block's last sentence", since=2),
    Feature(
        "opening_keyword_share", "Share of sentences with its commonest opening keyword", scale=1 / 3, since=2
    ),
    Feature("opens_with_subject", "That keyword's count over the block's commonest keyword's", since=2),
    Feature("keyword_share", "Share of sentences with its commonest keyword", scale=1 / 2, since=2),
    Feature(
        "echoes_previous", "log(1 + summed IDF / 4) of rare keywords shared with the last sentence", since=2
    ),
    Feature("echoes_recent", "The same, with the last four sentences", since=2),
    Feature(
        "resumes_earlier", "log(1 + summed IDF / 8) of keywords last used over six sentences ago", since=2
    ),
    Feature(
        "opens_with_recent", "Whether it opens with an uncommon keyword of the last two sentences", since=2
    ),
    Feature("log_block_length", "log(sentences in the block / 30)", since=2),
    Feature("position", "Its place in the block, from 0 to 1", since=2),
    Feature("has_year", "Whether it gives a year", since=2),
    Feature("log_years_back", "log(1 + years) that this lies before the last year given", scale=2, since=2),
    Feature("log_years_ahead", "log(1 + years) that it lies after", scale=2, since=2),
    Feature("second_word_capital", "Whether its second word starts with a capital", since=2),
    Feature("capital_share", "Share of its words, but the first, that do", scale=1 / 3, since=2),
)
