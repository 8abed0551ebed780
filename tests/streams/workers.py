"""`unsnarl worker` as a real process."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.kafka import unavailable

PATIENCE = float(os.environ.get("UNSNARL_TEST_PATIENCE", 240))
"""Seconds after which any wait fails."""
ROOT = Path(__file__).resolve().parents[2]

_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def wait_until(condition, what, pause=0.1):
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
    return value


def tool(name):
    """The path of a program that the test cannot do without."""
    return shutil.which(name) or unavailable(f"{name} is not installed")


@contextmanager
def running(command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def http_get(url):
    """The status and the body."""
    try:
        with _open(url, timeout=60) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


class Worker:
    """Starts at once. As a context manager it waits until ready, and is killed at the end."""

    def __init__(self, broker, prefix, folder, *options, fault=None, environment=None):
        """`fault` names one of those in faulty.py. The log goes to a file in `folder`."""
        entry = "tests.streams.faulty" if fault else "unsnarl"
        command = ["worker", "--broker", broker, "--prefix", prefix, "--metrics-port", "0", *options]
        with tempfile.NamedTemporaryFile(dir=folder, prefix="worker-", suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            self.process = subprocess.Popen(
                [sys.executable, "-m", entry, *command],
                stdout=log,
                stderr=log,
                cwd=ROOT,
                env=os.environ
                | {"OMP_NUM_THREADS": "1", "UNSNARL_TEST_FAULT": fault or ""}
                | (environment or {}),
                start_new_session=True,
            )

    def __enter__(self):
        try:
            return self.wait_ready()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_error):
        self.kill()

    @property
    def log(self):
        return self._log.read_text()

    @property
    def url(self):
        return self.wait_for_log(r"metrics on (http://\S+)/metrics")[1]

    def check_alive(self):
        assert self.process.poll() is None, f"the worker ended with {self.process.returncode}:\n{self.log}"

    def wait_for_log(self, pattern):
        return wait_until(
            lambda: re.search(pattern, self.log) or self.check_alive(), f"{pattern!r} in the log"
        )

    def status(self, path):
        self.check_alive()
        return http_get(self.url + path)[0]

    def wait_ready(self):
        wait_until(lambda: self.status("/readyz") == 200, "the worker to be ready")
        return self

    def metric(self, name, **labels):
        """The sum of the samples with this name and these labels."""
        self.check_alive()
        families = text_string_to_metric_families(http_get(self.url + "/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def signal(self, number):
        """To both of its processes."""
        os.killpg(self.process.pid, number)

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self):
        """SIGTERM; returns the exit status."""
        self.process.terminate()
        return self.wait()

    def kill(self):
        if self.process.poll() is None:
            self.signal(signal.SIGKILL)
        self.process.wait()
