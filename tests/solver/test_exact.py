"""Exact win rates, exploitability and the MDP."""

import functools
import json

import numpy as np
import pytest
from helpers import ROOT, last_legal, make_vec

from garbage_env import AgentError, InputError, Rules, agents, arena, solver, views

STAYS_PUT = {"wilds_finish": "always", "wilds_bounce": False}
VARIANTS = [
    {"size": 3},
    {"size": [2, 3], "last_turn": True, "next_starter": "rotate", "opening_discard": True},
    {"size": 3, "last_turn": True, "opening_discard": True, "wilds": 20, **STAYS_PUT},
    {"size": [3, 1], "wilds_finish": "except_last_round", "next_starter": "after_winner"},
    {"size": 4, "single_round": True, "wilds": 0, "garbage": 0},
]
EVERY_VARIANT = pytest.mark.parametrize("options", VARIANTS)


def endless(**options):
    return Rules(endless_deck=True, **options)


def takes_high(observations, masks):
    return last_legal(masks)


def by_the_discard(observations, masks):
    """Its slot for a wild depends on the discard that shows."""
    is_odd = views(observations).discard.argmax(axis=1) % 2
    return np.where(is_odd, last_legal(masks), masks.argmax(axis=1))


def best_q(mdp):
    values = np.zeros(len(mdp.start))
    for _ in range(10_000):
        q = mdp.rewards + (mdp.transitions @ values).reshape(mdp.legal.shape)
        if np.abs(q.max(axis=1) - values).max() < 1e-13:
            return q
        values = q.max(axis=1)
    raise AssertionError("value iteration does not settle")


@pytest.mark.parametrize(
    ("agent", "size", "expected"),
    [("greedy", 10, 0.00706345), ("draw_only", 4, 0.215385587), ("random", 3, 0.062802703)],
)
@pytest.mark.slow
def test_exploitability_from_an_independent_implementation(agent, size, expected):
    assert solver.exploitability(agent, size=size) == pytest.approx(expected, abs=1e-8)


@EVERY_VARIANT
@pytest.mark.slow
def test_best_play_cannot_be_exploited_and_beats_the_rest(options):
    rules = endless(**options)
    assert solver.exploitability("optimal", rules) < 1e-12
    rate = solver.win_rate("optimal", "random", rules)
    assert 0.5 < rate <= 0.5 + solver.exploitability("random", rules) + 1e-12
    assert solver.win_rate("random", "optimal", rules) == pytest.approx(1 - rate, abs=1e-12)


@EVERY_VARIANT
@pytest.mark.parametrize("name", ["draw_only", "greedy", "numbers_only", "counter", "expert"])
@pytest.mark.slow
def test_a_bot_is_judged_alike_when_asked_about_every_pair_of_tableaus(name, options):
    rules = endless(**options)
    bot = agents.make(name, rules)
    for judge in (solver.exploitability, functools.partial(solver.win_rate, opponent="random")):
        in_full = judge(lambda observations, masks: bot(observations, masks), rules=rules)
        assert in_full == pytest.approx(judge(name, rules=rules), abs=1e-11)


@EVERY_VARIANT
@pytest.mark.parametrize("pair", [(by_the_discard, "random"), ("greedy", by_the_discard)])
@pytest.mark.slow
def test_the_arena_agrees(pair, options):
    rules = endless(**options)
    measured = arena.play(pair, rules, games=20_000).agents[0].adjusted_win_rate
    assert measured.margin < 0.005
    assert abs(solver.win_rate(*pair, rules) - measured.mean) < 1.7 * measured.margin


@EVERY_VARIANT
@pytest.mark.parametrize("opponent", ["random", "greedy", "optimal", takes_high])
@pytest.mark.slow
def test_value_iteration_finds_the_best_response(opponent, options):
    rules = endless(**options)
    mdp, best = solver.mdp(rules, opponent), solver.exploitability(opponent, rules)
    assert mdp.transitions.sum(axis=1) == pytest.approx(1) and mdp.transitions.min() >= 0
    q = best_q(mdp)
    assert mdp.start @ q.max(axis=1) / 2 == pytest.approx(best, abs=1e-10)
    table = mdp.agent(q.argmax(axis=1))
    assert solver.win_rate(table, opponent, rules) == pytest.approx(0.5 + best, abs=1e-10)


