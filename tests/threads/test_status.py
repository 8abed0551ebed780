import pytest

from tests.threads.chats import WIFI, thread
from unsnarl.threads import open_question, status_of

ASK = "Ann: How do I mount the backup disk?"
ANSWER = "Bob: run udisksctl mount"


@pytest.mark.parametrize(
    ("status", "lines"),
    [
        ("chat", ["Ann: I bought a bike", "Bob: nice"]),
        ("chat", ["Ann: hi all, how are you?"]),
        ("chat", ["quizbot: What is the capital of Peru?"]),
        ("unanswered", [ASK]),
        ("unanswered", [ASK, "Ann: anyone?", "Ann: thanks in advance"]),
        ("unanswered", [ASK, "Bob: +1", "Cleo: same question"]),
        ("unanswered", ["Ann: my printer doesn't work since the upgrade"]),
        ("unanswered", ["小林: 打印机连不上怎么办", "老王: 同问"]),
        ("answered", [ASK, ANSWER]),
        ("answered", [ASK, ANSWER, "Cleo: thanks, I needed that too"]),
        ("answered", [ASK, ANSWER, "Ann: thanks, but it still fails"]),
        ("answered", [ASK, ANSWER, "Ann: thanks!", "Ann: hm, same error after a reboot"]),
        ("answered", ["小林: 打印机怎么连？", "老王: 先装驱动", "小林: 谢谢，还是不行"]),
        ("resolved", WIFI),
        ("resolved", [ASK, "Ann: never mind, figured it out"]),
        ("resolved", [ASK, ANSWER, "Ann: it was not working at first, but it works now"]),
        ("resolved", ["小林: 打印机怎么连？", "老王: 先装驱动", "小林: 可以了"]),
    ],
)
def test_status(status, lines):
    assert status_of(thread(*lines)) == status


def test_the_open_question_is_the_message_that_asked():
    assert open_question(thread("Ann: hello", ASK)).id == "1"
    assert open_question(thread(ASK, ANSWER)) is None
