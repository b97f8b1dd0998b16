"""Says what to install when the `train` extra is missing."""

import importlib.util

from garbage_env.errors import InputError

_NEEDED = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "tomli_w")


def require_extra(error: type[Exception] = InputError) -> None:
    if missing := [name for name in _NEEDED if importlib.util.find_spec(name) is None]:
        raise error(
            f'{missing[0]} is not installed; add the train extra: pip install ".[train]" in a '
            "checkout of garbage-env"
        )
