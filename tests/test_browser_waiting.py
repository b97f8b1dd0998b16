"""Pauses, other tabs, slow agents and a lost server: the page says what is going on."""

import contextlib
import threading

import pytest
from helpers import last_legal
from pages import (
    FLIGHT,
    PATIENCE,
    SERVER_IS_BACK,
    button,
    check,
    fire,
    needs_chromium,
    out_of_view,
    play,
    resize,
    second_tab,
    timer,
)
from playwright.sync_api import expect

from garbage_env.agents.seats import Player
from garbage_env.play.hosting import Host

pytest_plugins = ["pages"]
pytestmark = needs_chromium


def faces(page):
    return page.locator("#table .card").evaluate_all("all => all.map((one) => one.dataset.face)")


def stays_paused(page, cards_told):
    expect(page.locator("#prompt")).to_have_text("Paused.")
    check(page)
    assert page.locator("#log p").count() == cards_told
    assert timer(page, FLIGHT).count() == page.locator(".playable").count() == 0


@pytest.fixture
def paused(page, site):
    """Bots at the slow speed, paused while the first of a step's cards was in flight."""
    page.goto(f"{site.address}#?help")
    page.locator("#speed").select_option(label="Slow", force=True)
    site.seat(page, ("greedy", "greedy"))
    expect(timer(page, FLIGHT)).to_be_attached()
    button(page, "Pause").click()
    with page.expect_response(lambda answer: "pause" in answer.url and answer.json()["held"]):
        fire(page, FLIGHT)
    return page


def test_a_pause_comes_after_the_card_in_flight_and_loses_none(paused, site):
    stays_paused(paused, 1)
    step = site.state(paused)["log"]
    assert len(step) > 1
    button(paused, "Go on").click()
    for _ in step[1:]:
        fire(paused, FLIGHT)
    expect(paused.locator("#log p")).to_have_text(step)


def test_a_pause_holds_through_a_reload_a_second_tab_and_a_dialog(paused, site):
    stays_paused(paused, 1)
    cards = faces(paused)
    paused.reload()
    button(paused, "New game").click()
    button(paused, "Close").click()
    for tab in (paused, second_tab(paused)):
        stays_paused(tab, 1)
        assert faces(tab) == cards
    assert site.state(paused)["version"] == 1


def test_a_pause_in_one_tab_stops_the_other(page, site):
    site.seat(page)
    other = second_tab(page)
    other.keyboard.press("p")
    expect(button(page, "Go on")).to_be_visible()
    page.keyboard.press("d")
    expect(page.locator("#prompt")).to_have_text('Paused. Press "Go on" first.')
    assert site.state(page)["version"] == 0


def test_a_stale_tab_plays_nothing_and_says_why(page, site):
    site.seat(page)
    stale = second_tab(page)
    page.locator("#stock").click()
    page.wait_for_selector(".playable")
    cards, version = faces(page), site.state(page)["version"]
    stale.locator("#stock").click()
    expect(stale.locator("#notices")).to_contain_text("moved on in another tab")
    assert (faces(stale), site.state(page)["version"]) == (cards, version)
    stale.locator(".playable").last.click()
    expect(stale.locator("#notices")).to_be_empty()


def test_a_tab_that_followed_takes_over_when_the_other_has_gone(paused, site):
    other = second_tab(paused)
    button(other, "Go on").click()
    expect(paused.locator("#notices")).to_contain_text("another tab")
    other.goto("about:blank")
    expect(timer(paused, FLIGHT)).to_be_attached()
    expect(paused.locator("#notices")).to_be_empty()


def test_no_notice_covers_the_form(page, site):
    site.seat(page)
    resize(page, "narrow phone")
    site.restart()
    check(page)
    page.route("**/api/**", lambda route: route.abort())
    page.locator("header .primary").click()
    check(page)
    expect(page.locator(".notice").filter(visible=True)).to_contain_text(["does not answer"])
    assert out_of_view(page, "#players, #deal, .notice") == []


def test_the_server_goes_and_comes_back(page, site):
    site.seat(page)
    resize(page, "narrow phone")
    page.route("**/api/**", lambda route: route.abort())
    page.locator("#stock").click()
    expect(page.locator("#notices")).to_contain_text("The server does not answer")
    expect(page.locator(".playable")).to_have_count(0)
    page.locator("#log").scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 0 and out_of_view(page, ".notice") == []
    page.unroute("**/api/**")
    check(page)
    expect(page.locator("#notices")).to_have_text("The server is back.")
    fire(page, SERVER_IS_BACK)
    expect(page.locator("#notices")).to_be_empty()
    expect(page.locator("#stock.playable")).to_be_attached()


def test_a_closed_match_does_not_glow(page, site):
    site.seat(page)
    site.restart()
    check(page)
    expect(page.locator("#notices")).to_contain_text("no longer open")
    expect(page.locator(".playable")).to_have_count(0)
    expect(page.locator("#pause")).to_be_disabled()
    page.locator("#notices").get_by_role("button", name="New game").click()
    button(page, "Deal").click()
    page.wait_for_selector(".playable")
    expect(page.locator("#notices")).to_be_empty()


def test_a_failed_download_says_so_until_one_works(page, site):
    site.seat(page, ("greedy", "greedy"), size=1)
    page.route("**/record", lambda route: route.fulfill(status=500), times=1)
    button(page, "Download this match").click()
    expect(page.locator("#notices")).to_contain_text("The download failed.")
    with page.expect_download():
        button(page, "Download this match").click()
    expect(page.locator("#notices")).to_be_empty()


def test_a_slow_agent_stalls_only_its_own_table(page, site):
    asked, may_answer = threading.Event(), threading.Event()

    def slow(observations, masks):
        asked.set()
        may_answer.wait()
        return last_legal(masks)

    site.restart(slow=Player("slow", slow))
    try:
        site.seat(page, ("slow", "slow"), size=3)
        asked.wait()
        fire(page, PATIENCE)
        expect(page.locator("#notices")).to_contain_text("Waiting for slow")
        other = page.context.new_page()
        site.seat(other, size=1)
        play(other)
        expect(other.locator("#result")).to_be_visible()
    finally:
        may_answer.set()
    expect(page.locator("#result")).to_be_visible()
    expect(page.locator("#notices")).to_be_empty()


def test_a_hanging_agent_times_out_with_a_message(page, site, tmp_path):
    (tmp_path / "bot.py").write_text("import time\ndef hang(seen, masks): time.sleep(9999)")
    with contextlib.closing(Host("stuck", f"{tmp_path}/bot.py:hang", 0.01)) as host:
        site.restart(stuck=host)
        site.seat(page, ("stuck", "stuck"))
        expect(page.locator("#notices")).to_contain_text("gave no answer in 0.01 seconds")
        page.keyboard.press("p")
        with page.expect_request("**/moves"):
            button(page, "Try again").click()
