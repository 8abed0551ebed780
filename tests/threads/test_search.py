import pytest

from tests.threads.chats import chat

TEXTS = [
    "copy the font to ~/.fonts and it is installed",
    "grub2 hangs at boot",
    "周五晚上聚餐，订了火锅",
    "the category page is down",
    "期中考试是哪天",
    "no audio since the upgrade",
]
EVENTS = chat(*((n, "Ann", text) for n, text in enumerate(TEXTS)))


@pytest.mark.parametrize(
    ("query", "places"),
    [
        ("how do I install fonts", [0]),
        ("GRUB", [1]),
        ("聚餐", [2]),
        ("exam", [4]),
        ("sound", [5]),
        ("cat", []),
        ("telescope", []),
        ("", []),
    ],
)
def test_search_finds_words_their_forms_and_their_synonyms(narrator, query, places):
    assert [int(event.id) for event in narrator.search(query, EVENTS)] == places


def test_the_very_word_ranks_above_a_synonym(narrator):
    events = chat((0, "Ann", "the sound is gone"), (1, "Bob", "the audio is gone"))
    assert [event.id for event in narrator.search("sound", events)] == ["0", "1"]
