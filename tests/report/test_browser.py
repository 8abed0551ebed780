"""The page in Chromium. All tests share one browser."""

import shutil

import pytest
from msgspec.structs import replace

from tests.kafka import unavailable
from tests.report.chats import PER_DAY, season, write_report
from tests.report.measures import FOCUS_IS_VISIBLE, PLACE, SMALL_TARGETS, WORST_CONTRAST
from tests.threads.chats import chat

pytestmark = pytest.mark.server
expect = pytest.importorskip("playwright.sync_api").expect

PATIENCE_MS = 30_000
PHONE = {"viewport": {"width": 340, "height": 700}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    """By module, since Playwright keeps an event loop running that other tests' loops would clash with."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser, season_report, tmp_path):
    """Opens the report on some events, or on the season. The page must log no error and request nothing."""
    contexts, trouble = [], []

    def visit(address="", events=None, **options):
        url = (write_report(tmp_path / "report.html", events) if events else season_report).as_uri()
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", trouble.append)
        page.on("dialog", trouble.append)
        page.on("console", lambda entry: entry.type == "error" and trouble.append(entry.text))
        page.on("request", lambda request: request.url.split("#")[0] != url and trouble.append(request.url))
        page.goto(f"{url}#{address}")
        return page

    yield visit
    for context in contexts:
        context.close()
    assert trouble == []


def scroll(page, pane, pixels):
    page.locator(pane).evaluate(
        """async (pane, pixels) => {
          pane.scrollTop += pixels;
          for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame);
        }""",
        pixels,
    )


def selected(page):
    return page.locator(".message[aria-current=true]")


def item_in_view(page):
    """The list's second visible row, which a click does not have to scroll to."""
    return page.locator(f"li:has(> #{page.evaluate(PLACE)[0][0]}) + li .item")


