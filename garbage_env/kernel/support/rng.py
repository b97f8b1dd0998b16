"""Counter-based random numbers: a value is a pure function of a key and a position.

Keys form a tree (seed, match, round, reshuffle), so a deal never depends on earlier play, on the
other games of a batch or on the number of threads. The hash is SplitMix64.
"""

from typing import Any, TypeAlias

import numpy as np

from garbage_env.kernel.support.jit import inner

Key: TypeAlias = Any  # An unsigned 64-bit integer.

# Branches below a match's key. Its rounds are the branches 1, 2, 3...
SEAT_BRANCH, BOT_BRANCH, RESAMPLE_BRANCH, RULES_BRANCH = -1, -2, -3, -4
SIZES_BRANCH, SAMPLE_BRANCH, POLICY_BRANCH = -5, -6, -7

_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_MIX_1 = np.uint64(0xBF58476D1CE4E5B9)
_MIX_2 = np.uint64(0x94D049BB133111EB)


@inner
def branch(key: Key, position: int) -> Key:
    mixed = key + np.uint64(np.int64(position + 1)) * _GAMMA
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _MIX_1
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _MIX_2
    return mixed ^ (mixed >> np.uint64(31))


@inner
def below(key: Key, position: int, bound: int) -> Any:
    """A number in [0, bound). Up to a bound of 1,000, each chance is off by under 3e-10."""
    return (np.int64(branch(key, position) >> np.uint64(32)) * bound) >> 32


@inner
def uniform(key: Key, position: int) -> Any:
    """A number in [0, 1), with the 53 bits of a float."""
    return np.int64(branch(key, position) >> np.uint64(11)) * 2.0**-53
