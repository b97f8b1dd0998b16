"""Numba's compiler with only the passes that the kernel needs, for a shorter first run."""

from typing import Any

from numba.core import compiler, compiler_machinery, typed_passes, typing, untyped_passes

from garbage_env.kernel.support import linking
from garbage_env.kernel.support.lowering import Lower


class _CachingContext(typing.Context):
    """Numba's context for types, which works out each kind of call once."""

    def __init__(self, context: Any) -> None:
        self.__dict__ = vars(context)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = function, tuple(arguments), tuple(dict(keywords).items())
        if call not in _SIGNATURES:
            _SIGNATURES[call] = super().resolve_function_type(function, arguments, keywords)
        return _SIGNATURES[call]


_SIGNATURES: dict[tuple[Any, ...], Any] = {}


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "kernel_lowering"
    lowering_class = Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class InnerCompiler(compiler.CompilerBase):
    library_class = linking.Part

    def define_pipelines(self) -> list[Any]:
        self.state.library = self.library_class(self.state.targetctx.codegen(), "kernel")
        self.state.library.enable_object_caching()
        self.state.typingctx = _CachingContext(self.state.typingctx)
        pipeline = compiler_machinery.PassManager("kernel")
        for compiler_pass in _PASSES:
            pipeline.add_pass(compiler_pass)
        pipeline.finalize()
        return [pipeline]


class EntryCompiler(InnerCompiler):
    library_class = linking.Whole
