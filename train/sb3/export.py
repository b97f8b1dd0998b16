"""Saves a live Stable-Baselines3 model as weights, once they are shown to play as it does."""

from __future__ import annotations

import zipfile
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from garbage_env.agents import weights
from garbage_env.agents.network import ACTIVATIONS, ON_ILLEGAL, Network
from garbage_env.errors import InputError
from garbage_env.inputs import checks, reading
from garbage_env.kernel.layout import Array
from garbage_env.train.policy import SlotPolicy, layers_of
from garbage_env.train.sb3 import networks, probes, validation

_ROUNDING = 2e-5  # In a log-probability, relative to the largest score or to 1.


def _activation(policy: Any) -> str:
    """What the layers between the linear ones compute, whatever they are called."""
    probe = np.array([[-1e4, -30, -2, -0.3, 0, 0.3, 2, 30, 1e4]], np.float32)
    modules = getattr(getattr(policy, "mlp_extractor", None), "policy_net", torch.nn.Sequential())
    between = [module for module in modules.children() if not list(module.parameters())]
    try:
        results = [one(torch.tensor(probe, device=policy.device)).cpu().numpy() for one in between]
    except RuntimeError:  # It takes a layer's width, so it does not work value by value.
        results = [np.full_like(probe, np.nan)]
    changes = [result for result in results if not np.array_equal(result, probe)]  # Not dropout.
    for name, function in ACTIVATIONS.items():
        if all(np.allclose(result, function(probe)) for result in changes):
            return name
    listed = ", ".join(dict.fromkeys(map(str, between)))
    raise InputError(f"its activation is {listed}; weights hold tanh alone or ReLU alone")


def to_network(policy: Any, observation: str = "full") -> Network:
    """A frozen NumPy copy of a policy's layers. `export_weights` checks that it plays alike."""
    if isinstance(policy, SlotPolicy):
        return networks.from_layers(layers_of(policy), observation)
    # torch.compile puts each part that it wraps under this name.
    state = {key.replace("_orig_mod.", ""): one for key, one in policy.state_dict().items()}
    return networks.from_mlp(state, _activation(policy), observation)


def _log_chances(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _check_plays_alike(model: Any, network: Network, knows_masks: bool) -> None:
    policy = validation.policy_of(model)
    seen, masks = (part.copy() for part in probes.sample(network.observation))
    scores = network.scores(seen).astype(float)
    tolerance = _ROUNDING * max(np.abs(scores).max(), 1)
    tensor = policy.obs_to_tensor(seen.copy())[0]
    distribution = policy.get_distribution(tensor.clone())
    theirs = distribution.distribution.logits.cpu().numpy()
    offered = masks != 0 if isinstance(policy, SlotPolicy) else np.ones_like(masks, bool)
    gaps = np.abs(_log_chances(np.where(offered, scores, -np.inf)) - theirs)
    differs = gaps.max(axis=1, where=offered, initial=0) > tolerance
    keywords = {"action_masks": masks.copy()} if validation.takes_masks(model) else {}
    allowed = np.where(masks, scores, -np.inf) if knows_masks else scores
    # `predict` is how a model is used, and the policy's own call is how it was trained.
    in_training = policy(tensor, deterministic=True, **keywords)[0].cpu().numpy()
    for picks in (in_training, model.predict(seen, deterministic=True, **keywords)[0]):
        differs |= allowed[np.arange(len(picks)), picks] < allowed.max(axis=1) - tolerance
    if differs.any() or not np.isfinite(theirs).all():
        raise InputError(
            f"its layers alone play otherwise in {differs.sum():,} of {len(differs):,} real "
            "positions, as with a features extractor or a subclass of its own"
        )


def _checked_network(
    model: Any, env: VecEnv | None, inputs: validation.Inputs, on_illegal: str | None
) -> Network:
    policy = validation.policy_of(model)
    network = to_network(policy, inputs.observation)
    network.skip_forced, network.covers_others = inputs.skip_forced, inputs.covers_others
    knows_masks = validation.takes_masks(model) or isinstance(policy, SlotPolicy)
    _check_plays_alike(model, network, knows_masks)
    if not knows_masks:
        network.on_illegal = on_illegal or validation.trained_with(model, env, "on_illegal")
        if network.on_illegal not in ON_ILLEGAL:
            raise InputError(
                "it takes no masks, and weights cannot forfeit; say what they play where it picks "
                'an illegal action: on_illegal="best_legal" or "first_legal"'
            )
    return network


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
        InputError: On real positions, the weights would not play as the model does.
    """
    batch = validation.env_of(model, env, "export_weights")
    if on_illegal is not None:
        on_illegal = checks.choice("on_illegal", on_illegal, ON_ILLEGAL)
    if reading.path(file).is_file() and zipfile.is_zipfile(reading.path(file)):
        raise InputError(f"{file} is a zip, such as a saved model; give the weights another name")
    was_training = model.policy.training
    model.policy.set_training_mode(False)
    try:
        inputs = validation.inputs_of(model, batch, with_lens=False)
        with torch.no_grad():
            network = _checked_network(model, batch, inputs, on_illegal)
    except InputError as error:
        raise InputError(
            f"cannot export this model: {error}. To measure it, see as_agent, or give the "
            'arena a function that calls its predict, with the attribute observation = "recent" '
            "if it trained on those"
        ) from None
    finally:
        model.policy.set_training_mode(was_training)
    weights.save(network, file)
