"""The kernel's decorators: `inner` for compiled helpers, `entry` for what Python calls."""

import hashlib
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

from garbage_env.kernel.support import interpreted
from garbage_env.kernel.support.watching import CompileWatch

Function = TypeVar("Function", bound=Callable[..., Any])

INTERPRETED = bool(numba.config.DISABLE_JIT)

# Any release may change the private names that `tuned` leans on, so no other version loads it.
TESTED_NUMBAS = ("0.61.0", "0.68.1")
TUNED = numba.__version__ in TESTED_NUMBAS
_compiler = importlib.import_module(f"{__package__}.{'tuned' if TUNED else 'stock'}")
_OPTIONS = _compiler.OPTIONS


def _source_hash() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    kernel = Path(__file__).parent.parent
    for source in sorted(kernel.rglob("*.py")):
        digest.update(source.relative_to(kernel).as_posix().encode() + source.read_bytes())
    return digest.hexdigest()[:12]


_SOURCE_HASH = _source_hash()


def inner(function: Function) -> Function:
    """Mark a function that compiled code calls. It is compiled into its callers."""
    _compiler.allow(function, _OPTIONS | {"forceinline": True})
    return function


def shared(function: Function) -> Function:
    """Like `inner`, for a large function with many callers, which share one copy of its code."""
    _compiler.allow(function, _OPTIONS | {"forceinline": False})  # Else Numba takes its caller's.
    return function


def by_first_argument(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A function that is one of `versions`, by the class of its first argument, a named tuple.

    The pick is made at compile time, so only the versions in use are compiled.
    """

    def picked(*arguments: Any) -> Any:
        return versions[type(arguments[0])](*arguments)

    _compiler.allow_as(picked, lambda kinds: versions[kinds[0].instance_class])
    return picked


def entry(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache the machine code where possible."""
    if INTERPRETED:
        return interpreted.entry(function)
    # Numba's cache watches only the file that defines a function. With the hash in the name, a
    # change to any callee or constant in the kernel misses the cache too.
    function.__qualname__ += f"_{_SOURCE_HASH}"
    return _compiler.entry(function)


class Shortcut:
    """`call` is an entry without Numba's dispatch on types, for steps that are a third quicker.

    It may check nothing, so every call must pass the types of the first.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self.call: Callable[..., Any] = function if INTERPRETED else self._first_call

    def _first_call(self, *arguments: Any) -> Any:
        self.call = self._function.compile(tuple(map(numba.typeof, arguments)))
        return self.call(*arguments)


event.register("numba:compile", CompileWatch())
