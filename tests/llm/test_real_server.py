"""The client against a real server, with a model that is too small to label."""

import subprocess
import sys
import time
from importlib.util import find_spec
from urllib.request import urlopen

import pytest

from deploy.local_kafka import free_port
from tests.kafka import unavailable
from tests.llm.endpoint import HIKE, messages
from unsnarl.threads.llm import Labeller, Llm

pytestmark = pytest.mark.server

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server_url(tmp_path):
    if not all(map(find_spec, ("transformers", "accelerate", "fastapi", "uvicorn"))):
        unavailable("needs a local LLM server: pip install 'transformers[serving]'")
    port, log = free_port(), tmp_path / "server.log"
    serve = f"transformers.cli.transformers serve {MODEL} --host 127.0.0.1 --port {port} --device cpu --dtype float32"
    with log.open("wb") as output:
        server = subprocess.Popen([sys.executable, "-m", *serve.split()], stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 400
        while not is_up(f"http://127.0.0.1:{port}/health"):
            if server.poll() is not None or time.monotonic() > deadline:
                unavailable(f"the LLM server did not start with {MODEL}: {log.read_text()[-500:]}")
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_up(url):
    try:
        with urlopen(url, timeout=10):
            return True
    except OSError:
        return False


def test_a_real_model_is_understood_and_its_nonsense_is_not_believed(server_url, caplog):
    with Llm(url=server_url, model=MODEL, timeout=180).connect() as ask:
        assert "Paris" in ask("Answer in one word.", "What is the capital of France?").result()
    llm = Llm(url=server_url, model=MODEL, timeout=180, options={"max_tokens": 20})
    assert Labeller(llm).label(messages(*HIKE)) == {}
    assert "the local answers stand" in caplog.text and "HTTP" not in caplog.text
