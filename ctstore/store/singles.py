"""Holds the one-point inserts of a batch, so that they are converted and resolved together."""

import math
import threading
from typing import Any

import numpy as np

from ctstore.arrays import Array
from ctstore.limits import MAX_ID_BYTES, MAX_MAGNITUDE
from ctstore.schema import Schema

_MOST_VALUES = 1 << 17


class Singles:
    """Takes only points that are plainly valid. Any other goes the usual way, to its error."""

    def __init__(self, schema: Schema, metric: str, offered: int) -> None:
        self.dim, self.own_ids, self.next_id = schema.dim, schema.own_ids, offered
        self.on_globe, self.thread = metric == "haversine", threading.get_ident()
        self.least = 1e-30 / min(schema.scale or [1]) if metric == "cosine" else 0.0
        self.most = 1e38 if schema.dtype == "float32" else MAX_MAGNITUDE
        self.most /= max(*(schema.scale or [1]), 1)
        self.values: list[float] = []
        self.ids: list[int | str] = []

    def take(self, point: Any, id: Any) -> Array | None:
        """The point's id in an array, if it was taken."""
        if type(point) is np.ndarray and point.shape == (self.dim,) and point.dtype.kind == "f":
            point = point.tolist()
        elif type(point) not in (list, tuple) or len(point) != self.dim:
            return None
        try:
            if not self.least <= math.hypot(*point) <= self.most:
                return None
        except (TypeError, OverflowError):
            return None
        if self.on_globe and not (abs(point[0]) <= 90 and abs(point[1]) <= 360):
            return None
        if self.thread != threading.get_ident() or len(self.values) > _MOST_VALUES:
            return None
        if not self.own_ids and id is None:
            id = self.next_id
            self.next_id += 1
        elif self.own_ids and _is_plain(id := id[0] if type(id) is list and len(id) == 1 else id):
            self.ids.append(id)
        else:
            return None
        self.values += point
        return np.array([id], object if type(id) is str else np.int64)


def _is_plain(id: Any) -> bool:
    if type(id) is str:
        spells_number = id.lstrip("-").isdigit()
        return 0 < len(id) <= MAX_ID_BYTES and id.isascii() and not spells_number
    return type(id) is int and abs(id) < 2**63
