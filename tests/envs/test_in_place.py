"""`copy=False` against `copy=True`, step by step."""

import copy
import pickle

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from helpers import last_legal, make_vec, rule_sets, same
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import AgentError, InputError, SeatTracker, StateError, batch_env

pytestmark = pytest.mark.filterwarnings("ignore:action .* is illegal")
KEYWORDS = {
    "reward": st.sampled_from(["match", "round"]),
    "on_illegal": st.sampled_from(["forfeit", "first_legal"]),
    "observation": st.sampled_from(["full", "recent"]),
    "random_sizes": st.booleans(),
    "skip_forced": st.booleans(),
    "covers_others": st.booleans(),
}
RULES = rule_sets().flatmap(
    lambda rules: st.sampled_from([rules, [rules, rules.replace(size=2, garbage=5)]])
)


def takes_last(observations, masks):
    return last_legal(masks)


def careless(masks, chooser):
    legal = (masks * chooser.uniform(0.1, 1, masks.shape)).argmax(axis=1)
    return np.where(chooser.random(len(masks)) < 0.03, 4, legal)


def scribble(*arrays):
    for array in arrays:
        array[...] = 1


@pytest.mark.parametrize("mode", AutoresetMode)
@settings(max_examples=40)
@given(
    rules=RULES,
    keywords=st.fixed_dictionaries(KEYWORDS),
    opponent=st.sampled_from(["random", "counter", takes_last]),
    limit=st.sampled_from([None, 9]),
)
def test_a_vector_env_gives_the_same_steps(mode, rules, keywords, opponent, limit):
    keywords |= {"rules": rules, "opponent": opponent, "max_episode_steps": limit}
    safe, quick = (make_vec(4, autoreset_mode=mode, copy=one, **keywords) for one in (True, False))
    expected, chooser = safe.reset(seed=0), np.random.default_rng(0)
    assert same(expected, quick.reset(seed=0))
    for _ in range(60):
        actions = careless(expected[-1]["action_mask"], chooser)
        expected, found = safe.step(actions), quick.step(actions)
        for infos in (expected[4], found[4]):
            infos["final_obs"] = [*infos.get("final_obs", ())]
        assert same(expected, found)
        scribble(*found[1:4], found[4]["action_mask"], found[4]["illegal"])
        ended = expected[2] | expected[3]
        if mode is AutoresetMode.DISABLED and ended.any():
            expected = safe.reset(options={"reset_mask": ended})
            assert same(expected, quick.reset(options={"reset_mask": ended}))


def fields(step):
    return {key: value for key, value in vars(step).items() if key[0] != "_"}


@settings(max_examples=40)
@given(rules=RULES, keywords=st.fixed_dictionaries(KEYWORDS), limit=st.sampled_from([None, 7]))
def test_every_seat_gives_the_same_steps_and_transitions(rules, keywords, limit):
    envs = [batch_env(4, rules, copy=one, max_cycles=limit, **keywords) for one in (True, False)]
    steps, chooser = [env.reset(seed=0) for env in envs], np.random.default_rng(0)
    trackers, kept = [SeatTracker(step) for step in steps], ([], [])
    for _ in range(60):
        actions = careless(steps[0].masks, chooser)
        steps = [env.step(actions) for env in envs]
        assert same(*map(fields, steps))
        for tracker, step, transitions in zip(trackers, steps, kept, strict=True):
            transitions.append(fields(tracker.add(step)))
    assert same(*kept)


def test_a_tracker_refuses_a_step_that_has_been_overwritten():
    envs = batch_env(2, copy=False)
    tracker = SeatTracker(envs.reset(seed=0))
    late = envs.step([0, 0])
    envs.step(last_legal(late.masks))
    with pytest.raises(StateError, match="this is step 2, and step 1 is due"):
        tracker.add(late)


def test_the_observations_are_reused_and_read_only():
    envs = make_vec(3, copy=False)
    first, _ = envs.reset(seed=0)
    assert envs.step(np.zeros(3, int))[0] is first and envs.copy is False
    with pytest.raises(ValueError, match="read-only"):
        first *= 2
    with pytest.raises(InputError, match="make a new env with copy=True"):
        envs.set_attr("copy", True)
    with pytest.raises(InputError, match="unknown keyword 'copy'"):
        garbage_env.env(copy=False)


def test_an_opponent_that_fails_leaves_the_last_observations():
    def fails(observations, masks):
        raise RuntimeError

    envs = make_vec(16, copy=False, opponent=fails, seat=0)
    seen, infos = envs.reset(seed=0)
    with pytest.raises(AgentError):
        for _ in range(50):
            before = seen.copy()
            seen, *_, infos = envs.step(last_legal(infos["action_mask"]))
    assert same(seen, before)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_the_env_has_arrays_of_its_own(clone):
    envs = make_vec(3, copy=False)
    seen, _ = envs.reset(seed=0)
    before, twin = seen.copy(), clone(envs)
    after = twin.step(np.zeros(3, int))
    assert same(seen, before) and same(after, envs.step(np.zeros(3, int)))
