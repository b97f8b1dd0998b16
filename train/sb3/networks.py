"""Copies the tensors of a torch policy into a network that plays without torch."""

import re
from collections.abc import Mapping
from typing import Any, cast

from garbage_env.agents import weights
from garbage_env.agents.network import Network
from garbage_env.errors import InputError
from garbage_env.game import observations

_MLP_LAYER = re.compile(r"mlp_extractor\.policy_net\.(\d+)\.weight")
_MLP_PARTS = ("mlp_extractor.", "action_net.", "value_net.")


def _network(
    state: Mapping[str, Any], architecture: str, activation: str, seats: int, observation: str
) -> Network:
    tensors = {key: value.detach().cpu().numpy().copy() for key, value in state.items()}
    layers = sum(key.endswith(".bias") for key in tensors)
    header = {
        "observation_version": observations.VERSION,
        "observation": observation,
        "architecture": architecture,
        "activation": activation,
        "seats": seats,
        "hidden": [len(tensors[f"layers.{index}.bias"]) for index in range(layers - 1)],
    }
    return cast(Network, weights.build("policy", header, tensors))


def from_mlp(state: Mapping[str, Any], activation: str, observation: str) -> Network:
    """The network in the `state_dict` of SB3's `MlpPolicy`, with this activation between layers."""
    if "action_net.weight" not in state:
        raise InputError("only the MlpPolicy of PPO, MaskablePPO or A2C can be exported")
    if others := [key for key in state if not key.startswith(_MLP_PARTS)]:
        raise InputError(f"it has {others[0]}, which a plain MlpPolicy lacks")
    found = sorted(int(match[1]) for match in map(_MLP_LAYER.fullmatch, state) if match)
    names = [*(f"mlp_extractor.policy_net.{index}" for index in found), "action_net"]
    renamed = {
        f"layers.{index}.{part}": state[key]
        for index, name in enumerate(names)
        for part in ("weight", "bias")
        if (key := f"{name}.{part}") in state
    }
    if len(renamed) != 2 * len(names):
        raise InputError("it has a layer with no bias, which a plain MlpPolicy lacks")
    return _network(renamed, "mlp", activation, 2, observation)


def from_layers(layers: Any, observation: str) -> Network:
    """A frozen copy of the `Layers` of a `SlotPolicy`."""
    state = layers.state_dict()
    acting = {key: value for key, value in state.items() if not key.startswith("critic.")}
    return _network(acting, layers.architecture, "relu", layers.seats, observation)
