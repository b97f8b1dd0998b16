"""The page, in real headless Chromium."""

import dataclasses
import os
import re
import shutil
import signal
import subprocess

import pytest
from helpers import GARBAGE, SAMPLES
from playwright.sync_api import expect, sync_playwright

from garbage_env import Rules, records

CHROMIUM = (
    os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
)
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
]
# One call a move, where Playwright's own waits would take several frames.
NEXT_CARD = """() => new Promise((resolve) => {
  const look = () => {
    const card = [...document.querySelectorAll(".playable")].pop();
    if (!card && document.querySelector("#result").hidden) return;
    watcher.disconnect();
    if (!card) return resolve(null);
    card.scrollIntoView({ block: "nearest" });
    const { left, top, width, height } = card.getBoundingClientRect();
    resolve({ action: Number(card.dataset.action), x: left + width / 2, y: top + height / 2 });
  };
  const watcher = new MutationObserver(look);
  watcher.observe(document.body, { attributes: true, subtree: true });
  look();
})"""

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"),
    reason="browser tests skipped: no chromium on PATH or in $CHROMIUM",
)


@pytest.fixture(scope="module")
def address():
    with subprocess.Popen(
        [*GARBAGE, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as process:
        yield re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "CI must have Chromium"
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def page(browser, address, request):
    context = browser.new_context(reduced_motion="reduce", **getattr(request, "param", {}))
    context.add_init_script("localStorage.setItem('speed', '\"0\"')")
    context.set_default_timeout(90_000)
    problems, opened = [], context.new_page()
    opened.on("pageerror", lambda error: problems.append(error))
    opened.on("request", lambda sent: sent.url.startswith(address) or problems.append(sent.url))
    opened.goto(address)
    yield opened
    context.close()
    assert not problems


def deal(page, size=10, seats=("human", "greedy")):
    page.get_by_label("Players").select_option(str(len(seats)))
    for number, name in enumerate(seats, 1):
        page.get_by_label(f"Seat {number}").select_option(name)
    page.get_by_label("Cards to start with").fill(str(size))
    page.get_by_role("button", name="Deal").click()
    expect(page.locator("#setup")).to_be_hidden()


def play_to_the_end(page, press):
    """`press` gets the action and the middle of the last card that can be played."""
    while (card := page.evaluate(NEXT_CARD)) is not None:
        press(**card)
    expect(page.locator("#result")).to_be_visible()


def version(page):
    return page.request.get(page.url.replace("#", "api/matches/")).json()["version"]


def test_a_whole_match_by_clicks_then_its_record(page):
    deal(page)
    play_to_the_end(page, lambda action, x, y: page.mouse.click(x, y))
    expect(page.locator("#splits")).to_contain_text("Luck of the cards")
    with page.expect_download() as download:
        page.get_by_text("Download this match").click()
    (match,) = records.read(download.value.path())
    assert match.rules == Rules()
    assert page.locator("#result-title").inner_text() == ["You win!", "greedy wins!"][match.winner]


@pytest.mark.parametrize(
    "page", [{"viewport": {"width": 360, "height": 740}, "has_touch": True}], indirect=True
)
def test_four_players_by_touch_on_a_phone(page):
    deal(page, 10, ("greedy", "human", "lookahead", "ppo"))
    page.locator(".playable").last.tap()
    page.wait_for_selector(".playable")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert "You " in page.locator("#log").inner_text()


def test_the_keyboard_and_labels(page):
    deal(page, 2)
    assert page.get_by_role("button", name="Slot 2: face down").count() == 1
    assert page.locator(".card:not([aria-label])").count() == 0
    play_to_the_end(
        page,
        lambda action, **_: page.keyboard.press("dt1234567890"[action]),
    )
    expect(page.locator("#result-title")).to_be_focused()


def test_a_reload_keeps_the_match_and_a_stale_tab_plays_nothing(page):
    deal(page)
    stale = page.context.new_page()
    stale.goto(page.url)
    stale.wait_for_selector(".playable")
    page.locator("#stock").click()
    page.wait_for_selector(".playable")
    table, moves = page.locator("#table").inner_text(), version(page)
    page.reload()
    stale.locator("#stock").click()
    for tab in (page, stale):
        expect(tab.locator("#table")).to_have_text(table, use_inner_text=True)
    assert version(page) == moves > 0


def test_a_double_click_plays_once(page):
    page.evaluate("() => { window.now = 0; performance.now = () => window.now; }")
    deal(page)
    sent = []
    page.on(
        "request",
        lambda request: sent.append(request.url) if request.url.endswith("moves") else None,
    )

    def click(count, at):
        """The `count`th click of a series, on a card that can be played, by the page's own clock."""
        page.evaluate("at => { window.now = at; }", at)
        page.locator(".playable").first.dispatch_event("click", {"detail": count})
        page.wait_for_selector(".playable")
        return version(page), len(sent)

    first = click(1, at=0)
    assert first[1] == 1 and click(2, at=499) == first
    assert click(3, at=501)[1] == 2


def test_watching_bots(page):
    deal(page, 2, ("random", "optimal"))
    expect(page.locator("#result-title")).to_contain_text("wins!")


def test_stepping_through_a_record_whose_names_stay_text(page, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    match = dataclasses.replace(next(records.read(SAMPLES / "record-1.jsonl")), agents=(name, "b"))
    (tmp_path / "match.jsonl").write_text(match.to_line())
    page.get_by_role("button", name="Close").click()
    page.locator("#record-file").set_input_files(tmp_path / "match.jsonl")
    page.get_by_role("button", name="Next card").click()
    expect(page.locator("#prompt")).to_contain_text(f"{name} draws")
    page.get_by_role("button", name="Next mistake").click()
    expect(page.locator("#mistake")).to_contain_text("points")
    assert page.locator("img").count() == 0
