"""Slow or broken agents, and a lost server: the page says what is going on."""

import contextlib
import threading

import pytest
from helpers import last_legal
from pages import (
    PATIENCE,
    SERVER_IS_BACK,
    SHORT_MATCH,
    button,
    check,
    fire,
    needs_chromium,
    out_of_view,
    play,
    resize,
    table,
)
from playwright.sync_api import expect

from garbage_env.agents.seats import Player
from garbage_env.agents.specs import Spec
from garbage_env.play.hosting import Host

pytest_plugins = ["pages"]
pytestmark = [needs_chromium, pytest.mark.slow]


def test_a_match_opens_once_its_agent_is_served_again(page, site):
    mine = Player("mine", lambda observations, masks: last_legal(masks))
    site.restart(mine=mine)
    site.seat(page, ("human", "mine"))
    site.restart()
    page.reload()
    expect(page.locator("#notices")).to_contain_text("needs the agent 'mine'")
    site.restart(mine=mine)
    page.locator("#notices").get_by_role("button", name="Try again").click()
    expect(page.locator("#own .seat")).to_be_visible()
    expect(page.locator("#notices")).to_be_empty()


def test_a_match_goes_on_after_a_restart(page, site):
    site.seat(page, size=3, single_round=True)
    play(page, until=lambda: site.state(page)["version"] > 4)
    assert not site.state(page)["view"]["over"]
    wanted = table(page)
    site.restart()
    check(page)
    assert table(page) == wanted
    play(page)
    expect(page.locator("#notices")).to_be_empty()


@pytest.mark.filterwarnings("ignore:a match is not saved")
def test_a_match_that_cannot_be_saved_says_so_once_and_goes_on(page, site):
    site.folder.touch()
    site.seat(page, size=1)
    expect(page.locator("#notices")).to_contain_text("cannot save this match")
    button(page, "OK").click()
    play(page)
    expect(page.locator("#notices")).to_be_empty()


def test_no_notice_covers_the_form(page, site):
    site.lobby.close(site.seat(page))
    resize(page, "narrow phone")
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
    site.lobby.close(site.seat(page))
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
        site.seat(page, ("slow", "slow"), **SHORT_MATCH)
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
    with contextlib.closing(Host("stuck", Spec.parse(f"{tmp_path}/bot.py:hang"), 0.01)) as host:
        site.restart(stuck=host)
        site.seat(page, ("stuck", "stuck"))
        expect(page.locator("#notices")).to_contain_text("gave no answer in 0.01 seconds")
        page.keyboard.press("p")
        with page.expect_request("**/cards"):
            button(page, "Try again").click()


def test_an_agents_error_can_be_put_away_and_its_corrected_code_tried(page, site, tmp_path):
    (file := tmp_path / "fixme.py").write_text("def agent(seen, masks): return mask.argmax(1)")
    with contextlib.closing(Host("fix", Spec.parse(f"{file}:agent"), 9999)) as host:
        site.restart(fix=host)
        resize(page, "narrow phone")
        site.seat(page, ("fix", "fix"), **SHORT_MATCH)
        expect(page.locator("#notices")).to_contain_text("NameError")
        button(page, "OK").click()
        check(page)
        assert out_of_view(page, "#table .card, #retry") == []
        file.write_text("def agent(seen, masks): return masks.argmax(1)")
        button(page, "Try again").click()
        expect(page.locator("#result")).to_be_visible()
