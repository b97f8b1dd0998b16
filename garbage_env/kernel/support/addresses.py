"""Passes a named tuple from one compiled function to the next by its address.

Numba would spell out each field of each of its arrays: 70 arguments for a value function.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing import templates
from numba.extending import lower_cast, lower_getattr_generic, models, register_model


class _Address(types.Type):
    def __init__(self, whole: Any) -> None:
        self.whole, self.instance_class = whole, whole.instance_class
        super().__init__(f"address of {whole}")

    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if other == self.whole else None


def as_passed(kind: Any) -> Any:
    """The type that an inner function takes, for an argument of this one."""
    return _Address(kind) if isinstance(kind, types.BaseNamedTuple) else types.unliteral(kind)


@register_model(_Address)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, manager[kind.whole].get_value_type().as_pointer())


@lower_cast(types.BaseNamedTuple, _Address)
def _take_address(context: Any, builder: Any, whole: Any, address: Any, value: Any) -> Any:
    return cgutils.alloca_once_value(builder, value)


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _Address

    def generic_resolve(self, address: Any, name: str) -> Any:
        kind = dict(zip(address.whole.fields, address.whole, strict=True)).get(name)
        return None if kind is None else as_passed(kind)


@lower_getattr_generic(_Address)
def _field(context: Any, builder: Any, address: Any, pointer: Any, name: str) -> Any:
    index = address.whole.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, index)
    return field if isinstance(address.whole[index], types.BaseNamedTuple) else builder.load(field)
