"""The tagger's features of a text and one tag that it mentions."""

from unsnarl.models.features.columns import Feature, FeatureSet

MENTION_FEATURES = FeatureSet(
    "mention",
    Feature(
        "name_share", "Square of the IDF-weighted share of the name's terms that the text holds", since=2
    ),
    Feature("title_name_share", "The same, in the text's first line", since=2),
    Feature("mentioned", "Whether the name, or a cue, stands in the text as a phrase of its own", since=2),
    Feature("in_title", "Whether the first mention is in the first line", since=2),
    Feature("earliness", "1 if the first mention opens the text, and 1/e if it is 30 words in", since=2),
    Feature("log_mentions", "log(1 + mentions)", scale=2, since=2),
    Feature("mention_share", "The tag's mentions over one more than those of all tags", scale=0.5, since=2),
    Feature("nested", 'Whether it stands inside a longer phrase, as "cream" in "ice cream"', since=2),
    Feature("log_distinct_cues", "log(1 + different cues that the text holds)"),
    Feature("log_strong_cues", "The same, without the weak cues"),
    Feature(
        "cue_similarity", "Cosine of the text's sentence embedding and that of the tag's cues", scale=0.3
    ),
)

NAME_SHARES = ("name_share", "title_name_share")
"""Read only by models that find a tag by its name."""
CUE_FEATURES = ("log_distinct_cues", "log_strong_cues", "cue_similarity")
"""Read only by models that find a tag by its cues."""
