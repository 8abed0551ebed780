"""A real Apache Kafka for tests: the one in UNSNARL_TEST_BROKER, else a container, else a local process."""

import os
import uuid
from contextlib import ExitStack

import pytest

from deploy.local_kafka import LocalKafka, missing_tools


def unavailable(reason):
    """Skip for want of a server or tool, unless UNSNARL_REQUIRE_SERVERS=1 says that all must be there."""
    (pytest.fail if os.environ.get("UNSNARL_REQUIRE_SERVERS") == "1" else pytest.skip)(reason)


def require_local_kafka():
    if missing := missing_tools():
        unavailable(f"this test runs a Kafka of its own, which needs {' and '.join(missing)}")


def _container():
    """A Kafka container, or None where testcontainers or Docker is missing."""
    try:
        import docker
        from testcontainers.community.kafka import KafkaContainer
    except ImportError:
        return None
    try:
        docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return None
    return KafkaContainer().with_kraft()


@pytest.fixture(scope="session")
def local_kafka(tmp_path_factory):
    """A broker that a test may stop, provided that it starts it again."""
    require_local_kafka()
    with LocalKafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


@pytest.fixture(scope="session")
def broker(request):
    """HOST:PORT of a running broker."""
    with ExitStack() as stack:
        if address := os.environ.get("UNSNARL_TEST_BROKER"):
            yield address
        elif container := _container():
            yield stack.enter_context(container).get_bootstrap_server()
        elif missing := missing_tools():
            unavailable(f"no Kafka: set UNSNARL_TEST_BROKER, run Docker, or install {' and '.join(missing)}")
        else:
            yield request.getfixturevalue("local_kafka").address


@pytest.fixture
def prefix():
    """A topic prefix that no other test has."""
    return f"test-{uuid.uuid4().hex[:12]}"
