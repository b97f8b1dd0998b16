"""Leaves the optimising of an inner function, and its machine code, to the entry that calls it.

Numba does both for every function, together with all that it calls. So the work on a helper is
repeated at each level above it, while a first run waits.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler


class _Unbuilt(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # What callers link in.
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = Linkage.available_externally  # LLVM makes no code for these.


class DeferringCompiler(compiler.Compiler):
    """For functions that only compiled code calls."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        library = _Unbuilt(self.state.targetctx.codegen(), "inner")
        if hasattr(library, "_shared_module"):  # A Numba without it compiles in its own way.
            library.enable_object_caching()
            self.state.library = library
