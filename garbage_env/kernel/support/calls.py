"""Lets compiled code call a Python function, which is compiled once for each set of types.

Numba's own way builds a dispatcher and machine code for it, and again for each kind of caller.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from numba import types
from numba.core import compiler, registry
from numba.core.typing import templates
from numba.extending import lower_builtin

from garbage_env.kernel.support import addresses
from garbage_env.kernel.support.passes import InnerCompiler

_Kinds = tuple[Any, ...]
_COMPILE: dict[Any, Callable[[_Kinds], Any]] = {}


def _declare(function: Any) -> None:
    class Typing(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            kinds = tuple(map(addresses.as_passed, arguments))
            return None if keywords else _COMPILE[function](kinds).signature

    templates.infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = _COMPILE[function](signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, values)


def allow(function: Any, options: Mapping[str, Any]) -> None:
    """Calls give all of its arguments, by position. `options` are those of `numba.njit`."""

    @functools.cache
    def compiled(kinds: _Kinds) -> Any:
        target, flags = registry.cpu_target, compiler.Flags()
        target.options.parse_as_flags(flags, {"nopython": True, **options})
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        contexts = target.typing_context, target.target_context
        return compiler.compile_extra(
            *contexts, function, kinds, None, flags, {}, pipeline_class=InnerCompiler
        )

    _COMPILE[function] = compiled
    _declare(function)


def allow_as(stub: Any, pick: Callable[[_Kinds], Any]) -> None:
    """A call of `stub` is one of the allowed function that `pick` gives for its types."""
    _COMPILE[stub] = lambda kinds: _COMPILE[pick(kinds)](kinds)
    _declare(stub)
