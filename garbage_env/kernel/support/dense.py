"""Runs a small dense network on one input, in a fraction of a microsecond.

The weights are one array. A layer is cut into blocks of `BLOCK` outputs, and a block is a row
of biases and then a row for each input. The order of the sums is fixed, whatever the processor.
Weights are `float32`, or `packed`, which is coarser and lets a network fit the nearest cache.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from garbage_env.kernel.layout import Array
from garbage_env.kernel.support import cpu, vectors
from garbage_env.kernel.support.jit import INTERPRETED, shared

BLOCK = 32  # Every layer has a multiple of this many outputs,
STRIDE = 4  # and of this many inputs, which are summed apart so that no sum waits for the last.
FIRST_HIDDEN = 128  # Where the layers' outputs start, after the inputs.
ACTIVATIONS = 640
_SUMS_AT_ONCE = STRIDE if "+avx512f" in cpu.FEATURES else STRIDE // 2  # They fit the registers.
_PACKED_ROW = ir.VectorType(ir.IntType(32), BLOCK // 2)


def packed(rows: Array) -> Array:
    """`float32` rows in half the room, to two or three digits.

    A word is a weight of the row's second half, whose last 16 bits are the first 16 of another's.
    """
    first, second = np.split(rows.view(np.uint32), 2, axis=1)
    low = (first + 0x8000) >> 16
    return (second + 0x8000 - low) >> 16 << 16 | low


def _plain_block(
    weights: Any,
    offset: int,
    activations: Any,
    source: int,
    inputs: int,
    target: int,
    is_hidden: bool,
) -> None:
    rows = weights.data[offset : offset + inputs + 1]
    if rows.dtype != np.float32:
        rows = np.hstack([rows << 16, rows]).view(np.float32)
    sums = rows[0] + activations.data[source : source + inputs] @ rows[1:]
    activations[target : target + BLOCK] = (
        sums * np.clip(sums / 6 + 0.5, 0, 1) if is_hidden else sums
    )


def _hardswish(builder: Any, sums: Any) -> Any:
    zero, sixth, half, one = (ir.Constant(sums.type, [x] * BLOCK) for x in (0, 1 / 6, 0.5, 1))
    gate = builder.fadd(builder.fmul(sums, sixth), half)
    gate = builder.select(builder.fcmp_ordered(">", gate, zero), gate, zero)
    return builder.fmul(sums, builder.select(builder.fcmp_ordered("<", gate, one), gate, one))


def _unpacked(builder: Any, words: Any) -> Any:
    shifted = builder.shl(words, ir.Constant(_PACKED_ROW, [16] * _PACKED_ROW.count))
    return vectors.shuffle(builder, shifted, words, range(BLOCK))


@intrinsic
def _vector_block(
    _: Any,
    weights: Any,
    offset: Any,
    activations: Any,
    source: Any,
    inputs: Any,
    target: Any,
    is_hidden: Any,
) -> Any:
    """`_plain_block`, for contiguous arrays. It checks no bounds."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        block = ir.VectorType(ir.FloatType(), BLOCK)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(block, [block] * 3), f"llvm.fmuladd.v{BLOCK}f32"
        )

        def start_of(array: int) -> Any:
            return context.make_array(signature.args[array])(context, builder, values[array]).data

        def whole(number: int) -> Any:
            return context.get_constant(types.intp, number)

        def load_row(row: Any) -> Any:
            kind = block if weights.dtype == types.float32 else _PACKED_ROW
            rows = builder.bitcast(start_of(0), kind.as_pointer())
            loaded = builder.load(builder.gep(rows, [builder.add(values[1], row)]), align=4)
            return loaded if kind is block else builder.bitcast(_unpacked(builder, loaded), block)

        given, out = builder.gep(start_of(2), [values[3]]), builder.gep(start_of(2), [values[5]])
        starts = [load_row(whole(0)), *[block(None)] * (STRIDE - 1)]
        parts = [cgutils.alloca_once_value(builder, start) for start in starts]
        for group in range(0, STRIDE, _SUMS_AT_ONCE):
            with cgutils.for_range_slice(builder, whole(0), values[4], whole(STRIDE)) as (first, _):
                for place, part in enumerate(parts[group : group + _SUMS_AT_ONCE], group):
                    activation = builder.load(
                        builder.gep(given, [builder.add(first, whole(place))])
                    )
                    activation = vectors.spread(builder, activation, BLOCK)
                    row = load_row(builder.add(first, whole(place + 1)))
                    total = builder.call(multiply_add, [activation, row, builder.load(part)])
                    builder.store(total, part)
        a, b, c, d = map(builder.load, parts)
        sums = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
        out = builder.bitcast(out, block.as_pointer())
        builder.store(builder.select(values[6], _hardswish(builder, sums), sums), out, align=4)

    whole = types.intp
    return types.void(weights, whole, activations, whole, whole, whole, types.boolean), emit


_block = _plain_block if INTERPRETED else _vector_block


@shared
def run(weights: Array, widths: Array, activations: Array) -> int:
    """Feed the first `widths[0]` activations through the layers. Returns the outputs' offset."""
    offset, source, target = 0, 0, FIRST_HIDDEN
    for layer in range(1, len(widths)):
        inputs, is_hidden = widths[layer - 1], layer < len(widths) - 1
        for block in range(0, widths[layer], BLOCK):
            _block(weights, offset, activations, source, inputs, target + block, is_hidden)
            offset += inputs + 1
        source, target = target, target + widths[layer]
    return source
