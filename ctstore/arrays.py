"""Array annotations. Each tells mypy the dtype, and tells the compiler the exact layout."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Layout(NamedTuple):
    """A writable, C-ordered array of this dtype and rank."""

    dtype: DTypeLike
    ndim: int = 1


_CACHE_LINE = 64

Array = NDArray[Any]
Floats = Annotated[NDArray[np.float64], Layout(np.float64)]
Matrix = Annotated[NDArray[np.float64], Layout(np.float64, 2)]
Ints = Annotated[NDArray[np.int64], Layout(np.int64)]
IntMatrix = Annotated[NDArray[np.int64], Layout(np.int64, 2)]
Int32s = Annotated[NDArray[np.int32], Layout(np.int32)]
Bytes = Annotated[NDArray[np.uint8], Layout(np.uint8)]
Flags = Annotated[NDArray[np.bool_], Layout(np.bool_)]


def grown(array: Array, rows: int) -> Array:
    """`array` if it has that many rows, else a roomier, aligned copy whose new rows are zero."""
    if rows <= len(array):
        return array
    shape = (max(rows, len(array) * 3 // 2), *array.shape[1:])
    size = math.prod(shape) * array.itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    larger = np.ndarray(shape, array.dtype, memory, -memory.ctypes.data % _CACHE_LINE)
    larger[: len(array)] = array
    return larger
