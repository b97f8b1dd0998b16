"""`remove_luck` changes the noise of the rewards, and nothing else."""

import pickle

import numpy as np
import pytest
from helpers import (
    last_legal,
    make,
    make_vec,
    random_network,
    rule_sets,
    same,
    sample,
    standard_errors_from,
    taking,
)
from hypothesis import given, settings
from hypothesis import strategies as st

import garbage_env
from garbage_env import InputError, Rules, agents, solver

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:action .* is illegal")]

SMALL = Rules(size=3, endless_deck=True)
KEYWORDS = st.fixed_dictionaries(
    {
        "reward": st.sampled_from(["match", "round"]),
        "skip_forced": st.booleans(),
        "random_sizes": st.booleans(),
        "observation": st.sampled_from(["full", "recent"]),
    }
)
SMALL_RULES = rule_sets().map(lambda rules: rules.replace(size=min(*rules.sizes, 2)))


def returns_of(policy, games, gamma=1.0, **keywords):
    envs, generator = make_vec(games, skip_forced=True, **keywords), np.random.default_rng(0)
    observations, infos = envs.reset(seed=0)
    returns, discounts = np.zeros(games), np.ones(games)
    while discounts.any():
        answer = policy(observations, infos["action_mask"])
        actions = answer if answer.ndim == 1 else sample(answer, generator)
        observations, rewards, terminated, _, infos = envs.step(actions)
        returns, discounts = returns + discounts * rewards, discounts * gamma * ~terminated
    return returns


def some_illegal(masks, generator):
    return np.where(generator.random(len(masks)) < 0.03, 11, sample(masks, generator))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_returns_get_five_times_steadier_and_keep_their_mean(players):
    raw, steady = (
        returns_of(taking(0.95, 0.95), 400, players=players, remove_luck=share) for share in (0, 1)
    )
    assert raw.std() > 5 * steady.std() and standard_errors_from(0, raw - steady) < 3.5


@pytest.mark.parametrize("gamma", [1.0, 0.8])
def test_the_expected_return_is_the_exact_one_under_any_discount(gamma):
    policy = random_network(0)
    returns = returns_of(policy, 20_000, gamma, rules=SMALL, remove_luck=1)
    exact = solver.evaluate(policy, rules=SMALL, gamma=gamma).expected_return
    assert standard_errors_from(exact, returns) < 3.5


def test_between_best_players_the_return_is_the_value_of_the_first_observation():
    optimal = agents.make("optimal", SMALL)
    truth = solver.evaluate(optimal, optimal, SMALL)
    first, _ = make_vec(100, **truth.env_kwargs).reset(seed=0)
    returns = returns_of(optimal, 100, rules=SMALL, opponent=optimal, remove_luck=1)
    assert returns == pytest.approx(truth.v[truth.index(first)], abs=1e-5)


@pytest.mark.parametrize("gamma", [1.0, 0.8])
def test_a_critic_has_the_same_targets_at_the_first_step_as_at_any_other(gamma):
    policy, generator = random_network(0), np.random.default_rng(0)
    truth = solver.evaluate(policy, size=2, gamma=gamma)
    envs = make_vec(20_000, **truth.env_kwargs, remove_luck=1, autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=0)
    for _ in range(4):
        rows = truth.index(observations)
        actions = sample(truth.probabilities[rows], generator)
        observations, rewards, terminated, _, _ = envs.step(actions)
        targets = rewards + gamma * ~terminated * truth.v[truth.index(observations)]
        assert standard_errors_from(0, (targets - truth.q[rows, actions]) * truth.v[rows]) < 3.5


def test_a_share_lies_between_none_and_all():
    none, some, whole = (
        returns_of(taking(0.7, 0.4), 50, size=3, remove_luck=share) for share in (0, 0.25, 1)
    )
    assert some == pytest.approx(0.75 * none + 0.25 * whole, abs=1e-6)


@settings(max_examples=15)
@given(rules=SMALL_RULES, keywords=KEYWORDS, in_python=st.booleans(), listed=st.booleans())
def test_a_batch_plays_the_same_games_and_pays_as_a_single_env(rules, keywords, in_python, listed):
    keywords |= {"opponent": random_network(0) if in_python else "random"}
    keywords["rules"] = [rules, rules.replace(garbage=5)] if listed else rules
    plain, envs = make_vec(1, **keywords), make_vec(1, remove_luck=1, **keywords)
    single, generator = make(remove_luck=1, **keywords), np.random.default_rng(0)
    infos, terminated = envs.reset(seed=0)[1], [False]
    plain.reset(seed=0), single.reset(seed=0)
    for _ in range(60):
        actions, has_ended = some_illegal(infos["action_mask"], generator), terminated[0]
        observations, rewards, terminated, _, infos = envs.step(actions)
        assert same((observations, terminated), plain.step(actions)[:3:2])
        if has_ended:
            assert same(single.reset()[0], observations[0]) and rewards[0] == 0
        else:
            assert single.step(actions[0])[1] == pytest.approx(rewards[0], abs=1e-6)


@settings(max_examples=15)
@given(rules=SMALL_RULES, keywords=KEYWORDS)
def test_every_seat_is_paid_alike_in_a_batch_and_in_the_aec_env(rules, keywords):
    keywords |= {"rules": rules, "on_illegal": "first_legal"}
    plain, envs = (garbage_env.batch_env(1, remove_luck=share, **keywords) for share in (0, 1))
    aec, generator = garbage_env.env(remove_luck=1, **keywords), np.random.default_rng(0)
    step = envs.reset(seed=0)
    plain.reset(seed=0), aec.reset(seed=0)
    has_acted = np.zeros(rules.players, bool)
    for _ in range(60):
        actions = some_illegal(step.masks, generator)
        has_acted[step.seats] = True
        step, raw = envs.step(actions), plain.step(actions)
        assert same(step.observations, raw.observations)
        assert (step.rewards == raw.rewards)[0, ~has_acted].all()
        aec.step(actions[0])
        assert list(aec.rewards.values()) == pytest.approx(step.rewards[0].tolist(), abs=1e-6)
        assert step.rewards.sum() == pytest.approx(0, abs=1e-5) or not has_acted.all()
        if step.terminated[0]:
            has_acted[:] = False
            aec.reset()


def test_a_snapshot_and_a_pickle_pay_the_same_from_then_on():
    env, restored = (make(remove_luck=1, skip_forced=True, seat=1) for _ in range(2))
    mask = env.reset(seed=0)[1]["action_mask"]
    restored.reset(options={"snapshot": env.snapshot()})
    twins = env, restored, pickle.loads(pickle.dumps(env))
    for _ in range(10):
        steps = [one.step(last_legal(mask)) for one in twins]
        assert steps[0][1] == steps[1][1] == steps[2][1] != 0
        mask = steps[0][4]["action_mask"]


@pytest.mark.parametrize("share", [-0.1, 1.1, np.nan, "all", None])
def test_a_share_that_is_none(share):
    with pytest.raises(InputError, match="remove_luck"):
        make(remove_luck=share)
