"""Sets of slots, cards and actions are bit masks of at most 12 bits."""

import numpy as np

from garbage_env.kernel.layout import ACTIONS, SLOTS, Array, unsigned, wide
from garbage_env.kernel.support.jit import inner

_COUNTS = np.array([mask.bit_count() for mask in range(1 << ACTIONS)], np.int8)

# Row k has a 1 for each member of the set k. Copying a row is quicker than testing its bits.
MASKS: Array = (np.arange(1 << ACTIONS)[:, None] >> np.arange(ACTIONS) & 1).astype(np.int8)
MASKS.flags.writeable = False
_SLOT_ROWS = MASKS[: 1 << SLOTS, :SLOTS].astype(np.float32)


@inner
def count(mask: int) -> int:
    return wide(_COUNTS[mask])


@inner
def lowest(mask: int) -> int:
    """The lowest member of a set that is not empty."""
    return count((mask & -mask) - 1)


@inner
def write_slots(out: Array, offset: int, slots: int) -> None:
    for slot in range(SLOTS):
        out[unsigned(offset + slot)] = _SLOT_ROWS[unsigned(slots), slot]


@inner
def write_actions(out: Array, offset: int, actions: int) -> None:
    for action in range(ACTIONS):
        out[unsigned(offset + action)] = MASKS[unsigned(actions), action]
