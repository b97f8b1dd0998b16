"""Saves a live Stable-Baselines3 model as weights, once they are shown to play as it does."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy

from garbage_env.agents import weights
from garbage_env.agents.network import ACTIVATIONS, Network
from garbage_env.errors import InputError, show
from garbage_env.inputs import reading
from garbage_env.kernel.layout import Array
from garbage_env.train import doubts, networks, probes, wrappers
from garbage_env.train.policy import SlotPolicy, layers_of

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
    return networks.from_mlp(policy.state_dict(), _activation(policy), observation)


def _log_chances(scores: Array) -> Array:
    shifted = scores - scores.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def _check_plays_alike(model: Any, network: Network, knows_masks: bool) -> None:
    seen, masks = (part.copy() for part in probes.sample(network.observation))
    scores = network.scores(seen).astype(float)
    tolerance = _ROUNDING * max(np.abs(scores).max(), 1)
    tensor = model.policy.obs_to_tensor(seen.copy())[0]
    distribution = model.policy.get_distribution(tensor.clone())
    theirs = distribution.distribution.logits.cpu().numpy()
    offered = masks != 0 if isinstance(model.policy, SlotPolicy) else np.ones_like(masks, bool)
    gaps = np.abs(_log_chances(np.where(offered, scores, -np.inf)) - theirs)
    differs = gaps.max(axis=1, where=offered, initial=0) > tolerance
    keywords = {"action_masks": masks.copy()} if doubts.takes_masks(model) else {}
    allowed = np.where(masks, scores, -np.inf) if knows_masks else scores
    # `predict` is how a model is used, and the policy's own call is how it was trained.
    in_training = model.policy(tensor, deterministic=True, **keywords)[0].cpu().numpy()
    for picks in (in_training, model.predict(seen, deterministic=True, **keywords)[0]):
        differs |= allowed[np.arange(len(picks)), picks] < allowed.max(axis=1) - tolerance
    if differs.any() or not np.isfinite(theirs).all():
        raise InputError(
            f"its layers alone play otherwise in {differs.sum():,} of {len(differs):,} real "
            "positions, as with a features extractor or a subclass of its own"
        )


def _checked_network(model: Any, knows_masks: bool) -> tuple[Network, str | None]:
    """The network, and why the env that trained it could not be checked, if so."""
    env, last_seen = getattr(model, "env", None), getattr(model, "_last_obs", None)
    unchecked = "it has no env" if env is None else wrappers.check_unchanged(env)
    lower_bounds = getattr(model.policy.observation_space, "low", None)
    kind = doubts.kind_trained_on(last_seen, lower_bounds, wrappers.observation_kind(env))
    network = to_network(model.policy, kind)
    doubts.check_inputs(last_seen, kind, getattr(model, "_last_original_obs", None) is not None)
    _check_plays_alike(model, network, knows_masks)
    if last_seen is None:
        unchecked = unchecked or "it has not trained on the env that it has now"
    return network, unchecked if getattr(model, "num_timesteps", 1) else None


def export_weights(model: BaseAlgorithm, file: reading.PathLike) -> None:
    """Save a model as weights, which every command and env takes as an agent, without torch.

    They are stamped with the kind of observation that it trained on, and are given that kind.

    Args:
        model: A PPO, MaskablePPO or A2C whose policy is a `SlotPolicy`, or computes what a plain
            `MlpPolicy` with tanh or ReLU does, from observations as the env gives them.
        file: The path to write, such as `mine.safetensors`.

    Raises:
        InputError: On real positions, the weights would not play as the model does.
    """
    if not isinstance(getattr(model, "policy", None), BasePolicy):
        raise InputError(f"export_weights takes a Stable-Baselines3 model, not {show(model)}")
    doubts.check_spares_model(file)
    policy, was_training = model.policy, model.policy.training
    knows_masks = doubts.takes_masks(model) or hasattr(
        getattr(policy, "action_dist", None), "apply_masking"
    )
    policy.set_training_mode(False)
    try:
        with torch.no_grad():
            network, unchecked = _checked_network(model, knows_masks)
    except InputError as error:
        raise InputError(
            f"cannot export this model: {error}. To measure it, try as_agent(model), or give the "
            'arena a function that calls its predict, with the attribute observation = "recent" '
            "if it trained on those"
        ) from None
    finally:
        policy.set_training_mode(was_training)
    doubts.warn_of_doubts(network, knows_masks, unchecked)
    if network.observation == "recent":
        doubts.warn_of_forced_steps(wrappers.keyword(model.env, "skip_forced"))
    weights.save(network, file)
