"""Strict checks of values that programs pass in."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from garbage_env.errors import IllegalActionError, InputError, show, unknown
from garbage_env.inputs import limits

_BOOLEANS = (bool, np.bool_)


def integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    if isinstance(value, np.ndarray) and value.shape == ():
        value = value[()]
    whole = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    if not whole or value < low or (high is not None and value > high):
        span = f"from {low} to {high:,}" if high is not None else f"of at least {low}"
        raise InputError(f"{name} must be a whole number {span}, not {show(value)}")
    return int(value)


def real(name: str, value: Any, low: float, high: float) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | float | np.floating)
        or not low <= value <= high
    ):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}, not {show(value)}")
    return float(value)


def boolean(name: str, value: Any) -> bool:
    if not isinstance(value, _BOOLEANS):
        raise InputError(f"{name} must be true or false, not {show(value)}")
    return bool(value)


def choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise unknown(name, value, choices)
    return value


def sequence(name: str, value: Any, longest: int) -> list[Any]:
    if not isinstance(value, list | tuple) or len(value) > longest:
        raise InputError(f"{name} must be a list of at most {longest:,} items, not {show(value)}")
    return list(value)


def widths(name: str, value: Any) -> list[int]:
    """Those of a network's hidden layers."""
    layers = sequence(name, value, limits.LAYERS)
    return [integer(f"a width in {name}", width, 1, limits.LAYER_WIDTH) for width in layers]


def fields(name: str, value: Any, required: Sequence[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a mapping, not {show(value)}")
    if missing := [key for key in required if key not in value]:
        raise InputError(f"{name} lacks {', '.join(map(repr, missing))}")
    return value


def array(value: Any, dtype: Any = None) -> np.ndarray | None:
    """The value as an array, or None if NumPy cannot make one.

    That is so for ragged lists, and for tensors that are bfloat16, on a GPU or need gradients.
    """
    try:
        return np.asarray(value, dtype)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        return None


def version(name: str, value: Any, newest: int) -> int:
    found = integer(f"the {name} format", value, 1)
    if found > newest:
        raise InputError(
            f"{name} format {show(found)} is newer than this release reads ({newest}); "
            "upgrade garbage-env"
        )
    return found


def action(value: Any, actions: int) -> int:
    try:
        index = -1 if type(value) in _BOOLEANS else operator.index(value)
    except TypeError:
        index = -1
    if not 0 <= index < actions:
        raise IllegalActionError(
            f"an action must be an integer from 0 to {actions - 1}, not {show(value)}"
        )
    return index


def actions(value: Any, count: int) -> np.ndarray:
    """A batch's actions, as an array of any type of integer."""
    given = array(value)
    if given is None:
        raise IllegalActionError(
            f"actions must be integers of shape ({count},), on the CPU, not {show(value)}"
        )
    if given.dtype.kind not in "iu" or given.shape != (count,):
        raise IllegalActionError(
            f"actions must be integers of shape ({count},), "
            f"not {given.dtype} of shape {given.shape}"
        )
    return given
