"""Turns Stable-Baselines3 policies into weights that play without torch."""

import io
import json
import re
import zipfile
from collections.abc import Mapping
from typing import Any

import torch

from garbage_env import limits, observations, reading
from garbage_env.agents import weights
from garbage_env.agents.network import Network
from garbage_env.errors import InputError
from garbage_env.train.policy import GarbagePolicy

_MLP_LAYER = re.compile(r"mlp_extractor\.policy_net\.(\d+)\.weight")
_MLP_PARTS = ("mlp_extractor.", "action_net.", "value_net.")


def _network(state: Mapping[str, Any], architecture: str, activation: str, seats: int) -> Network:
    tensors = {key: value.detach().cpu().numpy().copy() for key, value in state.items()}
    layers = sum(key.endswith(".bias") for key in tensors)
    header = {
        "observation_version": observations.VERSION,
        "architecture": architecture,
        "activation": activation,
        "seats": seats,
        "hidden": [len(tensors[f"layers.{index}.bias"]) for index in range(layers - 1)],
    }
    return weights.build("policy", header, tensors)


def _from_mlp(state: Mapping[str, Any], activation: str) -> Network:
    if "action_net.weight" not in state or not all(key.startswith(_MLP_PARTS) for key in state):
        raise InputError("only the MlpPolicy of PPO, MaskablePPO or A2C can be converted")
    found = sorted(int(match[1]) for match in map(_MLP_LAYER.fullmatch, state) if match)
    names = [*(f"mlp_extractor.policy_net.{index}" for index in found), "action_net"]
    renamed = {
        f"layers.{index}.{part}": state[f"{name}.{part}"]
        for index, name in enumerate(names)
        for part in ("weight", "bias")
    }
    return _network(renamed, "mlp", activation, 2)


def to_network(policy: Any) -> Network:
    """A frozen NumPy copy of a policy."""
    state = policy.state_dict()
    if isinstance(policy, GarbagePolicy):
        acting = {key: value for key, value in state.items() if not key.startswith("critic.")}
        return _network(acting, policy.architecture, "relu", policy.seats)
    return _from_mlp(state, policy.activation_fn.__name__.lower())


def export_weights(model: Any, file: reading.PathLike) -> None:
    """Save a PPO, MaskablePPO or A2C model with an MlpPolicy as an agent for any command or env."""
    weights.save(to_network(model.policy), file)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        content = member.read(limits.WEIGHTS_BYTES + 1)
    if len(content) > limits.WEIGHTS_BYTES:
        raise InputError(f"{name} is over the limit of {limits.WEIGHTS_BYTES:,} bytes")
    return content


def convert_zip(source: reading.PathLike, target: reading.PathLike) -> None:
    """Convert an SB3 zip, reading only its JSON and its tensors. No code in it runs."""
    try:
        with zipfile.ZipFile(reading.path(source)) as archive:
            keywords = json.loads(_member(archive, "data")).get("policy_kwargs", {})
            state = torch.load(io.BytesIO(_member(archive, "policy.pth")), "cpu", weights_only=True)
        # SB3 writes a readable form of each keyword beside the pickled one.
        named = re.search(r"(\w+)'>", str(keywords.get("activation_fn", "")))
        policy = _from_mlp(state, named[1].lower() if named else "tanh")
    except Exception as error:  # zipfile, json and torch each fail in many ways on a foreign file.
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"cannot convert {source}: {reason}") from None
    weights.save(policy, target)
