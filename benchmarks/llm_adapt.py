"""What `unsnarl adapt --llm` gains on a group that the reply model has not seen.

    python -m benchmarks.llm_adapt chat/zh-everyday --models WITHOUT_IT --split test

SET is a folder with train, dev and test splits of labelled chat, and `--models` a reply model trained without it.
The train split goes to `adapt` with its labels taken off, and a local server replays them as the LLM.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.llm_replay import Row, read_rows, replaying

UNSNARL = (sys.executable, "-m", "unsnarl")

_MESSAGE_FIELDS = ("group", "id", "sender", "time", "text", "reply_to", "bot")


def write_messages(rows: Sequence[Row], path: Path) -> Path:
    """The rows without their labels."""
    lines = (json.dumps({name: row[name] for name in _MESSAGE_FIELDS if name in row}) for row in rows)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def link_scores(rows: Sequence[Row], chat: Path, models: Path | None) -> str:
    """Among labelled messages without a native reply: the share with the right parent, and F1 of the starts."""
    command = [*UNSNARL, "annotate", chat, *(["--models", models] if models else [])]
    events = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    pairs = [
        (next(iter(row["parents"]), None), event["parent"])
        for row, event in zip(rows, events, strict=True)
        if row["parents"] is not None and "reply_to" not in row
    ]
    link = sum(gold == found for gold, found in pairs) / len(pairs)
    starts = 2 * pairs.count((None, None)) / sum(pair.count(None) for pair in pairs)
    return f"link {link:.1%}, starts F1 {starts:.1%}, of {len(pairs):,} messages"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", type=Path)
    parser.add_argument("--models", type=Path, help="default: the shipped model, which has seen every set")
    parser.add_argument("--split", choices=("dev", "test"), default="dev")
    parser.add_argument("--messages", type=int, default=30_000, help="use only the latest of the train split")
    parser.add_argument("--native", action="store_true", help="also adapt on the native replies alone")
    arguments = parser.parse_args()
    train = [row for row in read_rows(arguments.set / "train.jsonl.gz") if row["parents"] is not None]
    train = train[-arguments.messages :]
    scored = read_rows(arguments.set / f"{arguments.split}.jsonl.gz")
    runs = {"native replies": []} if arguments.native else {}
    runs["the LLM's labels"] = ["--llm", "--yes", "--llm-messages", str(len(train))]
    with tempfile.TemporaryDirectory() as scratch, replaying(train) as environment:
        train_chat = write_messages(train, Path(scratch, "train.jsonl"))
        scored_chat = write_messages(scored, Path(scratch, "scored.jsonl"))
        print(f"before: {link_scores(scored, scored_chat, arguments.models)}", flush=True)
        for number, (name, options) in enumerate(runs.items()):
            output, started = Path(scratch, str(number)), time.monotonic()
            base = ["--models", arguments.models] if arguments.models else []
            command = [*UNSNARL, "adapt", train_chat, "-o", output, *base, *options]
            done = subprocess.run(command, env=environment, stdout=sys.stderr, check=False)
            took = time.monotonic() - started
            if (output / "reply").exists():
                print(f"after {name} ({took:.0f} s): {link_scores(scored, scored_chat, output)}", flush=True)
            else:
                print(
                    f"after {name}: {'adapt failed' if done.returncode else 'nothing was saved'}", flush=True
                )


if __name__ == "__main__":
    main()
