import pytest

from tests.streams.rig import Rig
from unsnarl import Engine


@pytest.fixture
def rig(broker, prefix, tmp_path):
    with Rig(broker, prefix, tmp_path) as rig:
        yield rig


@pytest.fixture(scope="session")
def undisturbed():
    """Gives the events of messages as the Python API makes them, from empty state."""
    engine = Engine()

    def annotate(messages):
        events = engine.feed_many(messages)
        for group in list(engine.groups):
            engine.drop(group)
        return events

    return annotate
