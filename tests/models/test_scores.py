"""The scores, against values worked out on paper, and the reader of the published IRC corpus."""

import math
import tarfile

import pytest

from unsnarl import InputError, Message
from unsnarl.models.reply.corpus import LabelledMessage, read_labelled
from unsnarl.models.reply.scores import Guess, score
from unsnarl.models.training.segmentation import pk


def labelled(*parents):
    return [LabelledMessage(Message(group="g", id=str(i)), links) for i, links in enumerate(parents)]


def test_link_and_thread_scores():
    # Gold threads {0, 1, 4} and {2, 3}; 4 has two parents. The guess splits 4 off.
    chat = labelled([], ["0"], [], ["2"], ["0", "1"])
    guesses = [Guess(p, t, 0.9) for p, t in [(None, "0"), ("0", "0"), (None, "2"), ("2", "2"), (None, "4")]]
    variation = (2 * math.log(3 / 2) + math.log(3)) / 5
    assert score(chat, guesses) == pytest.approx(
        {
            "link_f1": 200 * 4 / (6 + 5),
            "starts_f1": 200 * 2 / (2 + 3),
            "vi": 100 - 100 * variation / math.log(5),
            "one_to_one": 80,
            "exact_f1": 50,
            "calibration_error": 0.1,
        }
    )


def test_native_replies_count_for_threads_and_not_for_links():
    chat = labelled([], ["0"], ["1"])
    chat[1] = chat[1]._replace(message=Message(group="g", id="1", reply_to="0"))
    scores = score(chat, [Guess(None, "0", 1, False), Guess("0", "0", 1, False), Guess(None, "2", 1, True)])
    assert (scores["link_f1"], scores["shifts_f1"]) == (50, 0)
    assert scores["one_to_one"] == pytest.approx(200 / 3)


def test_native_replies_alone_give_the_share_found():
    guesses = [Guess(None, "0", 1), Guess("0", "0", 1), Guess("1", "0", 1), Guess(None, "3", 1)]
    assert score(labelled(None, ["0"], ["0"], None), guesses)["replies_found"] == 50


def test_pk():
    assert pk([4], [4], 8) == 0
    assert pk([4], [], 8) == pk([4], [5], 8) == pytest.approx(2 / 6)


def test_the_published_corpus_as_a_folder_and_as_an_archive(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    lines = ["[12:59] <ann> how do I mount it?", "=== bob [~b@host]  has joined #x", "[01:00]  * bob shrugs"]
    (folder / "day.raw.txt").write_text("\n".join(lines) + "\n")
    (folder / "day.annotation.txt").write_text("1 1 -\n0 2 -\n")
    with tarfile.open(tmp_path / "logs.tar.gz", "w:gz") as archive:
        archive.add(folder, "dev")
    chat = read_labelled(folder)
    assert chat == read_labelled(tmp_path / "logs.tar.gz")
    assert [(x.message.sender, x.message.kind, x.parents) for x in chat] == [
        ("ann", "message", None),
        ("bob", "notice", []),
        ("bob", "message", ["0"]),
    ]
    assert (chat[2].message.time - chat[0].message.time).total_seconds() == 60


def test_data_without_labels_is_refused(tmp_path):
    (tmp_path / "chat.jsonl").write_text('{"group": "g", "id": 1, "sender": "a", "text": "hi"}\n')
    with pytest.raises(InputError, match="no labels"):
        read_labelled(tmp_path / "chat.jsonl")
