"""Scores what `unsnarl summarize --json` and `unsnarl threads --json` give on labelled data.

A summaries file has {id, turns: [{sender, text}], summaries} a line, and is scored by ROUGE-1. A replies file
has messages with `parents`, and scores the status `unanswered`. Either may be gzipped.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from statistics import mean

import snowballstemmer

TOKEN = re.compile("[a-z0-9]+|[\u4e00-\u9fff]")
START = datetime(2024, 1, 1, tzinfo=UTC)

stem = cache(snowballstemmer.stemmer("porter").stemWord)


def unsnarl(messages: list[dict], *arguments: str) -> list[dict]:
    """The JSON Lines that a command gives for these messages."""
    command = [sys.executable, "-m", "unsnarl", *arguments, "-"]
    lines = "".join(json.dumps(message) + "\n" for message in messages).encode()
    output = subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in output.splitlines()]


def rouge_1(text: str, reference: str, *, stemmed: bool) -> float:
    """F1 of words, or of characters in Chinese. Porter's stemmer takes words of over three letters."""
    found, wanted = (
        Counter(stem(word) if stemmed and len(word) > 3 else word for word in TOKEN.findall(each.lower()))
        for each in (text, reference)
    )
    return 200 * (found & wanted).total() / (found.total() + wanted.total())


def score_summaries(items: list[dict]) -> None:
    messages = [
        {
            "group": item["id"],
            "id": place,
            "time": (START + timedelta(seconds=10 * place)).isoformat(),
            **turn,
        }
        for item in items
        for place, turn in enumerate(item["turns"])
    ]
    digests = {digest["group"]: digest["text"] for digest in unsnarl(messages, "summarize", "--json")}

    def longest(item: dict) -> str:
        turns = sorted(item["turns"], key=lambda turn: -len(turn["text"]))[:3]
        return "\n".join(f"{turn['sender']}: {turn['text']}" for turn in turns)

    for name, summarize in (
        ("unsnarl", lambda item: digests.get(item["id"], "")),
        ("three longest turns", longest),
    ):
        stemmed, plain = (
            mean(
                max(rouge_1(summarize(item), s, stemmed=stemming) for s in item["summaries"])
                for item in items
            )
            for stemming in (True, False)
        )
        print(f"  ROUGE-1 {stemmed:.1f} ({plain:.1f} unstemmed) on {len(items)} items: {name}")


def gold_threads(rows: list[dict]) -> list[list[dict]]:
    """The labelled threads whose start is labelled too. A message with two parents counts in both threads."""
    roots: dict[tuple[str, str], set[str]] = defaultdict(set)
    threads = defaultdict(list)
    for row in rows:
        if row["parents"] is not None and row.get("kind") != "notice":
            own = roots[row["group"], row["id"]]
            own.update(*([roots[row["group"], parent] for parent in row["parents"]] or [{row["id"]}]))
            for root in own:
                threads[row["group"], root].append(row)
    return list(threads.values())


def score_unanswered(rows: list[dict]) -> None:
    """A gold thread is called unanswered if the predicted thread that holds its first message is."""
    messages = [{key: row[key] for key in row.keys() - {"parents", "thread"}} for row in rows]
    thread_of = {(event["group"], event["id"]): event["thread"] for event in unsnarl(messages, "annotate")}
    records = {
        (record["group"], record["thread"]): record for record in unsnarl(messages, "threads", "--json")
    }

    def status(thread: list[dict]) -> str:
        group = thread[0]["group"]
        return records[group, thread_of[group, thread[0]["id"]]]["status"]

    def has_mark(thread: list[dict]) -> bool:
        return any("?" in row["text"] for row in thread if row["sender"] == thread[0]["sender"])

    threads = gold_threads(rows)
    for name, chosen in (
        ("threads in which unsnarl finds a question", [t for t in threads if status(t) != "chat"]),
        ("threads whose opener wrote a question mark", list(filter(has_mark, threads))),
        ("all threads, lone greetings and remarks too", threads),
    ):
        pairs = Counter((status(t) == "unanswered", len({row["sender"] for row in t}) == 1) for t in chosen)
        right, extra, missed = pairs[True, True], pairs[True, False], pairs[False, True]
        print(
            f"  unanswered F1 {200 * right / (2 * right + extra + missed):.1f}"
            f" ({right} found, {extra} wrongly, {missed} missed) on {len(chosen)} {name}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    for path in parser.parse_args().files:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            rows = [json.loads(line) for line in lines]
        print(path, flush=True)
        (score_summaries if "turns" in rows[0] else score_unanswered)(rows)


if __name__ == "__main__":
    main()
