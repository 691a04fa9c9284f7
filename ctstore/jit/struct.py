"""Objects whose annotated fields are shared between Python and kernels.

A kernel receives a Struct as one pointer, and its arrays carry no reference counts, so passing
it down through small functions costs nothing. Python owns the memory.
"""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils
from numba.core.typing import templates

from ctstore.arrays import Layout

Method = TypeVar("Method", bound=Callable[[Any, int], None])

_WORD = ir.IntType(64)
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]) -> None:
        self.fields = fields  # name -> (first word, numba type)
        super().__init__(name)


def numba_type(annotation: Any) -> Any:
    """The compiled type of an annotation, or None if kernels cannot see it."""
    for extra in getattr(annotation, "__metadata__", ()):
        if isinstance(extra, Layout):
            return types.Array(numba.from_dtype(np.dtype(extra.dtype)), extra.ndim, "C")
    return _SCALARS.get(annotation) or getattr(annotation, "_numba_type_", None)


class _ScalarField:
    def __init__(self, word: int, kind: type) -> None:
        self.word, self.kind = word, kind
        self.view = "_floats" if kind is float else "_words"

    def __get__(self, struct: Any, owner: type) -> Any:
        return self if struct is None else self.kind(getattr(struct, self.view)[self.word])

    def __set__(self, struct: Any, value: Any) -> None:
        getattr(struct, self.view)[self.word] = self.kind(value)


class _ObjectField:
    """An array or a nested Struct. With no __get__, reads go straight to the instance."""

    def __init__(self, name: str, word: int, layout: Layout | None) -> None:
        self.name, self.word, self.layout = name, word, layout

    def __set__(self, struct: Any, value: Any) -> None:
        if self.layout is None:
            struct._words[self.word] = value._address
        else:
            if (value.dtype, value.ndim) != self.layout or not value.flags.c_contiguous:
                raise TypeError(f"{self.name} must be a C-ordered {self.layout}")
            for i, word in enumerate((value.ctypes.data, *value.shape)):
                struct._words[self.word + i] = word
        struct.__dict__[self.name] = value


class Struct:
    """Fields annotated int, float, bool, a Layout array or a Struct are visible to kernels.

    Kernels may set scalars and array items. Only Python replaces an array, so a kernel that
    needs room calls a `callback`, and must then read the field again.
    """

    _numba_type_: ClassVar[StructType]
    _size: ClassVar[int]

    def __init_subclass__(cls) -> None:
        fields, word = {}, 1  # word 0 is the Python object, for callbacks
        for name, annotation in get_type_hints(cls, include_extras=True).items():
            compiled = numba_type(annotation)
            if compiled is None:
                continue
            fields[name] = (word, compiled)
            if annotation in _SCALARS:
                setattr(cls, name, _ScalarField(word, annotation))
            else:
                layout = getattr(annotation, "__metadata__", [None])[0]
                setattr(cls, name, _ObjectField(name, word, layout))
            word += 1 + getattr(compiled, "ndim", 0)
        cls._numba_type_ = StructType(f"{cls.__module__}.{cls.__name__}", fields)
        cls._size = word

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        struct = super().__new__(cls)
        memory = np.zeros(cls._size, np.int64)
        memory[0] = id(struct)
        struct.__dict__.update(
            _address=memory.ctypes.data, _words=memory.data, _floats=memory.view(np.float64).data
        )
        return struct

    def __getstate__(self) -> dict[str, Any]:
        scalars = [n for n, (_, t) in self._numba_type_.fields.items() if t in _SCALARS.values()]
        names = (self.__dict__.keys() - {"_address", "_words", "_floats"}).union(scalars)
        return {name: getattr(self, name) for name in names}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)


def callback(method: Method) -> Method:
    """Let kernels call this method, which takes one integer. Its exceptions pass through them."""
    name = method.__name__

    @extending.intrinsic  # type: ignore[untyped-decorator]
    def call(typing: Any, struct: Any, number: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            python = context.get_python_api(builder)
            gil = python.gil_ensure()
            owner = builder.inttoptr(builder.load(args[0]), python.pyobj)
            boxed = python.long_from_longlong(args[1])
            result = python.call_method(owner, name, [boxed])
            python.decref(boxed)
            python.decref(result)
            python.gil_release(gil)
            with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
                context.call_conv.return_exc(builder)
            return context.get_dummy_value()

        return types.none(struct, types.int64), emit

    extending.overload_method(StructType, name)(lambda s, n: lambda s, n: call(s, n))
    return method


@extending.register_model(StructType)
class _StructModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, struct_type: StructType) -> None:
        super().__init__(manager, struct_type, _WORD.as_pointer())


@templates.infer_getattr
class _StructAttributes(templates.AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct_type: StructType, name: str) -> Any:
        return struct_type.fields[name][1] if name in struct_type.fields else None


def _unbox(struct_type: StructType, struct: Any, c: Any) -> Any:
    boxed = c.pyapi.object_getattr_string(struct, "_address")
    address = c.builder.inttoptr(c.pyapi.long_as_longlong(boxed), _WORD.as_pointer())
    c.pyapi.decref(boxed)
    return extending.NativeValue(address)


def _slot(builder: Any, struct: Any, word: int, llvm_type: Any) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(word)]), llvm_type.as_pointer())


def borrowed_array(context: Any, builder: Any, array_type: Any, data: Any, shape: Any) -> Any:
    """Emit a C-ordered array over memory that something else keeps alive."""
    itemsize = _WORD(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))
    strides = [itemsize]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    array = context.make_array(array_type)(context, builder)
    data = builder.inttoptr(data, array.data.type)
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


def _get_field(context: Any, builder: Any, struct_type: StructType, struct: Any, name: str) -> Any:
    word, compiled = struct_type.fields[name]
    if isinstance(compiled, types.Array):
        words = range(word, word + compiled.ndim + 1)
        data, *shape = (builder.load(_slot(builder, struct, i, _WORD)) for i in words)
        return borrowed_array(context, builder, compiled, data, shape)
    slot = _slot(builder, struct, word, context.get_data_type(compiled))
    return context.unpack_value(builder, compiled, slot)


def _set_field(context: Any, builder: Any, signature: Any, args: Any, name: str) -> None:
    word, compiled = signature.args[0].fields[name]
    if compiled not in _SCALARS.values():
        raise TypeError(f"a kernel cannot replace {name}")
    value = context.cast(builder, args[1], signature.args[1], compiled)
    slot = _slot(builder, args[0], word, context.get_data_type(compiled))
    context.pack_value(builder, compiled, value, slot)


extending.unbox(StructType)(_unbox)
imputils.lower_getattr_generic(StructType)(_get_field)
imputils.lower_setattr_generic(StructType)(_set_field)