def digest_days(page):
    sources = page.locator("#digest [data-message]").evaluate_all("all => all.map(a => a.dataset.message)")
    return {int(source) // PER_DAY for source in sources}


def test_it_opens_on_the_latest_day_and_everything_follows_the_period(visit):
    page = visit(timezone_id="Pacific/Kiritimati")

    def shows(heading, days):
        expect(page.locator(".masthead h2")).to_contain_text(heading)
        assert set() < digest_days(page) <= set(days)
        expect(page.locator("#open-tab .count")).to_have_text(str(8 * len(days)))
        expect(page.locator(".topic.all .label .quiet")).to_have_text(f"{PER_DAY * len(days):,}")
        assert int(page.evaluate(PLACE)[1][0].removeprefix("message-")) // PER_DAY in days

    shows("10 Apr 2026", [39])
    page.get_by_label("Length of the period").select_option("week")
    shows("12 Apr 2026", range(35, 40))
    page.get_by_label("Earlier period").click()
    shows("5 Apr 2026", range(28, 35))
    assert page.url.endswith("#period=2026-W14")
    page.get_by_label("Length of the period").select_option("month")
    page.get_by_label("Period", exact=True).last.select_option(label="March 2026")
    shows("March 2026", range(30))
    page.get_by_label("Length of the period").select_option("range")
    page.get_by_label("From", exact=True).fill("2026-03-07")
    page.get_by_label("To", exact=True).fill("2026-03-18")
    shows("18 Mar 2026", range(5, 17))
    assert len(digest_days(page)) > 1
    assert page.locator("#digest [data-message]").count() <= 30


def test_back_forward_and_reload_restore_the_view_and_the_place(visit):
    page = visit()
    page.get_by_label("Search the chat").press_sequentially("kettle")
    page.get_by_label("Person").select_option("P3")
    scroll(page, "#list-scroller", 900)
    item_in_view(page).click()
    scroll(page, "#chat-scroller", 2500)
    address, place, hit = page.url, page.evaluate(PLACE), page.evaluate("document.activeElement.id")

    def is_restored():
        expect(page).to_have_url(address)
        expect(page.get_by_label("Search the chat")).to_have_value("kettle")
        expect(page.get_by_label("Person")).to_have_value("P3")
        assert page.evaluate(PLACE) == place

    page.reload()
    is_restored()
    expect(page.locator(f"#{hit}")).to_be_focused()
    page.go_back()
    expect(selected(page)).to_have_count(0)
    page.go_forward()
    is_restored()
    page.goto("about:blank")
    page.go_back()
    is_restored()
    for _ in ("the hit", "the person", "the whole query"):
        page.go_back()
    expect(page.locator("#digest")).to_be_visible()

    copy = visit(address.partition("#")[2])
    expect(selected(copy)).to_be_in_viewport()
    expect(selected(copy).locator("mark")).to_have_text("kettle")


def test_an_address_that_names_nothing_opens_the_default_view(visit):
    page = visit("group=x&period=2026-13-45&tab=x&person=x&status=x&thread=x&at=%ZZ&topic=x")
    expect(page.locator(".masthead h2")).to_contain_text("10 Apr 2026")
    page.evaluate("location.hash = 'period=1999-01'")
    expect(page.locator("#digest")).to_contain_text("Nobody wrote in this period.")
    page.get_by_label("Later period").click()
    expect(page.locator(".masthead h2")).to_have_text("March 2026")


def test_an_open_question_shows_in_its_chat_beside_the_list(visit):
    page = visit("period=all&tab=open")
    scroll(page, "#list-scroller", 3000)
    place, item = page.evaluate(PLACE)[0], item_in_view(page)
    item.click()
    expect(selected(page).locator(".text")).to_have_text(item.locator(".excerpt").inner_text())
    expect(selected(page).locator(".badge")).to_have_text("unanswered")
    expect(selected(page)).to_be_in_viewport()
    expect(page.locator("#chat-date")).to_contain_text("2026")
    assert page.evaluate(PLACE)[0] == place


def test_a_reply_shows_what_it_answers_and_who_says_so(visit):
    events = chat(*((n % 2, f"P{n}", f"text {n}") for n in range(6)))
    events[2] = replace(events[2], parent_source="native", confidence=1.0)
    events[3] = replace(events[3], parent_source="model", confidence=0.62)
    events[4] = replace(events[4], parent_source="correction", confidence=1.0)
    events[5] = replace(events[5], parent="deleted", parent_source="native")
    page = visit(events=events)
    expect(page.locator(".origin")).to_have_text(["reply", "guess 62%", "corrected", "reply"])
    expect(page.locator(".quoted")).to_contain_text(["text 0", "text 1", "text 2", "not in this report"])
    page.locator("#message-3 .reply").click()
    expect(selected(page)).to_have_id("message-1")
    lanes = page.locator(".dot").evaluate_all("dots => dots.map(dot => dot.offsetLeft + dot.offsetWidth / 2)")
    assert lanes[2] == lanes[4] != lanes[3] == lanes[5]


def test_a_thread_opens_and_closes_around_the_selected_message(visit):
    page = visit("q=harbour&at=970")
    top = selected(page).bounding_box()["y"]
    page.locator("#message-970 .text").dblclick()
    expect(page.locator("#chat-name")).to_have_text("Whole chat")
    page.get_by_role("link", name="Only this thread").click()
    expect(page.locator(".message")).to_have_count(8)
    page.go_back()
    assert selected(page).bounding_box()["y"] == top
    page.go_forward()
    top = selected(page).bounding_box()["y"]
    page.get_by_role("link", name="Back to the whole chat").click()
    assert selected(page).bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(page.get_by_label("Search the chat")).to_have_value("harbour")


def test_clearing_a_filter_or_a_search_keeps_the_place(visit):
    page = visit("period=all&tab=threads&status=unanswered")
    scroll(page, "#list-scroller", 2000)
    scroll(page, "#chat-scroller", 2000)
    place = page.evaluate(PLACE)
    page.get_by_role("button", name="Clear filters").click()
    assert page.evaluate(PLACE) == place
    page.get_by_label("Search the chat").fill("ladder")
    page.keyboard.press("Escape")
    assert page.evaluate(PLACE) == place


def test_filters_combine_and_counts_match_the_list(visit):
    page = visit("person=P0")
    expect(page.locator("#threads-tab .count")).to_have_text("13")
    page.locator(".topic a.label").first.click()
    expect(page.get_by_label("Person")).to_have_value("P0")
    expect(page.locator("#count")).to_have_text("1 thread")
    page.get_by_role("button", name="Clear filters").click()
    expect(page.locator("#count")).to_have_text("13 threads")
    expect(page.locator(".item")).to_have_count(13)


def test_the_focus_is_always_in_view(visit):
    page = visit()

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
            assert page.evaluate(FOCUS_IS_VISIBLE), key

    press("/", *"room", "Enter", "End", "ArrowUp", "Enter", "Tab")
    expect(selected(page)).to_be_focused()
    press("PageDown", "ArrowDown", "ArrowLeft", "ArrowRight", "Enter", "Escape")
    expect(page.get_by_label("Search the chat")).to_have_value("room")
    for _ in range(4):
        scroll(page, "#chat-scroller", 4000)
    place = page.evaluate(PLACE)
    press("Tab", "Shift+Tab", "Shift+Tab", "Tab")
    assert page.evaluate(PLACE) == place
    press("Escape")
    page.locator("#threads-tab").press("Enter")
    page.locator(".item").first.focus()
    press("ArrowDown", "Enter", "Escape")
    expect(page.locator(".item").nth(1)).to_be_focused()


def test_scrolling_reaches_every_message_with_few_in_the_page(visit):
    page = visit(events=season(8), address="period=all")
    seen = set()
    for _ in range(20):
        seen |= set(page.locator(".message .text").all_text_contents())
        scroll(page, "#chat-scroller", 100_000)
    assert len(seen) == 8 * PER_DAY
    assert page.locator(".message").count() <= 200


def test_search_ignores_case_width_accents_quotes_and_order(visit):
    texts = ["I’m late", "VMware can run nested", "Café (d.get)", "ＡＢＣ 考试改到周五"]
    page = visit(events=chat(*((n, "Ann", text) for n, text in enumerate(texts))))
    for query, marks in {
        "I'm": ["I’m"],
        "nested vmware": ["VMware", "nested"],
        '"nested vmware"': [],
        "cafe (d.": ["Café", "(d."],
        "周五 abc": ["ＡＢＣ", "周五"],
    }.items():
        page.get_by_label("Search the chat").fill(query)
        expect(page.locator(".item mark")).to_have_text(marks)


def test_markup_stays_text(visit):
    markup = "</script></noscript><!--<script><img src=x onerror=alert(1)><b>bold</b> &amp; $title \"'?"
    events = chat(("t", markup, markup), ("t", "Bob", markup), ("u", markup, markup), group=markup)
    page = visit(events=events + chat(("t", "安", "你好"), group="班级"))
    expect(page.locator(".message .text")).to_have_text([markup] * 3)
    expect(page.locator(".message .name").first).to_have_text(markup)
    expect(page.locator("h1")).to_have_text(markup)
    page.locator("#threads-tab").click()
    page.locator(".item").last.click()
    expect(page.locator("img, b")).to_have_count(0)
    page.get_by_label("Group").select_option("班级")
    expect(page.locator("#digest-tab")).to_have_text("摘要")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_on_a_phone(visit, scheme):
    page = visit("period=2026-03", color_scheme=scheme, **PHONE)
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")

    def is_legible():
        assert page.evaluate(SMALL_TARGETS) == []
        assert page.evaluate(WORST_CONTRAST) >= 4.5

    is_legible()
    expect(page.get_by_label("Search the chat")).to_be_in_viewport()
    page.locator("#threads-tab").tap()
    scroll(page, "#list-scroller", 1500)
    place = page.evaluate(PLACE)
    item_in_view(page).tap()
    is_legible()
    page.get_by_role("link", name="Back to the whole chat").tap()
    is_legible()
    page.locator("#close-chat").tap()
    assert page.evaluate(PLACE) == place


def test_odd_messages_in_a_chat_without_times(visit):
    events = chat(("t", "W" * 200, "W" * 5000), ("t", "Bob", " "), ("u", "Bob", "line\n" * 50))
    page = visit("at=1", [replace(event, time=None) for event in events], **PHONE)
    expect(selected(page).locator(".text")).to_have_text("(no text)")
    assert page.locator("#chat-scroller").evaluate("pane => pane.scrollWidth") <= 340
    page.locator("#message-2 .unfold").tap()
    assert selected(page).bounding_box()["height"] > 700
    expect(page.locator("#periods")).to_be_hidden()


def test_the_digest_can_be_copied_and_read_without_scripts(visit):
    page = visit(permissions=["clipboard-read", "clipboard-write"])
    said = page.locator("#digest .said, #digest .title").all_inner_texts()
    page.get_by_role("button", name="Copy as text").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    for text in (
        page.evaluate("navigator.clipboard.readText()"),
        visit(java_script_enabled=False).inner_text("body"),
    ):
        assert said
        assert [line for line in said if line not in text] == []
