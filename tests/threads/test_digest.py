from datetime import timedelta

from msgspec.structs import replace

from tests.threads.chats import START, WIFI, chat, thread
from unsnarl.threads import Scope

HELP = [("wifi", *line.split(": ", 1)) for line in WIFI]
GREETINGS = ["good morning everyone", "morning!", "hey, how are you?", "haha fine thanks", "lol", "hi all"]
FACTOID = "For a wifi driver that crashes after a kernel update, see the Broadcom wiki"
THINGS = [
    "tomato",
    "bicycle",
    "violin",
    "passport",
    "kitchen",
    "telescope",
    "aquarium",
    "marathon",
    "pottery",
]


def busy_day():
    """A loud morning of long threads, and a quiet evening of short ones."""
    morning = [(n // 30, f"P{n % 9}", f"the {THINGS[n % 9]} budget needs revision {n}") for n in range(900)]
    evening = [(100 + n // 3, f"P{n % 2}", f"the {THINGS[n % 9]} delivery arrives {n}") for n in range(300)]
    return chat(*morning, *evening)


def test_small_talk_ranks_last_however_loud(narrator):
    noise = [("hello", f"P{n}", GREETINGS[n % 6]) for n in range(30)]
    digest = narrator.digest(chat(*noise, *HELP, ("ask", "Dev", "Where is the spare projector cable?")))
    assert [story.record.thread for story in digest.stories] == ["30", "36", "0"]
    assert len(digest.stories[-1].points) == 1


def test_bots_and_commands_are_left_out(narrator):
    noise = [("wifi", "newsbot", "Broadcom kernel driver advisory published"), ("x", "Bob", "/weather Oslo")]
    assert narrator.digest(chat(*HELP, *noise)).sources == ("0", "3", "5")
    assert narrator.digest(chat(*noise)) is None


def test_a_bot_that_is_not_marked_as_one_is_known_by_its_ways(narrator):
    lookups = [("wifi", *line) for _ in range(4) for line in (("Cleo", "!driver"), ("oracle", FACTOID))]
    assert "oracle" not in narrator.digest(chat(*HELP[:2], *lookups)).text
    assert "oracle" in narrator.digest(chat(*HELP[:2], *lookups[:2])).text


def test_a_busy_day_still_shows_the_question_that_waits(narrator):
    (question,) = chat(("q", "Dev", "Does anyone know where the spare projector cable is kept?"))
    digest = narrator.digest([*busy_day(), replace(question, id="q", thread="q")])
    assert "q" in digest.sources


def test_any_human_text_gets_a_digest(narrator):
    assert narrator.digest(thread("Ann: ok")).text == "Ann: ok"
    assert narrator.digest(thread("Ann: 👍")).sources == ("0",)


def test_a_busy_day_is_covered_to_its_end_in_a_bounded_digest(narrator):
    digest = narrator.digest(busy_day())
    assert {int(source) // 300 for source in digest.sources} == {0, 1, 2, 3}
    assert 20 <= len(digest.sources) <= 60
    assert (digest.message_count, digest.thread_count) == (1200, 130)


def test_a_limit_on_threads_still_covers_the_day(narrator):
    digest = narrator.digest(busy_day(), limit=4)
    assert len(digest.stories) == 4
    assert max(map(int, digest.sources)) >= 880


def test_a_scope_limits_the_points_but_not_the_title_or_status(narrator):
    digest = narrator.digest(thread(*WIFI), Scope(since=START + timedelta(minutes=3)))
    (story,) = digest.stories
    assert "3" in digest.sources
    assert min(digest.sources) == "3"
    assert (story.record.status, digest.message_count) == ("resolved", 3)
    assert "wifi" in story.record.title


def test_a_person_is_quoted_alone(narrator):
    digest = narrator.digest(thread(*WIFI), Scope(person="bob"))
    assert {point.name for point in digest.stories[0].points} == {"Bob"}
    assert "reinstall" in digest.text


def test_the_language_is_that_of_the_chat(narrator):
    assert narrator.digest(thread(*WIFI)).language == "en"
    assert narrator.digest(thread("小林: Docker 起不来", "老王: docker ps -a", "小林: ok")).language == "zh"
    assert narrator.digest(thread("Ann: [图片]", "Bob: nice shot")).language == "en"
