"""The settings of someone's model, by which `garbage compare` tells its runs apart."""

import inspect
from typing import Any

from garbage_env.rules import Rules
from garbage_env.train.sb3 import validation, wrappers

_NO_SETTINGS = (
    "policy",
    "env",
    "seed",
    "verbose",
    "device",
    "tensorboard_log",
    "stats_window_size",
)
IDENTITY = ("algorithm", "policy", "policy_kwargs", "observation")  # No model changes these.
_SCHEDULES = ("learning_rate", "clip_range", "clip_range_vf", "delta_std")
_ENV_KEYWORDS = ("observation", "reward", "random_sizes", "skip_forced", "on_illegal", "opponent")


def _plain(value: Any) -> Any:
    """As JSON data that is the same in each run of a program."""
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if abs(value) < float("inf") else str(value)
    if isinstance(value, bool | int | str | None):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    return name if " at 0x" in str(value) or isinstance(value, type) else str(value)[:200]


def settings_of(model: Any, rules: Rules) -> dict[str, Any]:
    """`trained_on` has the options in which each of its rule sets differs from `rules`."""
    # SB3 keeps each argument of its constructors as an attribute.
    bases = [vars(base) for base in type(model).__mro__ if "__init__" in vars(base)]
    names = [name for base in bases for name in inspect.signature(base["__init__"]).parameters]
    env = model.get_env()
    found = {
        "algorithm": type(model),
        "policy": type(validation.policy_of(model)),
        "num_envs": model.n_envs,
        **{
            key: vars(model)[key] for key in names if key in vars(model) and key not in _NO_SETTINGS
        },
        **{key: wrappers.keyword(env, key) for key in _ENV_KEYWORDS},
        "wrappers": [type(layer) for layer in wrappers.around_a_game(env)],
    }
    for key in (key for key in _SCHEDULES if callable(found.get(key))):
        values = [float(f"{found[key](left):.6g}") for left in (1.0, 0.75, 0.5, 0.25, 0.0)]
        found[key] = values if len(set(values)) > 1 else values[0]
    if share := wrappers.keyword(env, "remove_luck"):  # Stored logs without the key had none.
        found["remove_luck"] = share
    trained_on = wrappers.keyword(env, "rules")
    found["trained_on"] = [
        {key: value for key, value in own.to_dict().items() if value != rules.to_dict()[key]}
        for own in (trained_on if isinstance(trained_on, tuple) else [trained_on or rules])
    ]
    found["opponents"] = found.pop("opponent")
    if not isinstance(found["opponents"], tuple):
        found["opponents"] = [found["opponents"]]
    return _plain(found)
