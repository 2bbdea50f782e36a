"""Numba's compiler, less the work that kernels do not need, since a first run waits for all of it.

Numba optimises each function and makes machine code of it, and then does so again inside every caller. Here a
subroutine stops at LLVM's IR, and a kernel is optimised once, whole. This uses private parts of Numba, so
pyproject.toml allows only the versions that the tests have passed on.
"""

import gc
from typing import Any

from llvmlite import binding as llvm
from numba.core import compiler, typed_passes, types, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.GenericRewrites,
    untyped_passes.InlineInlinables,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Kernel(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        # Only Python's way in stays visible, so what has been inlined is dropped.
        for function in self._final_module.functions:
            if not function.is_declaration and not function.name.startswith("_ZN7cpython"):
                function.linkage = llvm.Linkage.internal
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _Subroutine(_Kernel):
    def _ensure_finalized(self) -> None:
        """It is never linked or optimised by itself."""


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        # Compiling makes many objects and little garbage. Looking for it would take a tenth of the time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()

    def define_pipelines(self) -> list[Any]:
        state, passes = self.state, PassManager("kernel")
        library = _Subroutine if state.flags.no_compile else _Kernel
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for step in _PASSES:
            passes.add_pass(step)
        passes.finalize()
        return [passes]


def link_into_kernels(function: Any, **options: Any) -> None:
    """Let kernels call a plain function. Python can still call it too."""

    results: dict[Any, Any] = {}

    def compiled_for(arguments: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        cpu_target.options.parse_as_flags(flags, {"nopython": True, "no_cpython_wrapper": True, **options})
        flags.no_compile = True
        key = arguments, frozenset(flags.fastmath.flags)  # It inherits its caller's, unless it has its own.
        if key not in results:
            contexts = cpu_target.typing_context, cpu_target.target_context
            results[key] = compiler.compile_extra(
                *contexts, function, arguments, None, flags, {}, None, Pipeline
            )
        return results[key]

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return compiled_for(tuple(map(_widened, arguments))).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.misc.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled_for(signature.args)
        context.add_linking_libs(dict.fromkeys([result.library, *result.library._linking_libraries]))
        return context.call_internal(builder, result.fndesc, signature, arguments)


def _widened(kind: Any) -> Any:
    """One compilation serves all signed integers, constants included."""
    kind = types.misc.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind
