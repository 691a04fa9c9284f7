"""Hints to the processor's cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ctstore.jit.compiler import intrinsic


@intrinsic
def prefetch(typing: Any, row: Any) -> Any:
    """`prefetch(row)` starts to load the beginning of an array that will soon be read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = builder.bitcast(
            context.make_array(row)(context, builder, args[0]).data, cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [data.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [data, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
        return context.get_dummy_value()

    return types.none(row), emit
