"""Waiting, child processes, and an event loop beside the test."""

import asyncio
import os
import socket
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]


def wait_for(condition, seconds=120):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.02)
    return value


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def on_disk(store):
    """Every byte of a store and of the files beside it."""
    found = b""
    for path in store.parent.glob(f"{store.name}*"):
        # Closing a file drops this process's locks on it, so another process reads it.
        found += subprocess.run(["cat", path], capture_output=True, check=False).stdout
    return found


class Process:
    """A child whose output goes to a file. It sees no UNSNARL_* variable and no proxy but those given."""

    def __init__(self, command, log, env=None):
        inherited = {k: v for k, v in os.environ.items() if "UNSNARL_" not in k and "PROXY" not in k.upper()}
        self._log = log
        with log.open("wb") as output:
            self._child = subprocess.Popen(
                list(map(str, command)),
                cwd=log.parent,
                env=inherited | (env or {}),
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def running(self):
        return self._child.poll() is None

    def until(self, condition):
        def alive_and():
            assert self.running, self.output
            return condition()

        return wait_for(alive_and, 240)

    def wait(self):
        return self._child.wait(240)

    def stop(self):
        self._child.terminate()
        try:
            return self._child.wait(60)
        finally:
            self.kill()

    def kill(self):
        self._child.kill()
        self._child.wait()


class Loop:
    """An event loop in a thread of its own."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(240)

    def call(self, function, *arguments):
        async def call():
            return function(*arguments)

        return self.run(call())

    def close(self):
        async def cancel_all():
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        self.run(cancel_all())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Relay:
    """A loopback port that leads to another, through connections that a test can cut."""

    def __init__(self, target):
        self._target = target
        self._writers = set()
        self._loop = Loop()
        self._server = self._loop.run(asyncio.start_server(self._connect, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]

    def cut(self):
        self._loop.call(lambda: [writer.transport.abort() for writer in self._writers])

    def close(self):
        self._loop.call(self._server.close)
        self.cut()
        self._loop.close()

    async def _connect(self, reader, writer):
        async def pump(source, sink):
            self._writers.add(sink)
            with suppress(OSError):
                while data := await source.read(65536):
                    sink.write(data)
            sink.close()

        with suppress(asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))
