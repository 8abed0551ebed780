import pytest

from unsnarl import Engine


@pytest.fixture(scope="session")
def _loaded():
    return Engine()


@pytest.fixture
def engine(_loaded):
    """An engine that holds no group."""
    for group in list(_loaded.groups):
        _loaded.drop(group)
    return _loaded
