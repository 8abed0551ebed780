import pytest

from unsnarl.models.registry import ModelRegistry
from unsnarl.threads import Narrator


@pytest.fixture(scope="session")
def library():
    return ModelRegistry()


@pytest.fixture(scope="session")
def narrator(library):
    return Narrator(library)
