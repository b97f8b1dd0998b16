"""Output arrays that belong to the caller, for less than `np.empty` costs."""

import math
import weakref
from typing import Any

import numpy as np

from garbage_env.game.observations import FLOAT, SIZE
from garbage_env.kernel.layout import ACTIONS, Array

_ROWS_AT_ONCE = 32
_BUFFERS_KEPT = 3
_WORTH_RECYCLING = 1 << 20  # Bytes. Below this the allocator reuses memory by itself.


def blank_rows() -> list[tuple[Array, Array]]:
    """Some (observation, mask) pairs to use once each. One allocation serves them all."""
    observations = np.empty((_ROWS_AT_ONCE, SIZE), FLOAT)
    return list(zip(observations, np.empty((_ROWS_AT_ONCE, ACTIONS), np.int8), strict=True))


class Recycler:
    """Makes large arrays, reusing the memory of one once nothing refers to it or to a view of it.

    A large new array comes from the system, which clears each page on its first use. For 100,000
    games that took as long as the step.
    """

    def __init__(self, shape: tuple[int, ...], dtype: Any) -> None:
        self._shape, self._dtype = shape, np.dtype(dtype)
        self._bytes = math.prod(shape) * self._dtype.itemsize
        self._lent: list[tuple[Array, Any]] = []  # Memory, and a weak reference to its array.

    def empty(self) -> Array:
        if self._bytes < _WORTH_RECYCLING:
            return np.empty(self._shape, self._dtype)
        free = [memory for memory, borrower in self._lent if borrower() is None]
        memory = free[0] if free else np.empty(self._bytes, np.uint8)
        # Through a memoryview, `flat` becomes the base that every view of it keeps alive.
        flat = np.frombuffer(memory.data, self._dtype)
        others = [loan for loan in self._lent if loan[0] is not memory]
        self._lent = [(memory, weakref.ref(flat)), *others][:_BUFFERS_KEPT]
        return flat.reshape(self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return Recycler, (self._shape, self._dtype)
