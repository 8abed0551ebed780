"""The LLM against a real server with a small model; its failures against a mock on loopback."""

import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from urllib.request import urlopen

import pytest

from deploy.local_kafka import free_port
from tests.kafka import unavailable
from tests.threads.chats import WIFI, chat, thread
from unsnarl.errors import InputError
from unsnarl.threads import Llm, Narrator

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GOOD = (
    "Ann's wifi driver crashed after a kernel update. [1]\n- Bob said to reinstall the Broadcom driver [4][6]"
)


@pytest.fixture
def real_server(tmp_path):
    if not all(map(find_spec, ("transformers", "openai", "accelerate", "fastapi", "uvicorn"))):
        unavailable("needs a local LLM server: pip install 'transformers[serving]'")
    port, log = free_port(), tmp_path / "server.log"
    serve = [
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--device",
        "cpu",
        "--dtype",
        "float32",
    ]
    with log.open("wb") as output:
        command = [sys.executable, "-m", "transformers.cli.transformers", *serve]
        server = subprocess.Popen(command, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 400
        while not answers(f"http://127.0.0.1:{port}/health"):
            if server.poll() is not None or time.monotonic() > deadline:
                unavailable(f"the LLM server did not start with {MODEL}: {log.read_text()[-500:]}")
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def answers(url):
    try:
        with urlopen(url, timeout=10):
            return True
    except OSError:
        return False


class Mock(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        if self.server.reply is None:
            self.server.released.wait()
            return
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.reply)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mock():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mock) as server:
        server.requests, server.status, server.released = [], 200, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.released.set()
        server.shutdown()


def completion(content, finish_reason="stop"):
    return json.dumps(
        {"choices": [{"message": {"content": content}, "finish_reason": finish_reason}]}
    ).encode()


def test_a_real_model_writes_a_summary_that_passes_the_check(real_server, library):
    events = thread(
        "Marta: Who wants pizza after the workshop on Friday?",
        "Leo: count me in for pizza",
        "Marta: I will order five pizzas for Friday",
    )
    (story,) = Narrator(library, Llm(url=real_server, model=MODEL, timeout=180)).stories(events)
    assert {point.role for point in story.points} == {"prose"}
    assert "pizza" in story.record.summary.text
    assert set(story.record.summary.sources) <= {"0", "1", "2"}


def test_prose_replaces_the_extracts_and_only_that_thread_is_sent(mock, library):
    mock.reply = completion(f"<think>hm</think>Here is the summary:\n{GOOD}\nAnd then the", "length")
    events = chat(*(("t", *line.split(": ", 1)) for line in WIFI), ("other", "Dev", "my salary is late"))
    record, other = Narrator(library, Llm(url=mock.url, model="m", key="k")).records(events)
    assert record.summary.text.splitlines() == [
        "Ann's wifi driver crashed after a kernel update.",
        "Bob said to reinstall the Broadcom driver",
    ]
    assert record.summary.sources == ("0", "3", "5")
    assert other.summary.text == "Dev: my salary is late"
    ((path, authorization, body),) = mock.requests
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer k", "m")
    assert "salary" not in str(body)


def test_a_sentence_that_cites_nothing_is_given_its_sources(mock, library):
    mock.reply = completion("Reinstalling the Broadcom package and a reboot helped.")
    (record,) = Narrator(library, Llm(url=mock.url, model="m")).records(thread(*WIFI))
    assert record.summary.sources == ("3",)


@pytest.mark.parametrize(
    ("status", "reply"),
    [
        (200, completion("I'm sorry, I cannot help with the wifi driver. [1]")),
        (200, completion("Purple elephants dance on the moon. [1]")),
        (200, completion("Ann's wifi driver crashed. [9]")),
        (200, completion("Ann's wifi driver crashed. [5]")),
        (200, completion("Ann's wifi driver crashed after kernel update 6.8. [1]")),
        (200, completion("Bob said to reinstall the Broadcom driver from https://example.org [4]")),
        (200, completion(None)),
        (200, b'{"choices": []}'),
        (200, b"<html>"),
        (400, b"{}"),
        (500, b"{}"),
    ],
)
def test_the_extracts_stand_on_a_refusal_or_nonsense(mock, library, narrator, caplog, status, reply):
    mock.status, mock.reply = status, reply
    events = thread(*WIFI)
    assert Narrator(library, Llm(url=mock.url, model="m")).records(events) == narrator.records(events)
    assert "using extracts" in caplog.text
    assert "wifi" not in caplog.text


def test_one_time_out_is_waited_for_and_not_one_for_each_thread(mock, library, narrator, caplog):
    mock.reply = None
    events = chat(*((name, *line.split(": ", 1)) for name in "abc" for line in WIFI))
    llm = Llm(url=mock.url, model="m", timeout=0.2)
    assert Narrator(library, llm).digest(events) == narrator.digest(events)
    assert caplog.text.count("timed out") == 1


def test_it_is_off_unless_configured(monkeypatch):
    for name in ("URL", "MODEL", "TIMEOUT"):
        monkeypatch.delenv(f"UNSNARL_LLM_{name}", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "meant for something else")
    assert Llm.from_environment() is None
    monkeypatch.setenv("UNSNARL_LLM_URL", "http://127.0.0.1:8080/v1")
    with pytest.raises(InputError, match="UNSNARL_LLM_MODEL"):
        Llm.from_environment()
    monkeypatch.setenv("UNSNARL_LLM_MODEL", "m")
    monkeypatch.setenv("UNSNARL_LLM_KEY", "hunter2")
    assert Llm.from_environment().key == "hunter2"
    assert "hunter2" not in repr(Llm.from_environment())
    monkeypatch.setenv("UNSNARL_LLM_TIMEOUT", "soon")
    with pytest.raises(InputError, match="UNSNARL_LLM_TIMEOUT"):
        Llm.from_environment()
