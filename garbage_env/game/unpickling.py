"""Makes unpickled arrays fit for the kernel.

Unpickling can hand out arrays over memory that is shared or read-only, as Ray does, and the kernel
would write there all the same.
"""

from typing import Any

import numpy as np

from garbage_env.kernel.layout import Array


def owned(array: Array) -> Array:
    """The array, or else a copy that is writable and in its own memory."""
    return np.require(array, requirements=("OWNDATA", "WRITEABLE", "ALIGNED"))


class OwnsArrays:
    """A base for objects that have the kernel write to their arrays."""

    def __setstate__(self, saved: dict[str, Any]) -> None:
        for name, value in saved.items():
            vars(self)[name] = owned(value) if isinstance(value, np.ndarray) else value
