"""Luck adjustment and regret by the neural value function, and the arena's check of that regret."""

import itertools
import json
import re

import numpy as np
import pytest

from garbage_env import Rules, arena
from garbage_env.agents import matches
from garbage_env.arena import blocks
from garbage_env.kernel.values import transpositions
from garbage_env.play.session import Session
from garbage_env.values import by_rules

STAYS_PUT = {"wilds_finish": "always", "wilds_bounce": False}
SPARSE = {"copies": 3, "garbage": 30, "wilds": 8, **STAYS_PUT}


@pytest.mark.parametrize(
    ("table", "rules", "lead"),
    [
        ("counter optimal", SPARSE, 0.025),
        ("greedy optimal", "classic", 0.0027),
        ("numbers_only greedy", {}, 0.0074),
    ],
)
@pytest.mark.slow
def test_regret_gives_the_lead(table, rules, lead):
    result = arena.play(table.split(), rules, games=2400)
    first, second = result.agents
    assert first.adjusted_win_rate.mean - 0.5 == pytest.approx(lead, rel=0.15)
    by_regret = second.regret_per_match.mean - first.regret_per_match.mean
    assert by_regret == pytest.approx(lead, rel=0.15)
    assert first.regret_check.lead_by_regret == pytest.approx(by_regret)
    assert result.regret_is_trusted and "passed its check" in str(result)
    assert ("ignores the counts" in " ".join(str(result).split())) == ("optimal" in table)


@pytest.mark.slow
def test_regret_counts_the_numbers_that_are_better_left():
    """At three players the open slot keeps a number from the next player."""
    result = arena.play(["expert", "numbers_only", "numbers_only"], games=2400)
    check, costliest = result.agents[0].regret_check, result.agents[1].mistakes[0]
    assert check.lead > 0.0015 and abs(check.gap.mean) < 0.0008
    assert costliest.kind == "takes a number where a draw is better"
    regrets = [one.regret_per_match.mean for one in result.agents]
    assert regrets == pytest.approx([0, 0.003, 0.003], abs=0.0006)


@pytest.mark.slow
def test_regret_that_ignores_the_counts_fails_its_check(monkeypatch):
    value_fn = by_rules.value_function_for(Rules(**SPARSE))
    value_fn = value_fn._replace(  # That leaves the solved duel.
        value=value_fn.value._replace(weights=0 * value_fn.value.weights)
    )
    for module in (blocks, matches):
        monkeypatch.setattr(module, "value_function_for", lambda rules, *_: value_fn)
    result = arena.play(["optimal", "counter"], SPARSE, games=2400)
    check = result.agents[0].regret_check
    assert check.verdict == "failed" and check.lead < -0.02 and check.lead_by_regret > 0.005
    assert result.regret_is_trusted is False and result.to_dict()["regret_is_trusted"] is False
    assert "Regret is not to be trusted here" in str(result) and "(unreliable)" in str(result)


def test_a_short_run_leaves_the_check_open(garbage):
    assert "too few to check regret" in garbage("arena", "random", "greedy", "--games", 4)[1]
    found = json.loads(garbage("arena", "random", "greedy", "--games", 4, "--json")[1])
    assert found["regret_is_trusted"] is None
    exact = arena.play(["random", "optimal"], games=4, endless_deck=True)
    assert exact.regret_is_trusted and not exact.caveats
    assert arena.play(["random", "greedy"], games=4, luck=False).regret_is_trusted is None


@pytest.mark.parametrize("endless_deck", [False, True])
def test_on_fixed_seats_the_check_allows_for_a_handicap(endless_deck):
    result = arena.play(
        ["random", "greedy"], size=[2, 4], fixed_seats=True, endless_deck=endless_deck
    )
    assert result.regret_is_trusted


def test_the_leaderboard_says_what_optimal_ignores():
    board = arena.leaderboard(["optimal", "greedy"], games=4)
    assert "ignores the counts" in board.to_dict()["caveats"][0] and "expert" in str(board)


@pytest.mark.parametrize(
    ("players", "options", "gain"),
    [
        (2, {}, 3000),
        (3, {}, 300),
        (4, {}, 120),
        (2, {"last_turn": True, "opening_discard": True}, 500),
    ],
)
@pytest.mark.slow
def test_luck_adjustment_spares_matches(players, options, gain):
    result = arena.play(["numbers_only", *["greedy"] * (players - 1)], options, games=1200)
    raw_margin = 1.96 * np.sqrt((players - 1) / result.games) / players
    assert (raw_margin / result.agents[0].adjusted_win_rate.margin) ** 2 > gain


