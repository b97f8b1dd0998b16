"""Saves and loads a trained policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env.agents import network, tensor_files
from garbage_env.agents.network import Network
from garbage_env.errors import InputError, show
from garbage_env.game import observations
from garbage_env.inputs import checks, limits, reading
from garbage_env.kernel.layout import MAX_PLAYERS, Array
from garbage_env.output import files

FORMAT = 2
RUN_WEIGHTS = "policy.safetensors"  # In a run's folder.


def describe(policy: Network) -> dict[str, Any]:
    layers = len(policy.tensors) // 2
    return {
        "observation_version": observations.VERSION,
        "architecture": policy.architecture,
        "activation": policy.activation,
        "seats": policy.seats,
        "hidden": [len(policy.tensors[f"layers.{index}.bias"]) for index in range(layers - 1)],
    }


def save(policy: Network, file: reading.PathLike, **notes: Any) -> None:
    # Format 1 means full observations. Its readers would play any other kind on those too.
    stamp = {"format": FORMAT, "observation": policy.observation}
    stamp = {"format": 1} if policy.observation == "full" else stamp
    header = {"kind": "weights", **stamp, **describe(policy), "notes": notes}
    files.write(file, tensor_files.encode(policy.tensors, header))


def build(name: str, header: Mapping[str, Any], tensors: Mapping[str, Array]) -> Network:
    """A network from its description and tensors, all checked."""
    if (version := header.get("observation_version")) != observations.VERSION:
        raise InputError(
            f"it is for observation version {show(version)}, and this release has version "
            f"{observations.VERSION}; use the release that trained it, or train again"
        )
    kind = checks.choice("observation", header.get("observation", "full"), observations.KINDS)
    architecture = checks.choice("architecture", header.get("architecture"), network.ARCHITECTURES)
    activation = checks.choice("activation", header.get("activation"), list(network.ACTIVATIONS))
    seats = checks.integer("seats", header.get("seats"), 2, MAX_PLAYERS)
    hidden = [
        checks.integer("a layer's width", width, 1, limits.LAYER_WIDTH)
        for width in checks.sequence("hidden", header.get("hidden"), limits.LAYERS)
    ]
    found = {key: tensor.shape for key, tensor in tensors.items()}
    if found != network.shapes(architecture, seats, hidden):
        raise InputError(
            "its tensors do not make a policy for this game's observations and actions"
        )
    for key, tensor in tensors.items():
        if tensor.dtype != np.float32 or not np.isfinite(tensor).all():
            raise InputError(f"it is damaged: {key} must hold finite float32 values")
    return Network(name, architecture, activation, seats, tensors, kind)


def load(path: Path) -> Network:
    """The policy in a weights file or a run's folder."""
    file = path / RUN_WEIGHTS if path.is_dir() else path
    if not file.exists():
        raise InputError(f"{path} holds no {RUN_WEIGHTS}; name one run's folder or a weights file")
    try:
        tensors, header = tensor_files.read(file, "weights", FORMAT)
        return build(str(path), header, tensors)
    except InputError as error:
        raise InputError(f"cannot use the weights {file}: {error}") from None
