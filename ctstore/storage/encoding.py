"""msgpack with numpy arrays, for log records and the catalog."""

from typing import Any

import msgpack
import numpy as np

from ctstore.arrays import Array
from ctstore.storage.pages import PAGE_BYTES, Pages

Piece = bytes | memoryview


def _bytes_of(array: Array) -> memoryview:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _described(array: Array, data: object) -> dict[str, Any]:
    return {"array": array.dtype.str, "shape": array.shape, "data": data}


def encode(value: Any, pages: Pages | None = None) -> bytes:
    """Given `pages`, large arrays go there, and the result only says where."""

    def array(item: Any) -> dict[str, Any]:
        data = _bytes_of(item)
        apart = pages is not None and len(data) > PAGE_BYTES // 4
        return _described(item, [pages.write(data), len(data)] if pages and apart else data)

    return msgpack.packb(value, default=array)  # type: ignore[no-any-return]


def encode_ending_with(fields: dict[str, Any], last: str) -> list[Piece]:
    """`encode` in two pieces, of which the second is the array `fields[last]`, uncopied."""
    others = {name: value for name, value in fields.items() if name != last}
    head, data = encode(others | {last: _described(fields[last], None)}), _bytes_of(fields[last])
    return [head[:-1] + b"\xc6" + len(data).to_bytes(4), data]  # a bin 32 in place of the nil


def decode(data: bytes | bytearray, pages: Pages | None = None) -> Any:
    """The inverse of `encode`."""

    def array(item: dict[str, Any]) -> Any:
        if item.keys() != {"array", "shape", "data"} or not isinstance(item["array"], str):
            return item
        if pages is not None and isinstance(item["data"], list):
            content = pages.read(*item["data"])
        else:
            content = bytearray(item["data"])
        return np.frombuffer(content, item["array"]).reshape(item["shape"])

    return msgpack.unpackb(data, object_hook=array)
