"""Named views into the flat observation. docs/environments.md describes each field."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.kernel.engine.observation import AT, SHAPES
from garbage_env.kernel.engine.observation import SIZE as SIZE
from garbage_env.kernel.engine.observation import VERSION as VERSION

FLOAT = np.dtype(np.float32)
SLICES = {
    name: slice(start, start + math.prod(shape))
    for (name, shape), start in zip(SHAPES.items(), AT, strict=True)
}


def views(observations: Any) -> SimpleNamespace:
    """Views by name into one observation or a batch, as a NumPy array or a torch tensor."""
    if not hasattr(observations, "shape"):
        observations = np.asarray(observations, np.float32)
    if tuple(observations.shape[-1:]) != (SIZE,):
        raise InputError(f"an observation has {SIZE} values; got shape {observations.shape}")
    batch = tuple(observations.shape[:-1])
    return SimpleNamespace(
        **{name: observations[..., SLICES[name]].reshape(batch + SHAPES[name]) for name in SHAPES}
    )
