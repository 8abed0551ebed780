import os

import pytest

pytest_plugins = ["tests.kafka"]


@pytest.fixture(autouse=True, scope="session")
def _no_settings_from_the_shell():
    """A developer's own UNSNARL_* variables must not steer the product under test."""
    kept = ("UNSNARL_TEST_", "UNSNARL_REQUIRE_SERVERS", "UNSNARL_SOAK")
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith("UNSNARL_") and not name.startswith(kept)
        ]:
            patch.delenv(name)
        yield