@pytest.mark.parametrize(
    ("table", "rules"),
    [
        ("numbers_only greedy greedy greedy", {"size": 4}),
        ("counter greedy random", {"copies": 4, "garbage": 1, "wilds": 3, **STAYS_PUT}),
        ("expert greedy", {"size": 5, "last_turn": True, "next_starter": "rotate"}),
        ("numbers_only greedy greedy", {"size": 3, "endless_deck": True}),
    ],
)
def test_the_transposition_table_changes_no_result(table, rules, monkeypatch):
    tables = []

    def noted(*arguments):
        tables.append(by_rules.value_function_for(*arguments))
        return tables[-1]

    monkeypatch.setattr(matches, "value_function_for", noted)
    with_table = arena.play(table.split(), rules, games=120, workers=1)
    assert np.count_nonzero(tables[-1].transpositions["key"]) > 1000
    monkeypatch.setattr(transpositions, "ENTRIES", 1)
    assert arena.play(table.split(), rules, games=120, workers=1).to_dict() == with_table.to_dict()


@pytest.mark.slow
def test_at_four_players_the_adjusted_rate_covers_the_raw_truth():
    table, rules = ["greedy", "random", "numbers_only", "greedy"], Rules(players=4, size=2)
    truth = arena.play(table, rules, games=2_000_000, seed=10**6, luck=False).agents[0].win_rate
    runs = [arena.play(table, rules, games=200, seed=seed, workers=1) for seed in range(400)]
    means, lows, highs = np.transpose([run.agents[0].adjusted_win_rate for run in runs])
    error = np.hypot(means.std() / np.sqrt(len(means)), truth.margin / 1.96)
    assert abs(means.mean() - truth.mean) < 3 * error
    assert 0.92 <= np.mean((lows <= truth.mean) & (truth.mean <= highs)) <= 0.995


def test_a_choice_that_symmetry_ties_is_no_mistake():
    """Where each player lacks one number, and not the same one, an extra card helps both alike."""
    picky, greedy = arena.play(["numbers_only", "greedy"], games=1000).agents
    times = {mistake.kind: mistake.times_per_match for mistake in picky.mistakes}
    assert (
        times.get("leaves a discarded wild", 0) < 0.01 < times["unclear: within the values' error"]
    )
    assert greedy.mistakes[0].kind == "takes a discarded wild"


def test_copies_of_one_agent_cannot_pass_the_check():
    result = arena.play(["greedy"] * 2, games=4000, size=3)
    assert result.regret_is_trusted is None and "Among copies" in str(result)


def test_replay_marks_the_draw_and_not_its_reshuffle(garbage, tmp_path):
    file = tmp_path / "matches.jsonl"
    table, rules = ["draw_only"] * 2, {"copies": 3, "garbage": 0, "wilds": 0}
    arena.play(table, rules, games=2, luck=False, record=file)
    lines = garbage("replay", file)[1].splitlines()
    after = [then for line, then in itertools.pairwise(lines) if line.endswith("a new stock.")]
    assert any("Mistake" in line for line in after) and "stock. Mistake" not in "".join(lines)


def test_a_cost_within_the_error_is_no_mistake():
    rules, judged, called = Rules(**SPARSE), [], 0
    session = Session(rules, [None, None], seed=0)
    while not session.game.is_over:
        action = session.game.legal_actions()[-1]
        judged.append(session.coach.judge()[action])
        assert bool(session.play(action).mistake) == judged[-1].is_mistake
        called += judged[-1].is_mistake
    close = [cost for cost, is_mistake in judged if cost and not is_mistake]
    assert called and close and max(close) < 0.002
    one = arena.play(["greedy", "counter"], rules, games=200).agents[0]
    assert "unclear: within the values' error" in [mistake.kind for mistake in one.mistakes]
    assert sum(kind.cost_per_match for kind in one.mistakes) == pytest.approx(
        one.regret_per_match.mean
    )
    assert not re.search("unclear", str(arena.play(["random"] * 2, games=200, endless_deck=True)))
