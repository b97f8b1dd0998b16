"""`batch_env` against the AEC env, and its `SeatTracker`."""

import collections
import copy
import pickle

import numpy as np
import pytest
from helpers import last_legal, rule_sets, same
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import IllegalActionError, InputError, SeatTracker, StateError, batch_env

pytestmark = pytest.mark.filterwarnings("ignore:action .* is illegal")
GAMES = 3
KEYWORDS = st.fixed_dictionaries(
    {
        "reward": st.sampled_from(["match", "round"]),
        "on_illegal": st.sampled_from(["forfeit", "first_legal"]),
        "observation": st.sampled_from(["full", "recent"]),
        "random_sizes": st.booleans(),
        "max_cycles": st.sampled_from([None, None, 7]),
    }
)


def some_illegal(masks, chooser):
    legal = (masks * chooser.uniform(0.1, 1, masks.shape)).argmax(axis=1)
    return np.where(chooser.random(len(masks)) < 0.03, chooser.integers(12, size=len(masks)), legal)


def shown(aec):
    seen = aec.last()[0]
    return seen["observation"], seen["action_mask"], int(aec.agent_selection[-1])


@pytest.mark.parametrize("skip_forced", [False, True])
@settings(max_examples=60)
@given(rules=rule_sets(), keywords=KEYWORDS, seed=st.integers(0, 2**70), listed=st.booleans())
@pytest.mark.slow
def test_it_equals_the_aec_env_game_for_game(skip_forced, rules, keywords, seed, listed):
    keywords |= {"skip_forced": skip_forced}
    keywords["rules"] = [rules, rules.replace(size=2, garbage=5)] if listed else rules
    envs, chooser = batch_env(GAMES, **keywords), np.random.default_rng(seed)
    step, twins = envs.reset(seed=seed), [garbage_env.env(**keywords) for _ in range(GAMES)]
    for row, aec in enumerate(twins):
        aec.reset(seed=seed + row)
    for _ in range(80):
        for row, aec in enumerate(twins):
            assert same(shown(aec), (step.observations[row], step.masks[row], step.seats[row]))
        actions = some_illegal(step.masks, chooser)
        step = envs.step(actions)
        cut = iter(step.cut_observations)
        for row, aec in enumerate(twins):
            agent = aec.agent_selection
            aec.step(actions[row])
            assert list(aec.rewards.values()) == step.rewards[row].tolist()
            flags = aec.terminations[agent], aec.truncations[agent], aec.infos[agent]["illegal"]
            assert flags == (step.terminated[row], step.truncated[row], step.illegal[row])
            if step.truncated[row]:
                assert same(next(cut), [aec.observe(one)["observation"] for one in aec.agents])
            if any(flags[:2]):
                aec.reset()


def fields(step):
    return {key: value for key, value in vars(step).items() if key[0] != "_"}


def played(envs, step, steps):
    seen = []
    for _ in range(steps):
        step = envs.step(last_legal(step.masks))
        seen.append(fields(step))
    return seen


def test_threads_and_copies_change_nothing():
    one, two = (batch_env(4500, size=2, workers=workers) for workers in (1, 2))
    step = one.reset(seed=1)
    assert same(fields(step), fields(two.reset(seed=list(range(1, 4501)))))
    others = [two, copy.deepcopy(one), pickle.loads(pickle.dumps(one))]
    expected = played(one, step, 12)  # Kept, so that a reused array would show.
    assert sum(each["terminated"].sum() for each in expected) > 100
    assert not same(expected[0]["observations"], expected[-1]["observations"])
    assert all(same(played(other, step, 12), expected) for other in others)


def test_unseeded_games_and_copies_differ():
    envs = batch_env(2, opening_discard=True, skip_forced=True)
    twin = copy.deepcopy(envs)
    ends = [played(one, one.reset(), 30)[-1]["observations"] for one in (envs, twin)]
    assert len(np.unique(np.concatenate(ends), axis=0)) == 4


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda envs: envs.step([0, 0]), IllegalActionError, r"shape \(3,\)"),
        (lambda envs: envs.step([0.0] * 3), IllegalActionError, "integers"),
        (lambda envs: envs.step([0, 12, 0]), IllegalActionError, r"not 12 \(env 1\)"),
        (lambda envs: envs.step([0, 0, 5]), IllegalActionError, r"illegal.*\(env 2\)"),
        (lambda envs: envs.reset(seed=[1, 2]), InputError, "3 seeds"),
        (lambda envs: envs.reset(seed=9, options={"first": 2}), InputError, "first must be"),
        (lambda envs: setattr(envs, "workers", 2), InputError, "live env"),
        (lambda envs: setattr(envs, "opponent", "greedy"), InputError, "cannot be set here"),
        (lambda _: batch_env(3).step([0] * 3), StateError, "reset"),
        (lambda _: batch_env(3, opponent="greedy"), InputError, "unknown keyword 'opponent'"),
        (lambda _: batch_env(0), InputError, "num_envs"),
    ],
)
def test_bad_input_changes_nothing(call, error, cause):
    envs, untouched = (batch_env(3, on_illegal="raise") for _ in range(2))
    step = envs.reset(seed=0)
    with pytest.raises(error, match=cause):
        call(envs)
    assert same(played(envs, step, 9), played(untouched, untouched.reset(seed=0), 9))


