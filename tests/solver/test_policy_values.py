"""`evaluate` and `estimate`, against an independent solver and against the env itself."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import (
    TAKE,
    Historian,
    make_vec,
    random_network,
    sample,
    standard_errors_from,
    taking,
)

from garbage_env import AgentError, Game, InputError, Rules, arena, solver, views

pytestmark = pytest.mark.slow

STAYS_PUT = {"wilds_finish": "always", "wilds_bounce": False}


def steps_of(policy, opponent, rules, skip_forced, games=20_000):
    """The steps of one episode in each of many games, with the rows that are still in play."""
    envs = make_vec(games, rules=rules, opponent=opponent, skip_forced=skip_forced)
    observations, infos = envs.reset(seed=0)
    rows, generator = np.arange(games), np.random.default_rng(0)
    while len(rows):
        actions = sample(policy(observations, infos["action_mask"]), generator)
        following, rewards, terminated, _, infos = envs.step(actions)
        yield rows, *(one[rows] for one in (observations, actions, rewards, following, terminated))
        observations, rows = following, rows[~terminated[rows]]


@pytest.mark.parametrize(
    ("options", "takes", "opponent", "win_rate"),
    [
        ({"size": 3, "single_round": True}, (0.7, 0.4), "greedy", 0.476707572),
        ({"size": 4}, (0.7, 0.4), "greedy", 0.451391614),
        ({"size": 3}, (0.6, 0.9), "random", 0.513195725),
    ],
)
def test_returns_from_an_independent_implementation(options, takes, opponent, win_rate):
    values = solver.evaluate(taking(*takes), opponent, **options)
    assert (1 + values.expected_return) / 2 == pytest.approx(win_rate, abs=1e-8)
    assert solver.win_rate(taking(*takes), opponent, **options) == pytest.approx(win_rate, abs=1e-8)


def test_a_gradient_and_an_exploitability_from_an_independent_implementation():
    values = solver.evaluate(taking(0.7, 0.4), size=3, single_round=True)
    slopes = np.nan_to_num(values.occupancy * (values.q[:, TAKE] - values.q[:, 0])) / 2
    gradient = np.bincount(views(values.observations).discard[:, 11] == 1, slopes)
    assert gradient == pytest.approx([0.0898026, -0.0020481], abs=1e-7)
    assert solver.exploitability(taking(0.7, 0.4), size=3) == pytest.approx(0.035334522, abs=1e-8)


@pytest.mark.parametrize(("single_round", "win_rate"), [(True, 0.485417222), (False, 0.460415882)])
def test_size_10_from_an_independent_implementation(single_round, win_rate):
    policy, rules = taking(0.9, 0.5), Rules(endless_deck=True, single_round=single_round)
    found = arena.play([policy, "greedy"], rules, games=4000).agents[0].adjusted_win_rate
    assert abs(found.mean - win_rate) < 1.5 * found.margin < 0.005
    start, pairs = Game(rules).observe(), [(policy, "greedy"), ("greedy", policy)]
    own, other = (solver.estimate(one, start, to, rules, precision=0.002) for one, to in pairs)
    assert abs(own.v - other.v - (4 * win_rate - 2)) < 3 * np.hypot(own.v_error, other.v_error)


def test_the_gradient_of_a_discounted_return_is_its_slope():
    weights, direction = np.random.default_rng(0).normal(0, 0.5, (2, 152, 12))

    def values_at(step):
        def policy(observations, masks):
            odds = np.exp(observations @ (weights + step * direction)) * masks
            return odds / odds.sum(axis=1, keepdims=True)

        return solver.evaluate(policy, size=2, gamma=0.9)

    here, above, below = map(values_at, (0, 1e-5, -1e-5))
    change = here.occupancy[:, None] * here.q * (above.probabilities - below.probabilities)
    assert np.nansum(change) == pytest.approx(above.expected_return - below.expected_return, 1e-5)


@pytest.mark.parametrize(
    ("options", "opponent", "gamma", "skip_forced"),
    [
        ({"size": 2}, "greedy", 0.9, True),
        ({"size": 2}, "random", 0.9, False),
        ({"size": [1, 2], "wilds": 30, **STAYS_PUT}, "greedy", 0.5, True),
        ({"size": 2, "last_turn": True, "opening_discard": True}, random_network(1), 0.8, True),
        ({"size": [3, 2], "single_round": True, **STAYS_PUT}, random_network(1), 1.0, False),
    ],
)
def test_td_errors_from_the_env_average_zero(options, opponent, gamma, skip_forced):
    policy, games = random_network(0), 20_000
    values = solver.evaluate(policy, opponent, gamma=gamma, skip_forced=skip_forced, **options)
    assert len(np.unique(values.observations, axis=0)) == len(values.v)
    assert (np.isnan(values.q) == (values.masks == 0)).all()
    assert values.probabilities == pytest.approx(policy(values.observations, values.masks))
    # Sums over an episode, each of whose means is known. Random signs keep errors from cancelling.
    signs = np.random.default_rng(1).choice([-1, 1], values.q.shape)
    returns, visits, v_errors, q_errors, signed = np.zeros((5, games))
    steps = steps_of(policy, opponent, values.rules, skip_forced, games)
    for time, (rows, observations, actions, rewards, following, terminated) in enumerate(steps):
        here, discount = values.index(observations), gamma**time
        assert (values.observations[here] == observations).all()
        targets = rewards + gamma * values.v[values.index(following)] * ~terminated
        returns[rows] += discount * rewards
        visits[rows] += discount * signs[here, 0]
        v_errors[rows] += discount * (targets - values.v[here])
        q_errors[rows] += discount * (targets - values.q[here, actions])
        signed[rows] += discount * (targets - values.q[here, actions]) * signs[here, actions]
    assert standard_errors_from(values.expected_return, returns) < 3.5
    assert standard_errors_from(values.occupancy @ signs[:, 0], visits) < 3.5
    assert max(standard_errors_from(0, one) for one in (v_errors, q_errors, signed)) < 3.5


def test_a_match_that_ended_within_reset_has_a_row():
    values = solver.evaluate("greedy", size=1, gamma=0.5)
    envs = make_vec(20_000, rules=values.rules, skip_forced=True)
    observations, infos = envs.reset(seed=0)
    has_ended, rows = views(observations).phase[:, 2] == 1, values.index(observations)
    rewards = envs.step(infos["action_mask"].argmax(axis=1))[1]
    assert has_ended.mean() > 0.3 and (values.v[rows] == rewards)[has_ended].all()
    assert standard_errors_from(values.expected_return, values.v[rows]) < 3.5


@pytest.mark.parametrize(("gamma", "skip_forced"), [(1.0, True), (0.9, True), (0.9, False)])
def test_estimates_cover_the_exact_values(gamma, skip_forced):
    policy, terms = random_network(0), {"gamma": gamma, "skip_forced": skip_forced}
    exact = solver.evaluate(policy, size=2, **terms)
    is_shown = exact.masks.sum(axis=1) > skip_forced
    rows = np.flatnonzero(is_shown & (views(exact.observations).phase[:, 2] == 0))
    rows = np.random.default_rng(0).choice(rows, 400)
    found = solver.estimate(policy, exact.observations[rows], rules=exact.rules, **terms)
    assert (np.isnan(found.q) == np.isnan(exact.q[rows])).all()
    assert max(found.v_error.max(), np.nanmax(found.q_error)) <= 0.02
    for miss, error in (
        (found.v - exact.v[rows], found.v_error),
        (found.q - exact.q[rows], found.q_error),
    ):
        assert 0.92 < (abs(miss) <= 1.96 * error + 1e-9).sum() / np.isfinite(miss).sum() < 0.98


def test_estimates_at_a_larger_table_match_the_returns_of_the_env():
    policy, rules = taking(0.7, 0.4), Rules(players=3, size=2)
    returns = np.zeros(600)
    steps = steps_of(policy, "greedy", rules, True, len(returns))
    for time, (rows, observations, _, rewards, *_) in enumerate(steps):
        returns[rows] += 0.9**time * rewards
        if time == 0:
            first = observations
    found = solver.estimate(policy, first, rules=rules, gamma=0.9, precision=0.2)
    assert standard_errors_from(0, found.v - returns) < 3.5
    assert np.polyfit(found.v, returns, 1)[0] == pytest.approx(1, abs=0.25)


def test_an_estimate_keeps_the_shape_and_follows_the_seed():
    one = Game(size=3, seed=0).observe()
    first, again, other = (solver.estimate("random", one, size=3, seed=seed) for seed in (0, 0, 1))
    assert first.q.shape == (12,) and first.v == again.v != other.v
    assert solver.estimate("random", np.zeros((0, 152)), size=3).q.shape == (0, 12)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: solver.evaluate("greedy"), "limit is 6,000,000.*solver.estimate"),
        (lambda: solver.evaluate("greedy", size=2, players=3), "solver.estimate"),
        (lambda: solver.evaluate("greedy", rules=Rules(size=2)), "endless.*solver.estimate"),
        (lambda: solver.evaluate("greedy", size=2, gamma=1.1), "gamma"),
        (lambda: solver.evaluate(Historian(), size=2), "what it has seen before"),
        (lambda: solver.estimate(Historian(), Game().observe()), "what it has seen before"),
        (lambda: solver.estimate("greedy", Game().observe(1)), "another player is to move"),
        (lambda: solver.estimate("greedy", Game().observe(), gamma=0.9), "skip_forced=False"),
        (lambda: solver.estimate("greedy", Game(players=3).observe()), "observation 0"),
        (lambda: solver.evaluate("greedy", size=2).index(Game(size=2).observe()), "observation 0"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_an_agent_that_samples_by_itself_is_refused_and_logits_are_an_error():
    generator = np.random.default_rng(0)
    with pytest.raises(InputError, match="return its probabilities instead"):
        solver.evaluate(lambda _, masks: sample(masks, generator), size=2)
    one, _ = make_vec(1, size=2, skip_forced=True).reset(seed=0)
    for _ in range(10):
        with pytest.raises(InputError, match="return its probabilities instead"):
            solver.estimate(lambda _, masks: sample(masks, generator), one, size=2)
    with pytest.raises(AgentError, match=r"not from 0 to 1.*own tableau"):
        solver.evaluate(lambda _, masks: -1.0 * masks, size=2)


def test_the_env_of_an_mdp_samples_its_transitions():
    mdp = solver.mdp(opponent="random", size=2)
    env, policy, returns = mdp.env(), mdp.legal.argmax(axis=1), []
    check_env(env, skip_render_check=True)
    for seed in range(3000):
        (state, info), terminated = env.reset(seed=seed), False
        while not terminated:
            assert (info["action_mask"] == mdp.legal[state]).all()
            state, reward, terminated, _, info = env.step(policy[state])
        returns.append(reward)
    expected = 2 * solver.win_rate(mdp.agent(policy), "random", size=2) - 1
    assert expected < -0.05 and standard_errors_from(expected, returns) < 3.5
