import pytest
from msgspec.structs import replace

from tests.threads.chats import WIFI, marked, thread
from unsnarl.schema import Question

ASK = "Ann: Does anyone know how I can mount the backup disk?"
ANSWER = "Bob: you can run udisksctl mount, that should do it"
TWO_QUESTIONS = (
    ("t", "Ann", "Where do we park?", "q"),
    ("t", "Bob", "which day?"),
    ("t", "Cleo", "behind the hall", "a"),
    ("t", "Ann", "found it", "k"),
    ("t", "Dev", "Is there a lift?", "q"),
    ("t", "Bob", "no idea"),
)


def status_of(narrator, events):
    (status,) = narrator.questions(events).values()
    return status


@pytest.mark.parametrize(
    ("status", "lines"),
    [
        ("chat", ["Ann: I bought a bike", "Bob: nice"]),
        ("chat", ["Ann: hi all, how are you?"]),
        ("chat", ["quizbot: What is the capital of Peru?"]),
        ("unanswered", [ASK]),
        ("unanswered", [ASK, "Ann: anyone?"]),
        ("unanswered", [ASK, "Bob: lol"]),
        ("unanswered", ["小林: 请问打印机连不上怎么办", "老王: 同问"]),
        ("answered", [ASK, ANSWER]),
        ("answered", ["小林: 请问打印机怎么连？", "老王: 先装驱动，然后在设置里添加就行"]),
        ("resolved", WIFI),
        (
            "resolved",
            ["小林: 请问打印机怎么连？", "老王: 先装驱动，然后在设置里添加就行", "小林: 可以了 谢谢"],
        ),
    ],
)
def test_the_model_tells_plain_cases(narrator, status, lines):
    assert status_of(narrator, thread(*lines)).status == status


def test_the_answer_is_not_the_question_back(narrator):
    assert status_of(narrator, thread(*WIFI)).questions[0] == Question(id="0", status="resolved", answer="3")


def test_each_question_has_a_status_of_its_own(narrator):
    assert status_of(narrator, marked(*TWO_QUESTIONS)) == (
        "resolved",
        (Question(id="0", status="resolved", answer="2"), Question(id="4", status="unanswered")),
    )


@pytest.mark.parametrize(
    ("place", "word", "statuses"),
    [
        (4, "resolved", ["resolved", "resolved"]),
        (0, "unanswered", ["unanswered", "unanswered"]),
        (1, "answered", ["answered", "unanswered"]),
        (4, "chat", ["resolved"]),
        (0, "chat", []),
    ],
)
def test_a_persons_word_wins(narrator, place, word, statuses):
    events = marked(*TWO_QUESTIONS)
    events[place] = replace(events[place], status=word)
    found = status_of(narrator, events)
    assert [question.status for question in found.questions] == statuses
    assert found.status == [*statuses, "chat"][0]
    assert not any(question.answer for question in found.questions if question.status == "unanswered")


def test_a_person_can_name_a_question_that_the_model_missed(narrator):
    events = thread("Ann: I bought a bike", "Bob: nice")
    events[0] = replace(events[0], status="unanswered", title="Bike lock wanted")
    (record,) = narrator.records(events)
    assert (record.title, record.questions) == ("Bike lock wanted", (Question(id="0", status="unanswered"),))
