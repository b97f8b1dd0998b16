"""The form for a new match."""

import pytest
from pages import SCREENS, button, check, needs_chromium, out_of_view, resize
from playwright.sync_api import expect

from garbage_env import Rules, agents

pytest_plugins = ["pages"]
pytestmark = [needs_chromium, pytest.mark.slow]


def dealt(page, site):
    button(page, "Deal").click()
    expect(page.locator("#own .seat")).to_be_visible()
    return site.state(page)


def test_choices_last_through_a_new_preset_and_a_reload(page, site):
    page.goto(site.address)
    page.get_by_label("Players").select_option("3")
    page.get_by_label("Name on seat 1").fill("Ann")
    page.get_by_role("combobox", name="Seat 3").select_option("random")
    page.get_by_text("More rules").click()
    page.get_by_label("Everyone gets a last turn").check()
    page.get_by_label("Each seat has its own number of cards").check()
    page.get_by_label("Cards for seat 1").fill("4")
    page.locator("#preset").select_option("classic")
    page.reload()
    expect(page.locator("#rules-to-deal")).to_contain_text("seat by seat: 4, 10, 10.")
    state = dealt(page, site)
    wanted = Rules.preset("classic", players=3, size=[4, 10, 10], last_turn=True)
    assert (state["rules"], state["names"]) == (wanted.to_dict(), ["Ann", "greedy", "random"])
    expect(page.locator("aside .rules-in-words")).to_contain_text("everyone else gets a last turn")


def test_an_impossible_choice_is_explained_at_its_field_in_the_forms_words(page, site):
    page.goto(site.address)
    page.get_by_text("More rules").click()
    bounce, advice = page.get_by_label("A number frees the wild"), page.locator("#advice")
    bounce.uncheck()
    button(page, "Deal").click()
    expect(bounce).to_be_focused()
    expect(page.locator("label:has([data-rule=wilds_bounce]) + #advice")).to_be_in_viewport()
    assert "_" not in advice.inner_text() and '"Wilds count for a finish"' in advice.inner_text()
    page.get_by_label("Wilds count for a finish").select_option(label="Always")
    expect(advice).to_be_hidden()

    page.get_by_label("Cards to start with").fill("11")
    expect(page.locator("#sizes + #advice")).to_contain_text("1 to 10 cards")
    button(page, "Undo my changes to these rules").click()
    page.get_by_label("Name on seat 1").fill("Greedy")
    expect(page.get_by_label("Name on seat 1")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Name on seat 1").fill("")
    assert dealt(page, site)["rules"] == Rules().to_dict()


def test_how_to_play_is_told_while_the_form_is_wrong(page, site):
    page.goto(site.address)
    page.locator("#preset").select_option("classic")
    page.get_by_label("Cards to start with").fill("12")
    page.reload()
    expect(page.locator("#advice")).to_contain_text("1 to 10 cards")
    button(page, "Close").click()
    expect(page.locator("#home .how-to-play")).to_contain_text("Wilds count.")


def test_a_second_enter_on_deal_does_nothing(page, site):
    page.goto(f"{site.address}#?help")
    button(page, "Close").click()
    button(page, "New game").click()
    held = []
    page.route("**/api/matches/*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/matches/*"):
        page.keyboard.press("Enter")
    page.keyboard.press("Enter")  # Before the table is there, and then after.
    held.pop().continue_()
    page.wait_for_selector(".playable")
    page.keyboard.press("Enter")
    check(page)
    assert (site.state(page)["version"], page.locator("dialog[open]").count()) == (0, 0)


def test_a_last_turn_that_cannot_come_is_explained(page, site):
    page.goto(site.address)
    page.get_by_text("More rules").click()
    page.get_by_label("Everyone gets a last turn").check()
    page.get_by_label("Just one round").check()
    expect(page.locator("#rules-to-deal")).to_contain_text("Nobody gets a last turn")


def test_each_bot_and_preset_has_a_line_of_its_own(page, site):
    page.goto(site.address)
    lines = set()
    for name in agents.NAMES:
        page.get_by_role("combobox", name="Seat 2").select_option(name)
        lines.add(page.locator("#seats .quiet").last.inner_text())
    for preset in ("classic", "regal"):
        page.locator("#preset").select_option(preset)
        lines.add(page.locator("#about-preset").inner_text())
    assert len(lines - {""}) == len(agents.NAMES) + 2
    page.get_by_text("More rules").click()
    page.get_by_label("Wilds count for a finish").select_option(label="Always")
    expect(page.locator("#about-preset")).to_contain_text("your own rules for wilds")


def test_closing_the_form_leaves_a_page_to_go_on_from(page, site):
    page.goto(site.address)
    with page.expect_file_chooser():
        page.locator("#new").get_by_role("button", name="Open record").click()
    page.keyboard.press("Escape")
    expect(page.locator("#home")).to_contain_text("Each slot wants its own number")
    button(page, "Set up a game").click()
    assert dealt(page, site)["version"] == 0


def test_the_forms_buttons_are_in_view_on_every_screen(page, site):
    page.goto(site.address)
    page.get_by_label("Players").select_option("4")
    for screen in SCREENS:
        resize(page, screen)
        assert (screen, out_of_view(page, "#new .bar button")) == (screen, [])
        assert page.locator("#new").evaluate("form => form.scrollWidth <= form.clientWidth")
