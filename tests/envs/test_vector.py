"""The batch against the single env, game for game."""

import copy
import multiprocessing
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from helpers import ENV_ID, last_legal, make_vec, rule_sets, same
from hypothesis import given, settings
from hypothesis import strategies as st

from garbage_env import AgentError, IllegalActionError, StateError, arena


def takes_last(observations, masks):
    return last_legal(masks)


def trajectory(env, steps, seed=0, careless=False):
    chooser = np.random.default_rng(0)
    seen = [] if seed is None else [env.reset(seed=seed)]
    masks = env.action_masks() if seed is None else seen[0][1]["action_mask"]
    for _ in range(steps):
        actions = (masks * chooser.random(masks.shape)).argmax(axis=1)
        if careless:
            actions[chooser.random(len(actions)) < 0.05] = 4
        seen.append(env.step(actions))
        masks = seen[-1][-1]["action_mask"]
        if hasattr(env, "action_masks"):
            assert np.array_equal(masks, env.action_masks())
    return seen


@pytest.mark.filterwarnings("ignore:action")
@settings(max_examples=60)
@given(
    rule_sets(),
    st.sampled_from([AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]),
    st.fixed_dictionaries(
        {
            "opponent": st.sampled_from(["random", "counter", takes_last]),
            "max_episode_steps": st.sampled_from([None, 1, 9]),
            "seat": st.sampled_from([None, 1]),
            "reward": st.sampled_from(["match", "round"]),
            "skip_forced": st.booleans(),
            "on_illegal": st.sampled_from(["forfeit", "first_legal"]),
        }
    ),
)
@pytest.mark.slow
def test_a_batch_equals_single_envs(rules, mode, keywords):
    native = make_vec(4, rules=rules, autoreset_mode=mode, **keywords)
    looped = make_vec(
        4,
        rules=rules,
        vectorization_mode="sync",
        vector_kwargs={"autoreset_mode": mode},
        **keywords,
    )
    for ours, theirs in zip(
        trajectory(native, 150, 7, True), trajectory(looped, 150, 7, True), strict=True
    ):
        for infos in (ours[-1], theirs[-1]):
            infos["final_obs"] = list(infos.get("final_obs", []))
        assert same(ours, theirs)


def test_a_python_opponent_is_called_once_per_batch_and_only_with_choices():
    sizes = []

    def opponent(observations, masks):
        assert (masks.sum(axis=1) > 1).all()
        sizes.append(len(masks))
        return last_legal(masks)

    trajectory(make_vec(500, opponent=opponent), 10)
    assert max(sizes) > 50 and len(sizes) < 100


def test_threads_change_nothing():
    one, three = (
        trajectory(make_vec(5000, workers=workers, opponent="random", size=2), 30)
        for workers in (1, 3)
    )
    assert same(one, three)


def test_arrays_that_were_handed_out_never_change():
    env = make_vec(8, size=1, autoreset_mode="same_step")
    first = trajectory(env, 20)
    kept = pickle.dumps(first)
    trajectory(env, 50, seed=1)
    assert pickle.dumps(first) == kept


def test_a_copied_batch_goes_on_identically():
    env = make_vec(8, size=2, opponent="random")
    trajectory(env, 10)
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = trajectory(env, 80, seed=None)
    assert all(same(trajectory(one, 80, seed=None), expected) for one in copies)


@pytest.mark.parametrize(
    "actions", [[0, 0, 12], [0, -1, 0], [0, 0], [0.0, 0, 0], [[0], [0], [0]], [0, 0, 9], None]
)
def test_one_bad_action_stops_the_whole_step(actions):
    env, untouched = (make_vec(3, on_illegal="raise", seat=0) for _ in range(2))
    with pytest.raises(StateError):
        env.step([0, 0, 0])
    env.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(IllegalActionError):
        env.step(actions)
    assert same(trajectory(env, 5, seed=None), trajectory(untouched, 5, seed=None))


def test_a_failing_opponent_leaves_the_batch_as_it_was():
    failing = []

    def opponent(observations, masks):
        return last_legal(masks) + 20 * len(failing)

    env, untouched = make_vec(50, opponent=opponent), make_vec(50, opponent=takes_last)
    env.reset(seed=0), untouched.reset(seed=0)
    failing.append(True)
    with pytest.raises(AgentError, match="opponent"):
        env.step(last_legal(env.action_masks()))
    failing.clear()
    assert same(trajectory(env, 5, seed=None), trajectory(untouched, 5, seed=None))


def test_the_action_after_an_ending_is_ignored():
    env, ended, endings = make_vec(6, size=1, on_illegal="raise"), np.zeros(6, bool), 0
    env.reset(seed=0)
    for _ in range(30):
        _, rewards, now_ended, _, _ = env.step(np.where(ended, 99, last_legal(env.action_masks())))
        assert not (rewards[ended].any() or now_ended[ended].any())
        ended, endings = now_ended, endings + ended.sum()
    assert endings > 5


def test_games_can_be_reset_by_mask():
    env = make_vec(6, size=1, autoreset_mode=AutoresetMode.DISABLED)
    seen, _ = env.reset(seed=0)
    ended = np.zeros(6, bool)
    while not ended.any():
        seen, _, ended, _, _ = env.step(last_legal(env.action_masks()))
    with pytest.raises(StateError):
        env.step(np.zeros(6, int))
    again, _ = env.reset(options={"reset_mask": ended})
    assert np.array_equal((again != seen).any(axis=1), ended)
    assert env.observation_space.contains(env.step(last_legal(env.action_masks()))[0])


def arena_on_threads():
    return (
        arena.play(["greedy", "random"], games=9600, luck=False, workers=2).agents[0].win_rate.mean
    )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.slow
def test_worker_processes_run_after_the_parent_used_threads(start):
    expected = arena_on_threads()
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.apply_async(arena_on_threads).get(120) == expected
    workers = gymnasium.make_vec(ENV_ID, 2, "async", {"context": start})
    assert same(trajectory(workers, 20)[-1][0], trajectory(make_vec(2), 20)[-1][0])
    workers.close()


def test_a_time_limit_counts_from_each_games_own_reset():
    env = make_vec(3, max_episode_steps=3, autoreset_mode=AutoresetMode.DISABLED)
    env.reset(seed=0)
    cut = [env.step(last_legal(env.action_masks()))[3].tolist() for _ in range(2)]
    env.reset(options={"reset_mask": np.array([False, True, False])})
    cut.append(env.step(last_legal(env.action_masks()))[3].tolist())
    assert cut == [[False] * 3, [False] * 3, [True, False, True]]
    with pytest.raises(StateError):
        env.step(last_legal(env.action_masks()))