@pytest.mark.parametrize("options", VARIANTS[:3])
@pytest.mark.slow
def test_an_envs_observations_are_its_states(options):
    rules = endless(**options)
    mdp, evaluator = solver.mdp(rules, "optimal"), solver.Evaluator(rules)
    q, envs = best_q(mdp), make_vec(64, rules=rules, opponent="optimal")
    (observations, info), ends = envs.reset(seed=0), 0
    for _ in range(150):
        observations, rewards, over, _, info = envs.step(last_legal(info["action_mask"]))
        states, masks = mdp.state_of(observations), info["action_mask"][~over]
        assert (states[over] == (rewards[over] < 0)).all()
        assert (mdp.legal[states[~over], :2] == masks[:, :2]).all()
        expected = np.nanmax(evaluator.q_values(observations[~over]), axis=1)
        assert (1 + q[states[~over]].max(axis=1)) / 2 == pytest.approx(expected, abs=1e-10)
        ends += over.sum()
    assert ends > 64 and mdp.state_of(observations[0]) == states[0]


def test_the_states_say_what_they_are():
    mdp = solver.mdp(size=2)
    states = mdp.states
    assert list(states["stage"][:2]) == ["won", "lost"]
    assert (mdp.legal[:, 1] == (states["stage"] == "offer")).all()
    assert (mdp.legal[:, 2] == (states["stage"] == "wild")).all()
    assert states[mdp.start > 0].tolist()[0][0] == "card" and mdp.start.sum() == pytest.approx(1)
    assert (states[mdp.start > 0]["face_down"] == 0b11).all()


def test_weights_are_judged():
    assert 0 <= solver.exploitability("ppo", size=2) < solver.exploitability("random", size=2)


def coin(observations, masks, rng=np.random.default_rng(0)):  # noqa: B008
    return (masks * rng.random(masks.shape)).argmax(axis=1)


def seeded_anew(observations, masks):
    return coin(observations, masks, np.random.default_rng(0))


def by_batch(observations, masks):
    return masks.argmax(axis=1) if len(masks) > 20 else last_legal(masks)


class Remembers(agents.StatefulAgent):
    def act(self, observations, masks, ids, starts):
        return masks.argmax(axis=1)


@pytest.mark.parametrize(
    ("agent", "rules", "message"),
    [
        (coin, endless(size=3), "'coin' answered one position with"),
        (seeded_anew, endless(size=3), "'seeded_anew' answered one position with"),
        (by_batch, endless(size=3), "'by_batch' answered one position with"),
        (takes_high, endless(size=6), "'takes_high' is no built-in bot.*up to size 5, not 6"),
        (Remembers(), endless(size=2), "'Remembers' plays by what it has seen"),
        ("greedy", Rules(size=2), "need an endless deck"),
        ("greedy", endless(players=3), "need two players, not 3"),
    ],
)
def test_what_has_no_exact_answer_is_sent_to_the_arena(agent, rules, message):
    for ask in (
        lambda: solver.exploitability(agent, rules),
        lambda: solver.win_rate("greedy", agent, rules),
        lambda: solver.mdp(rules, agent),
    ):
        with pytest.raises(InputError, match=f"{message}.*arena"):
            ask()


def test_other_refusals():
    with pytest.raises(AgentError, match="illegal action 11"):
        solver.exploitability(lambda observations, masks: np.full(len(masks), 11), size=2)
    with pytest.raises(InputError, match="by the discard that shows"):
        solver.mdp(opponent=by_the_discard, size=3)
    mdp = solver.mdp(size=2)
    with pytest.raises(InputError, match="no match from size 2"):
        mdp.state_of(make_vec(2, endless_deck=True).reset(seed=0)[0])
    with pytest.raises(InputError, match="other rules"):
        mdp.state_of(make_vec(2, size=2).reset(seed=0)[0])
    with pytest.raises(InputError, match="an action for each state"):
        mdp.agent([0, 1])
    with pytest.raises(InputError, match="of float64"):
        mdp.agent(np.zeros(len(mdp.start)))
    with pytest.raises(InputError, match="opponent='random'"):
        solver.mdp("random")
    with pytest.raises(InputError, match=r"agent of an MDP.*other rules"):
        arena.play([mdp.agent(np.zeros(len(mdp.start), int)), "greedy"], games=2, luck=False)
    with pytest.raises(InputError, match="actions are 0 to 2"):
        mdp.agent(np.full(len(mdp.start), 3))


@pytest.mark.slow
def test_the_command(garbage, refused):
    found = json.loads(garbage("solve", "--agent", "random", "--rule", "size=3", "--json")[1])
    assert found["exploitability"] == pytest.approx(0.062802703, abs=1e-8)
    assert "exploitability is 0.7063450 points" in garbage("solve", "--agent", "greedy")[1]
    assert "up to size 5" in refused("solve", "--agent", f"{ROOT}/examples/my_bot.py:picky")
    real = ("solve", "--rule", "endless_deck=false")
    assert "only the endless deck" in refused(*real) == refused(*real, "--agent", "greedy")
