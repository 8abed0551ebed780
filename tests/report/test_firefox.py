"""The history and the focus in Firefox, through Selenium: Playwright drives only its own build of Firefox."""

import shutil

import pytest

from tests.kafka import unavailable
from tests.report.measures import FOCUS_IS_VISIBLE, PLACE

pytestmark = pytest.mark.server
webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys


@pytest.fixture
def firefox():
    binary, driver = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    if not binary or not driver:
        unavailable("needs firefox and geckodriver on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = binary
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(1280, 800)
        yield browser


def test_back_reload_and_visible_focus(firefox, season_report):
    def read(expression):
        """Scroll events come with the next frames."""
        frames = "for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);"
        return firefox.execute_script(f"return (async () => {{ {frames} return {expression}; }})()")

    def press(*keys):
        for key in keys:
            webdriver.ActionChains(firefox).send_keys(key).perform()
            assert read(FOCUS_IS_VISIBLE), ascii(key)

    def state():
        return (
            firefox.current_url,
            read(PLACE),
            read("[document.querySelector('#search').value, document.activeElement.id]"),
        )

    firefox.get(season_report.as_uri())
    firefox.find_element("id", "search").click()
    press(*"kettle", Keys.ENTER, Keys.END, Keys.PAGE_UP, Keys.ENTER, Keys.TAB, Keys.PAGE_DOWN, Keys.PAGE_DOWN)
    assert read("document.activeElement.matches('.message[aria-current=true]')")
    before = state()
    firefox.refresh()
    assert state() == before
    press(Keys.ENTER)
    assert read("document.querySelectorAll('.message').length") <= 8
    firefox.back()
    assert state() == before
    assert read(FOCUS_IS_VISIBLE)
    firefox.get("about:blank")
    firefox.back()
    assert state() == before
    firefox.back()
    firefox.back()
    assert read("document.querySelector('#search').value === '' && !location.hash")
