"""The one routine that decides every distance.

It works on float64 differences and adds in a fixed order (eight running sums, then the rest in
turn), so its result is the same on every processor.
"""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ctstore.arrays import Array
from ctstore.jit import inline, intrinsic

Bound = TypeVar("Bound", float, Array)

L2, L1, LINF = range(3)

LANES = 8
DOUBLE, WORD, INT = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
VECTOR = ir.VectorType(DOUBLE, LANES)

_TINY_SUM = 1e-280  # below this, squares may have vanished
_RESCALE = 2.0**600


@inline
def padded(bound: Bound) -> Bound:
    """A sum of distances, raised past any rounding. Every triangle inequality goes through it."""
    return bound * (1 + 1e-11) + 1e-321


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def splat(builder: Any, value: Any, count: int = LANES) -> Any:
    vector = ir.VectorType(value.type, count)
    first = builder.insert_element(vector(ir.Undefined), value, INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT, count)(None))


def load_vector(builder: Any, data: Any, at: Any, mask: Any = None) -> Any:
    """Eight floats of either width, as doubles. Lanes outside `mask` are not read, and are 0."""
    pointer, item = builder.gep(data, [at]), data.type.pointee
    kind = ir.VectorType(item, LANES)
    if mask is None:
        values = builder.load(builder.bitcast(pointer, kind.as_pointer()), align=4)
    else:
        name = f"llvm.masked.load.v{LANES}{item.intrinsic_name}.p0"
        values = call_llvm(builder, name, kind, pointer, INT(4), mask, kind(None))
    return builder.fpext(values, VECTOR)


def term(builder: Any, norm: int, difference: Any) -> Any:
    if norm == L2:
        return builder.fmul(difference, difference)
    return call_llvm(builder, f"llvm.fabs.v{difference.type.count}f64", difference.type, difference)


def combine(builder: Any, norm: int, a: Any, b: Any) -> Any:
    if norm == LINF:
        return builder.select(builder.fcmp_ordered(">", a, b), a, b)
    return builder.fadd(a, b)


def _fold(builder: Any, norm: int, a: Any, b: Any, count: Any, scale: float = 1.0) -> Any:
    def terms(x: Any, y: Any) -> Any:
        return term(builder, norm, builder.fmul(builder.fsub(x, y), VECTOR([scale] * LANES)))

    whole = builder.and_(count, WORD(-LANES))
    total = cgutils.alloca_once_value(builder, DOUBLE(0))
    with builder.if_then(builder.icmp_signed(">", whole, WORD(0))):
        sums = cgutils.alloca_once_value(builder, VECTOR(None))
        with cgutils.for_range_slice(builder, WORD(0), whole, WORD(LANES)) as (at, _):
            new = terms(load_vector(builder, a, at), load_vector(builder, b, at))
            builder.store(combine(builder, norm, builder.load(sums), new), sums)
        parts = [builder.extract_element(builder.load(sums), INT(i)) for i in range(LANES)]
        while len(parts) > 1:
            parts = [combine(builder, norm, *parts[i : i + 2]) for i in range(0, len(parts), 2)]
        builder.store(parts[0], total)

    lanes = ir.VectorType(WORD, LANES)(list(range(LANES)))
    mask = builder.icmp_signed("<", lanes, splat(builder, builder.sub(count, whole)))
    rest = terms(load_vector(builder, a, whole, mask), load_vector(builder, b, whole, mask))
    result = builder.load(total)
    for i in range(LANES - 1):
        result = combine(builder, norm, result, builder.extract_element(rest, INT(i)))
    return result


def _define(module: Any, second: Any) -> Any:
    signature = ir.FunctionType(DOUBLE, [WORD, DOUBLE.as_pointer(), second, WORD])
    name = f"ctstore_distance_{second.pointee.intrinsic_name}"
    function = cgutils.get_or_insert_function(module, signature, name)
    if function.is_declaration:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        builder = ir.IRBuilder(function.append_basic_block())
        norm, *pair = function.args
        with builder.if_then(builder.icmp_signed("==", norm, WORD(L2)), likely=True):
            total = _fold(builder, L2, *pair)
            with cgutils.if_likely(builder, builder.fcmp_ordered(">", total, DOUBLE(_TINY_SUM))):
                builder.ret(call_llvm(builder, "llvm.sqrt.f64", DOUBLE, total))
            total = _fold(builder, L2, pair[0], pair[1], pair[2], _RESCALE)
            root = call_llvm(builder, "llvm.sqrt.f64", DOUBLE, total)
            builder.ret(builder.fmul(root, DOUBLE(1 / _RESCALE)))
        with builder.if_then(builder.icmp_signed("==", norm, WORD(L1))):
            builder.ret(_fold(builder, L1, *pair))
        builder.ret(_fold(builder, LINF, *pair))
    return function


@intrinsic
def distance(typing: Any, norm: Any, a: Any, b: Any) -> Any:
    """`distance(norm, a, b)` between contiguous rows of working coordinates.

    `a` is float64. `b` may be float32, which gives what its float64 copy would.
    """
    rows = all(x.ndim == 1 and x.layout == "C" for x in (a, b))
    if not (rows and a.dtype == types.float64 and isinstance(b.dtype, types.Float)):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x, y = (context.make_array(t)(context, builder, v) for t, v in ((a, args[1]), (b, args[2])))
        function = _define(builder.module, y.data.type)
        return builder.call(function, [args[0], x.data, y.data, x.nitems])

    return types.float64(types.int64, a, b), emit
