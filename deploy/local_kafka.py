"""A one-node Apache Kafka on loopback, without Docker: `make kafka`, and the broker of tests and benchmarks.

It needs Java 17 or later, and Maven the first time, to fetch the jars from Maven Central.
"""

import argparse
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

POM = Path(__file__).resolve().with_name("kafka-pom.xml")
CACHE = POM.parent.parent / ".cache" / "kafka"
JARS = CACHE / f"jars-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"

_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
_CLUSTER_ID = "unsnarl-local-kafka-0A"
_JAVA = ("java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
_START_SECONDS = 180


def missing_tools() -> list[str]:
    """The programs that must be installed before a local broker can run."""
    return [tool for tool in (["java"] if JARS.is_dir() else ["java", "mvn"]) if not shutil.which(tool)]


def free_port() -> int:
    """A loopback port that nothing listens on just now."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class LocalKafka:
    """A broker whose data and log stay in `folder`, so that it can be stopped and started again."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        *,
        listeners: Mapping[str, int] | None = None,
        properties: Mapping[str, object] | None = None,
        scram_users: Sequence[str] = (),
    ) -> None:
        """`listeners` gives the port of each further security protocol, and `properties` their settings.

        `scram_users` are as for Kafka's `--add-scram`. Classes in `folder` can be named in the properties.
        """
        self.port = port or free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.log = folder / "broker.log"
        self._folder = folder
        self._java = (*_JAVA, "-cp", f"{JARS / '*'}{os.pathsep}{folder}")
        self._format_options = [word for user in scram_users for word in ("--add-scram", user)]
        self._process: subprocess.Popen[bytes] | None = None
        ports = {"PLAINTEXT": self.port, **(listeners or {})}
        advertised = ",".join(f"{protocol}://127.0.0.1:{port}" for protocol, port in ports.items())
        controller = f"127.0.0.1:{free_port()}"
        self._properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{advertised},CONTROLLER://{controller}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": "CONTROLLER:PLAINTEXT," + ",".join(f"{p}:{p}" for p in ports),
            "log.dirs": (folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "log.cleaner.backoff.ms": 2000,
            "log.cleaner.dedupe.buffer.size": 32 << 20,
            **(properties or {}),
        }

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once the broker serves requests."""
        fetch_jars()
        self._folder.mkdir(parents=True, exist_ok=True)
        config = self._folder / "server.properties"
        config.write_text("".join(f"{name}={value}\n" for name, value in self._properties.items()))
        if not (self._folder / "data" / "meta.properties").exists():
            _run(
                *self._java,
                "kafka.tools.StorageTool",
                "format",
                "-t",
                _CLUSTER_ID,
                "-c",
                str(config),
                *self._format_options,
            )
        with self.log.open("wb") as log:
            self._process = subprocess.Popen([*self._java, "kafka.Kafka", config], stdout=log, stderr=log)
        deadline = time.monotonic() + _START_SECONDS
        while b"Kafka Server started" not in self.log.read_bytes():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Kafka did not start:\n{self.log.read_text(errors='replace')[-2000:]}")
            time.sleep(0.1)

    def stop(self) -> None:
        """Shut down in order if that takes under a minute, and by force otherwise."""
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(60)
            self._process.kill()
            self._process.wait()

    def wait(self) -> int:
        """Block for as long as the broker runs."""
        return self._process.wait() if self._process else 0


def fetch_jars() -> None:
    """Put Kafka's jars in `JARS`, unless they are there."""
    if JARS.is_dir():
        return
    print("Fetching Apache Kafka from Maven Central, once.", file=sys.stderr)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        jars = Path(folder, "jars")
        _run("mvn", "-B", "-q", "-f", str(POM), _COPY_JARS, f"-DoutputDirectory={jars}")
        if not JARS.is_dir():
            jars.rename(JARS)


def _run(*command: str) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout[-2000:]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092)
    parser.add_argument("--folder", type=Path, default=CACHE / "broker", help="where the topics are kept")
    arguments = parser.parse_args()
    if missing := missing_tools():
        sys.exit(f"A local Kafka needs {' and '.join(missing)} on the PATH.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    kafka = LocalKafka(arguments.folder, arguments.port)
    try:
        kafka.start()
        print(f"Kafka is ready on {kafka.address}; its log is {kafka.log}. Ctrl-C stops it.", flush=True)
        sys.exit(kafka.wait())
    except RuntimeError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        kafka.stop()


if __name__ == "__main__":
    main()
