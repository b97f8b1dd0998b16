"""Named views into the flat observation. docs/environments.md describes each field."""

import functools
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from garbage_env.errors import InputError
from garbage_env.kernel.engine.observation import AT, SHAPES
from garbage_env.kernel.engine.observation import SIZE as SIZE
from garbage_env.kernel.engine.observation import VERSION as VERSION
from garbage_env.kernel.layout import MAX_CARDS, MAX_PLAYERS
from garbage_env.rules import FLAGS, NEXT_STARTER, WILDS_FINISH, Rules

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


@functools.lru_cache(maxsize=64)
def rules_in(observation_tail: bytes) -> Rules:
    """The rules in an observation's last fields, from `players` on. They give no starting size."""
    tail = np.frombuffer(observation_tail, np.float32)
    seen = views(np.concatenate([np.zeros(SIZE - len(tail), np.float32), np.nan_to_num(tail)]))
    return Rules(
        players=round(float(seen.players) * MAX_PLAYERS),
        copies=round(float(seen.copies) * MAX_CARDS),
        garbage=round(float(seen.garbage) * MAX_CARDS),
        wilds=round(float(seen.wild_cards) * MAX_CARDS),
        wilds_finish=WILDS_FINISH[seen.wilds_finish.argmax()],
        next_starter=NEXT_STARTER[seen.next_starter.argmax()],
        **{flag: bool(getattr(seen, flag) > 0.5) for flag in FLAGS},
    )
