"""An OpenAI-compatible server on loopback that answers each sheet with the labels of a labelled chat.

    python -m benchmarks.llm_replay chat/zh-everyday/dev.jsonl.gz -- unsnarl summarize chat.jsonl

runs a command with that server as its LLM.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from unsnarl.schema import Event
from unsnarl.threads.llm.answers import MARKS
from unsnarl.threads.llm.sheets import DIVIDER, Sheet

Row = dict[str, Any]

_LINE = re.compile(r'(?m)^\d+ \+\w+ <[^>]*>( \[reply to \w+\])? "(.*)"$')
_TAIL_CHARS = 20
"""Texts are matched by their ends, since a bridge's messages lose their beginning."""


def read_rows(path: Path) -> list[Row]:
    """The lines of a labelled chat."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines]


class LabelReplay:
    """Finds where in the chat a sheet comes from, and writes out those messages' labels."""

    def __init__(self, rows: Sequence[Row]) -> None:
        groups = defaultdict(list)
        for row in rows:
            groups[row["group"]].append(row)
        self._rows = [row for members in groups.values() for row in members]
        texts = Sheet([Event(event_id="", group="", text=row["text"]) for row in self._rows]).texts
        self._indexes = defaultdict(list)
        for index, text in enumerate(texts):
            self._indexes[text[-_TAIL_CHARS:]].append(index)

    def answer(self, prompt: str) -> str:
        """What a labeller that follows the instructions would write, but for summary lines."""
        lines = _LINE.findall(prompt)
        n_context = prompt.split("\n").index(DIVIDER)
        votes = Counter(
            index - offset
            for offset, (_, text) in enumerate(lines)
            for index in self._indexes.get(text[-_TAIL_CHARS:], ())
        )
        first = votes.most_common(1)[0][0]
        rows = self._rows[first : first + len(lines)]
        numbers = {row["id"]: number for number, row in enumerate(rows, 1)} | {None: 0}
        tokens, titles = [], []
        for number, (row, (is_reply, _)) in enumerate(zip(rows, lines, strict=True), 1):
            if number <= n_context or row["parents"] is None:
                continue
            parent = "r" if is_reply else numbers.get(next(iter(row["parents"]), None))
            if parent is not None:
                marks = "".join(letter for letter, mark in MARKS.items() if mark in row["marks"])
                tokens.append(f"{number}>{parent}{marks}")
            if "title" in row:
                titles.append(f"T {number} {row['weight']} {row['title']}")
        outdated = [str(numbers[row["id"]]) for row in rows if "outdated" in row.get("marks", ())]
        return "\n".join([" ".join(tokens), " ".join(["O", *outdated]), *titles])


@contextmanager
def replaying(rows: Sequence[Row]) -> Iterator[dict[str, str]]:
    """Serve the rows' labels. Gives an environment in which unsnarl uses that server."""
    replay = LabelReplay(rows)

    class ReplayHandler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = {"role": "assistant", "content": replay.answer(request["messages"][-1]["content"])}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(
                json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()
            )

        def log_message(self, *arguments: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), ReplayHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        others = {name: value for name, value in os.environ.items() if not name.startswith("UNSNARL_LLM_")}
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            yield others | {"UNSNARL_LLM_URL": url, "UNSNARL_LLM_MODEL": "replay"}
        finally:
            server.shutdown()


if __name__ == "__main__":
    if "--" not in sys.argv:
        sys.exit(__doc__)
    cut = sys.argv.index("--")
    with replaying([row for path in sys.argv[1:cut] for row in read_rows(Path(path))]) as environment:
        sys.exit(subprocess.run(sys.argv[cut + 1 :], env=environment, check=False).returncode)
