"""Reviewing a record on the page."""

import dataclasses
import re

import pytest
from helpers import SAMPLES
from pages import (
    SCREENS,
    button,
    check,
    is_too_wide,
    needs_chromium,
    out_of_view,
    resize,
    second_tab,
)
from PIL import Image
from playwright.sync_api import expect

from garbage_env import Game, records
from garbage_env.play.coach import Coach
from garbage_env.records.matches import Replay

pytest_plugins = ["pages"]
pytestmark = [needs_chromium, pytest.mark.slow]

SAMPLE = SAMPLES / "record-1.jsonl"


def choose(page, file):
    page.locator("#record-file").set_input_files(file)


def review(page, site, file=SAMPLE):
    site.seat(page)
    choose(page, file)
    expect(page.locator("#round")).to_contain_text("step 1 of")


def go_to_match(page, number):
    page.locator("#match-number").fill(str(number))
    page.keyboard.press("Enter")


def shows(page, match, step=1):
    expect(page.locator("#round")).to_contain_text(f"step {step} of {len(match.actions)}")
    expect(page.locator("#own .seat")).to_be_visible()


def write(file, *lines):
    file.write_text("\n".join(one if isinstance(one, str) else one.to_line() for one in lines))
    return file


@pytest.fixture(scope="module")
def matches():
    return list(records.read(SAMPLE))


def test_every_view_has_an_address(page, site, matches):
    review(page, site)
    go_to_match(page, 3)
    shows(page, matches[2])
    for _ in range(5):
        page.keyboard.press("ArrowRight")
    expect(page).to_have_url(re.compile("/3/5$"))
    table = page.locator("#table").inner_text()
    page.reload()
    for tab in (page, second_tab(page)):
        expect(tab.locator("#table")).to_have_text(table, use_inner_text=True)
    button(page, "Your match").click()
    page.wait_for_selector(".playable")
    page.go_back()
    expect(page.locator("#table")).to_have_text(table, use_inner_text=True)
    page.go_back()
    shows(page, matches[0])
    expect(page.locator("#match-number")).to_have_value("1")
    page.go_back()
    expect(page.locator("#stock.playable")).to_be_visible()


def test_a_link_keeps_its_place_through_a_restart(page, site):
    review(page, site)
    button(page, "Next mistake").click()
    expect(page).not_to_have_url(re.compile("/0$"))
    place = page.locator("#round").inner_text()
    site.restart()
    page.reload()
    expect(page.locator("#notices")).to_contain_text("Open its file again")
    choose(page, SAMPLE)
    expect(page.locator("#round")).to_have_text(place)
    expect(page.locator("#notices")).to_be_empty()


def test_a_match_that_was_asked_for_while_the_server_was_gone_comes_with_it(page, site, matches):
    review(page, site)
    page.route("**/api/**", lambda route: route.abort())
    go_to_match(page, 2)
    expect(page.locator("#blank")).to_have_text("Match 2 could not be opened.")
    page.unroute("**/api/**")
    check(page)
    shows(page, matches[1])


def test_the_costliest_mistake_is_one_click_away_and_marked(page, site, matches):
    replay, costs = Replay(matches[0]), {}
    coach = Coach(replay.game)
    for step, (action, moves) in enumerate(replay.steps(), 1):
        if replay.game.to_move == 0 and coach.judge()[action].is_mistake:
            costs[step] = coach.judge()[action].cost
        list(moves)
    review(page, site)
    expect(page.locator("#mistakes h3").first).to_have_text(f"draw_only: {len(costs)} mistakes")
    listed = page.locator("#mistakes ol").first.locator("button")
    steps = [int(re.search(r"step (\d+)", text)[1]) for text in listed.all_inner_texts()]
    assert steps == sorted(costs, key=costs.get, reverse=True) != sorted(costs)
    listed.first.click()
    shows(page, matches[0], steps[0])
    expect(page.locator("#mistake")).to_contain_text(f"{100 * max(costs.values()):.2f} points")
    expect(page.locator("[data-mark=played]")).to_have_id("stock")
    expect(page.locator("[data-mark=best]")).to_have_id("discard")
    button(page, "Next card").click()
    expect(page.locator("[data-mark]")).to_have_count(0)


def test_the_match_under_review_can_be_downloaded(page, site, matches):
    review(page, site)
    go_to_match(page, 2)
    shows(page, matches[1])
    with page.expect_download() as download:
        button(page, "Download this match").click()
    assert list(records.read(download.value.path())) == [matches[1]]


def test_the_chart_and_the_splits_have_every_seat(page, site, matches):
    review(page, site)
    go_to_match(page, 2)
    shows(page, matches[1])
    expect(page.locator("#splits > div")).to_have_count(3)
    curves = page.locator("#chart polyline").evaluate_all(
        "all => all.map((curve) => [...curve.points].map(({ y }) => y))"
    )
    assert [len(curve) for curve in curves] == [len(matches[1].actions) + 1] * 3
    assert min(range(3), key=lambda seat: curves[seat][-1]) == matches[1].winner
    page.locator("#chart").click()
    step = int(re.search(r"step (\d+)", page.locator("#round").inner_text())[1])
    assert step / len(matches[1].actions) == pytest.approx(0.45, abs=0.1)


