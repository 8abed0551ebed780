"""A mock of an OpenAI-compatible endpoint on loopback, and chats to send to it."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from unsnarl.schema import Event
from unsnarl.threads.llm.sheets import DIVIDER

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
HIKE = (
    "Ann: The hike is on Saturday, meet at the station",
    "Bob: does anyone know why my wifi driver crashes after the kernel update?",
    "Cleo: nice, I will bring sandwiches",
    "Dev: Bob: you could reinstall the Broadcom driver package",
    "Dev: and then reboot, but do not remove the kernel",
    "Ann: Rain is coming, so the hike moves to Sunday at 9",
    "Bob: that worked, thanks!",
    "Eve: who has the key to the rehearsal room?",
)
HIKE_LABELS = """1>0i 2>0q 3>1 4>2a 5>4 6>1i 7>5k 8>0q
O 1
T 1 2 Hike moves to Sunday
T 2 1 Wifi driver crash after kernel update
S 4,5 suggests reinstalling the Broadcom driver and rebooting
T 8 1 Key to the rehearsal room"""


def messages(*lines, group="g"):
    """From lines like "Ann: hello", as a local model might link them: each to the one before."""
    return [
        Event(
            event_id=f"{group}/{number}",
            group=group,
            id=f"m{number}",
            sender=line.split(": ")[0].lower(),
            sender_name=line.split(": ")[0],
            time=START + timedelta(minutes=number),
            text=line.split(": ", 1)[1],
            parent=f"m{number - 1}" if number > 1 else None,
            parent_source="model",
            thread="m1",
        )
        for number, line in enumerate(lines, 1)
    ]


def numbered(count):
    return messages(*(f"P{number % 5}: remark {number}" for number in range(1, count + 1)))


def targets(prompt):
    """The numbers of the lines to label."""
    return [int(number) for number in re.findall(r"(?m)^\d+", prompt.split(DIVIDER)[1])]


def two_back(prompt):
    """A valid answer to any sheet."""
    return " ".join(f"{number}>{max(number - 2, 0)}" for number in targets(prompt))


class MockResponse(NamedTuple):
    body: object
    status: int = 200
    headers: dict | None = None


def completion(content, finish_reason="stop", **more):
    return MockResponse(
        {"choices": [{"message": {"content": content, **more}, "finish_reason": finish_reason}]}
    )


def refusal(status, message, **headers):
    return MockResponse({"error": {"message": message}}, status, headers)


class MockHandler(BaseHTTPRequestHandler):
    """`server.respond(request)` gives a text, a `MockResponse`, or None to trickle spaces for ever."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"path": self.path, "headers": self.headers, "prompt": request["messages"][-1]["content"]}
        self.server.requests.append(request)
        response = self.server.respond(request)
        body, status, headers = completion(response) if isinstance(response, str | None) else response
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **(headers or {})}.items():
            self.send_header(name.replace("_", "-"), value)
        with suppress(OSError):
            self.end_headers()
            while response is None and not self.server.closing.wait(0.02):
                self.wfile.write(b" ")
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockHandler) as server:
        server.requests, server.closing = [], threading.Event()
        server.respond = lambda request: two_back(request["prompt"])
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
