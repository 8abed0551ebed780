"""The CUDA path beside the CPU's: whether the answers agree, and how fast they come.

python -m benchmarks.gpu CHAT.jsonl.gz
"""

import argparse
import time
from pathlib import Path

from unsnarl import Engine, Event, Message, Settings
from unsnarl.exports import Source


def annotate(messages: list[Message], settings: Settings) -> tuple[list[Event], float]:
    engine = Engine(settings)
    engine.feed({"group": "warm-up", "id": 0, "sender": "a", "text": "hello 你好"})
    started = time.perf_counter()
    return engine.feed_many(messages), len(messages) / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("chat", type=Path)
    parser.add_argument(
        "--device", default="cuda", choices=["cuda", "cpu"], help="cpu only checks this script"
    )
    given = parser.parse_args()
    messages = list(Source(given.chat))
    for profile in ("fast", "accurate"):
        expected, cpu_rate = annotate(messages, Settings(profile=profile, device="cpu"))
        found, rate = annotate(messages, Settings(profile=profile, device=given.device))
        pairs = list(zip(expected, found, strict=True))
        differing = sum(
            (a.parent, a.topic_shift, a.act) != (b.parent, b.topic_shift, b.act) for a, b in pairs
        )
        gap = max(abs(a.confidence - b.confidence) for a, b in pairs if a.confidence and a.parent == b.parent)
        print(f"{profile}: {rate:,.0f} messages/s, {rate / cpu_rate:.1f} times the CPU's rate")
        print(f"{profile}: {differing} of {len(pairs):,} answers differ; confidences by at most {gap:.5f}")


if __name__ == "__main__":
    main()
