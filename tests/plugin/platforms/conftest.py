import pytest


@pytest.fixture
def stage(request, running):
    """The platform that the test is given, or else its module's `PLATFORM`."""
    return running(getattr(request, "param", None) or request.module.PLATFORM)


@pytest.fixture
def chat(stage):
    return stage.new_chat()
