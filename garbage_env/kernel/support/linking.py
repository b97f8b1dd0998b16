"""Optimises an entry, and makes its machine code, once and together with all that it calls.

Numba does both for every function, each time with all that it calls. So the work on a helper would
be repeated at each level above it, while a first run waits.
"""

from typing import Any

from llvmlite import binding
from numba.core import codegen, config


class Part(codegen.JITCodeLibrary):
    """An inner function, which stays as LLVM's instructions for entries to link in."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.callees: dict[Any, None] = {}

    def add_linking_library(self, library: Any) -> None:
        self.callees[library] = None

    def add_ir_module(self, module: Any) -> None:
        """LLVM would copy a function into its only caller, and takes long over a huge one."""
        for function in module.functions:
            if function.blocks and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = self._final_module.data_layout
        self._final_module.link_in(module)

    def _get_module_for_linking(self) -> Any:
        return self._final_module


class Whole(Part):
    """An entry."""

    def _all_callees(self) -> list[Any]:
        """Numba's own come last: they give only the functions that have been asked for."""
        found = list(self.callees)
        for library in found:
            found += [callee for callee in getattr(library, "callees", ()) if callee not in found]
        return sorted(found, key=lambda library: not isinstance(library, Part))

    def _get_module_for_linking(self) -> Any:
        return codegen.JITCodeLibrary._get_module_for_linking(self)

    def _optimize_final_module(self) -> None:
        module = self._final_module
        own = {function.name for function in self.get_defined_functions()}
        for library in self._all_callees():
            module.link_in(library._get_module_for_linking(), preserve=True)
        for function in self.get_defined_functions():
            if function.name not in own:  # LLVM may then drop it, or its unused arguments.
                function.linkage = binding.Linkage.internal
        # LLVM's vector forms of the kernel's short loops take long to make, and gain nothing.
        tuning = binding.create_pipeline_tuning_options(speed_level=min(int(config.OPT), 2))
        tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(module, passes)