def test_an_agent_keeps_one_label_and_names_stay_text(page, site, matches, tmp_path):
    long = [f"experiments/winter/{seed}/checkpoints/the-very-last-one" for seed in ("s1", "s2")]
    tables = [long, long[::-1], ["<img src=x>", long[0]]]
    named = [dataclasses.replace(matches[0], agents=tuple(names)) for names in tables]
    review(page, site, write(tmp_path / "<i>.jsonl", *named))
    for number, labels in enumerate([["s1", "s2"], ["s2", "s1"], ["<img src=x>", "s1"]], 1):
        go_to_match(page, number)
        expect(page.locator("#chances .dot")).to_contain_text(labels)
    expect(page.locator("#record-name")).to_have_text("<i>.jsonl")
    assert page.locator("img, i").count() == 0


def test_a_wrong_file_gets_its_name_and_the_true_cause(page, site, tmp_path):
    Image.new("RGB", (4, 4)).save(tmp_path / "holiday.png")
    write(tmp_path / "results.json", '{\n"win_rate": 0.5\n}')
    write(tmp_path / "empty.jsonl")
    site.seat(page)
    for name, cause in [("holiday.png", "PNG"), ("results.json", "JSON"), ("empty.jsonl", "empty")]:
        choose(page, tmp_path / name)
        expect(page.locator("#notices")).to_contain_text(re.compile(f"{name} is .*{cause}"))
    expect(page.locator("#stock.playable")).to_be_visible()
    choose(page, SAMPLE)
    expect(page.locator("#notices")).to_be_empty()


def test_a_bad_line_blocks_no_other_match(page, site, matches, tmp_path):
    review(
        page, site, write(tmp_path / "a.jsonl", matches[0], matches[1].to_line()[:300], matches[2])
    )
    go_to_match(page, 2)
    expect(page.locator("#blank")).to_contain_text(re.compile("a.jsonl, line 2: .*cut short"))
    expect(page.locator("#own .seat")).to_be_hidden()
    go_to_match(page, 3)
    shows(page, matches[2])


def test_a_file_that_changes_on_disk_is_not_a_lost_server(page, site, matches, tmp_path):
    file = write(tmp_path / "games.jsonl", *matches)
    review(page, site, file)
    write(file, matches[0])
    go_to_match(page, 3)
    shows(page, matches[2])

    # Between the choice of the file and its upload:
    page.evaluate("""() => {
      const send = fetch, later = new Promise((go) => (window.upload = go));
      window.fetch = (path, how) => (how.method === "POST" ? later : Promise.resolve()).then(() => send(path, how));
    }""")
    choose(page, file)
    file.unlink()
    page.evaluate("upload()")
    expect(page.locator("#notices")).to_contain_text("games.jsonl has changed or moved")
    assert "server" not in page.locator("#notices").inner_text()


def test_a_record_of_ten_thousand_whole_matches_opens(page, site, matches, tmp_path):
    recorder = records.Recorder(Game(seed=0), agents=["a", "b"])
    while not recorder.game.is_over:
        recorder.step(recorder.game.legal_actions()[-1])
    review(
        page, site, write(tmp_path / "a.jsonl", *[recorder.match().to_line()] * 9999, matches[1])
    )
    expect(page.locator("#match-count")).to_have_text("of 10,000")
    go_to_match(page, 10_000)
    shows(page, matches[1])


def test_the_match_box_agrees_with_the_table(page, site, matches):
    review(page, site)
    for typed in (4, 0, 1.5, ""):
        go_to_match(page, typed)
        expect(page.locator("#notices")).to_contain_text("has matches 1 to 3")
        expect(page.locator("#match-number")).to_have_value("1")
    late = []
    page.route("**/matches/2", lambda route: late.append(route))
    go_to_match(page, 2)
    expect(page.locator("#own .seat")).to_be_hidden()
    go_to_match(page, 3)
    shows(page, matches[2])
    with page.expect_request_finished():
        late.pop().continue_()
    check(page)
    shows(page, matches[2])
    expect(page.locator("#match-number")).to_have_value("3")


def test_controls_stay_in_view_and_never_move_between_steps(page, site):
    review(page, site)
    for screen in SCREENS:
        resize(page, screen)
        layouts = page.evaluate("""() => {
          const slider = document.getElementById("position"), seen = new Set();
          const controls = [...document.querySelectorAll("#stepper :is(button, input), #mistakes")];
          for (let card = 0; card <= slider.max; card += 3) {
            slider.value = card;
            slider.dispatchEvent(new Event("input"));
            seen.add(JSON.stringify(controls.map((one) => one.getBoundingClientRect())));
          }
          return seen.size;
        }""")
        hidden = out_of_view(page, "#stepper :is(button, input), #own .card, header button")
        assert (screen, layouts, hidden, is_too_wide(page)) == (screen, 1, [], False)
