"""The engine's speed on one core, beside a peer's in the same run.

    python -m benchmarks.speed ENGLISH_FILE --chinese CHINESE_FILE --peer 'COMMAND' --peer-idle 'COMMAND'

The peer's command must print one line for each message that it has linked; its idle command only starts up.
Rates are records for each second of CPU, start-up apart.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from unsnarl import Engine, Message, Settings
from unsnarl.exports import Source
from unsnarl.terminal import json_lines

UNSNARL = [sys.executable, "-m", "unsnarl"]
N_GROUPS = 1000
GROUP_LENGTH = 80
REPEATS = 2


def run(command: list[str] | str) -> tuple[int, float, float]:
    """The lines that a command prints, and its least CPU and wall seconds over a few runs."""
    cpu, wall = [], []
    for _ in range(REPEATS):
        before, started = os.times(), time.perf_counter()
        printed = subprocess.run(
            command, shell=isinstance(command, str), capture_output=True, check=True
        ).stdout
        wall.append(time.perf_counter() - started)
        cpu.append(sum(os.times()[2:4]) - sum(before[2:4]))
    return printed.count(b"\n"), min(cpu), min(wall)


def annotate(messages: list[Message], profile: str) -> tuple[float, float]:
    """The rate of `unsnarl annotate`, and the seconds that it takes to a first result."""
    first = [max(messages[:20], key=lambda message: len(message.text))]
    with tempfile.TemporaryDirectory() as folder:
        timings = []
        for records in (first, messages):
            Path(folder, "chat.jsonl").write_bytes(json_lines(records))
            timings.append(run([*UNSNARL, "annotate", f"{folder}/chat.jsonl", "--profile", profile]))
    (_, idle, start), (count, busy, _) = timings
    return count / (busy - idle), start


def compare_with_peer(rate: float, command: str, idle: str | None) -> None:
    """Time the peer, and print how `rate` stands to it."""
    count, busy, _ = run(command)
    peer_rate = count / (busy - (run(idle)[1] if idle else 0))
    print(f"Peer: {peer_rate:,.0f} records/s; unsnarl is {rate / peer_rate:.1f} times as fast")


def interleave(messages: list[Message]) -> list[Message]:
    """Many groups, each a stretch of the chat, taking turns."""
    starts = np.linspace(0, len(messages) - GROUP_LENGTH, N_GROUPS).astype(int)
    return [
        replace(messages[start + step], group=f"group-{number}", id=str(step))
        for step in range(GROUP_LENGTH)
        for number, start in enumerate(starts)
    ]


def latencies(messages: list[Message], profile: str) -> np.ndarray:
    """Milliseconds for each message fed alone."""
    engine = Engine(Settings(profile=profile))
    times = [time.perf_counter() for _ in map(engine.feed, messages)]
    return np.diff(times)[10:] * 1000


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("english", type=Path)
    parser.add_argument("--chinese", type=Path)
    parser.add_argument("--modern", type=Path, help="English chat of another kind, such as Discord's")
    parser.add_argument("--peer")
    parser.add_argument("--peer-idle")
    parser.add_argument("--profile", default="fast", choices=["fast", "accurate"])
    given = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    english = list(Source(given.english))
    rate, start = annotate(english, given.profile)
    print(f"English: {rate:,.0f} records/s; first result after {start:.2f} s")
    if given.peer:
        compare_with_peer(rate, given.peer, given.peer_idle)
    for name, path in (("Chinese", given.chinese), ("Modern English chat", given.modern)):
        if path:
            other_rate, start = annotate(list(Source(path)), given.profile)
            print(f"{name}: {other_rate / rate:.0%} of the English rate; first result after {start:.2f} s")
    if given.profile == "fast":
        mixed_rate, _ = annotate(interleave(english), given.profile)
        print(f"{N_GROUPS:,} interleaved groups: {mixed_rate / rate:.0%} of the English rate")
    alone = latencies([message for message in english if message.kind == "message"][:3000], given.profile)
    print("One message alone: p50 {:.2f} ms, p99 {:.2f} ms".format(*np.percentile(alone, [50, 99])))
    print(f"--help: {run([*UNSNARL, '--help'])[2]:.2f} s")


if __name__ == "__main__":
    main()
