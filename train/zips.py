"""Converts a Stable-Baselines3 zip without running it.

SB3 writes a readable form of each value beside the pickled one. Whatever that does not show to be
a plain `MlpPolicy` on the env's own observations is refused.
"""

import base64
import io
import json
import pickletools
import re
import zipfile
from typing import Any

import numpy as np
import torch
from torch.torch_version import TorchVersion

from garbage_env.agents import weights
from garbage_env.errors import InputError, show
from garbage_env.game.observations import SIZE
from garbage_env.inputs import limits, reading
from garbage_env.kernel.layout import Array
from garbage_env.train import networks
from garbage_env.train.doubts import (
    check_inputs,
    check_spares_model,
    kind_trained_on,
    warn_of_doubts,
)

_SAFE_TORCH = "2.10"  # Before it, a crafted file could get past the weights-only loader.
_POLICIES = {  # Whether each knows masks.
    ("stable_baselines3.common.policies", "ActorCriticPolicy"): False,
    ("sb3_contrib.common.maskable.policies", "MaskableActorCriticPolicy"): True,
}
_ACTIVATIONS = {
    "<class 'torch.nn.modules.activation.Tanh'>": "tanh",
    "<class 'torch.nn.modules.activation.ReLU'>": "relu",
}
_DEFAULTS = {
    "features_extractor_class": "<class 'stable_baselines3.common.torch_layers.FlattenExtractor'>",
    "squash_output": False,
    "use_sde": False,
}
# These change nothing that the tensors do not show.
_HARMLESS = (
    *(":type:", ":serialized:", "net_arch", "ortho_init", "optimizer_class", "optimizer_kwargs"),
    *("share_features_extractor", "normalize_images", "log_std_init", "full_std", "use_expln"),
)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        content = member.read(limits.WEIGHTS_BYTES + 1)
    if len(content) > limits.WEIGHTS_BYTES:
        raise InputError(f"{name} is over the limit of {limits.WEIGHTS_BYTES:,} bytes")
    return content


def _constants(saved: Any) -> list[Any]:
    """The strings and bytes in a pickled value. This reads its opcodes, and runs none."""
    opcodes = pickletools.genops(base64.b64decode(saved[":serialized:"]))
    return [value for _, value, _ in opcodes if isinstance(value, str | bytes | bytearray)]


def _last_seen(data: dict[str, Any]) -> Array | None:
    if data.get("_last_obs") is None:
        return None
    constants = _constants(data["_last_obs"])
    content = max((one for one in constants if not isinstance(one, str)), key=len)
    return np.frombuffer(content, "<f8" if "f8" in constants else "<f4").reshape(-1, SIZE)


def _lower_bounds(data: dict[str, Any]) -> list[float]:
    printed = data.get("observation_space", {}).get("low", "")
    return [float(word) for word in re.findall(r"-?\d+\.\d*", printed)]


def _activation(keywords: dict[str, Any]) -> str:
    keywords = {key: value for key, value in keywords.items() if key not in _HARMLESS}
    activation = str(keywords.pop("activation_fn", next(iter(_ACTIVATIONS))))
    if activation not in _ACTIVATIONS:
        raise InputError(
            f"its activation is {show(activation)}, not nn.Tanh or nn.ReLU; "
            "export_weights can check a live model"
        )
    for key, value in keywords.items():
        if value not in (None, {}) and value != _DEFAULTS.get(key):
            raise InputError(f"it sets {key}; export_weights can check a live model")
    return _ACTIVATIONS[activation]


def _knows_masks(data: dict[str, Any]) -> bool:
    named = tuple(_constants(data["policy_class"]))
    if named not in _POLICIES:
        raise InputError(
            "its policy is not the MlpPolicy of PPO, MaskablePPO or A2C; "
            "export_weights can check a live model"
        )
    return _POLICIES[named]


def convert_zip(source: reading.PathLike, target: reading.PathLike) -> None:
    """Convert the zip `source` into the weights file `target`. No code in the zip runs."""
    if TorchVersion(str(torch.__version__)) < _SAFE_TORCH:
        raise InputError(
            f"convert needs torch {_SAFE_TORCH} or later, not {torch.__version__}: before that, a "
            "zip could run code through its loader. Upgrade, or call export_weights on a live model"
        )
    check_spares_model(target)
    try:
        with zipfile.ZipFile(reading.path(source)) as archive:
            data, tensors = json.loads(_member(archive, "data")), _member(archive, "policy.pth")
        if missing := [key for key in ("policy_class", "policy_kwargs") if key not in data]:
            raise InputError(f"it does not say what its {missing[0]} is")
        knows_masks, activation = _knows_masks(data), _activation(data["policy_kwargs"])
        state = torch.load(io.BytesIO(tensors), "cpu", weights_only=True)
        last_seen = _last_seen(data)
        kind = kind_trained_on(last_seen, _lower_bounds(data))
        network = networks.from_mlp(state, activation, kind)
        check_inputs(last_seen, kind, data.get("_last_original_obs") is not None)
    except Exception as error:  # zipfile, json and torch each fail in many ways on a foreign file.
        reason = str(error).strip().partition("\n")[0][:200]
        raise InputError(f"cannot convert {source}: {reason}") from None
    unchecked = "a zip does not show them all" if data.get("num_timesteps", 1) else None
    warn_of_doubts(network, knows_masks, unchecked)
    weights.save(network, target)
