"""Intervals hold the truth, and nothing that cannot be true."""

import json
import math

import numpy as np
import pytest

from garbage_env import Rules, arena
from garbage_env.arena import Estimate, elo
from garbage_env.arena.intervals import Moments


def covered(estimates, truth):
    return np.mean([low <= truth <= high for _, low, high in estimates])


@pytest.fixture(scope="module")
def truth():
    result = arena.play(["greedy", "random"], size=2, games=200_000, seed=10**6)
    return result.agents[0].adjusted_win_rate.mean


@pytest.mark.parametrize(
    ("keywords", "seeds", "most"),
    [
        # These cover near 98%, which 300 seeds cannot tell from 99%.
        ({"games": 200, "paired": False}, 1500, 0.99),
        ({"games": 200}, 1500, 0.99),
        ({"games": 7}, 300, 1),
        ({"precision": 0.008}, 300, 0.99),
        ({"until_decided": True}, 300, 1),
    ],
)
@pytest.mark.slow
def test_intervals_cover(truth, keywords, seeds, most):
    table, rules = ["greedy", "random"], Rules(size=2)
    firsts = [arena.play(table, rules, seed=seed, **keywords).agents[0] for seed in range(seeds)]
    assert covered([first.win_rate for first in firsts], truth) >= 0.92
    assert 0.92 <= covered([first.adjusted_win_rate for first in firsts], truth) <= most


@pytest.mark.slow
def test_until_decided_seldom_calls_equal_agents_different():
    runs = [
        arena.play(
            ["greedy", "greedy"], size=1, games=20_000, seed=seed, luck=False, until_decided=True
        )
        for seed in range(100)
    ]
    assert sum(run.stopped == "decided" for run in runs) <= 5


def test_early_stops():
    assert arena.play(["numbers_only", "greedy"], until_decided=True).games <= 1200
    result = arena.play(["numbers_only", "greedy"], precision=0.001)
    assert (
        result.stopped == "precision"
        and 0.0005 < result.agents[0].adjusted_win_rate.margin <= 0.001
    )


def test_no_spread_is_not_certainty():
    moments = Moments(group=1)
    moments.add(np.full(100, 0.5))
    assert 0.01 < moments.estimate(0.025).margin < 0.03
    for games in (1, 2, 3):
        first = arena.play(["greedy", "draw_only"], games=games).agents[0]
        assert min(first.win_rate.margin, first.adjusted_win_rate.margin) > 0.3


@pytest.mark.parametrize(
    ("sizes", "games"), [([1, 3], 101), ([1, 10], 5), ([1, 2, 4], 32), ([1, 3], 1), ([1, 4, 4], 2)]
)
def test_a_cut_rotation_does_not_tilt_a_handicap(sizes, games):
    table = ["greedy"] * len(sizes)
    results = [arena.play(table, size=sizes, games=games, seed=seed) for seed in range(40)]
    assert {result.games for result in results} == {games}
    for seat in range(len(sizes)):
        for kind in ("win_rate", "adjusted_win_rate"):
            rates = [getattr(result.agents[seat], kind) for result in results]
            assert covered(rates, 1 / len(sizes)) >= 0.9


def test_what_a_cut_rotation_counts_towards():
    whole, cut = (arena.play(["random", "greedy"], size=[3, 4], games=n) for n in (100, 101))
    for one, other in zip(whole.agents, cut.agents, strict=True):
        assert (one.adjusted_win_rate, one.mistakes) == (other.adjusted_win_rate, other.mistakes)
        costs = sum(mistake.cost_per_match for mistake in other.mistakes)
        assert costs == pytest.approx(other.regret_per_match.mean)
    wins = [round(agent.win_rate.mean * 101, 9) for agent in cut.agents]
    assert sum(wins) == 101 and wins[0].is_integer()
    assert "cut short" in str(cut) and "cut short" not in str(whole)


