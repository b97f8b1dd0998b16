"""Which differences between grades are real, and how grades and ratings are printed."""

import dataclasses

import numpy as np
import pytest

from garbage_env import Rules, arena
from garbage_env.arena import Estimate, Grade, Grades, Leaderboard, Pairing, grading
from garbage_env.arena.differences import clear_leads
from garbage_env.arena.grader import Played
from garbage_env.output.text import width_of
from garbage_env.parallel.worker import Outcome


@pytest.mark.parametrize("verdict", ["passed", "undecided", "failed"])
def test_a_regret_that_failed_its_check_is_left_out(verdict):
    result = arena.play(["greedy", "random"], games=2).agents[0]
    check = result.regret_check._replace(verdict=verdict)
    played = Played(dataclasses.replace(result, regret_check=check), np.zeros(1), ())
    grade = grading._unranked("a", Outcome((played, False)))
    assert ("regret_per_match" in grade.to_dict()) == (verdict != "failed")


def test_equal_agents_are_seldom_told_apart_and_real_leads_are_found():
    chooser, false_alarms = np.random.default_rng(0), 0
    for _ in range(200):  # Each loses the same on average: some often, some seldom and much.
        luck = chooser.normal(0.5, 0.02, 500)
        equals = [
            luck - (chooser.random(500) < chance) * 0.001 / chance
            for chance in (1, 0.5, 0.1, 0.01) * 3
        ]
        false_alarms += clear_leads(equals).any()
    assert false_alarms <= 10
    leads = clear_leads([*equals[:2], equals[1] - chooser.uniform(0, 0.002, 500)])
    assert np.argwhere(leads).tolist() == [[0, 2], [1, 2]]


NAMES = [
    f"/a/long/way/to/the/class/{name}/bot.py:agent"
    for name in ("李小龍" * 12, "x\x1b[2J", *range(58))
]


def test_the_table_fits_80_columns_and_loses_no_name():
    rate, many = Estimate(1, 1, 1), tuple(range(2, 61, 2))
    listed = [
        Grade(name, "ok", rate, rate, rate, at + 1, "above", many, notes={"prints": "y" * 300})
        for at, name in enumerate(NAMES)
    ]
    listed.append(Grade("z", "failed", cause="the baseline failed", error="word " * 99))
    text = str(Grades(Rules(size=[1, 2]), NAMES[0], 10**9, 2**63, tuple(listed)))
    assert width_of(text) <= 80 and "\x1b" not in text
    assert "Paths are in /a/long/way/to/the/class/" in text and "57/bot.py:agent" in text


@pytest.mark.parametrize("count", [2, 8, 60])
def test_a_leaderboard_fits_too(count):
    names, rate = NAMES[:count], Estimate(-1234.5, -2345.6, -123.4)
    pairings = [Pairing(one, other, Estimate(1, 1, 1)) for one in names for other in names]
    text = str(Leaderboard(Rules(), 1000, names[0], dict.fromkeys(names, rate), tuple(pairings)))
    assert width_of(text) <= 80 and text.count("-1234.5") == count
    assert text.count("100.00%") == (count * (count - 1) if count < 9 else 0)
