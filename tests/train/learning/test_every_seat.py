"""Self-play in which every seat learns."""

import dataclasses

import numpy as np
import pytest
from helpers import last_legal, same
from learners import learner_of

import garbage_env
from garbage_env import Rules
from garbage_env.train.learning import every_seat


def test_every_seats_decisions_are_handed_out_once_and_in_order():
    def taken(counts):
        rollouts = every_seat.SeatRollouts(garbage_env.batch_env(8, players=3, size=2))
        rollouts.reset(seed=0)
        parts = [rollouts.collect(count, lambda _, masks: last_legal(masks)) for count in counts]
        assert [len(part.actions) for part in parts] == counts
        return [
            np.concatenate(column) for column in zip(*map(dataclasses.astuple, parts), strict=True)
        ]

    batch = garbage_env.SeatTransitions(*taken([900]))
    assert same(taken([1, 99, 3, 797]), dataclasses.astuple(batch))
    assert set(batch.seats) == {0, 1, 2} and set(batch.rewards) == {1, 0, -0.5}

    td_errors, later, expected = np.random.default_rng(0).normal(size=900), {}, np.zeros(900)
    for row in reversed(range(900)):
        place = batch.games[row], batch.seats[row]
        later[place] = td_errors[row] + 0.9 * later.get(place, 0) * (not batch.terminated[row])
        expected[row] = later[place]
    assert every_seat.gae(batch, td_errors, 1, 0.9) == pytest.approx(expected)
    assert np.array_equal(every_seat.gae(batch, td_errors, 1, 0), td_errors)


def test_every_seat_learns_from_all_the_seats(monkeypatch):
    seen, gae = [], every_seat.gae
    monkeypatch.setattr(every_seat, "gae", lambda *given: seen.append(given[0]) or gae(*given))
    learner = learner_of("ppo", every_seat=True, num_envs=32, n_steps=32, batch_size=512, players=4)
    learner.learn(2)
    assert learner.settings.rules == Rules(players=4) and learner.steps == 2048
    assert (np.bincount(seen[-1].seats) > 200).all() and len(seen[-1].seats) == 1024
