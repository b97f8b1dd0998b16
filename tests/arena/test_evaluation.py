import csv
import json
import math

import numpy as np
import pytest
from helpers import TINY_DECK, last_legal
from PIL import Image

from garbage_env import arena, views

pytestmark = pytest.mark.slow

# From an independent implementation: agents, rules, the first one's rate and its standard error,
# then turns, steps and rounds per match, which are good to 0.2%.
PLAYED = [
    ("greedy random", {}, 0.7779, 0.0007, (309.87, 357.06, 14.643)),
    ("numbers_only greedy", {}, 0.5074, 0.0005, (313.11, 358.38, 15.393)),
    ("greedy draw_only", {}, 0.9698, 0.0004, (272.33, 314.36, 12.527)),
    (
        "greedy greedy",
        {"single_round": True, "fixed_seats": True},
        0.5118,
        0.0004,
        (22.18, 26.76, 1),
    ),
    ("greedy random random random", {}, 0.5944, 0.0016, (715.51, 848.13, 21.692)),
    ("greedy random", {"rules": "classic"}, 0.6729, 0.0007, (174.19, 210.31, 15.338)),
]


@pytest.mark.parametrize(("table", "options", "rate", "error", "lengths"), PLAYED)
def test_results_from_an_independent_implementation(table, options, rate, error, lengths):
    result = arena.play(
        table.split(),
        games=500_000 if "single_round" in options else 120_000,
        luck=False,
        **options,
    )
    found = result.agents[0].win_rate
    assert abs(found.mean - rate) < 3 * math.hypot(error, found.margin / 1.96)
    assert (
        result.turns_per_match,
        result.steps_per_match,
        result.rounds_per_match,
    ) == pytest.approx(lengths, rel=0.003)


def test_luck_adjustment_needs_300_times_fewer_games():
    first = arena.play(["numbers_only", "greedy"], games=2400, paired=False).agents[0]
    assert first.adjusted_win_rate.mean == pytest.approx(0.5074, abs=0.001)
    assert (first.win_rate.margin / first.adjusted_win_rate.margin) ** 2 > 300


@pytest.mark.parametrize("players", [3, 4])
def test_and_10_times_fewer_at_larger_tables(players):
    first = arena.play(
        ["numbers_only", *["greedy"] * (players - 1)], games=480, paired=False
    ).agents[0]
    assert (first.win_rate.margin / first.adjusted_win_rate.margin) ** 2 > 10


def odd(observations, masks):
    """Takes only when the stock is rich in ones, so its play hangs on the counts."""
    return np.where(
        views(observations).stock_pool[:, 0] > 0.5, last_legal(masks), masks.argmax(axis=1)
    )


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (["counter", "greedy"], TINY_DECK),
        (["draw_only", "random"], TINY_DECK | {"opening_discard": True, "last_turn": True}),
        ([odd, "greedy"], TINY_DECK | {"single_round": True}),
        (
            ["greedy", "random", "draw_only"],
            {"copies": 4, "garbage": 0, "wilds": 3, "single_round": True},
        ),
        (
            ["random", *["greedy"] * 3],
            {"copies": 5, "garbage": 0, "size": 2, "opening_discard": True},
        ),
    ],
)
def test_luck_averages_zero_on_decks_that_reshuffle(table, options):
    result = arena.play(table, games=24_000, fixed_seats=True, **options)
    for agent in result.agents:
        luck = agent.win_rate.mean - agent.adjusted_win_rate.mean
        assert abs(luck) < 1.7 * math.hypot(agent.win_rate.margin, agent.adjusted_win_rate.margin)
    assert sum(agent.adjusted_win_rate.mean for agent in result.agents) == pytest.approx(1)


def test_pairing_narrows_the_interval():
    # With two players, adjustment leaves too little luck for pairing to cancel.
    paired, apart = (
        arena.play(["numbers_only", "greedy", "greedy"], games=2400, paired=flag).agents[0]
        for flag in (None, False)
    )
    assert paired.win_rate.margin < 0.85 * apart.win_rate.margin
    assert paired.adjusted_win_rate.margin < 0.85 * apart.adjusted_win_rate.margin


def test_seats_rotate_unless_fixed():
    def first_rate(fixed):
        return (
            arena.play(["greedy", "greedy"], size=[1, 10], games=1000, fixed_seats=fixed)
            .agents[0]
            .win_rate.mean
        )

    assert first_rate(True) > 0.99 and abs(first_rate(False) - 0.5) < 0.02


@pytest.mark.parametrize("table", [["random", "counter"], ["optimal", odd]])
def test_the_seed_alone_decides_the_result(table):
    results = [
        arena.play(table, size=3, games=10_001, seed=seed, workers=n)
        for seed, n in ((1, 1), (1, 3), (2, 1))
    ]
    assert results[0] == results[1]
    assert results[0].agents != results[2].agents and results[0].games == 10_001


def test_the_arena_command(garbage):
    code, out, _ = garbage("arena", "greedy", "numbers-only", "--games", "1e3", "--json")
    data = json.loads(out)
    assert (code, data["games"], data["regret_is_exact"]) == (0, 1000, False)
    assert [agent["name"] for agent in data["agents"]] == ["greedy", "numbers-only"]
    for key in ("win_rate", "adjusted_win_rate", "regret_per_match"):
        rate = data["agents"][0][key]
        assert rate["low"] < rate["mean"] < rate["high"]
    assert "takes a discarded wild" in garbage("arena", "greedy", "random", "--games", "100")[1]


def test_the_leaderboard(garbage, tmp_path):
    files = ["--csv", tmp_path / "board.csv", "--chart", tmp_path / "board.png"]
    data = json.loads(
        garbage(
            "leaderboard", "random", "greedy", "numbers_only", "--games", "2400", "--json", *files
        )[1]
    )
    best, anchor, worst = (agent["rating"] for agent in data["agents"])
    assert [agent["name"] for agent in data["agents"]] == ["numbers_only", "greedy", "random"]
    assert best["low"] > anchor["mean"] == 0 > worst["high"]
    assert best["mean"] == pytest.approx(400 * math.log10(0.5074 / 0.4926), abs=0.6)
    assert len(data["pairings"]) == 6
    assert Image.open(tmp_path / "board.png").width > 400
    assert next(csv.DictReader((tmp_path / "board.csv").open()))["agent"] == "numbers_only"


def test_names_stay_text_in_a_leaderboard(tmp_path):
    board = arena.leaderboard(
        {"=cmd()": "greedy", "$x^$\x1b[2J": "random"}, games=60, size=2, players=3, luck=False
    )
    board.save_csv(tmp_path / "board.csv")
    board.save_chart(tmp_path / "board.svg")
    assert "'=cmd()" in [row[0] for row in csv.reader((tmp_path / "board.csv").open())]
    assert "\x1b" not in str(board)
