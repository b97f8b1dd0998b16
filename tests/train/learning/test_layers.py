"""The network in torch and in NumPy, its masks, its distribution and its optimizer."""

import numpy as np
import pytest
import torch
from helpers import SAMPLES, python, rule_sets, sample_positions
from hypothesis import given
from hypothesis import settings as tries
from hypothesis import strategies as st
from learners import learner_of, scrambled

import garbage_env
from garbage_env import InputError, agents, arena, views
from garbage_env.agents import network_inputs, tensor_files, weights
from garbage_env.train import GarbageVecEnv
from garbage_env.train.learning import layers


@tries(max_examples=25, deadline=None)
@given(rule_sets(), st.sampled_from(["full", "recent"]))
@pytest.mark.slow
def test_an_observation_tells_its_mask(rules, kind):
    env = garbage_env.batch_env(32, rules, observation=kind)
    step, chooser = env.reset(seed=0), agents.make("random", seed=0)
    for _ in range(150):
        assert np.array_equal(layers.legal(torch.as_tensor(step.observations)), step.masks)
        step = env.step(chooser(step.observations, step.masks))


def test_actions_are_sampled_at_their_chances_and_never_against_the_mask():
    torch.manual_seed(0)
    allowed = torch.tensor([0, 1, 0, 1, 1, *[0] * 7], dtype=torch.bool).expand(50_000, -1)
    scores = torch.tensor([9.0, 0, 9, np.log(3), np.log(6), *[9] * 7]).expand(50_000, -1)
    distribution, chances = layers.MaskedCategorical(scores, allowed), np.array([0.1, 0.3, 0.6])
    shares = np.bincount(distribution.sample(deterministic=False), minlength=12) / 50_000
    assert np.flatnonzero(shares).tolist() == [1, 3, 4]
    assert shares[[1, 3, 4]] == pytest.approx(chances, abs=0.007)
    assert distribution.entropy()[0].item() == pytest.approx(-chances @ np.log(chances))


@pytest.mark.slow
def test_our_optimizer_steps_as_torchs_does_without_loading_its_compiler():
    learning = """import sys, torch
from garbage_env.train.learning.layers import Layers
torch.manual_seed(0)
layers = Layers("mlp", 2, [4], [4])
optimizer = {}
for _ in range(3):
    optimizer.zero_grad()
    layers.value(torch.ones(1, 152)).backward()
    optimizer.step()
    optimizer.load_state_dict(optimizer.state_dict())
bias = layers.critic[-1].bias.item()
"""
    report = "print(bias, 'torch._dynamo' in sys.modules)"
    ours, loaded = python(learning.format("layers.optimizer(0.1)") + report).split()
    theirs = {}
    exec(
        learning.format("torch.optim.Adam(layers.parameters(), 0.1, eps=1e-5, fused=True)"), theirs
    )
    assert (float(ours), loaded) == (theirs["bias"], "False")
    assert float(ours) == pytest.approx(-0.3, abs=1e-3)


@pytest.mark.parametrize("architecture", network_inputs.ARCHITECTURES)
@pytest.mark.parametrize("players", [2, 4])
def test_numpy_picks_what_torch_picks(architecture, players):
    learner = scrambled(learner_of("ppo", architecture=architecture, players=players))
    observations, masks = sample_positions(players)
    expected, _ = learner.model.predict(observations, action_masks=masks, deterministic=True)
    assert np.array_equal(learner.policy()(observations, masks), expected)
    assert len(set(expected)) > 4


def test_what_training_never_shows_does_not_sway_the_agent():
    learner = learner_of("ppo", num_envs=64, wilds_finish="always", last_turn=True)
    learner.learn(3)
    observations, _ = sample_positions()

    def scores(**rules):
        changed = observations.copy()
        for name, value in rules.items():
            getattr(views(changed), name)[:] = value
        return learner.policy().scores(changed)

    assert np.array_equal(scores(finisher=[0, 1, 0, 0], endless_deck=1), scores())
    assert not np.array_equal(scores(wilds_finish=[0, 1, 0]), scores())


@pytest.mark.parametrize("algorithm", ["a2c", "dqn"])
def test_weights_pick_what_the_model_picks(algorithm):
    learner, (observations, masks) = scrambled(learner_of(algorithm)), sample_positions()
    expected, _ = learner.model.predict(observations, deterministic=True)
    assert (
        np.array_equal(learner.policy()(observations, masks), expected) and len(set(expected)) > 4
    )


def action_probabilities(policy, observations, state, forgets):
    state = state or [np.zeros((1, len(observations), policy.lstm_hidden_state_shape[-1]))] * 2
    observations, forgets, *state = (
        torch.tensor(one).float() for one in (observations, forgets, *state)
    )
    return (
        policy.get_distribution(observations, state, forgets)[0].distribution.probs.detach().numpy()
    )


@pytest.mark.parametrize("architecture", network_inputs.ARCHITECTURES)
@pytest.mark.parametrize("episodes", ["matches", "rounds"])
@pytest.mark.slow
def test_recurrent_weights_pick_and_forget_as_the_model_does(architecture, episodes):
    chosen = {"architecture": architecture, "episodes": episodes, "observation": "recent"}
    learner = scrambled(learner_of("recurrent_ppo", num_envs=4, players=3, **chosen))
    env = GarbageVecEnv(40, players=3, size=3, observation="recent", skip_forced=True)
    env.seed(0)
    observations, starts_match, state, agent = (
        env.reset(),
        np.ones(40, bool),
        None,
        learner.policy(),
    )
    rounds, agreed, blank = np.zeros(40), [], []
    for _ in range(60):
        now = env._batch.state.games["round"].copy()
        forgets, rounds = starts_match | ((now != rounds) & (episodes == "rounds")), now
        chances = action_probabilities(learner.model.policy, observations, state, forgets)
        expected, state = learner.model.predict(observations, state, forgets, deterministic=True)
        picked = agent.act(observations, env.action_masks(), np.arange(40), starts_match)
        # Slots that look alike tie, and each library's rounding then picks one.
        agreed += list(chances[np.arange(40), picked] > chances.max(axis=1) - 1e-6)
        blank += list(learner.model.predict(observations, deterministic=True)[0] == expected)
        observations, _, starts_match, _ = env.step(expected)
    assert all(agreed) and not all(blank)


def test_a_memory_is_the_same_on_any_threads_and_is_never_skipped():
    agent = agents.make(SAMPLES / "weights-3.safetensors")
    assert tensor_files.read(SAMPLES / "weights-3.safetensors", "weights", 3)[1]["format"] == 3
    one, two = (
        arena.play([agent, agent, "greedy"], size=4, games=60, luck=False, workers=n)
        for n in (1, 2)
    )
    assert one.to_dict()["agents"] == two.to_dict()["agents"]
    assert weights.describe(agent).items() >= {"memory": 4, "observation": "recent"}.items()
    with pytest.raises(InputError, match="has a memory"):
        agent(*sample_positions())
