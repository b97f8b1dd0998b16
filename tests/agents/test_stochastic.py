"""Agents that return probabilities, wherever an agent can play."""

import numpy as np
import pytest
from helpers import (
    SAMPLES,
    last_legal,
    make,
    make_vec,
    random_network,
    standard_errors_from,
    taking,
)

from garbage_env import AgentError, Game, InputError, Rules, agents, arena, records, solver

SMALL = Rules(size=3, endless_deck=True)


def takes_high(observations, masks):
    return last_legal(masks)


class Remembers(agents.StatefulAgent):
    def act(self, observations, masks, ids, starts):
        return taking(0.7, 0.4)(observations, masks)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda masks: masks * 0.3, "sum to 0.6, not 1"),
        (lambda masks: np.full(masks.shape, 1 / 12), "the illegal action .* probability 0.083"),
        (lambda masks: np.where(masks, -0.7, -np.inf), "not from 0 to 1 .for logits"),
        (lambda masks: masks * np.nan, "probability nan"),
    ],
)
def test_rows_that_are_no_probabilities_are_reported_with_the_position(answer, cause):
    with pytest.raises(AgentError, match=rf"{cause}.*own tableau \[.*legal actions \["):
        arena.play([lambda _, masks: answer(masks), "greedy"], games=10, luck=False)


@pytest.mark.slow
def test_the_seed_alone_decides_a_result():
    def rate(agent, **keywords):
        result = arena.play([agent, "greedy"], SMALL, games=3000, **keywords)
        return result.agents[0].adjusted_win_rate

    policy = taking(0.7, 0.4)
    assert rate(policy) == rate(policy, workers=2) == rate(Remembers()) != rate(policy, seed=1)
    [graded] = arena.grade({"mine": policy}, SMALL, games=3000).agents
    assert graded.adjusted_win_rate == rate(policy)


@pytest.mark.slow
def test_certain_probabilities_play_as_their_actions_do():
    def certain(observations, masks):
        return np.eye(12, dtype=np.float32)[last_legal(masks)]

    one, other = (
        arena.play([agent, "greedy"], games=200).agents[0] for agent in (certain, takes_high)
    )
    assert (one.win_rate, one.regret_per_match) == (other.win_rate, other.regret_per_match)


@pytest.mark.slow
def test_regret_is_the_loss_against_best_play():
    policy = taking(0.7, 0.4)
    result = arena.play([policy, "optimal"], SMALL, games=6000).agents[0]
    loss = 0.5 - solver.win_rate(policy, "optimal", SMALL)
    assert abs(result.regret_per_match.mean - loss) < 1.5 * result.regret_per_match.margin < 0.002
    assert sum(one.cost_per_match for one in result.mistakes) == pytest.approx(loss, abs=0.002)


@pytest.mark.slow
def test_as_an_opponent_in_a_batch_and_in_a_single_env():
    keywords = {"rules": SMALL, "opponent": random_network(0), "skip_forced": True}
    envs, returns, playing = make_vec(8000, **keywords), np.zeros(8000), np.ones(8000, bool)
    observations, infos = envs.reset(seed=0)
    single, has_ended = make(**keywords), False
    single.reset(seed=0)
    while playing.any():
        actions = last_legal(infos["action_mask"])
        observations, rewards, terminated, _, infos = envs.step(actions)
        if not has_ended:
            shown, _, has_ended, *_ = single.step(actions[0])
            assert (shown == observations[0]).all()
        returns, playing = returns + rewards * playing, playing & ~terminated
    expected = 2 * solver.win_rate(takes_high, random_network(0), SMALL) - 1
    assert standard_errors_from(expected, returns) < 3.5


@pytest.mark.slow
def test_a_record_keeps_the_probability_of_each_action(tmp_path):
    policy, file = random_network(0), tmp_path / "games.jsonl"
    table = [policy, takes_high, "random", "greedy"]
    arena.play(table, games=8, size=3, players=4, fixed_seats=True, record=file, luck=False)
    rows = records.load_arrays(file, skip_forced=False)
    choices, seats = rows.masks.sum(axis=1), rows.seats
    given = policy(rows.observations, rows.masks)[np.arange(len(seats)), rows.actions]
    expected = np.select(
        [choices == 1, seats == 0, seats == 1, seats == 2], [1, given, np.nan, 1 / choices], 1
    )
    assert rows.probabilities == pytest.approx(expected, nan_ok=True)
    assert set(seats[choices > 1]) == {0, 1, 2, 3}


def test_an_older_record_knows_only_its_forced_steps():
    rows = records.load_arrays(SAMPLES / "record-1.jsonl", skip_forced=False)
    is_forced = rows.masks.sum(axis=1) == 1
    assert (rows.probabilities[is_forced] == 1).all()
    assert np.isnan(rows.probabilities[~is_forced]).all() and not is_forced.all()


@pytest.mark.parametrize("probability", [0, -0.5, 1.5, np.nan, "1"])
def test_a_recorder_refuses_what_is_no_probability(probability):
    recorder = records.Recorder(game := Game(seed=0))
    with pytest.raises(InputError, match="probability"):
        recorder.step(0, probability)
    assert game.snapshot() == Game(seed=0).snapshot()