@pytest.mark.parametrize("games", [1, 2, 3, 6, 20, 100])
@pytest.mark.slow
def test_rates_are_shares_and_regret_stays_within_reason(games):
    for seed in range(30):
        for agent in arena.play(["draw_only", "greedy"], games=games, seed=seed).agents:
            for rate in (agent.win_rate, agent.adjusted_win_rate):
                assert 0 <= rate.low <= rate.mean <= rate.high <= 1 and rate.margin > 0.005
            regret = agent.regret_per_match
            assert 0 <= regret.low <= regret.mean <= regret.high <= max(1, regret.mean * games)


@pytest.mark.slow
def test_lopsided_tables_cover():
    # 3,000,000 matches gave 1.6e-5, raw and adjusted. The spread is in a few near-wins.
    firsts = [
        arena.play(["draw_only", "greedy"], size=[10, 3], fixed_seats=True, games=300, seed=seed)
        .agents[0]
        .adjusted_win_rate
        for seed in range(100)
    ]
    assert covered(firsts, 1.6e-5) >= 0.94


@pytest.mark.parametrize("samples", [10, 50, 400])
def test_a_long_tail_is_covered(samples):
    estimates = []
    for values in np.random.default_rng(0).lognormal(-5, 1.5, (400, samples)):
        moments = Moments(group=1)
        moments.add(values)
        estimates.append(moments.estimate(0.025))
    assert covered(estimates, math.exp(-5 + 1.5**2 / 2)) >= 0.94


def test_a_handicap_that_rotates_is_pointed_out(garbage):
    def said(command, *more):
        arguments = [command, "greedy", "random", "--games", 4, "--no-luck", *more]
        data = json.loads(garbage(*arguments, "--json")[1])
        return "rotates with the seats" in garbage(*arguments)[1], data["handicap_rotates"]

    for command in ("arena", "leaderboard"):
        assert said(command, "--rule", "size=3,7") == (True, True)
        assert said(command, "--rule", "size=3,3") == (False, False)
    assert said("arena", "--rule", "size=3,7", "--fixed-seats") == (False, False)


@pytest.mark.parametrize("games", [20, 100])
@pytest.mark.slow
def test_a_weak_agents_rating_covers(games):
    table = ["draw_only", "greedy"]
    boards = [arena.leaderboard(table, games=games, seed=seed) for seed in range(80)]
    assert (
        covered([board.ratings["draw_only"] for board in boards], 400 * math.log10(0.0302 / 0.9698))
        >= 0.93
    )
    rates = [pairing.win_rate for board in boards for pairing in board.pairings]
    assert all(0 <= rate.low <= rate.mean <= rate.high <= 1 for rate in rates)


def test_ratings_from_known_rates():
    def fitted(*rates, players=2):
        pairs = [("a", "b"), ("c", "b"), ("a", "c")]
        pairings = [
            elo.Pairing(*pair, Estimate(rate, max(rate - 0.02, 0), rate + 0.02))
            for pair, rate in zip(pairs, rates, strict=False)
        ]
        return elo.fit("abc"[: min(len(rates) + 1, 3)], "b", pairings, players, 1000)

    expected = [400 * math.log10(rate / (1 - rate)) for rate in (0.1, 0.08, 0.12)]
    assert fitted(0.1)["a"] == pytest.approx(expected, abs=0.02)
    assert fitted(0.0)["a"][1:] == pytest.approx((-elo.UNBOUNDED, -674), abs=1)
    three = fitted(4 / 6, 2 / 4, 4 / 8, players=3)  # Strengths of 4, 1 and 2.
    assert [one.mean for one in three.values()] == pytest.approx(400 * np.log10([4, 2, 1]))


def test_less_than_a_rotation_bounds_no_rating():
    board = arena.leaderboard(["greedy", "counter", "random"], games=1, size=[1, 10])
    assert str(board).count("(no bound to no bound)") == 2
