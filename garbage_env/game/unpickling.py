"""Makes unpickled arrays fit for the kernel.

Unpickling can hand out arrays over memory that is shared or read-only, as Ray does, and the kernel
would write there all the same. Those of an earlier release may have other fields.
"""

from typing import Any

import numpy as np

from garbage_env.kernel.layout import GAME, Array

_RENAMED_FIELDS = {"table": "seating"}


def _copy_fields(old: Array, new: Array) -> None:
    """By name, so that a field added since then is left at zero."""
    if old.dtype.names is None:
        new[...] = old
    for name in old.dtype.names or ():
        _copy_fields(old[name], new[_RENAMED_FIELDS.get(name, name)])


def owned(array: Array) -> Array:
    """The array, or else a copy that is writable, in its own memory and in today's layout."""
    if array.dtype != GAME and "match_key" in (array.dtype.names or ()):
        _copy_fields(array, games := np.zeros(array.shape, GAME))
        return games
    return np.require(array, requirements=("OWNDATA", "WRITEABLE", "ALIGNED"))


class OwnsArrays:
    """A base for objects that have the kernel write to their arrays."""

    def __setstate__(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            vars(self)[name] = owned(value) if isinstance(value, np.ndarray) else value
