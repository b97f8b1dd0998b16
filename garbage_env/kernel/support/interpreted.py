"""Runs the kernel as plain Python, under NUMBA_DISABLE_JIT=1, for debuggers and coverage.

Compiled code reads a record's fields as attributes, and widens small integers before it computes.
NumPy does neither, so an entry gets its arrays through a view that does both.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np


class _AsCompiled:
    """An array or a record. In a debugger, `.data` is the real one."""

    __slots__ = ("data",)
    data: Any

    def __init__(self, data: Any) -> None:
        object.__setattr__(self, "data", data)

    def __getitem__(self, index: Any) -> Any:
        return _as_compiled(self.data[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.data[index] = value.data if isinstance(value, _AsCompiled) else value

    __getattr__, __setattr__ = __getitem__, __setitem__

    def __len__(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        names = self.data.dtype.names
        return repr({name: self[name] for name in names} if names else self.data.tolist())


def _as_compiled(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.void):
        return _AsCompiled(value)
    if isinstance(value, np.signedinteger | np.bool_):
        return value.item()
    if isinstance(value, tuple):  # A named one, such as a value function.
        return type(value)(*map(_as_compiled, value))
    return value


def _as_python(result: Any) -> Any:
    if isinstance(result, tuple):
        return tuple(map(_as_python, result))
    return result.item() if isinstance(result, np.generic) else result


def entry(function: Callable[..., Any]) -> Any:
    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(over="ignore"):  # The random generator wraps around on purpose.
            return _as_python(function(*map(_as_compiled, arguments)))

    return run
