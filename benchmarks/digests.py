"""Scores questions, titles and digests on labelled chats: `python -m benchmarks.digests recipes/data test`.

DATA holds chat/*/SPLIT.jsonl.gz, labelled as recipes/data/chat/guide.md describes. Scores are pooled, in percent.
"""

import argparse
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from recipes.labelled_chat import LabelledChat, gold_statuses, read_chats, units
from unsnarl import Engine, Event, Message
from unsnarl.models.marks.config import TEXT_OUTPUTS
from unsnarl.models.marks.predictor import MarksPredictor
from unsnarl.threads import Narrator, fold

DAY_MESSAGES = 250
MARKS = ("asks", "answers", "settles", "notable", "noise")

Hits = dict[str, list[float]]


def conversations(chat: LabelledChat, events: list[Event]) -> list[list[Event]]:
    """The labelled conversations among some events."""
    found = defaultdict(list)
    for event in events:
        if event.id in chat.gold:
            found[chat.gold[event.id].thread].append(event)
    return list(found.values())


def score_records(chat: LabelledChat, narrator: Narrator, hits: Hits) -> None:
    """An asker's open questions in one conversation count as one."""
    records = {record.thread: record for record in narrator.records(chat.events)}
    questions = [question for record in records.values() for question in record.questions]
    listed = {q.id for q in questions if q.status == "unanswered" and q.id in chat.gold}
    statuses = gold_statuses(chat.gold)
    waiting = defaultdict(set)
    for id, status in statuses.items():
        if status == "unanswered":
            waiting[chat.gold[id].thread, chat.gold[id].sender].add(id)
    hits["open precision"] += [statuses.get(id) == "unanswered" for id in listed]
    hits["open recall"] += [bool(ids & listed) for ids in waiting.values()]
    answers = [question.answer for question in questions if question.answer in chat.gold]
    hits["answer precision"] += ["answers" in chat.gold[id].marks for id in answers]
    for events in conversations(chat, chat.events):
        if true_answers := {event.id for event in events if "answers" in chat.gold[event.id].marks}:
            hits["answer recall"].append(not true_answers.isdisjoint(answers))
        if (gold := chat.gold[events[0].id]).weight:
            [(thread, _)] = Counter(event.thread for event in events).most_common(1)
            found, wanted = units(records[thread].title), units(gold.title)
            hits["title"].append(2 * (found & wanted).total() / max(found.total() + wanted.total(), 1))


def score_digests(chat: LabelledChat, engine: Engine, narrator: Narrator, hits: Hits) -> None:
    """Each 250 messages are annotated and summed up as a chat of their own."""
    labelled = [event for event in chat.events if event.id in chat.gold]
    for start in range(0, len(labelled), DAY_MESSAGES):
        day = labelled[start : start + DAY_MESSAGES]
        fields = ("id", "sender", "text", "time", "reply_to", "bot")
        messages = [Message(group="day", **{name: getattr(event, name) for name in fields}) for event in day]
        digest = narrator.digest(fold(engine.feed_many(messages)))
        engine.drop("day")
        shown = set(digest.sources if digest else ())
        for mark in ("notable", "outdated"):
            hits[mark] += [event.id in shown for event in day if mark in chat.gold[event.id].marks]
        musts = [events for events in conversations(chat, day) if chat.gold[events[0].id].weight == 2]
        hits["covered"] += [any(event.id in shown for event in events) for events in musts]


def score_stages(chats: list[LabelledChat], marks: MarksPredictor) -> None:
    """The average precision of each mark, from each part of the model."""
    scores, gold = defaultdict(list), []
    for chat in chats:
        marked = marks.mark(chat.events)
        logits = marked.text_logits[:, :, [TEXT_OUTPUTS.index(mark) for mark in MARKS]]
        final = marked.in_thread | {"notable": marked.in_chat["notable"]}
        stages = {
            "character n-grams": logits[:, 1],
            "BERT_BGCN": logits[:, 0],
            "both": logits.mean(axis=1),
            "with the structure": np.stack([final[mark] for mark in MARKS], axis=1),
        }
        for name, values in stages.items():
            scores[name].append(values[[event.id in chat.gold for event in chat.events]])
        gold += [[mark in chat.gold[e.id].marks for mark in MARKS] for e in chat.events if e.id in chat.gold]
    for name, values in scores.items():
        ranked = np.take_along_axis(np.array(gold), np.argsort(-np.concatenate(values), axis=0), axis=0)
        precisions = ranked.cumsum(axis=0) / np.arange(1, len(ranked) + 1)[:, None]
        means = 100 * (precisions * ranked).sum(axis=0) / ranked.sum(axis=0)
        print(f"{name:20}", *(f"{mark} {mean:.1f} " for mark, mean in zip(MARKS, means, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("split")
    arguments = parser.parse_args()
    engine = Engine()
    narrator, hits = Narrator(engine.library), defaultdict(list)
    chats = list(read_chats(arguments.data, arguments.split, engine))
    for chat in chats:
        score_records(chat, narrator, hits)
        score_digests(chat, engine, narrator, hits)
    scores = {name: 100 * float(np.mean(values)) for name, values in hits.items()}
    for name in ("open", "answer"):
        precision, recall = scores[f"{name} precision"], scores[f"{name} recall"]
        scores[f"{name} F1"] = 2 * precision * recall / (precision + recall)
    for name, score in sorted(scores.items()):
        print(f"{name:20} {score:.1f}", f"of {len(hits[name])}" if hits[name] else "")
    score_stages(chats, MarksPredictor(engine.library))


if __name__ == "__main__":
    main()
