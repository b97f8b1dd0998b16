"""`Game.from_observation`, and the search agent that is built on it."""

import collections
import contextlib
import runpy

import numpy as np
import pytest
from helpers import ROOT, TINY_DECK, last_legal, make_vec, rule_sets, same, until_reshuffled, wander
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import garbage_env
from garbage_env import Game, InputError, arena, batch_env, records
from garbage_env.game import batches
from garbage_env.game.observations import SLICES


@settings(max_examples=150)
@given(rule_sets(), st.integers(0, 99), st.integers(0, 150))
@pytest.mark.slow
def test_it_is_true_to_each_seats_view_and_plays_to_the_end(rules, seed, steps):
    game = wander(Game(rules, seed), steps, seed)
    for seat in range(rules.players):
        dealt = Game.from_observation(game.observe(seat), seed)
        for place in range(rules.players):
            assert same(dealt.observe(place), game.observe((seat + place) % rules.players))
        assert dealt.legal_actions() == game.legal_actions()
        assert dealt.rules == rules.replace(size=10)
        assert game.winner is None or dealt.winner == (game.winner - seat) % rules.players
    snapshot = wander(dealt, 200).snapshot()
    assert Game.from_snapshot(snapshot).snapshot() == snapshot


@settings(max_examples=30)
@given(rule_sets(), st.sampled_from([{}, {"observation": "recent"}, {"covers_others": True}]))
def test_an_envs_observations_pass_the_check(rules, keywords):
    env = make_vec(2, rules=rules, skip_forced=True, **keywords)
    steps = [env.reset(seed=0)[0]] + [
        env.step(last_legal(env.action_masks()))[0] for _ in range(30)
    ]
    assert batches.first_fault(np.concatenate(steps), check_counts=not keywords) is None
    assert batches.first_fault(steps[-1] * 0.99, check_counts=not keywords)


def pools(game):
    snapshot = game.snapshot()
    hidden = [held["card"] for one in snapshot["tableaus"] for held in one if not held["up"]]
    return [collections.Counter(one) for one in (hidden, snapshot["stock"], snapshot["discards"])]


@pytest.mark.parametrize("seed", range(5))
def test_right_after_a_reshuffle_each_card_is_in_its_own_pool(seed):
    game = until_reshuffled(Game(TINY_DECK, seed))
    assert not game.is_over and pools(Game.from_observation(game.observe(0), 1)) == pools(game)


def test_the_seed_alone_deals_the_hidden_cards_and_fairly():
    observation = wander(Game(seed=0), 30).observe()
    snapshots = [Game.from_observation(observation, seed).snapshot() for seed in range(600)]
    assert Game.from_observation(observation.tolist(), 0).snapshot() == snapshots[0] != snapshots[1]
    unseen = observation[SLICES["stock_pool"]].astype(float) * garbage_env.Rules().deck
    drawn = collections.Counter(one["stock"][0] for one in snapshots)
    counts = [drawn[card] for card in [*range(1, 11), "G", "W"]]
    assert chisquare(counts, 600 * unseen / unseen.sum()).pvalue > 0.01


@pytest.mark.filterwarnings("ignore:action .* is illegal")
def test_a_forfeit_with_a_wild_in_hand_can_be_restored_both_ways():
    env = garbage_env.env()
    env.reset(seed=0, options={"deck": [*range(1, 11), *"G" * 10, "W"]})
    env.step(0), env.step(0)
    for game in (Game.from_snapshot(env.snapshot()), Game.from_observation(env.state())):
        assert game.is_over and game.winner is None and same(game.observe(0), env.state())


def test_it_is_no_start_for_a_record():
    with pytest.raises(InputError, match="has begun"):
        records.Recorder(Game.from_observation(wander(Game(seed=0), 1).observe()))


def test_every_recent_observation_is_refused():
    envs = batch_env(
        20, [TINY_DECK, {"endless_deck": True}], size=2, observation="recent", skip_forced=True
    )
    step = envs.reset(seed=0)
    for _ in range(30):
        for observation in step.observations:
            with pytest.raises(InputError, match="give a full one"):
                Game.from_observation(observation)
        step = envs.step(step.masks.argmax(axis=1))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.zeros(152), "no game has it"),
        (np.ones(152), "no game has it"),
        (np.full(152, np.nan), "from 0 to 1"),
        (Game(seed=0).observe()[None], r"not shape \(1, 152\)"),
        ({"observation": 0}, "AEC env's"),
    ],
)
def test_what_is_no_observation_is_refused(bad, cause):
    with pytest.raises(InputError, match=cause):
        Game.from_observation(bad)


def test_a_damaged_observation_is_refused_or_else_is_another_real_one():
    chooser, accepted = np.random.default_rng(0), 0
    for seed in range(600):
        observation = wander(Game(TINY_DECK, seed, last_turn=seed % 2 == 1), seed % 70).observe()
        observation[chooser.integers(152, size=1 + seed % 3)] = chooser.choice([0, 1, 1 / 3, 0.1])
        game = None
        with contextlib.suppress(InputError):
            game = Game.from_observation(observation, seed)
        if game:
            accepted += 1
            assert np.allclose(game.observe(0), observation, atol=1e-4)
            Game.from_snapshot(wander(game, 50).snapshot())
    assert 20 < accepted < 300


def test_the_search_example_sits_at_any_table():
    search = runpy.run_path(str(ROOT / "examples" / "search.py"))["search"]
    result = arena.play([search, "greedy", "greedy"], size=2, last_turn=True, games=6, luck=False)
    assert result.games == 6


def test_with_its_size_it_goes_back_into_an_env():
    env = garbage_env.env(size=4)
    env.reset(seed=0)
    env.reset(
        options={"snapshot": Game.from_observation(observation := env.state(), size=4).snapshot()}
    )
    assert same(env.state(), observation)
    with pytest.raises(InputError, match="size must be a whole number from 1 to 3"):
        Game.from_observation(observation, size=3)
