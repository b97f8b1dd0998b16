"""The AEC and single Gymnasium envs: rewards, seeds, copies, and the usual faults."""

import copy
import json
import pickle
import random
import warnings

import gymnasium
import numpy as np
import pytest
from helpers import (
    DRAW,
    ENV_ID,
    last_legal,
    make,
    same,
    with_hidden_cards_shuffled,
)

import garbage_env
from garbage_env import AgentError, IllegalActionError, InputError, StateError

EVERY_TABLE = pytest.mark.parametrize(
    ("players", "skip_forced"), [(n, skip) for n in (2, 3, 4) for skip in (False, True)]
)


def play(env, steps=10**6):
    """What the caller sees over some steps of either kind of env."""
    seen = []
    if isinstance(env, gymnasium.Env):
        while len(seen) < steps and not (seen and seen[-1][2]):
            seen.append(env.step(last_legal(env.action_masks())))
        return seen
    for agent in env.agent_iter(steps):
        seen.append((*env.last(), agent))
        env.step(None if seen[-1][2] else last_legal(seen[-1][0]["action_mask"]))
    return seen


@pytest.fixture(params=["aec", "gymnasium"])
def new_env(request):
    if request.param == "aec":
        return garbage_env.env
    return lambda **keywords: make(**{"opponent": "random", **keywords})


@EVERY_TABLE
def test_everyone_is_paid_once(players, skip_forced):
    env = garbage_env.env(players=players, skip_forced=skip_forced, size=2)
    for seed in range(20):
        env.reset(seed=seed)
        paid = [(agent, reward) for _, reward, _, _, _, agent in play(env) if reward]
        winner = f"player_{env.game.winner}"
        assert sorted(paid) == [
            (agent, 1 if agent == winner else -1 / (players - 1)) for agent in env.possible_agents
        ]


def test_the_learner_loses_on_another_players_turn():
    env = make(size=1, seat=0)
    env.reset(options={"deck": ["G", "G", "G", 1]})
    assert env.step(DRAW)[1:4] == (-1, True, False)


def test_a_match_that_ends_within_reset_is_reported_by_the_first_step(new_env):
    env = new_env(size=1, skip_forced=True, on_illegal="raise")
    env.reset(seed=0, options={"deck": ["G", "G", 1]})
    assert env.game.winner == 0
    seen = play(env)
    if isinstance(env, gymnasium.Env):
        assert [step[1:3] for step in seen] == [(1 if env.seat == 0 else -1, True)]
    else:
        assert seen[0][0]["action_mask"].tolist() == [1] + [0] * 11
        assert [step[1:3] for step in seen] == [(0, False), (1, True), (-1, True)]


def test_rewards_earned_within_reset_are_paid_with_the_first_step():
    env = make(size=2, seat=1, reward="round", opponent="draw_only")
    env.reset(seed=0, options={"deck": [2, "G", "G", "G", 1]})
    resumed = make(size=2, reward="round", opponent="draw_only")
    resumed.reset(options={"snapshot": env.snapshot()})
    assert play(env, 1)[0][1] == play(resumed, 1)[0][1] == -1


def test_only_the_mover_has_a_mask_and_the_state_is_global():
    env = garbage_env.env(players=3)
    with pytest.warns(UserWarning, match="'dek'; did you mean 'deck'"):
        env.reset(seed=0, options={"first": 2, "dek": 1})
    assert [env.observe(agent)["action_mask"].any() for agent in env.agents] == [False, False, True]
    assert env.state_space.contains(env.state())
    assert np.array_equal(env.state(), env.observe("player_0")["observation"])


def test_hidden_cards_show_nowhere(new_env):
    env, twin = (new_env(render_mode="ansi") for _ in range(2))
    env.reset(seed=4)
    play(env, 12)
    snapshot = env.snapshot()
    first = env.reset(options={"snapshot": snapshot})
    second = twin.reset(options={"snapshot": with_hidden_cards_shuffled(snapshot, 0)})
    assert twin.snapshot()["stock"] != snapshot["stock"]
    assert same(first or env.last(), second or twin.last())
    assert env.render() == twin.render()


@pytest.mark.parametrize("steps", [0, 7, 40, 41, 42])
def test_copies_and_snapshots_go_on_identically(new_env, steps):
    keywords = {"players": 3, "reward": "round", "size": 4}
    env, resumed = new_env(**keywords), new_env(**keywords)
    env.reset(seed=1)
    play(env, steps)
    resumed.reset(options={"snapshot": json.loads(json.dumps(env.snapshot()))})
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), resumed]
    expected = play(env)
    assert all(same(play(one), expected) for one in copies)


