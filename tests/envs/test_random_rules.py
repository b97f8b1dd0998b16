"""`random_sizes` and a list of `rules`, in every env."""

import collections
import copy
import pickle

import numpy as np
import pytest
from helpers import TINY_DECK, last_legal, make, make_vec, rule_sets, same
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

import garbage_env
from garbage_env import Game, InputError, Rules, arena, records, views
from garbage_env.values import by_rules

MIXED = [Rules(size=3), "classic", {"endless_deck": True, "size": 2}, {"copies": 90, "size": 1}]


def sizes(observations):
    return np.rint(views(observations).sizes * 10).astype(int)


def test_sizes_are_uniform_independent_and_new_in_each_match():
    envs = make_vec(6000, size=[2, 5, 3], players=3, random_sizes=True, seat=0)
    first, second = sizes(envs.reset(seed=0)[0]), sizes(envs.reset()[0])
    counts = collections.Counter(map(tuple, first[:, :3].tolist()))
    assert len(counts) == 30 and min(counts) == (1, 1, 1) and max(counts) == (2, 5, 3)
    assert chisquare(list(counts.values())).pvalue > 0.01
    assert (first == second).all(axis=1).mean() == pytest.approx(1 / 30, abs=0.01)


def test_rules_are_picked_evenly_and_apart_from_the_seat():
    envs = make_vec(4000, rules=[{"wilds": wilds} for wilds in (1, 2, 2, 3)], opponent="draw_only")
    seen = views(envs.reset(seed=0)[0])
    cells = np.rint(seen.wild_cards * 1000 - 1).astype(int) * 2 + seen.starter.argmax(axis=1)
    assert chisquare(np.bincount(cells), [500, 500, 1000, 1000, 500, 500]).pvalue > 0.01


@settings(max_examples=25)
@given(st.lists(rule_sets(), min_size=1, max_size=3), st.booleans(), st.integers(0, 99))
def test_a_match_from_a_list_is_the_match_that_its_rules_alone_deal(listed, random_sizes, seed):
    listed = [rules for rules in listed if rules.players == listed[0].players]
    keywords = {"random_sizes": random_sizes, "skip_forced": True, "opponent": "random"}
    envs = make_vec(1, rules=listed, **keywords)
    env, alone = (
        make(rules=listed, **keywords),
        {one: make(rules=one, **keywords) for one in listed},
    )
    for match in range(3):
        start = None if match else seed
        seen, info = env.reset(seed=start)
        firsts = {rules: one.reset(seed=start)[0] for rules, one in alone.items()}
        in_batch = envs.step([0])[0] if match else envs.reset(seed=seed)[0]
        rules, ended = env.game.rules, False
        assert same(seen, firsts[rules]) and same(seen, in_batch[0])
        while not ended:
            action = last_legal(info["action_mask"])
            seen, _, ended, _, info = outcome = env.step(action)
            assert same(outcome, alone[rules].step(action))
            assert same(seen, envs.step([action])[0][0])
        assert env.snapshot() == alone[rules].snapshot()


@pytest.mark.parametrize("build", [make, garbage_env.env])
def test_snapshots_copies_and_stacked_decks_follow_the_rules_of_the_match(build):
    env, other, met = build(rules=MIXED, random_sizes=True), build(rules=MIXED), set()
    for seed in range(16):
        env.reset(seed=seed, options={"deck": ["W", 4]})
        snapshot = env.game.snapshot()
        met.add(env.game.rules)
        assert Game.from_snapshot(snapshot).snapshot() == snapshot  # Its cards add up.
        assert snapshot["steps"] or snapshot["tableaus"][0][0]["card"] == "W"
        other.reset(options={"snapshot": env.snapshot()})
        for twin in (other, copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
            assert twin.game.snapshot() == snapshot
    assert met == set(env.rules)
    with pytest.raises(InputError, match=r"other rules \(wilds: 9, not 8\)"):
        env.reset(options={"snapshot": Game(size=3, wilds=9).snapshot()})
    with pytest.raises(InputError, match="5 of card 'W', but these rules have 4"):
        env.reset(options={"deck": ["W"] * 5})


def test_keywords_override_every_set_and_read_back():
    env = make(rules=["classic", TINY_DECK | {"copies": 5}], players=3, random_sizes=True)
    assert [rules.copies for rules in env.rules] == env.copies == [8, 5]
    assert (env.players, env.random_sizes) == (3, True)
    with pytest.raises(InputError, match="cannot be set on a live env"):
        env.random_sizes = False


def test_a_match_of_random_sizes_is_recorded_with_them():
    env = garbage_env.env(random_sizes=True)
    env.reset(seed=0)
    recorder = records.Recorder(env.game.clone())
    while not recorder.game.is_over:
        recorder.step(recorder.game.legal_actions()[-1])
    match = records.Match.from_line(recorder.match().to_line())
    assert list(match.rules.sizes) == env.snapshot()["sizes"] != [10, 10]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: make(rules=[]), "number of rule sets"),
        (lambda: make(rules=["regal", {"players": 3}]), r"one number of players, not \[2, 3\]"),
        (lambda: make(rules=["regal", "clasic"]), r"rules\[1\]: .*did you mean 'classic'"),
        (lambda: make(rules=[["regal"]]), "a list too"),
        (lambda: make(random_sizes="yes"), "true or false"),
        (lambda: Game(["regal"]), "only an env takes a list"),
        (lambda: arena.play(["greedy"] * 2, ["regal"]), "only an env takes a list"),
    ],
)
def test_bad_keywords(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_solver_opponent_solves_each_set_of_a_long_list_once(monkeypatch):
    solved, solve = [], by_rules.tabular_for
    monkeypatch.setattr(by_rules, "tabular_for", lambda rules: solved.append(rules) or solve(rules))
    envs = make_vec(200, rules=[{"wilds": wilds} for wilds in range(1, 11)], opponent="optimal")
    _, info = envs.reset(seed=0)
    for _ in range(20):
        *_, info = envs.step(last_legal(info["action_mask"]))
    assert sorted(rules.wilds for rules in solved) == list(range(1, 11))
