"""Each algorithm of `garbage train`, and whom it plays."""

import numpy as np
import pytest
import torch
from helpers import last_legal, sample_positions
from learners import learner_of, scrambled

from garbage_env import Rules, arena, suite, views
from garbage_env.agents import seats
from garbage_env.suite import recipes
from garbage_env.train.config.algorithm_settings import PPOSettings
from garbage_env.train.learning.learner import Learner


@pytest.mark.parametrize(
    ("algorithm", "steps", "all_seats"),
    [
        ("a2c", 60_000, False),
        ("a2c", 60_000, True),
        ("ppo", 60_000, True),
        ("dqn", 60_000, False),
        ("dqn", 60_000, True),
        ("recurrent_ppo", 30_000, False),
    ],
)
@pytest.mark.slow
def test_each_learns_and_never_plays_an_illegal_action(algorithm, steps, all_seats):
    learner = learner_of(algorithm, steps=steps, every_seat=all_seats)  # Its envs raise on one.
    before = arena.play([learner.policy(), "random"], games=1000).agents[0].adjusted_win_rate
    learner.learn(learner.settings.updates)
    after = arena.play([learner.policy(), "random"], games=1000).agents[0].adjusted_win_rate
    assert after.low > 0.72 and after.mean != before.mean and steps <= learner.steps < 2 * steps


def test_dqn_explores_and_sets_its_targets_among_legal_actions():
    model = scrambled(learner_of("dqn")).model
    observations, masks = sample_positions()
    model.exploration_rate = 1.0
    tried = np.zeros_like(masks)
    for _ in range(200):
        tried[np.arange(len(masks)), model.explore(observations, masks)] = 1
    assert np.array_equal(tried, masks)
    values = model.q_net_target(torch.as_tensor(observations)).detach().numpy()
    assert values[masks == 0].max() < -1e6 and values[masks == 1].min() > -1e3


def test_recurrent_ppo_judges_whole_sequences_as_it_played_them():
    learner = scrambled(
        learner_of("recurrent_ppo", num_envs=16, batch_size=32, learning_rate=1e-12)
    )
    learner.learn(3)
    assert learner.losses()["approx_kl"] < 1e-7


def test_past_selves_and_baselines_both_play_and_rewards_are_the_learners():
    chosen = PPOSettings(self_play=0.5, num_envs=200, n_steps=16, rules=Rules(players=3, size=2))
    learner = Learner(chosen, [seats.player("draw_only", chosen.rules)])
    learner.learn(1)
    names = [one.name for lineup in learner.env.get_attr("opponent") for one in lineup]
    assert set(names) == {"draw_only", "past self"} and 160 < names.count("past self") < 240
    batch, paid = learner.env._batch, []
    for _ in range(20):
        step, _ = batch.step(last_legal(batch.masks()), deals_at_once=False)
        won = batch.state.games["winner"] == batch.state.games["seating"]["learner"]
        assert np.array_equal(step.rewards, step.terminated * np.where(won, 1, -0.5))
        paid += step.rewards[step.terminated].tolist()
    assert set(paid) == {1, -0.5}


@pytest.mark.parametrize(
    ("chosen", "varies"),
    [({}, True), ({"episodes": "matches"}, False), ({"rules": Rules(single_round=True)}, False)],
)
def test_only_rounds_that_stand_for_a_match_have_random_sizes(chosen, varies):
    assert Learner(PPOSettings(num_envs=4, **chosen), []).env.random_sizes == varies


def test_random_rules_vary_all_but_the_players_and_follow_the_seed():
    def decks(seed):
        learner = learner_of("ppo", random_rules=16, num_envs=256, players=3, seed=seed)
        learner.update()
        seen = views(learner.model._last_obs)
        assert ((seen.sizes > 0).sum(axis=1) == 3).all()
        assert len(np.unique(seen.wilds_bounce)) == 2
        return set(zip(seen.copies.flat, seen.garbage.flat, seen.wild_cards.flat, strict=True))

    assert decks(0) == decks(0) != decks(1) and 12 < len(decks(0)) <= 16


@pytest.mark.slow
def test_the_network_learns_to_place_wilds_by_the_opponents_cards():
    task = suite.TASKS["placement"]
    assert task.score(recipes.learn(PPOSettings(), "", task, seed=5)).mean > 0.5
