"""msgpack with numpy arrays, for log records and the catalog."""

from typing import Any

import msgpack
import numpy as np

from ctstore.storage.pages import PAGE_BYTES, Pages


def encode(value: Any, pages: Pages | None = None) -> bytes:
    """Given `pages`, large arrays go there, and the result only says where."""

    def array(item: Any) -> dict[str, Any]:
        data = np.ascontiguousarray(item).reshape(-1).view(np.uint8).data
        apart = pages is not None and len(data) > PAGE_BYTES // 4
        where = [pages.write(data), len(data)] if pages and apart else data
        return {"array": item.dtype.str, "shape": item.shape, "data": where}

    return msgpack.packb(value, default=array)  # type: ignore[no-any-return]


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
