import pytest

from tests.report.chats import season, write_report


@pytest.fixture(scope="session")
def season_report(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("report") / "season.html", season())
