"""Writes a row of values with one vector instruction.

Numba leaves short fixed loops as scalar code, which made observations most of a step's cost. These
emit LLVM's portable vector operations instead. They take contiguous arrays and check no bounds.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from garbage_env.kernel.layout import ACTIONS, CARD_KINDS, SLOTS

_WORD = 16  # Bits that hold any set of slots or actions.


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any, lanes: int) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(data if at is None else builder.gep(data, [at]), vector.as_pointer())


def _bit_writer(lanes: int) -> Any:
    @intrinsic
    def write_bits(_: Any, out: Any, at: Any, bits: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            flags = builder.bitcast(
                builder.trunc(values[2], ir.IntType(_WORD)), ir.VectorType(ir.IntType(1), _WORD)
            )
            wanted = ir.Constant(ir.VectorType(ir.IntType(32), lanes), list(range(lanes)))
            flags = builder.shuffle_vector(flags, flags, wanted)
            vector = ir.VectorType(context.get_data_type(out.dtype), lanes)
            row = builder.select(
                flags, ir.Constant(vector, [1] * lanes), ir.Constant(vector, [0] * lanes)
            )
            builder.store(
                row, _pointer(context, builder, out, values[0], values[1], lanes), align=1
            )

        return (types.void(out, types.intp, types.intp), emit) if out.layout == "C" else None

    return write_bits


# write_...(out, at, bits): out[at + k] becomes bit k, as 0 or 1.
write_slots, write_actions = _bit_writer(SLOTS), _bit_writer(ACTIONS)


@intrinsic
def write_shares(_: Any, out: Any, at: Any, counts: Any, totals: Any) -> Any:
    """out[at + card] = counts[card] / max(totals[card], 1), for each kind of card."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        floats = ir.VectorType(ir.FloatType(), CARD_KINDS)

        def load(index: int) -> Any:
            source = _pointer(
                context, builder, signature.args[index], values[index], None, CARD_KINDS
            )
            return builder.sitofp(builder.load(source, align=1), floats)

        parts, wholes, ones = load(2), load(3), ir.Constant(floats, [1] * CARD_KINDS)
        wholes = builder.select(builder.fcmp_ordered("<", wholes, ones), ones, wholes)
        target = _pointer(context, builder, out, values[0], values[1], CARD_KINDS)
        builder.store(builder.fdiv(parts, wholes), target, align=1)

    return (types.void(out, types.intp, counts, totals), emit) if out.layout == "C" else None
