"""Tells one learner from another, so that a report cannot mix two."""

import contextlib
import functools
import hashlib
import inspect
import numbers
import os
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from garbage_env.agents import origins, user

_DEPTH = 8


def of_bytes(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def of_spec(spec: str) -> str:
    return of_bytes(*(file.read_bytes() for file in user.source_files(spec)))


def _source(code: Any) -> str | bytes:
    with contextlib.suppress(OSError, TypeError):  # As for one typed at a prompt.
        return inspect.getsource(code)
    return getattr(getattr(code, "__code__", None), "co_code", code.__qualname__)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _held_by(value: Any) -> Any:
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, FunctionType):
        cells = []
        for cell in value.__closure__ or ():
            with contextlib.suppress(ValueError):  # An empty one.
                cells.append(cell.cell_contents)
        is_own = not origins.is_installed(value.__code__.co_filename)  # Libraries keep caches.
        used = [value.__globals__.get(name) for name in _names_in(value.__code__) if is_own]
        return _source(value), value.__defaults__, value.__kwdefaults__, *cells, *used
    if isinstance(value, Mapping):
        return [part for pair in value.items() for part in pair]
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, type):
        return [_source(value)]
    if isinstance(value, ModuleType):
        return [value.__name__]
    return type(value), type(value).__call__, getattr(value, "__dict__", None)


def _parts(value: Any, depth: int, seen: dict[int, Any]) -> Iterator[bytes]:
    if value is None or isinstance(value, str | bytes | numbers.Number | os.PathLike):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield hashlib.sha256(value.tobytes()).digest()
    elif depth < _DEPTH and id(value) not in seen:
        seen[id(value)] = value
        for held in _held_by(value):
            yield from _parts(held, depth + 1, seen)


def of_object(function: Any) -> str:
    """Its source, and the plain values that it holds or names: arguments, attributes, globals."""
    return of_bytes(*_parts(function, 0, {}))
