"""A metric over points of one dimension, and the conversions at its edges.

Inside ctstore, `coords` are float64 working coordinates and distances are a true metric on
them: under cosine and haversine, the chord on the unit sphere.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import Any

import numpy as np

from ctstore.arrays import Array, Floats, Matrix
from ctstore.errors import UsageError
from ctstore.jit import Struct, helper, inline, kernel
from ctstore.metric.distance import L1, L2, LINF, distance
from ctstore.metric.names import metric_name

EARTH_RADIUS_KM = 6371.0088  # the IUGG mean

AS_GIVEN, SCALED, DIRECTION, GLOBE = range(4)

_PAST_ANY_CHORD = 2.000001
_SINE = tuple((-1) ** i / math.factorial(2 * i + 1) for i in range(8, -1, -1))
_COSINE = tuple((-1) ** i / math.factorial(2 * i) for i in range(8, -1, -1))


class Space(Struct):
    norm: int
    embedding: int
    dim: int  # of a point as given
    rank: int  # of its working coordinates
    scale: Floats
    origin: Floats

    def __init__(self, metric: str, dim: int, scale: Sequence[float] | None = None) -> None:
        self.metric = metric_name(metric)
        if self.metric == "haversine" and (dim != 2 or scale is not None):
            raise UsageError("haversine takes two unscaled columns, latitude then longitude")
        self.norm = {"manhattan": L1, "chebyshev": LINF}.get(self.metric, L2)
        plain = AS_GIVEN if scale is None else SCALED
        self.embedding = {"cosine": DIRECTION, "haversine": GLOBE}.get(self.metric, plain)
        self.dim, self.rank = dim, 3 if self.embedding == GLOBE else dim
        self.scale = np.ones(dim) if scale is None else np.array(scale, np.float64)
        self.origin = np.zeros(dim)

    def embed(self, points: Array) -> Matrix:
        """The working coordinates of valid points. They may share memory with `points`."""
        points = np.require(points, np.float64, ["C", "A", "W"])
        if self.embedding == AS_GIVEN:
            return points
        coords = np.empty((len(points), self.rank))
        _embed_rows(self, points, coords)
        return coords

    def flattened(self) -> "Space":
        """The space whose points, as given, are this one's working coordinates."""
        return Space("euclidean" if self.norm == L2 else self.metric, self.rank)

    def reported(self, distances: Any) -> Any:
        """Working distances in the user's units."""
        if self.embedding == DIRECTION:
            return np.minimum(np.square(distances) / 2, 2.0)
        if self.embedding == GLOBE:
            return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(np.divide(distances, 2), 1.0))
        return distances

    def working(self, reported: float) -> float:
        """The greatest working distance that is reported as at most this, to the last bit."""
        if self.embedding not in (DIRECTION, GLOBE):
            return reported
        chords = range(_bits(_PAST_ANY_CHORD))  # positive floats order as their bits do
        count = bisect_right(chords, reported, key=lambda bits: self.reported(_float(bits)))
        return _float(count - 1)

    def halved(self, gap: float) -> float:
        """The least radius of a ball that holds two points `gap` apart, in working units."""
        if self.embedding == GLOBE:  # arcs are a metric too, and give the stronger bound
            return 2 * math.sin(math.asin(min(gap / 2, 1.0)) / 2)
        return gap / 2


def _bits(value: float) -> int:
    return int(np.float64(value).view(np.int64))


def _float(bits: int) -> float:
    return float(np.int64(bits).view(np.float64))


@inline
def _sine_cosine(degrees: float) -> tuple[float, float]:
    """Exact at the poles and the antimeridian, and the same under every C library."""
    quarters = math.floor(degrees / 90 + 0.5)
    x = (degrees - 90.0 * quarters) * (math.pi / 180)
    sine = cosine = 0.0
    for i in range(len(_SINE)):
        sine = sine * (x * x) + _SINE[i]
        cosine = cosine * (x * x) + _COSINE[i]
    sine *= x
    if quarters & 1:
        sine, cosine = cosine, -sine
    return (-sine, -cosine) if quarters & 2 else (sine, cosine)


@helper
def embed_row(space: Space, point: Floats, coords: Floats) -> None:
    """Write one point's working coordinates. `point` may be `coords` itself."""
    if space.embedding == GLOBE:
        height, ring = _sine_cosine(point[0])
        sine, cosine = _sine_cosine(point[1])
        coords[0], coords[1], coords[2] = ring * cosine, ring * sine, height
        return
    scale = space.scale
    for j in range(len(coords)):
        coords[j] = point[j] * scale[j]
    if space.embedding == DIRECTION:
        length = distance(L2, coords, space.origin)
        for j in range(len(coords)):
            coords[j] /= length


@kernel
def _embed_rows(space: Space, points: Matrix, coords: Matrix) -> None:
    for i in range(len(points)):
        embed_row(space, points[i], coords[i])
