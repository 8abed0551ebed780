import shutil
from datetime import UTC

import pytest

from tests.kafka import unavailable
from unsnarl.models.registry import ModelRegistry
from unsnarl.report.page import write_page
from unsnarl.threads import Narrator, by_group

PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def browser():
    """By module, since Playwright keeps an event loop running that other tests' loops would clash with."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("needs chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a file. The test fails if the page logs an error or asks for anything but itself."""
    contexts, trouble = [], []

    def visit(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("console", lambda entry: entry.type == "error" and trouble.append(entry.text))
        page.on("request", lambda request: request.url != path.as_uri() and trouble.append(request.url))
        page.goto(path.as_uri())
        return page

    yield visit
    for context in contexts:
        context.close()
    assert trouble == []


@pytest.fixture(scope="session")
def page_narrator():
    return Narrator(ModelRegistry())


@pytest.fixture
def show(visit, page_narrator, tmp_path):
    """Opens the report on some events."""

    def show(events, **options):
        with (tmp_path / "report.html").open("wb") as file:
            write_page(file, page_narrator, by_group(events), tz=UTC)
        return visit(tmp_path / "report.html", **options)

    return show
