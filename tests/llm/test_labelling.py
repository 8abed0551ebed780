"""Bounds on cost and time, and what happens when the LLM fails."""

import time

from msgspec.structs import replace

from tests.llm.endpoint import HIKE, HIKE_LABELS, messages, numbered, refusal, targets, two_back
from unsnarl.threads.llm import Labeller, Llm


def test_only_the_latest_messages_are_sent(endpoint, caplog):
    chat = numbered(700)
    labels = Labeller(Llm(url=endpoint.url, model="m", max_messages=600)).label(chat)
    assert set(labels) == {message.id for message in chat[100:]}
    assert all(labels[f"m{number}"].parent == f"m{number - 2}" for number in range(103, 701))
    assert not any('"remark 100"' in request["prompt"] for request in endpoint.requests)
    assert "latest 600 of 700" in caplog.text


def test_the_same_messages_are_paid_for_once_and_changed_ones_anew(endpoint, llm):
    endpoint.respond = lambda request: HIKE_LABELS
    labeller, chat = Labeller(llm), messages(*HIKE)
    assert labeller.label(chat) == labeller.label(chat) != {}
    assert len(endpoint.requests) == 1
    chat[7] = replace(chat[7], text="never mind")
    assert labeller.label(chat)["m8"].title is None
    assert len(endpoint.requests) == 2


def test_an_outdated_message_is_marked_and_not_summed_up(endpoint, llm):
    endpoint.respond = lambda request: f"{HIKE_LABELS}\nS 1 The hike is on Saturday"
    label = Labeller(llm).label(messages(*HIKE))["m1"]
    assert (label.marks, label.lines) == ({"notable", "outdated"}, ())


def test_a_model_with_a_short_context_gets_short_sheets(endpoint, llm):
    """Ollama cuts the instructions off such a prompt, and gives no error."""
    endpoint.respond = lambda r: "What a chat!" if len(targets(r["prompt"])) > 50 else two_back(r["prompt"])
    chat = numbered(500)
    assert set(Labeller(llm).label(chat)) == {message.id for message in chat}
    assert sum(len(targets(request["prompt"])) > 50 for request in endpoint.requests) == 1


def test_a_refused_message_costs_only_its_neighbours_labels(endpoint, llm):
    banned = refusal(400, "Content exists risk")
    endpoint.respond = lambda r: banned if '"remark 5"' in r["prompt"] else two_back(r["prompt"])
    labels = Labeller(llm).label(numbered(120))
    assert "m5" not in labels and set(labels) >= {f"m{number}" for number in range(41, 121)}


def test_a_useless_model_is_not_paid_for_the_whole_chat(endpoint, llm, caplog):
    endpoint.respond = lambda request: "I am sorry, remark 7 is too rude."
    labeller = Labeller(llm)
    assert labeller.label(numbered(1000)) == labeller.label(messages(*HIKE)) == {}
    assert len(endpoint.requests) == 3
    assert "the local answers stand" in caplog.text and "remark" not in caplog.text


def test_one_time_out_is_waited_for_and_not_one_for_each_sheet(endpoint, caplog):
    endpoint.respond = lambda request: None
    labeller = Labeller(Llm(url=endpoint.url, model="m", timeout=0.2))
    assert labeller.label(numbered(1000)) == labeller.label(messages(*HIKE)) == {}
    assert caplog.text.count("timed out") == 1


def test_a_slow_model_labels_the_latest_messages_first(endpoint, llm, monkeypatch, caplog):
    monotonic = time.monotonic
    monkeypatch.setattr(
        "unsnarl.threads.llm.labelling.time",
        type("Clock", (), {"monotonic": lambda: monotonic() + 70 * len(endpoint.requests)}),
    )
    assert set(Labeller(llm).label(numbered(1000))) == {f"m{number}" for number in range(501, 1001)}
    assert "no time was left for the LLM to label 500 messages" in caplog.text


def test_closing_ends_the_wait_for_an_answer(endpoint, llm, caplog):
    endpoint.respond = lambda request: llm.close()
    assert Labeller(llm).label(messages(*HIKE)) == {}
    assert "stopped before it answered" in caplog.text
