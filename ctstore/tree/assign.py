"""Each point's nearest center, the first of equals."""

import numpy as np

from ctstore.arrays import Array, Floats, Ints, Matrix, grown
from ctstore.jit import Struct, helper, kernel
from ctstore.jit.threads import core_count, in_parallel
from ctstore.metric.distance import distance
from ctstore.metric.lanes import UNSURE, WIDTH, keep_least, lane_distances
from ctstore.metric.space import Space
from ctstore.tree.memory import from_coords
from ctstore.tree.nearest import nearest

_FEW_CENTERS = 2048
_PRUNABLE_RANK = 16


class Assigner:
    def __init__(self, space: Space, centers: Matrix) -> None:
        self.space, self.centers = space, centers
        indexed = len(centers) > _FEW_CENTERS and space.rank <= _PRUNABLE_RANK
        self.tree = from_coords(space, centers, leaf_size=32).tree if indexed else None

    def __call__(self, points: Array) -> tuple[Ints, Floats]:
        """The center's index and the working distance, for valid points as given."""
        coords = self.space.embed(points)
        if self.tree is not None:
            return nearest(self.tree, coords, np.ones(len(coords), np.int64), core_count())
        indexes, gaps = np.empty(len(coords), np.int64), np.empty(len(coords))

        def work(start: int, stop: int) -> None:
            part, scan = slice(start, stop), _Scan(self.space, self.centers)
            _scan_centers(scan, coords[part], indexes[part], gaps[part])

        in_parallel(work, len(coords), (1 << 22) // self.centers.size + WIDTH, core_count())
        return indexes, gaps


class _Scan(Struct):
    """One thread's pass over the centers, with a point in each lane."""

    norm: int
    centers: Matrix
    lanes: Matrix
    gaps: Floats
    least: Floats
    nearest: Ints

    def __init__(self, space: Space, centers: Matrix) -> None:
        self.norm, self.centers = space.norm, centers
        self.lanes = grown(np.empty((0, WIDTH)), space.rank)
        self.gaps, self.least = np.empty(WIDTH), np.empty(WIDTH)
        self.nearest = np.zeros(WIDTH, np.int64)


@helper
def _scan_lanes(scan: _Scan) -> None:
    gaps, least, nearest = scan.gaps, scan.least, scan.nearest
    for lane in range(WIDTH):
        least[lane] = np.inf
    for center in range(len(scan.centers)):
        lane_distances(scan.norm, scan.lanes, scan.centers[center], gaps)
        keep_least(gaps, center, least, nearest)


@helper
def _scan_alone(scan: _Scan, point: Floats) -> tuple[int, float]:
    index, least = 0, np.inf
    for center in range(len(scan.centers)):
        gap = distance(scan.norm, scan.centers[center], point)
        index, least = (center, gap) if gap < least else (index, least)
    return index, least


@kernel
def _scan_centers(scan: _Scan, coords: Matrix, indexes: Ints, gaps: Floats) -> None:
    for first in range(0, len(coords), WIDTH):
        count = min(WIDTH, len(coords) - first)
        for lane in range(count):
            for j in range(coords.shape[1]):
                scan.lanes[j, lane] = coords[first + lane, j]
        _scan_lanes(scan)
        for lane in range(count):
            i = first + lane
            indexes[i], gaps[i] = scan.nearest[lane], scan.least[lane]
            if gaps[i] < UNSURE:
                indexes[i], gaps[i] = _scan_alone(scan, coords[i])