def test_seeding_is_private_and_complete(new_env):
    fresh, used = new_env(size=3), new_env(size=3)
    used.reset(seed=9)
    play(used, 30)
    runs = []
    for env in (fresh, used):
        random.seed(len(runs))
        np.random.seed(len(runs))  # noqa: NPY002
        env.reset(seed=5)
        first = play(env)
        env.reset()
        runs.append((first, play(env)))
    assert same(*runs)
    assert not same(*runs[0])


def test_a_generator_given_to_the_env_seeds_it():
    envs = make(), make()
    for env in envs:
        env.reset()
        env.np_random = np.random.default_rng(3)
        env.reset()
    assert envs[0].snapshot() == envs[1].snapshot()


def test_what_was_handed_out_never_changes(new_env):
    env = new_env(size=3)
    env.reset(seed=0)
    seen = play(env, 20)
    kept = copy.deepcopy(seen)
    play(env)
    assert same(seen, kept)


@pytest.mark.parametrize("action", [12, -1, 0.0, True, None, "0", np.array([0, 0]), 7])
def test_a_bad_action_changes_nothing(new_env, action):
    env = new_env(on_illegal="raise")
    env.reset(seed=0)
    play(env, 2)
    before = env.snapshot()
    with pytest.raises(IllegalActionError):
        env.step(action)
    assert env.snapshot() == before


def test_steps_before_reset_and_after_the_end_raise(new_env):
    env = new_env(size=1)
    with pytest.raises(StateError, match="reset"):
        env.step(DRAW)
    env.reset(seed=0)
    play(env)
    with pytest.raises(StateError, match="over"):
        env.step(DRAW)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"deck": [1] * 9}, "9 of card 1"),
        ({"deck": ["K"]}, "a card is"),
        ({"deck": "GW"}, "list"),
        ({"first": 2}, "first"),
        ({"snapshot": {"format": 1}}, "lacks"),
        ({"snapshot": garbage_env.Game(seed=0, wilds=2).snapshot()}, "wilds: 2, not 8"),
    ],
)
def test_a_bad_reset_changes_nothing(new_env, options, cause):
    env = new_env()
    env.reset(seed=0)
    untouched = copy.deepcopy(env)
    with pytest.raises(InputError, match=cause):
        env.reset(seed=1, options=options)
    assert env.snapshot() == untouched.snapshot()
    env.reset(), untouched.reset()
    assert env.snapshot() == untouched.snapshot()


def test_an_illegal_action_forfeits():
    env = garbage_env.env(players=3)
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="forfeited"):
        env.step(5)
    assert list(env.rewards.values()) == [-1, 0, 0]
    assert all(env.terminations.values()) and not any(env.truncations.values())
    assert [info["illegal"] for info in env.infos.values()] == [True, False, False]
    assert garbage_env.Game.from_snapshot(env.snapshot()).is_over


def test_first_legal_plays_on_and_warns_once():
    env, lawful = make(on_illegal="first_legal", seat=0), make(seat=0)
    env.reset(seed=0), lawful.reset(seed=0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(20):
            illegal = env.action_masks().argmin()
            assert env.step(illegal)[4]["illegal"]
            lawful.step(lawful.action_masks().argmax())
    assert len(caught) == 1
    assert env.snapshot() == lawful.snapshot()


def test_each_other_seat_gets_its_own_opponent():
    seen = set()

    def opponent(name):
        def agent(observations, masks):
            seen.add((name, round(garbage_env.views(observations).sizes[0, 0] * 10)))
            return last_legal(masks)

        return agent

    env = make(
        players=3,
        size=[8, 9, 10],
        single_round=True,
        seat=1,
        opponent=[opponent("a"), opponent("b")],
    )
    env.reset(seed=0)
    play(env)
    assert seen == {("a", 8), ("b", 10)}


def test_a_failing_opponent_leaves_the_game_as_it_was():
    env = make(seat=0, opponent=lambda observations, masks: 1 / 0)
    env.reset(options={"deck": [1] * 8 + [2] * 8 + [3] * 4 + [4]})
    before = env.snapshot()
    with pytest.raises(AgentError, match="ZeroDivisionError"):
        env.step(DRAW)
    assert env.snapshot() == before


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"skip_force": True}, "did you mean 'skip_forced'"),
        ({"reward": "rounds"}, "did you mean 'round'"),
        ({"opponent": ["greedy", "greedy"]}, "one per seat"),
        ({"opponent": "gready"}, "did you mean 'greedy'"),
        ({"seat": 2}, "seat"),
        ({"rules": "clasic"}, "did you mean 'classic'"),
    ],
)
def test_wrong_keywords_are_named(keywords, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(ENV_ID, **keywords)
