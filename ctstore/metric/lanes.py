"""Distances from one point to eight at once, which lie side by side, coordinate by coordinate."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ctstore.jit import intrinsic
from ctstore.metric.distance import (
    L1,
    L2,
    LANES,
    LINF,
    VECTOR,
    WORD,
    call_llvm,
    combine,
    load_vector,
    splat,
    term,
)

UNSURE = 1e-139  # a lane this near may have underflowed: ask `distance`


def _data(context: Any, builder: Any, signature: Any, args: Any, index: int) -> Any:
    return context.make_array(signature.args[index])(context, builder, args[index])


def _fold(builder: Any, norm: int, block: Any, point: Any, count: Any) -> Any:
    """Adds in the order that `distance` does, so the two agree to the last bit."""

    def add(total: Any, j: Any) -> None:
        lanes = load_vector(builder, block, builder.mul(j, WORD(LANES)))
        difference = builder.fsub(lanes, splat(builder, builder.load(builder.gep(point, [j]))))
        new = term(builder, norm, difference)
        builder.store(combine(builder, norm, builder.load(total), new), total)

    whole = builder.and_(count, WORD(-LANES))
    sums = [cgutils.alloca_once_value(builder, VECTOR(None)) for _ in range(LANES)]
    with cgutils.for_range_slice(builder, WORD(0), whole, WORD(LANES)) as (at, _):
        for i, total in enumerate(sums):
            add(total, builder.add(at, WORD(i)))
    parts = [builder.load(total) for total in sums]
    while len(parts) > 1:
        parts = [combine(builder, norm, *parts[i : i + 2]) for i in range(0, len(parts), 2)]
    total = cgutils.alloca_once_value(builder, parts[0])
    for i in range(LANES - 1):
        j = builder.add(whole, WORD(i))
        with builder.if_then(builder.icmp_signed("<", j, count)):
            add(total, j)
    result = builder.load(total)
    return call_llvm(builder, "llvm.sqrt.v8f64", VECTOR, result) if norm == L2 else result


@intrinsic
def lane_distances(typing: Any, norm: Any, block: Any, point: Any, out: Any) -> Any:
    """`lane_distances(norm, block, point, out)`, for a block of shape (rank, LANES)."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block, point, out = (_data(context, builder, signature, args, i) for i in (1, 2, 3))
        for norm in (L2, L1, LINF):
            with builder.if_then(builder.icmp_signed("==", args[0], WORD(norm))):
                result = _fold(builder, norm, block.data, point.data, point.nitems)
                builder.store(result, builder.bitcast(out.data, VECTOR.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(types.int64, block, point, out), emit


@intrinsic
def lanes_within(typing: Any, distances: Any, limits: Any, extra: Any) -> Any:
    """`lanes_within(distances, limits, extra)`: a bit for each lane that may be within
    `limit + extra`, allowing for rounding."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        near, limits = (
            load_vector(builder, _data(context, builder, signature, args, i).data, WORD(0))
            for i in (0, 1)
        )
        near = builder.fmul(near, VECTOR([1 - 1e-11] * LANES))
        limits = builder.fadd(limits, splat(builder, builder.fadd(args[2], args[2].type(UNSURE))))
        bits = builder.bitcast(builder.fcmp_ordered("<=", near, limits), ir.IntType(LANES))
        return builder.zext(bits, WORD)

    return types.int64(distances, limits, types.float64), emit


@intrinsic
def lowest_lane(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.int64(types.int64), lambda c, builder, s, args: builder.cttz(
        args[0], cgutils.true_bit
    )
