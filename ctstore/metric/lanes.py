"""Distances from one point to sixteen points or boxes, which lie side by side in lanes.

A block has the shape (rank, WIDTH). LLVM splits the vectors on narrower processors.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ctstore.jit import intrinsic
from ctstore.metric.distance import (
    DOUBLE,
    L1,
    L2,
    LANES,
    LINF,
    WORD,
    call_llvm,
    combine,
    splat,
    term,
)

WIDTH = 16
UNSURE = 1e-139  # a lane this near may have underflowed: ask `distance`

_VECTOR = ir.VectorType(DOUBLE, WIDTH)


def _data(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The arrays among the arguments."""
    typed = zip(signature.args, args, strict=True)
    return [context.make_array(t)(context, builder, v) for t, v in typed if hasattr(t, "ndim")]


def _row(builder: Any, array: Any, j: Any) -> Any:
    pointer = builder.gep(array.data, [builder.mul(j, WORD(WIDTH))])
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _load(builder: Any, array: Any, j: Any) -> Any:
    return builder.load(_row(builder, array, j), align=8)


def _fold(builder: Any, norm: int, point: Any, difference: Callable[[Any, Any], Any]) -> Any:
    """Adds in the order that `distance` does, so the two agree to the last bit."""

    def add(total: Any, j: Any) -> None:
        value = splat(builder, builder.load(builder.gep(point.data, [j])), WIDTH)
        new = term(builder, norm, difference(j, value))
        builder.store(combine(builder, norm, builder.load(total), new), total)

    whole = builder.and_(point.nitems, WORD(-LANES))
    total = cgutils.alloca_once_value(builder, _VECTOR(None))
    with builder.if_then(builder.icmp_signed(">", whole, WORD(0))):
        sums = [cgutils.alloca_once_value(builder, _VECTOR(None)) for _ in range(LANES)]
        with cgutils.for_range_slice(builder, WORD(0), whole, WORD(LANES)) as (at, _):
            for i, part in enumerate(sums):
                add(part, builder.add(at, WORD(i)))
        parts = [builder.load(part) for part in sums]
        while len(parts) > 1:
            parts = [combine(builder, norm, *parts[i : i + 2]) for i in range(0, len(parts), 2)]
        builder.store(parts[0], total)
    with cgutils.for_range_slice(builder, whole, point.nitems, WORD(1)) as (j, _):
        add(total, j)
    return builder.load(total)


def _store_fold(
    builder: Any, norm: Any, point: Any, out: Any, difference: Any, lower: bool = False
) -> None:
    for case in (L2, L1, LINF):
        with builder.if_then(builder.icmp_signed("==", norm, WORD(case))):
            result = _fold(builder, case, point, difference)
            if lower:
                result = _least(builder, result, _load(builder, out, WORD(0)))
            elif case == L2:
                result = call_llvm(builder, f"llvm.sqrt.v{WIDTH}f64", _VECTOR, result)
            builder.store(result, _row(builder, out, WORD(0)), align=8)


def _least(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _to_points(lower: bool) -> Callable[..., Any]:
    def define(typing: Any, norm: Any, block: Any, point: Any, out: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            block, point, out = _data(context, builder, signature, args)

            def difference(j: Any, value: Any) -> Any:
                return builder.fsub(_load(builder, block, j), value)

            _store_fold(builder, args[0], point, out, difference, lower)
            return context.get_dummy_value()

        return types.none(types.int64, block, point, out), emit

    return intrinsic(define)


# Both take (norm, block, point, out). The first sets `out` to the distances. The second lowers
# `out` to them, but under L2 to their squares, which leaves the roots for the caller to take once.
lane_distances, lower_lanes = _to_points(lower=False), _to_points(lower=True)


@intrinsic
def box_distances(typing: Any, norm: Any, lows: Any, highs: Any, point: Any, out: Any) -> Any:
    """`box_distances(norm, lows, highs, point, out)`. Rounding is monotonic, so none is more than
    the distance to a point in its box."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lows, highs, point, out = _data(context, builder, signature, args)

        def difference(j: Any, value: Any) -> Any:
            inside = combine(builder, LINF, _load(builder, lows, j), value)
            return builder.fsub(_least(builder, _load(builder, highs, j), inside), value)

        _store_fold(builder, args[0], point, out, difference)
        return context.get_dummy_value()

    return types.none(types.int64, lows, highs, point, out), emit


@intrinsic
def lanes_within(typing: Any, distances: Any, limits: Any, limit: Any) -> Any:
    """`lanes_within(distances, limits, limit)`: a bit for each lane that may be within both."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        near, limits = (
            _load(builder, a, WORD(0)) for a in _data(context, builder, signature, args)
        )
        near = builder.fsub(near, _VECTOR([UNSURE] * WIDTH))
        bounds = limits, splat(builder, args[2], WIDTH)
        within = (builder.fcmp_ordered("<=", near, bound) for bound in bounds)
        return builder.zext(builder.bitcast(builder.and_(*within), ir.IntType(WIDTH)), WORD)

    return types.int64(distances, limits, types.float64), emit


@intrinsic
def keep_least(typing: Any, distances: Any, label: Any, least: Any, labels: Any) -> Any:
    """`keep_least(distances, label, least, labels)` lowers `least`, and labels those lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        new, least, labels = _data(context, builder, signature, args)
        near, label = _load(builder, new, WORD(0)), builder.bitcast(args[1], DOUBLE)
        lower = builder.fcmp_ordered("<", near, _load(builder, least, WORD(0)))
        for array, value in ((least, near), (labels, splat(builder, label, WIDTH))):
            kept = builder.select(lower, value, _load(builder, array, WORD(0)))
            builder.store(kept, _row(builder, array, WORD(0)), align=8)
        return context.get_dummy_value()

    return types.none(distances, types.int64, least, labels), emit


@intrinsic
def lowest_lane(typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit
