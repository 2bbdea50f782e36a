"""A loop that Numba's vectoriser does not find: a vector times a matrix, with the sums in registers."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 64
"""Float32 columns at a time. LLVM splits them over as many registers as the processor needs."""


def _multiply_block(typing: Any, inputs: Any, block: Any, outputs: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, first = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)(0)
        factors, rows, result = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )

        def row(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        total = cgutils.alloca_once_value(builder, builder.load(row(rows, factors.nitems), align=4))
        with cgutils.for_range(builder, factors.nitems) as loop:
            factor = builder.load(builder.gep(factors.data, [loop.index]))
            # After a ReLU about half of the inputs are 0, and much the same ones from round to round.
            with builder.if_then(builder.fcmp_unordered("!=", factor, factor.type(0))):
                lone = builder.insert_element(vector(None), factor, first)
                spread = builder.shuffle_vector(lone, lone, ir.VectorType(first.type, LANES)(None))
                term = builder.fmul(spread, builder.load(row(rows, loop.index), align=4), flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        builder.store(builder.load(total), row(result, first), align=4)
        return context.get_dummy_value()

    is_float32 = all(kind == types.float32[::1] for kind in (inputs, block, outputs))
    return (types.void(inputs, block, outputs), generate) if is_float32 else None


multiply_block = intrinsic(_multiply_block)
"""In a kernel, `multiply_block(inputs, block, outputs)` sets `outputs[:LANES]` to `[*inputs, 1] @ block`.

`block` is flat, with a row of `LANES` for each input and then one of biases. Nothing checks its length.
"""
