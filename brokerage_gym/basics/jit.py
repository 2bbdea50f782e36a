"""How the package uses Numba. Kernels never allocate: callers pass every array in."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from brokerage_gym.basics.compiler import Pipeline, link_into_kernels
from brokerage_gym.basics.kernel_cache import KernelCache

if numba.config.DISABLE_JIT:
    raise ImportError("brokerage-gym's kernels run only when compiled, so unset NUMBA_DISABLE_JIT")

Function = TypeVar("Function", bound=Callable[..., Any])

# Without Numba's runtime, passing or slicing an array costs no reference counting.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """A kernel that Python calls. It is compiled at first use and cached on disk."""
    kernel = numba.njit(pipeline_class=Pipeline, **_OPTIONS)(function)
    kernel.get_call_template = _refuse_compiled_caller
    parts = [function, *(cell.cell_contents for cell in function.__closure__ or ())]
    names = [f"{part.__module__}.{part.__qualname__}" for part in parts]
    # The cache would not notice a change in code from outside the package.
    if all(name.startswith("brokerage_gym.") for name in names):
        kernel._cache = KernelCache(names)
    return cast(Function, kernel)


def _refuse_compiled_caller(*_: Any) -> None:
    raise TypeError("only Python can call a @compiled kernel. Make it a @subroutine")


def subroutine(function: Function) -> Function:
    """A function that kernels call, with positional arguments only."""
    link_into_kernels(function, **_OPTIONS)
    return function


def inlined(function: Function) -> Function:
    """A short subroutine of a hot loop."""
    link_into_kernels(function, forceinline=True, **_OPTIONS)
    return function


def pasted(function: Function) -> Function:
    """A subroutine that becomes part of its caller's source, and so may return a slice."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def vectorised(function: Function) -> Function:
    """A subroutine whose sums may be reordered, so that they use SIMD instructions."""
    link_into_kernels(function, fastmath={"reassoc", "contract", "nsz"}, **_OPTIONS)
    return function


def variant(name: str) -> Callable[[Function], Function]:
    """Tell a closure from the others of the same source. Machine code and the cache go by names."""

    def rename(closure: Function) -> Function:
        closure.__qualname__ = f"{closure.__name__}_{name}"
        return closure

    return rename


def specialised(kernel: Function, *example: object) -> Function:
    """`kernel` for arguments typed exactly as `example`. It skips Numba's dispatch and with it all checks."""
    return cast(Function, cast(Any, kernel).compile(tuple(numba.typeof(value) for value in example)))


def _record_at(typing: Any, array: Any, start: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, index = context.make_array(array)(context, builder, arguments[0]), [arguments[1]]
        pointer = cgutils.get_item_pointer(
            context, builder, array, values, index, False, context.enable_boundscheck
        )
        return builder.bitcast(pointer, context.get_value_type(dtype.dtype))

    return dtype.dtype(array, types.intp, dtype), generate


def _row_of(typing: Any, state: Any, slot: Any) -> Any:
    def row_type(kind: Any) -> Any:
        if isinstance(kind, types.Array):
            return kind.dtype if kind.ndim == 1 else kind.copy(ndim=kind.ndim - 1)
        return types.containers.BaseTuple.from_types([row_type(part) for part in kind], kind.instance_class)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                index = context.get_function(operator.getitem, row_type(kind)(kind, types.uintp))
                return index(builder, [value, arguments[1]])
            parts = map(row, kind, cgutils.unpack_tuple(builder, value))
            return context.make_tuple(builder, row_type(kind), list(parts))

        return row(state, arguments[0])

    return row_type(state)(state, types.uintp), generate


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to read, into every level, data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(place, cgutils.voidptr_t), *hints])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


prefetch = intrinsic(_prefetch)
"""In a kernel, `prefetch(array, index)` starts to load that entry into the cache. Any index is safe."""
record_at = intrinsic(_record_at)
"""In a kernel, `record_at(array, start, dtype)` is `array[start:].view(dtype)[0]`, at no cost."""
row_of = intrinsic(_row_of)
"""In a kernel, `row_of(state, slot)` is `state[slot]`, or that of each array in a NamedTuple."""
