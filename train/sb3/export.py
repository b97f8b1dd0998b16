"""Saves a Stable-Baselines3 model as weights, once they are shown to play as its agent does."""

from __future__ import annotations

import zipfile
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from garbage_env.agents import StatefulAgent, weights
from garbage_env.agents.network import ON_ILLEGAL, Network
from garbage_env.errors import InputError
from garbage_env.game.observations import cover_others
from garbage_env.inputs import reading
from garbage_env.train.policy import SlotPolicy, layers_of
from garbage_env.train.sb3 import validation
from garbage_env.train.sb3.model_agents import ModelAgent, action_scores, as_agent

_ACTIVATIONS = {nn.Tanh: "tanh", nn.ReLU: "relu"}
_ROUNDING = 4e-5  # In a score, relative to the largest or to 1.


def _network(policy: Any, agent: ModelAgent) -> Network:
    """The layers that a plain policy of its class acts with."""
    if agent.transforms or isinstance(agent, StatefulAgent):
        raise InputError("weights hold no VecNormalize, frame stack, lstm or dict of observations")
    if isinstance(policy, SlotPolicy):
        layers = layers_of(policy)
        shape, tensors = (layers.architecture, "relu", layers.seats), layers.state_dict()
    elif hasattr(policy, "mlp_extractor"):
        if (activation := type(policy.activation_fn())) not in _ACTIVATIONS:
            raise InputError(f"its activation is {activation.__name__}, not torch's Tanh or ReLU")
        hidden = [part for part in policy.mlp_extractor.policy_net if isinstance(part, nn.Linear)]
        stack = nn.ModuleList([*hidden, getattr(policy.action_net, "_orig_mod", policy.action_net)])
        shape, tensors = ("mlp", _ACTIVATIONS[activation], 2), stack.state_dict(prefix="layers.")
    else:
        raise InputError("only the MlpPolicy of PPO, MaskablePPO or A2C can be exported")
    arrays = {key: tensor.cpu().numpy() for key, tensor in tensors.items() if "critic" not in key}
    network = Network("policy", *shape, arrays, agent.observation)
    network.skip_forced, network.covers_others = agent.skip_forced, agent.covers_others
    if not (agent.takes_masks or isinstance(policy, SlotPolicy)):
        if agent.on_illegal not in ON_ILLEGAL:
            raise InputError(
                'weights cannot forfeit; give on_illegal="best_legal" or "first_legal"'
            )
        network.on_illegal = agent.on_illegal
    weights.build("policy", weights.describe(network), arrays)  # It must load again.
    return network


def _check_plays_alike(network: Network, policy: Any, agent: ModelAgent) -> None:
    """Both must give legal actions the same chances, and choose alike where the best is clear."""
    observations, masks = (part.copy() for part in validation.sample_positions(agent.observation))
    choices_differ = network.choose(observations, masks) != agent.choose(observations.copy(), masks)
    if agent.covers_others:
        cover_others(observations)
    scores = network.scores(observations).astype(float)
    tolerance = _ROUNDING * max(np.abs(scores).max(), 1)
    # Logits that differ by a constant give the same chances.
    gaps = np.ma.array(scores - action_scores(policy, observations), mask=masks == 0)
    differs = ~(gaps.ptp(axis=1).data <= tolerance)
    if network.on_illegal == "best_legal":
        scores[masks == 0] = -np.inf
    second, best = np.sort(scores)[:, -2:].T
    differs |= choices_differ & (best - second > tolerance)
    if differs.any():
        raise InputError(
            f"its layers alone play otherwise in {differs.sum():,} of {len(differs):,} real "
            "positions, as with a features extractor or a subclass of its own"
        )


def export_weights(
    model: BaseAlgorithm,
    file: reading.PathLike,
    env: VecEnv | gymnasium.Env | None = None,
    *,
    on_illegal: str | None = None,
) -> None:
    """Save a model as weights, which every command and env takes as an agent, without torch.

    They are stamped with what it was shown in training, and are shown the same.

    Args:
        model: A PPO, MaskablePPO or A2C whose policy is a `SlotPolicy`, or computes what a plain
            `MlpPolicy` with tanh or ReLU does, from observations as the env gives them.
        file: The path to write, such as `mine.safetensors`.
        env: The env that it trained on, wrappers and all. None takes the model's own.
        on_illegal: Where a model with no masks picks an illegal action, the weights play the
            `"first_legal"` or its `"best_legal"` one. None takes the env's `"first_legal"`, or
            else refuses such a model.

    Raises:
        InputError: On real positions, the weights would not play as `as_agent(model)` does.
    """
    if reading.path(file).is_file() and zipfile.is_zipfile(reading.path(file)):
        raise InputError(f"{file} is a zip, such as a saved model; give the weights another name")
    agent: Any = as_agent(model, env, on_illegal=on_illegal)
    policy = validation.policy_of(model)
    try:
        network = _network(policy, agent)
        _check_plays_alike(network, policy, agent)
    except InputError as error:
        raise InputError(
            f"cannot export this model: {error}. To measure it, use as_agent"
        ) from None
    weights.save(network, file)
