"""Distances among the few points that a solver holds, in bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Array, Floats, Int32s, IntMatrix, Ints, Matrix
from ctstore.jit import kernel
from ctstore.metric.distance import distance
from ctstore.metric.space import Space
from ctstore.source import Found

NO_KEYS: Ints = np.empty(0, np.int64)

_BLOCK = 1 << 21  # coordinates compared in one call of a kernel
_CACHED = 1 << 14  # coordinates that stay in the processor's cache


def no_points(space: Space) -> Matrix:
    return np.empty((0, space.rank))


def take(points: Found, rows: Array | slice) -> Found:
    return Found(points.keys[rows], points.coords[rows], points.distances[rows])


@kernel
def _nearest(norm: int, points: Matrix, centers: Matrix, labels: Ints, gaps: Floats) -> None:
    for i in range(len(points)):
        for j in range(len(centers)):
            gap = distance(norm, points[i], centers[j])
            if gap < gaps[i]:
                labels[i], gaps[i] = j, gap


def nearest(space: Space, points: Matrix, centers: Matrix) -> tuple[Ints, Floats]:
    """Each point's nearest center and its distance, which is infinite if there are none."""
    labels, gaps = np.zeros(len(points), np.int64), np.full(len(points), np.inf)
    step = 1 + 16 * _BLOCK // (1 + centers.size)
    for start in range(0, len(points) if len(centers) else 0, step):
        rows = slice(start, start + step)
        _nearest(space.norm, points[rows], centers, labels[rows], gaps[rows])
    return labels, gaps


def gonzalez(space: Space, points: Found, k: int, fixed: Matrix) -> Found:
    """Farthest-first among `points`, from the fixed centers or else from the first point."""
    gaps = nearest(space, points.coords, fixed)[1]
    rows: list[int] = []
    while len(rows) < k and gaps[row := int(gaps.argmax())] > 0:
        rows.append(row)
        np.minimum(gaps, nearest(space, points.coords, points.coords[row : row + 1])[1], out=gaps)
    return take(points, np.array(rows, np.int64))


@kernel
def _fill(norm: int, points: Matrix, spans: IntMatrix, coords: Matrix, gaps: Floats) -> None:
    """Each point's distances to its span of `coords`, end to end, a cacheful at a time."""
    tile = 1 + _CACHED // coords.shape[1]
    for low in range(0, len(coords), tile):
        offset = 0
        for i in range(len(points)):
            start, stop = spans[i, 0], spans[i, 1]
            for j in range(max(start, low), min(stop, low + tile)):
                gaps[offset + j - start] = distance(norm, points[i], coords[j])
            offset += stop - start


@kernel
def _keep_close(spans: IntMatrix, reach: float, gaps: Floats, near: Int32s, counts: Ints) -> int:
    """Move the gaps within `reach` to the front, note whose they are, and return how many."""
    size = at = 0
    for i in range(len(spans)):
        before = size
        for j in range(spans[i, 0], spans[i, 1]):
            gap = gaps[at]
            near[size], gaps[size] = j, gap
            size += gap <= reach
            at += 1
        counts[i] = size - before
    return size


class Pairs(NamedTuple):
    """The neighbours of a run of points, one point's after another's."""

    rows: slice
    counts: Ints
    near: Int32s
    gaps: Floats


class Sweep:
    """Points sorted along their widest axis, on which no distance is longer than it truly is."""

    def __init__(self, space: Space, coords: Matrix) -> None:
        self.norm = space.norm
        low, high = np.quantile(coords[:: 1 + len(coords) // 128], [0.2, 0.8], axis=0)
        self.axis = int(np.argmax(high - low))
        self.rows = np.argsort(coords[:, self.axis], kind="stable").astype(np.int32)
        self.coords = coords[self.rows]
        self.line = self.coords[:, self.axis].copy()

    def pairs(self, points: Matrix, reach: float) -> Iterator[Pairs]:
        """For each of `points`, the rows within `reach` of it."""
        along, margin = points[:, self.axis], reach * (1 + 1e-9)
        starts = np.searchsorted(self.line, along - margin, "left")
        stops = np.searchsorted(self.line, along + margin, "right")
        step = 32 + _BLOCK // self.coords.size
        for first in range(0, len(points), step):
            rows = slice(first, first + step)
            spans = np.column_stack([starts[rows], stops[rows]])
            gaps, counts = np.empty(np.diff(spans).sum()), np.empty(len(spans), np.int64)
            near = np.empty(len(gaps), np.int32)
            _fill(self.norm, points[rows], spans, self.coords, gaps)
            size = _keep_close(spans, reach, gaps, near, counts)
            yield Pairs(rows, counts, self.rows[near[:size]], gaps[:size])

    def mass(self, points: Matrix, weights: Ints, reach: float) -> Floats:
        """For each row, the weight of the `points` within `reach` of it."""
        mass = np.zeros(len(self.rows))
        for pairs in self.pairs(points, reach):
            mass += np.bincount(pairs.near, weights[pairs.rows].repeat(pairs.counts), len(mass))
        return mass
