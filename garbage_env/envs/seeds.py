"""How Gymnasium's seeds become those of the games."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from garbage_env.errors import InputError, show
from garbage_env.inputs import checks


def spread(seed: Any, count: int) -> Sequence[int | None]:
    """One seed per game, as Gymnasium spreads them: from a number, or from a list."""
    if not (isinstance(seed, list | tuple) or (isinstance(seed, np.ndarray) and seed.ndim)):
        first = checks.integer("seed", seed, 0)
        return range(first, first + count)
    if len(seed) != count:
        raise InputError(f"give one seed or {count} seeds, not {show(seed)}")
    return list(seed)


def filled(given: Sequence[int | None] | None, fresh: Sequence[int | None]) -> Sequence[int | None]:
    """The seeds that were given, and fresh ones for the games that have none."""
    if given is None:
        return fresh
    return [new if old is None else old for old, new in zip(given, fresh, strict=True)]


def from_generator(env: Any, count: int) -> Sequence[int]:
    """Seeds for an env that was given none: from `np_random_seed`, so that it replays the games.

    From a generator that was handed to the env, or that someone has seeded, they are drawn.
    """
    generator = env.np_random
    known = env._np_random_seed  # Where that is None, the property would replace the generator.
    is_entropy = isinstance(known, int) and known.bit_length() > 64  # Gymnasium picks 128 bits.
    if is_entropy and known == getattr(generator.bit_generator.seed_seq, "entropy", None):
        return range(known, known + count)
    return generator.integers(1 << 63, size=count).tolist()
