import pytest

from unsnarl.models.library import Library
from unsnarl.threads import Narrator


@pytest.fixture(scope="session")
def library():
    return Library()


@pytest.fixture(scope="session")
def narrator(library):
    return Narrator(library)
