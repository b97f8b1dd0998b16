"""Pauses and other tabs: each page shows the same table."""

import threading

import pytest
from helpers import last_legal
from pages import (
    FLIGHT,
    SHORT_MATCH,
    button,
    check,
    faces,
    fire,
    needs_chromium,
    out_of_view,
    resize,
    second_tab,
    table,
    timer,
)
from playwright.sync_api import expect

from garbage_env.agents.seats import Player

pytest_plugins = ["pages"]
pytestmark = [needs_chromium, pytest.mark.slow]


def stays_paused(page, cards_told):
    expect(page.locator("#prompt")).to_have_text("Paused.")
    check(page)
    assert page.locator("#log p").count() == cards_told
    assert timer(page, FLIGHT).count() == page.locator(".playable").count() == 0


def watch_slowly(page, site, **rules):
    page.goto(f"{site.address}#?help")
    page.locator("#speed").select_option(label="Slow", force=True)
    site.seat(page, ("greedy", "greedy"), **rules)


def card_in_flight(page, site):
    expect(timer(page, FLIGHT)).to_be_attached()
    return site.state(page)["shown"]


def pause(page):
    with page.expect_response("**/pause"):
        button(page, "Pause").click()


@pytest.fixture
def paused(page, site):
    """Bots at the slow speed, paused while the first of a step's cards was in flight."""
    watch_slowly(page, site)
    card_in_flight(page, site)
    pause(page)
    fire(page, FLIGHT)
    expect(page.locator("#log p")).to_have_count(1)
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


@pytest.mark.parametrize("kind", ["discard", "finish"])
def test_every_tab_and_every_reload_has_the_same_paused_table(page, site, kind):
    watch_slowly(page, site, size=1)
    while (shown := card_in_flight(page, site))["event"]["kind"] != kind:
        fire(page, FLIGHT)
    pause(page)
    other = second_tab(page)  # While the card is still in flight.
    fire(page, FLIGHT)
    expect(page.locator("#log p")).to_have_text(shown["log"])
    wanted = table(page)
    assert ("wins!" in wanted[1][0]) == (kind == "finish")
    site.restart()
    page.reload()
    expect(page.locator("#log p")).to_have_text(shown["log"])
    for tab in (page, other):
        check(tab)
        assert table(tab) == wanted
        expect(tab.locator("#notices")).to_be_empty()


def test_a_pause_in_a_tab_that_is_behind_takes_no_card_back(paused, site):
    other = second_tab(paused)
    button(paused, "Go on").click()
    expect(other.locator("#notices")).to_contain_text("another tab")
    for _ in range(3):
        fire(paused, FLIGHT)
    log = card_in_flight(paused, site)["log"]
    pause(other)
    expect(button(paused, "Go on")).to_be_visible()
    fire(paused, FLIGHT)
    for tab in (paused, other):
        expect(tab.locator("#log p")).to_have_text(log)
    assert table(paused) == table(other)


def test_a_notice_of_another_tab_can_be_put_away_for_good(paused, site):
    other = second_tab(paused)
    resize(other, "narrow phone")
    button(paused, "Go on").click()
    for _ in range(2):
        fire(paused, FLIGHT)
    check(other)
    button(other, "OK").click()
    for _ in range(2):
        fire(paused, FLIGHT)
    check(other)
    assert out_of_view(other, "#table .card") == []


def test_an_answer_that_comes_during_a_pause_moves_no_card(page, site):
    asked, may_answer = threading.Event(), threading.Event()

    def slow(observations, masks):
        asked.set()
        may_answer.wait()
        return last_legal(masks)

    site.restart(slow=Player("slow", slow))
    try:
        site.seat(page, ("slow", "slow"), **SHORT_MATCH)
        asked.wait()
        pause(page)
        wanted, version = table(page), site.state(page)["version"]
        with page.expect_response("**/cards"):
            may_answer.set()
    finally:
        may_answer.set()
    assert site.state(page)["version"] == version + 1
    page.reload()
    expect(page.locator("#prompt")).to_have_text("Paused.")
    assert table(page) == wanted
    button(page, "Go on").click()
    expect(page.locator("#result")).to_be_visible()


@pytest.mark.parametrize("reloads", [False, True])
def test_a_pause_during_a_network_cut_is_told_afterwards(page, site, reloads):
    watch_slowly(page, site)
    card_in_flight(page, site)
    page.route("**/api/**", lambda route: route.abort())
    button(page, "Pause").click()
    expect(page.locator("#notices")).to_contain_text("does not answer")
    fire(page, FLIGHT)
    page.unroute("**/api/**")
    if reloads:
        page.reload()
    stays_paused(page, 1)
    assert site.state(page)["paused"]
    expect(page.locator("#notices")).to_have_text("" if reloads else "The server is back.")
    assert page.evaluate("localStorage.unsentPause") == "null"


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
