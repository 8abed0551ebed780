"""Time and memory of `threads`, `summarize`, `segment` and `report`, against `annotate` on the same chat.

The chat is FILE's messages, repeated as one group until there are enough; a tenth of it shows how time grows.
With `--against CHECKOUT`, each command also runs from that checkout, in turns with this one.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path

from msgspec.structs import replace

from unsnarl.exports import Source
from unsnarl.schema import Message, to_json

COMMANDS = ("annotate", "threads", "summarize", "segment", "report")
TURNS = 3
START = datetime(2024, 1, 1, tzinfo=UTC)


def write_chat(path: Path, messages: list[Message], count: int) -> None:
    with path.open("wb") as file:
        for number, message in enumerate(islice(cycle(messages), count)):
            when = START + timedelta(seconds=20 * number)
            message = replace(
                message, group="chat", id=str(number), time=when, reply_to=None, thread_root=None
            )
            file.write(to_json(message) + b"\n")


def run(
    *arguments: str | Path, checkout: Path | None = None, environment: dict[str, str] | None = None
) -> tuple[float, float]:
    """A command's seconds of CPU, and its peak memory in MB."""
    command = [sys.executable, "-m", "unsnarl", *arguments]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, cwd=checkout, env=environment
    )
    with process.stderr as errors:
        said = errors.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{arguments} failed: {said}"
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def share_of(checkout: Path, *arguments: str | Path) -> float:
    """A command's time as a share of its time in another checkout, over a few runs of each in turns."""
    turns = [(run(*arguments)[0], run(*arguments, checkout=checkout)[0]) for _ in range(TURNS)]
    ours, theirs = map(sum, zip(*turns, strict=True))
    return ours / theirs


def seconds_to_open(page: Path) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(page.as_uri(), timeout=0)
        tab.wait_for_selector(".message")
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", default=str(files("unsnarl") / "sample.jsonl"))
    parser.add_argument("--messages", type=int, default=50_000)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    given = parser.parse_args()
    messages = [message for message in Source(given.file) if message.kind == "message"]
    with tempfile.TemporaryDirectory() as folder:
        chat, page = Path(folder, "chat.jsonl"), Path(folder, "report.html")
        for count in (given.messages // 10, given.messages):
            write_chat(chat, messages, count)
            first = None
            for command in given.commands:
                arguments = command, chat, *(("-o", page) if command == "report" else ())
                if given.against and count == given.messages:
                    print(
                        f"{command}: {share_of(given.against, *arguments):.2f} of its time in {given.against}"
                    )
                seconds, peak = run(*arguments)
                first = first or seconds
                print(
                    f"{count:>9,} messages  {command:<9} {seconds:6.1f} s"
                    f"  {seconds / count * 1e6:5.0f} µs a message"
                    f"  {seconds / first:4.2f} × {given.commands[0]}  {peak:4.0f} MB",
                    flush=True,
                )
            if page.exists() and shutil.which("chromium"):
                print(
                    f"the page of {page.stat().st_size / 1e6:.1f} MB opens in {seconds_to_open(page):.2f} s"
                )


if __name__ == "__main__":
    main()
