"""Writes the kernel's commonest operations in a few of LLVM's instructions.

Numba's general forms take dozens, which LLVM must read and remove while a first run waits.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils, lowering


class Lower(lowering.Lower):
    def _field(self, array: Any, kind: Any, name: str, *axis: int) -> Any:
        place = self.context.data_model_manager[kind].get_field_position(name)
        return self.builder.extract_value(array, [place, *axis])

    def _element(self, array: Any, index: Any) -> Any:
        """A pointer to it. None for a row or a slice, and where indices are to be checked."""
        kind, index_kind, builder = self.typeof(array.name), self.typeof(index.name), self.builder
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if is_tuple else [index_kind]
        if (
            self.context.enable_boundscheck
            or not (isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned)
            or [isinstance(part, types.Integer) for part in kinds] != [True] * kind.ndim
        ):
            return None
        array, index, offset = self.loadvar(array.name), self.loadvar(index.name), None
        for axis, its_kind in enumerate(kinds):
            position = builder.extract_value(index, axis) if is_tuple else index
            position = self.context.cast(builder, position, its_kind, types.intp)
            length = self._field(array, kind, "shape", axis)
            if its_kind.signed:
                from_the_end = builder.icmp_signed("<", position, position.type(0))
                position = builder.select(from_the_end, builder.add(position, length), position)
            offset = (
                position if offset is None else builder.add(builder.mul(offset, length), position)
            )
        return builder.gep(self._field(array, kind, "data"), [offset])

    def lower_getitem(
        self, result: Any, expression: Any, array: Any, index: Any, signature: Any
    ) -> Any:
        if (pointer := self._element(array, index)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        element = self.typeof(array.name).dtype
        value = self.context.unpack_value(self.builder, element, pointer)
        return self.context.cast(self.builder, value, element, result)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (pointer := self._element(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        element, kind = self.typeof(array.name).dtype, self.typeof(value.name)
        given = self.context.cast(self.builder, self.loadvar(value.name), kind, element)
        return self.context.pack_value(self.builder, element, given, pointer)

    def lower_binop(self, result: Any, expression: Any, function: Any) -> Any:
        """Without the search for a special form for a constant, which only a power has."""
        if function in (operator.pow, operator.ipow):
            return super().lower_binop(result, expression, function)
        signature = self.fndesc.calltypes[expression]
        sides = map(self._cast_var, (expression.lhs, expression.rhs), signature.args)
        value = self.context.get_function(function, signature)(self.builder, tuple(sides))
        return self.context.cast(self.builder, value, signature.return_type, result)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "getattr" and isinstance(result, types.NestedArray):
            record = self.typeof(expression.value.name)
            if isinstance(record, types.Record):
                start = self.loadvar(expression.value.name)
                return self._array_at(start, record.offset(expression.attr), result)
        return super().lower_expr(result, expression)

    def _array_at(self, start: Any, offset: int, kind: Any) -> Any:
        """An array within a record, all of which is constant but for its address."""
        model, builder = self.context.data_model_manager[kind], self.builder
        struct, place = model.get_value_type(), model.get_field_position
        fields: list[Any] = [None] * len(struct.elements)
        fields[place("nitems")], fields[place("itemsize")] = kind.nitems, kind.strides[-1]
        fields[place("shape")], fields[place("strides")] = kind.shape, kind.strides
        element = self.context.get_data_type(kind.dtype)
        data = cgutils.get_record_member(builder, start, offset, element)
        return builder.insert_value(struct(fields), data, place("data"))
