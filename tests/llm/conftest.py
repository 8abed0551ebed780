import pytest

from tests.llm.endpoint import serving
from unsnarl.threads.llm import Llm


@pytest.fixture
def endpoint():
    with serving() as server:
        yield server


@pytest.fixture
def llm(endpoint):
    return Llm(url=endpoint.url, model="m")


@pytest.fixture
def configured(endpoint, monkeypatch):
    """The endpoint, named in the environment."""
    monkeypatch.setenv("UNSNARL_LLM_URL", endpoint.url)
    monkeypatch.setenv("UNSNARL_LLM_MODEL", "some-model")
    return endpoint
