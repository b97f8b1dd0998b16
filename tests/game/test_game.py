"""Snapshots, clones and resampling."""

import copy
import json
import pickle

import numpy as np
import pytest
from helpers import (
    SAMPLES,
    TINY_DECK,
    hidden,
    rule_sets,
    stored,
    until_reshuffled,
    wander,
    with_hidden_cards_shuffled,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from garbage_env import Game, IllegalActionError, InputError, StateError

DOCUMENTED = (
    "format",
    "rules",
    "round",
    "sizes",
    "to_move",
    "phase",
    "winner",
    "tableaus",
    "stock",
    "discards",
)


@settings(max_examples=80)
@given(rule_sets(), st.integers(0, 99), st.integers(0, 300))
def test_copies_go_on_identically_and_independently(rules, seed, steps):
    game = wander(Game(rules, seed), steps)
    before = game.snapshot()
    resumed = Game.from_snapshot(json.loads(json.dumps(before)))
    copies = [
        game.clone(),
        copy.copy(game),
        copy.deepcopy(game),
        pickle.loads(pickle.dumps(game)),
        resumed,
    ]
    assert np.array_equal(resumed.observe(0), game.observe(0))
    endings = [wander(one, 400, seed).snapshot() for one in copies]
    assert game.snapshot() == before
    assert endings == [wander(game, 400, seed).snapshot()] * len(copies)


@settings(max_examples=80)
@given(rule_sets(), st.integers(0, 99), st.integers(0, 300))
def test_resampling_keeps_what_is_public_and_ignores_what_is_hidden(rules, seed, steps):
    game = wander(Game(rules, seed), steps)
    twin = Game.from_snapshot(with_hidden_cards_shuffled(game.snapshot(), seed) | {"key": "f" * 16})
    drawn = game.resample(5)
    for other in (twin, drawn, Game.from_snapshot(drawn.snapshot())):
        assert other.legal_actions() == game.legal_actions()
        assert other.snapshot()["discards"] == game.snapshot()["discards"]
        for seat in range(rules.players):
            assert np.array_equal(other.observe(seat), game.observe(seat))
    assert twin.resample(5).snapshot() == drawn.snapshot()
    assert (
        wander(Game.from_snapshot(drawn.snapshot()), 200).snapshot()
        == wander(drawn, 200).snapshot()
    )


def test_resampling_after_a_reshuffle_varies_within_each_pool():
    games = (until_reshuffled(Game(seed=seed, **TINY_DECK)) for seed in range(100))
    game = next(game for game in games if len(set(map(str, hidden(game.snapshot())))) > 3)
    true = game.snapshot()
    drawn = [game.resample(seed).snapshot() for seed in range(20)]
    assert len({tuple(one["stock"]) for one in drawn}) > 10
    assert len({str(hidden(one)) for one in drawn}) > 5
    assert all(sorted(map(str, one["stock"])) == sorted(map(str, true["stock"])) for one in drawn)


def test_later_deals_do_not_depend_on_the_play():
    decks = []
    for policy_seed in range(3):
        game = Game(seed=8)
        while game.snapshot()["round"] == 1:
            wander(game, 1, policy_seed := policy_seed + 3)
        dealt = game.snapshot()
        decks.append([held["card"] for held in hidden(dealt)] + dealt["stock"])
    assert decks[0] == decks[1] == decks[2]


def test_a_snapshot_needs_only_the_documented_keys():
    game = wander(Game(seed=2), 9)
    bare = {key: game.snapshot()[key] for key in DOCUMENTED} | {"rules": {"players": 2}}
    assert np.array_equal(Game.from_snapshot(bare).observe(), game.observe())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "newer"),
        ({"stock": []}, "of card"),
        ({"discards": [11]}, "a card is"),
        ({"to_move": 2}, "to_move"),
        ({"sizes": [10, 9]}, "tableau"),
        ({"phase": "over"}, "winner"),
        ({"winner": 0}, "winner"),
        ({"finisher": 1}, "finisher"),
        ({"tableaus": None}, "tableaus"),
        ({"stok": []}, "did you mean 'stock'"),
    ],
)
def test_broken_snapshots_are_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        Game.from_snapshot(Game(seed=0).snapshot() | change)


@pytest.mark.parametrize("action", [1, 5, 12, -1, 0.0, True, "0", None, [0], 2**80])
def test_a_bad_action_changes_nothing(action):
    game = Game(seed=0)
    with pytest.raises(IllegalActionError):
        game.step(action)
    assert game.snapshot() == Game(seed=0).snapshot()


def test_no_step_follows_the_end():
    game = wander(Game(seed=0, size=1), 1000)
    assert game.winner in (0, 1) and game.legal_actions() == []
    with pytest.raises(StateError):
        game.step(0)


def test_a_stored_snapshot_of_format_1_goes_on_as_it_did():
    ending = wander(Game.from_snapshot(SAMPLES / "snapshot-1.json"), 10_000).snapshot()
    expected = stored((SAMPLES / "snapshot-1-ending.json").read_text()) | {"format": 2}
    assert stored(json.dumps(ending)) == expected
