"""Playing a match on the page."""

import re
from decimal import Decimal

import pytest
from pages import SCREENS, button, is_too_wide, needs_chromium, out_of_view, play, resize
from playwright.sync_api import expect

from garbage_env import Rules, records

pytest_plugins = ["pages"]
pytestmark = [needs_chromium, pytest.mark.slow]


def test_a_whole_match_by_clicks_then_its_record(page, site):
    page.goto(site.address)
    page.get_by_label("Cards to start with").fill("2")
    button(page, "Deal").click()
    play(page)
    with page.expect_download() as download:
        button(page, "Download this match").click()
    (match,) = records.read(download.value.path())
    assert match.rules == Rules(size=2)
    assert page.locator("#result-title").inner_text() == ["You win!", "greedy wins!"][match.winner]
    button(page, "Review").click()
    expect(page.locator("#mistakes h3")).to_contain_text(["You: ", "greedy: "])


def test_several_people_share_the_screen(page, site):
    page.goto(site.address)
    page.get_by_label("Players").select_option("4")
    for seat, name in [(1, "Ann"), (3, "<b>Bo</b>"), (4, "")]:
        page.get_by_role("combobox", name=f"Seat {seat}").select_option("human")
        page.get_by_label(f"Name on seat {seat}").fill(name)
    page.get_by_label("Cards to start with").fill("2")
    page.get_by_label("Just one round").check()
    button(page, "Deal").click()
    in_front = {}

    def note_who_is_in_front():
        in_front[site.state(page)["view"]["to_move"]] = page.locator("#own .name").inner_text()

    play(page, until=note_who_is_in_front)
    assert in_front == {0: "Ann", 2: "<b>Bo</b>", 3: "Player 3"}
    button(page, "Review").click()
    expect(page.locator("#full-names")).to_contain_text("Seat 3: <b>Bo</b>")
    expect(page.locator("#chances .dot")).to_have_text(["Ann", "greedy", "<b>Bo</b>", "Player 3"])


def test_watching_bots(page, site):
    site.seat(page, ("random", "optimal"), size=2, single_round=True)
    expect(page.locator("#result-title")).to_contain_text("wins!")


def test_how_to_play_follows_the_rules_in_force(page, site):
    told = []
    for rules in ({}, {"wilds_finish": "always", "last_turn": True}):
        site.seat(page, **rules)
        page.reload()
        page.wait_for_selector(".playable")
        button(page, "How to play").click()
        told.append(page.locator("#help").inner_text())
        button(page, "Close").click()
        expect(page).not_to_have_url(re.compile("help"))
    for words, wanted in [("a wild does not count", [True, False]), ("last turn", [False, True])]:
        assert [words in text for text in told] == wanted
    assert not re.search(r"\b(stars?|jokers?)\b", " ".join(told), re.IGNORECASE)


def test_a_full_row_with_a_wild_says_what_it_needs(page, site):
    site.seat(page, size=2, wilds=30)

    def own():
        return site.state(page)["view"]["tableaus"][0]

    play(page, until=lambda: None not in own() and own().count("W") == 1)
    expect(page.locator("#reminder")).to_have_text(f"You still need a real {own().index('W') + 1}.")


def test_a_last_turn_is_announced(page, site):
    site.seat(page, ("human", "human"), ["Ann", "Bo"], size=3, last_turn=True)
    assert "last turn" not in page.locator("#reminder").inner_text()
    play(page, until=lambda: site.state(page)["view"]["last_turn"])
    name = ["Ann", "Bo"][site.state(page)["view"]["to_move"]]
    expect(page.locator("#reminder")).to_contain_text(f"This is {name}'s last turn")


def test_keys_work_wherever_the_focus_is(page, site):
    site.seat(page, size=2)
    assert page.get_by_role("button", name="Slot 2: face down").count() == 1
    assert page.locator(".card:not([aria-label])").count() == 0
    places = ["#speed", "#coach-on", "#log", "#pause", "header .primary"]

    def press(action, **_):
        places.append(places.pop(0))
        page.locator(places[0]).focus()
        page.keyboard.press("dt1234567890"[action])

    play(page, by=press)
    expect(page.locator("#result-title")).to_be_focused()
    expect(page.locator("#speed")).to_have_value("0")


@pytest.mark.parametrize("key", ["Enter", "d"])
def test_a_held_key_plays_once(page, site, key):
    site.seat(page, ("human", "human"), wilds=0)
    page.locator("#stock.playable").focus()
    for _ in range(4):
        page.keyboard.down(key)
        page.wait_for_selector("#stock.playable")
    page.keyboard.up(key)
    assert site.state(page)["version"] == 1


def test_a_double_click_plays_once(page, site):
    site.seat(page, ("human", "human"), wilds=0)

    def click(count, at):
        """The `count`th click of a series, by the page's own clock."""
        page.evaluate("at => { performance.now = () => at; }", at)
        page.locator("#stock.playable").dispatch_event("click", {"detail": count})
        page.wait_for_selector(".playable")
        return site.state(page)["version"]

    assert [click(1, at=0), click(2, at=499), click(3, at=501)] == [1, 1, 2]


def test_a_card_that_cannot_be_played_says_so(page, site):
    site.seat(page)
    page.get_by_role("button", name="Slot 3").click(force=True)
    expect(page.locator("#prompt")).to_have_text("Not that one. Draw a card from the stock.")


@pytest.mark.parametrize("bots", [["greedy"], ["greedy", "random", "numbers_only"]])
def test_own_cards_and_controls_are_in_view_on_every_screen(page, site, bots):
    site.seat(page, ["human", *bots], ["Great-aunt Philomena"] + [None] * len(bots))
    for screen in SCREENS:
        resize(page, screen)
        hidden = out_of_view(page, "#table .card, #pause, header button")
        assert (screen, hidden, is_too_wide(page)) == (screen, [], False)
        assert page.locator("#own .card").first.bounding_box()["width"] >= 40
        before = site.state(page)["version"]
        page.locator(".playable").last.tap()
        page.wait_for_selector(".playable")
        assert site.state(page)["version"] > before


def test_the_coachs_remark_goes_at_its_players_next_turn(page, site):
    site.seat(page, wilds=0)
    play(page, until=page.locator("#discard.playable").count)
    page.keyboard.press("d")
    expect(page.locator("#mistake")).to_contain_text("Mistake (You): ")
    page.locator(".playable").last.click()
    expect(page.locator("#mistake")).to_be_empty()


def test_a_mistakes_cost_is_in_view_beside_a_long_name(page, site):
    site.seat(page, names=["Great-aunt Philomena", None], wilds=0)
    play(page, until=page.locator("#discard.playable").count)
    page.keyboard.press("d")
    expect(page.locator("#mistake")).to_contain_text("points")
    page.wait_for_selector(".playable")
    page.reload()
    expect(page.locator("#mistake")).to_contain_text("points")
    for screen in SCREENS:
        resize(page, screen)
        is_cut = page.locator("#words").evaluate("one => one.scrollHeight > one.clientHeight + 2")
        assert (screen, is_cut, out_of_view(page, "#words, .card, #pause")) == (screen, False, [])


def test_the_coachs_summary_adds_up_as_shown(page, site):
    site.seat(page, ("random", "random", "draw_only"), size=3, single_round=True)
    expect(page.locator("#splits > div")).to_have_count(3)
    columns = [one.locator("b").all_inner_texts() for one in page.locator("#splits > div").all()]
    for *parts, end in columns:
        assert sum(map(Decimal, parts)) == Decimal(end)
    assert sorted(end for *_, end in columns) == ["0.00", "0.00", "100.00"]
