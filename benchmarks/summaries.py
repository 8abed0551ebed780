"""Scores `unsnarl summarize --json` by ROUGE-1, on files with {id, turns: [{sender, text}], summaries} a line."""

import argparse
import gzip
import json
import re
import subprocess
import sys
from collections import Counter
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    for path in parser.parse_args().files:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
            rows = [json.loads(line) for line in lines]
        print(path, flush=True)
        score_summaries(rows)


if __name__ == "__main__":
    main()
