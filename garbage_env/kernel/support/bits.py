"""Sets of slots, cards and actions are bit masks of at most 12 bits."""

import numpy as np

from garbage_env.kernel.layout import ACTIONS, wide
from garbage_env.kernel.support.jit import inner

_COUNTS = np.array([mask.bit_count() for mask in range(1 << ACTIONS)], np.int8)


@inner
def count(mask: int) -> int:
    return wide(_COUNTS[mask])


@inner
def lowest(mask: int) -> int:
    """The lowest member of a set that is not empty."""
    return count((mask & -mask) - 1)
