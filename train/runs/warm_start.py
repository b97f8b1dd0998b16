"""Warm starts, as in `garbage train --from`: a run begins with a trained agent's weights."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from garbage_env.agents import network_inputs, shipped_weights, specs, weights
from garbage_env.agents.network import RecurrentNetwork
from garbage_env.agents.weights import Stored
from garbage_env.errors import InputError, show
from garbage_env.inputs import reading
from garbage_env.kernel.layout import Array
from garbage_env.output import run_folder
from garbage_env.rules import Rules
from garbage_env.train.config.run_settings import RunSettings

_LOGIT_VALUE = 2**-6  # Roughly, in reward. A power of two scales the scores with no rounding.


def _builtin_name(spec: str) -> str | None:
    return specs.builtin_name(specs.as_builtin(spec))


def file_of(spec: str, rules: Rules) -> Path:
    """The file that holds this agent. A run's last checkpoint has a critic too, if it matches."""
    if _builtin_name(spec) == "ppo":
        return Path(str(shipped_weights.file_of(shipped_weights.name_for(rules))))
    path = reading.path(spec)
    if _builtin_name(spec) or not path.exists():
        raise InputError(
            f"cannot start from {show(spec)}: name a run's folder, a checkpoint, a weights file "
            "or ppo"
        )
    if not (latest := path / run_folder.WEIGHTS).is_file():
        return path
    for file in run_folder.checkpoint_files(path)[-1:]:
        with contextlib.suppress(InputError):
            saved, played = (weights.load(source).tensors for source in (file, latest))
            if all(np.array_equal(saved.get(key, ()), played[key]) for key in played):
                return file
    return latest


def read(spec: str, rules: Rules) -> Stored:
    return weights.read(file_of(spec, rules))


def inherited(chosen: Mapping[str, Any], rules: Rules) -> dict[str, Any]:
    """The settings that a run takes from its `start_from`, unless it has chosen them itself."""
    spec = chosen["start_from"]
    policy, _, settings = read(spec, rules)
    found = {key: getattr(policy, key) for key in ("architecture", "hidden", "observation")}
    if isinstance(policy, RecurrentNetwork):
        if chosen.get("algorithm", "recurrent_ppo") != "recurrent_ppo":
            raise InputError(f"{spec} has a memory, which only recurrent_ppo can take")
        found.update(algorithm="recurrent_ppo", memory=policy.memory, episodes=policy.episodes)
    if isinstance(settings, dict) and not _builtin_name(spec):
        kept = ("algorithm", "critic_hidden", "rules")
        found |= {key: settings[key] for key in kept if key in settings}
    return found


def check(stored: Stored, settings: RunSettings) -> None:
    """Refuse a start that a run with these settings could not play as it is."""
    policy, shape = stored.policy, settings.shape
    pairs = {
        "activation": (policy.activation, "relu"),
        "architecture": (policy.architecture, settings.architecture),
        "hidden": (policy.hidden, list(settings.hidden)),
        "observation": (policy.observation, settings.observation),
        **({"memory": (policy.memory, shape.get("memory", 0))} if policy.memory else {}),
        "on_illegal": (getattr(policy, "on_illegal", "best_legal"), "best_legal"),
        "covers_others": (getattr(policy, "covers_others", False), False),
    }
    for key, (its, ours) in pairs.items():
        if its != ours:
            raise InputError(
                f"cannot start from {settings.start_from}: its {key} is {its}, and this run's "
                f"would be {ours}; train without it, or make the two agree"
            )


def fitted(stored: Stored, settings: RunSettings, fresh: Mapping[str, Array]) -> dict[str, Array]:
    """The tensors of a new network, `fresh`, with all that the start has in their place.

    An input that the start lacks, from a further seat or a new memory, gets a weight of zero. So
    the network chooses as the start did.
    """
    policy, shape = stored.policy, settings.shape
    old = network_inputs.names(policy.architecture, policy.seats, policy.memory)
    new = network_inputs.names(policy.architecture, shape["seats"], shape.get("memory", 0))
    columns = {
        "layers.0.weight": (old.summary, new.summary),
        "slot.weight": (old.planes, new.planes),
        "memory.weight_ih_l0": (old.memory_inputs, new.memory_inputs),
    }
    if policy.architecture != "deep_sets" or not policy.hidden:
        columns["critic.0.weight"] = columns["layers.0.weight"]
    taken = policy.tensors | (stored.critic if brings_critic(stored, settings) else {})
    for key in columns.keys() & taken.keys():
        taken[key] = _rearranged(taken[key], *columns[key], axis=1)
    last = [f"layers.{len(policy.hidden)}.{part}" for part in ("weight", "bias")]
    for key in last:
        taken[key] = _rearranged(taken[key], old.outputs, new.outputs, axis=0)
    # A policy's logits are far larger than the gaps between action values. The choices stay.
    was_dqn = isinstance(stored.settings, dict) and stored.settings.get("algorithm") == "dqn"
    if settings.algorithm == "dqn" and not was_dqn:
        taken |= {key: taken[key] * _LOGIT_VALUE for key in taken.keys() & {*last, "slot.weight"}}
    return dict(fresh) | taken


def brings_critic(stored: Stored, settings: RunSettings) -> bool:
    layers = range(len(stored.critic) // 2)
    widths = [len(stored.critic.get(f"critic.{index}.bias", ())) for index in layers]
    return widths == [*settings.critic_hidden, 1]


def _rearranged(tensor: Array, old: list[str], new: list[str], axis: int) -> Array:
    by_name = dict(zip(old, np.moveaxis(tensor, axis, 0), strict=True))
    zeros = np.zeros_like(by_name[old[0]])
    return np.stack([by_name.get(name, zeros) for name in new], axis)
