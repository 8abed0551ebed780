import uuid
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.kafka import unavailable

pytest.register_assert_rewrite("tests.plugin.conversations", "tests.plugin.stages")

_LIBRARIES = {
    "irc": "pydle",
    "matrix": "nio",
    "telegram": "aiogram",
    "discord": "discord",
    "slack": "slack_sdk",
    "qq": "nonebot",
}
_STARTED = pytest.StashKey()


def pytest_runtest_teardown(item, nextitem):
    """Stop the bots and their servers after this folder's last test, not at the end of the whole run."""
    if not (nextitem and nextitem.path.is_relative_to(Path(__file__).parent)):
        item.session.stash.get(_STARTED, ExitStack()).close()


@pytest.fixture(scope="session")
def build_stage(tmp_path_factory):
    """Makes a platform's stage, without the bot yet."""

    def build(platform):
        if not find_spec(_LIBRARIES[platform]):
            unavailable(f"the {platform} extra is not installed")
        module = import_module(f"tests.plugin.stages.{platform}")
        return getattr(module, f"{platform.title()}Stage")(tmp_path_factory.mktemp(platform))

    return build


@pytest.fixture(scope="session")
def running(request, build_stage):
    """Gives a platform's stage with the bot on it. Starting one is slow, so all tests share it."""
    stages = {}
    with request.session.stash.setdefault(_STARTED, ExitStack()) as stack:

        def get(platform):
            if platform not in stages:
                stages[platform] = stack.enter_context(build_stage(platform)).start()
                stack.callback(stages.pop, platform)
            return stages[platform]

        yield get


@pytest.fixture(scope="module")
def worker(broker, tmp_path_factory):
    """The bot's options for a running worker."""
    from tests.streams.workers import Worker

    prefix = f"bot-{uuid.uuid4().hex[:12]}"
    with Worker(broker, prefix, tmp_path_factory.mktemp("worker")):
        yield {"broker": broker, "prefix": prefix}


@pytest.fixture
def memory(tmp_path, monkeypatch):
    """The stage in memory, without the bot yet."""
    from tests.plugin.stages.memory import MemoryStage

    monkeypatch.setattr("unsnarl.plugin.service.TICK", 0.02)
    monkeypatch.setattr("unsnarl.plugin.clock.TRUST_AFTER", 25)
    with MemoryStage(tmp_path) as stage:
        yield stage


@pytest.fixture(scope="module")
def local_bot(tmp_path_factory):
    """A running stage in memory that a module's tests share, each in chats of its own."""
    from tests.plugin.stages.memory import MemoryStage

    with MemoryStage(tmp_path_factory.mktemp("bot")) as stage:
        yield stage.start()


@pytest.fixture(scope="module", params=["local", pytest.param("kafka", marks=pytest.mark.server)])
def either_bot(request, tmp_path_factory):
    """As `local_bot`, once for each back end."""
    from tests.plugin.stages.memory import MemoryStage

    if request.param == "local":
        yield request.getfixturevalue("local_bot")
        return
    with MemoryStage(tmp_path_factory.mktemp("bot")) as stage:
        yield stage.start(**request.getfixturevalue("worker"))
