"""Copies a record as one block. Numba's assignment goes byte by byte, and compiles for a minute."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from garbage_env.kernel.layout import Record
from garbage_env.kernel.support.jit import INTERPRETED


def _plain_copy(source: Record, target: Record) -> None:
    for name in source.data.dtype.names:
        target[name] = source[name]


@intrinsic
def _block_copy(_: Any, source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        size = context.get_constant(types.intp, source.size)
        cgutils.raw_memmove(builder, values[1], values[0], size, 1)

    return (types.void(source, target), emit) if source == target else None


copy_record = _plain_copy if INTERPRETED else _block_copy
