"""Time and memory of each reader, on a small and a large chat that this makes.

Each file is read in a fresh process. The yardstick is `json.loads` on the same messages as JSON Lines.
"""

import argparse
import json
import multiprocessing
import random
import re
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.exports.writers import WRITERS, Post, messages
from unsnarl.exports import Source

SAMPLE = "the build fails on arm after upgrade who has seen this thanks 今晚 几点 排练 可以 👍 v2.1"


def posts(count: int) -> Iterator[Post]:
    rng, words = random.Random(0), SAMPLE.split()
    when = datetime(2024, 1, 1, tzinfo=UTC)
    for id in range(1, count + 1):
        when += timedelta(seconds=rng.randint(1, 60))
        user = rng.randint(1, 300)
        parent = max(id - rng.randint(1, 20), 0) if rng.random() < 0.2 else None
        text = " ".join(rng.choices(words, k=rng.randint(2, 24)))
        yield Post(id, user, f"member{user}", when, text, parent or None)


def read(path: Path, count: int, *, yardstick: bool) -> tuple[float, float]:
    """Microseconds of CPU a message, and the process's peak memory in MB."""
    start = time.process_time()
    with path.open("rb") as lines:
        found = sum(1 for _ in (map(json.loads, lines) if yardstick else Source(path)))
    assert found == count, f"{path.name} gave {found} of {count} messages"
    # `getrusage` would count the parent's memory too, which writing the chat has raised.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return (time.process_time() - start) / count * 1e6, int(peak[1]) / 1024


def measure(write, count: int, *, yardstick: bool = False) -> tuple[float, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, write.__name__)
        write(path, posts(count))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return *pool.submit(read, path, count, yardstick=yardstick).result(), path.stat().st_size / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--messages", type=int, default=1_000_000, help="in the large chat; the small has a tenth"
    )
    parser.add_argument("formats", nargs="*", help=f"of: {' '.join(write.__name__ for write in WRITERS)}")
    given = parser.parse_args()
    yardstick, _, _ = measure(messages, given.messages // 10, yardstick=True)
    print(f"json.loads: {yardstick:.1f} µs a message; the large chat has {given.messages:,}")
    print(f"{'format':14}{'file MB':>9}{'µs each':>9}{'÷ json.loads':>14}{'÷ small chat':>14}{'peak MB':>9}")
    for write in WRITERS:
        if write.__name__ in given.formats or not given.formats:
            small, _, _ = measure(write, given.messages // 10)
            large, peak, size = measure(write, given.messages)
            ratios = f"{large / yardstick:14.1f}{large / small:14.2f}"
            print(f"{write.__name__:14}{size:9.0f}{large:9.1f}{ratios}{peak:9.0f}", flush=True)


if __name__ == "__main__":
    main()
