"""Compiles through Numba's public interface, for the versions that we have not tested."""

import contextlib
import hashlib
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from garbage_env.kernel.support import cpu

_Kinds = tuple[Any, ...]
OPTIONS: dict[str, Any] = {"error_model": "numpy"}

# Reference counts would slow a batch step. The option against them is private, so it is tried out.
with contextlib.suppress(Exception):
    if numba.njit(_nrt=False)(lambda row: row[1])(np.arange(2)) == 1:
        OPTIONS["_nrt"] = False


def allow(function: Any, options: Mapping[str, Any]) -> None:
    register_jitable(**options)(function)


def allow_as(stub: Any, pick: Callable[[_Kinds], Any]) -> None:
    overload(stub, jit_options=OPTIONS, strict=False)(lambda *kinds: pick(kinds))


def _type_key(value: Any) -> object:
    """All that a value's type depends on. `numba.typeof` is too slow for every call."""
    if isinstance(value, np.ndarray | np.void):
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_type_key, value)
    return type(value)


class _Entry:
    """Caches the code for each signature and CPU under a name of its own.

    Where several share a name, a failed save or a race can leave Numba's index naming other code.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._by_kinds: dict[_Kinds, Any] = {}
        self._by_key: dict[object, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        if (compiled := self._by_key.get(key := _type_key(arguments))) is None:
            compiled = self._by_key[key] = self.compile(tuple(map(numba.typeof, arguments)))
        return compiled(*arguments)

    def compile(self, kinds: _Kinds) -> Any:
        if kinds not in self._by_kinds:
            self._by_kinds[kinds] = self._load_or_compile(kinds)
        return self._by_kinds[kinds]

    def _load_or_compile(self, kinds: _Kinds) -> Any:
        function = self._function
        digest = hashlib.sha256(f"{kinds} {cpu.IDENTITY}".encode()).hexdigest()
        copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        copy.__qualname__ = f"{function.__qualname__}_{digest[:12]}"
        try:
            return numba.njit([kinds], nogil=True, cache=True, **OPTIONS)(copy)
        except Exception:  # A damaged cache can raise anything, and a full disk raises too.
            with contextlib.suppress(Exception):
                numba.njit(cache=True)(copy).recompile()  # That empties it, for the next run.
        return numba.njit([kinds], nogil=True, **OPTIONS)(copy)


entry = _Entry
