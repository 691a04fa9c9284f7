"""Pairs of points with their distances."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ctstore.arrays import Array, Floats, Ints
from ctstore.extras import needs_extra
from ctstore.nets.points import Points


class Edge(NamedTuple):
    a: int  # the lower row
    b: int
    distance: float
    a_id: int | str
    b_id: int | str


@dataclass(frozen=True)
class Edges:
    """Edge i joins rows `a[i] < b[i]`."""

    a: Ints
    b: Ints
    distances: Floats
    _points: Points = field(repr=False)

    @classmethod
    def between(cls, points: Points, one: Ints, other: Ints, working: Floats) -> "Edges":
        distances = points.space.reported(working)
        return cls(np.minimum(one, other), np.maximum(one, other), distances, points)

    def __len__(self) -> int:
        return len(self.a)

    @property
    def a_ids(self) -> Array:
        return self._points.ids_of(self.a)

    @property
    def b_ids(self) -> Array:
        return self._points.ids_of(self.b)

    def to_scipy(self) -> Any:
        """A symmetric `csr_array`. Copies are joined by stored zeros, which are edges too."""
        with needs_extra("scipy"):
            from scipy.sparse import csr_array
        ends = np.concatenate([self.a, self.b]), np.concatenate([self.b, self.a])
        return csr_array((np.tile(self.distances, 2), ends), shape=(len(self._points),) * 2)


def edge_between(points: Points, one: int, other: int, working: float) -> Edge:
    rows = np.sort([one, other])
    distance = float(points.space.reported(working))
    (a, b), (a_id, b_id) = rows.tolist(), points.ids_of(rows).tolist()
    return Edge(a, b, distance, a_id, b_id)