def test_reset_options_and_rendering():
    envs = batch_env(2, players=3, render_mode="ansi")
    assert envs.reset(seed=0, options={"first": 2}).seats.tolist() == [2, 2]
    assert ["Round 1" in frame for frame in envs.render()] == [True, True]


def aec_transitions(aec, actions):
    """Each seat's (observation, action, reward, next observation, terminated, truncated)."""
    found, waiting, carried = [], {}, collections.Counter()
    while True:
        agent = aec.agent_selection
        seen, reward, ended, cut, _ = aec.last()
        carried[agent] += reward
        if agent in waiting:
            following = seen["observation"] * (not ended)
            found.append((*waiting.pop(agent), carried.pop(agent), following, ended, cut))
        if ended or cut:
            aec.step(None)
            if not aec.agents:
                carried.clear(), aec.reset()
        elif not actions:
            return found
        else:
            number, action = actions.pop(0)
            waiting[agent] = number, int(agent[-1]), seen["observation"], action
            aec.step(action)


@settings(max_examples=40)
@given(rules=rule_sets(), keywords=KEYWORDS, skip_forced=st.booleans(), seed=st.integers(0, 99))
@pytest.mark.slow
def test_the_tracker_gives_what_each_aec_agent_is_told(rules, keywords, skip_forced, seed):
    keywords |= {"rules": rules.replace(size=3), "skip_forced": skip_forced}
    envs, chooser = batch_env(GAMES, **keywords), np.random.default_rng(seed)
    step, given_actions, tracked = envs.reset(seed=seed), [], collections.defaultdict(list)
    tracker, masks = SeatTracker(step), []
    for _ in range(60):
        masks.append(step.masks)
        given_actions.append(some_illegal(step.masks, chooser))
        step = envs.step(given_actions[-1])
        done = tracker.add(step)
        assert same(done.masks, np.array(masks)[done.numbers, done.games])
        goes_on = ~(done.terminated | done.truncated)
        assert same(done.next_masks[goes_on], step.masks[done.games[goes_on]])
        assert (done.next_masks[~goes_on] == [1] + [0] * 11).all()
        columns = done.numbers, done.seats, done.observations, done.actions, done.rewards
        columns += done.next_observations, done.terminated, done.truncated
        for game, *transition in zip(done.games, *columns, strict=True):
            tracked[game].append(transition)
    for row in range(GAMES):
        aec = garbage_env.env(**keywords)
        aec.reset(seed=seed + row)
        expected = aec_transitions(aec, [(at, one[row]) for at, one in enumerate(given_actions)])
        assert len(expected) == len(tracked[row]) > 50
        for ours, theirs in zip(
            *(sorted(one, key=lambda each: each[0]) for one in (tracked[row], expected)),
            strict=True,
        ):
            assert same(ours[:4] + ours[5:], theirs[:4] + theirs[5:])
            assert ours[4] == pytest.approx(theirs[4], abs=1e-6)


def test_a_loss_on_anothers_turn_reaches_the_losers_last_decision():
    envs = batch_env(1, size=1)
    step = envs.reset(seed=0, options={"deck": ["G", "G", "G", 1]})
    tracker = SeatTracker(step)
    assert len(tracker.add(envs.step([0])).seats) == 0
    done = tracker.add(envs.step([0]))
    assert (done.seats.tolist(), done.rewards.tolist()) == ([0, 1], [-1, 1])
    assert done.terminated.all() and done.numbers.tolist() == [0, 1]


def test_the_tracker_refuses_steps_out_of_order():
    envs, twin, draws = batch_env(2), batch_env(2), [0, 0]
    twin.reset(seed=0)
    tracker = SeatTracker(envs.reset(seed=0))
    first = envs.step(draws)
    for call, error, cause in [
        (lambda: tracker.add(envs.step(draws)), StateError, "step 2, and step 1 is due"),
        (lambda: tracker.add(envs.reset()), StateError, "another env or reset"),
        (lambda: tracker.add(draws), InputError, "what a batch_env returned"),
        (lambda: tracker.add(twin.step(draws)), StateError, "another env"),
        (lambda: SeatTracker(envs), InputError, "what a batch_env returned"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    tracker.add(first)
