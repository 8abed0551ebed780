import re

import pytest
from msgspec.structs import replace

from tests.threads.chats import chat
from tests.threads.test_commands import GROUPS, SAMPLE, run

expect = pytest.importorskip("playwright.sync_api").expect

DAY = chat(
    ("code", "Ann", "How do I sort a dictionary by value in Python?"),
    ("food", "Cleo", "The canteen serves lasagne on Friday"),
    ("code", "Bob", "pass key=d.get to the sorted function"),
    ("food", "Dev", "their lasagne is better than my grandmother's"),
    ("code", "Ann", "that worked, thanks"),
    ("cable", "Dev", "Where is the spare projector cable?"),
)
CODE = [DAY[0].text, DAY[2].text, DAY[4].text]
EVERYTHING = [event.text for event in DAY]

# The ratio of each text's luminance to that of the nearest opaque background behind it.
WORST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4)
    .reduce((sum, value, channel) => sum + value * [0.2126, 0.7152, 0.0722][channel], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour.startsWith("rgb(") ? colour : behind(node.parentElement);
  };
  return Math.min(...[...document.querySelectorAll("#app *")].filter((node) => node.innerText).map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def texts(page):
    return page.locator(".message .text")


def long_chat(count):
    return chat(*((n // 10 * 2 + n % 2, f"P{n % 7}", f"note {n} on the harbour") for n in range(count)))


def test_the_page_has_a_digest_questions_topics_and_arcs(show):
    page = show(DAY)
    expect(page.locator("#digest h3").first).to_contain_text("sort a dictionary")
    expect(page.locator("#questions .excerpt")).to_have_text([DAY[5].text])
    expect(page.locator(".topic")).to_have_count(3)
    expect(texts(page)).to_have_text(EVERYTHING)
    expect(page.locator("#arcs path")).to_have_count(3)
    colours = page.locator(".message .name").evaluate_all(
        "names => names.map(n => getComputedStyle(n).color)"
    )
    assert colours[0] == colours[2] == colours[4] != colours[1] == colours[3]


def test_a_click_isolates_a_thread_and_another_goes_back(show):
    page = show(DAY)
    texts(page).nth(2).click()
    expect(texts(page)).to_have_text(CODE)
    expect(page.locator("#isolated")).to_contain_text("resolved")
    texts(page).first.click()
    expect(texts(page)).to_have_text(EVERYTHING)
    page.locator(".entry").first.click()
    expect(texts(page)).to_have_text(CODE)


def test_the_filters(show):
    page = show(DAY)
    page.get_by_label("Tag", exact=True).select_option("python")
    expect(texts(page)).to_have_text(CODE)
    page.get_by_label("Person", exact=True).select_option(label="Bob")
    expect(texts(page)).to_have_text([DAY[2].text])
    page.get_by_label("Status", exact=True).select_option("unanswered")
    expect(page.locator("#nothing")).to_be_visible()
    page.get_by_role("button", name="Show everything").click()
    page.get_by_label("Search the chat").fill("LASAGNE")
    expect(page.locator(".message mark")).to_have_text(["lasagne", "lasagne"])
    page.get_by_label("Search the chat").fill("d.get (")
    expect(texts(page)).to_have_count(0)
    page.locator(".topic", has_text="lasagne").click()
    expect(texts(page)).to_have_text([DAY[1].text, DAY[3].text])


def test_it_works_by_keyboard(show):
    page = show(DAY)
    focused = page.locator(".message:focus .text")
    page.locator("#digest .point").first.focus()
    for key, message in (("Enter", 0), ("End", 5), ("ArrowUp", 4), ("ArrowLeft", 2), ("Enter", 2)):
        page.keyboard.press(key)
        expect(focused).to_have_text(DAY[message].text)
    expect(texts(page)).to_have_text(CODE)
    page.keyboard.press("Escape")
    expect(texts(page)).to_have_text(EVERYTHING)
    expect(focused).to_have_text(DAY[2].text)
    page.keyboard.type("/cable")
    expect(texts(page)).to_have_text([DAY[5].text])


def test_a_point_jumps_to_its_source_in_a_long_chat(show):
    page = show(long_chat(5000))
    page.locator("#digest .more").click()
    point = page.locator("#digest .point").last
    said = re.search(r"note \d+ ", point.inner_text())[0]
    point.click()
    expect(page.locator(".message.source")).to_contain_text(said)
    expect(page.locator(".message.source")).to_be_in_viewport()


def test_scrolling_reaches_every_message_with_few_in_the_page(show):
    page = show(long_chat(700))
    seen = set(texts(page).all_inner_texts())
    while len(seen) < 700:
        last = texts(page).last.inner_text()
        page.locator("#chat").evaluate("pane => { pane.scrollTop = pane.scrollHeight; }")
        expect(texts(page).last).not_to_have_text(last)
        seen |= set(texts(page).all_inner_texts())
    assert texts(page).count() <= 400


def test_markup_stays_text(show):
    markup = "</script><!--<script><img src=x onerror=alert(1)><b>bold</b> &amp; $title \"'?"
    events = chat(("t", markup, markup), ("t", "Bob", markup), ("u", markup, markup), group=markup)
    page = show(events + chat(("t", "Ann", "hello"), group="other"))
    expect(texts(page)).to_have_text([markup] * 3)
    expect(page.locator(".message .name").first).to_have_text(markup)
    expect(page.locator("h1")).to_have_text(markup)
    texts(page).first.click()
    expect(page.locator("img, b")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_is_legible_on_a_phone(show, scheme):
    events = [*DAY, *long_chat(90)[6:], replace(DAY[0], id="x", sender_name="W" * 200, text="W" * 500)]
    page = show(events, viewport={"width": 340, "height": 700}, color_scheme=scheme, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    red = page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
    assert (red < 128) == (scheme == "dark")
    assert page.evaluate(WORST_CONTRAST) >= 4.5


def test_a_chat_without_times_or_people(show):
    page = show([replace(event, time=None, bot=True) for event in DAY])
    expect(page.locator("#digest")).to_have_text("Nobody wrote any text here.")
    expect(texts(page)).to_have_text(EVERYTHING)


def test_the_digest_shows_without_scripts(show):
    assert "Bob: pass key=d.get" in show(DAY, java_script_enabled=False).inner_text("body")


def test_the_command_gives_each_group_in_its_language(visit, tmp_path):
    assert run("report", SAMPLE, "-o", tmp_path / "chat.html", "--tz", "+08:00").returncode == 0
    page = visit(tmp_path / "chat.html", timezone_id="America/Lima")
    expect(page.locator("h2").first).to_have_text("Digest")
    page.locator("#group").select_option(label=GROUPS[1])
    expect(page.locator("h2").first).to_have_text("群聊摘要")
    expect(page.locator("#facts")).to_contain_text("2026-05-12 20:05")
    expect(texts(page)).to_have_count(32)


def test_the_command_neither_overwrites_the_chat_nor_fails_late(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text('{"group": "g", "id": 1, "sender": "ann", "text": "hi"}\n')
    for output, cause in ((path, "the chat itself"), (tmp_path / "no" / "page.html", "does not exist")):
        result = run("report", path, "-o", output)
        assert result.returncode == 2
        assert cause in result.stderr
    assert "ann" in path.read_text()
