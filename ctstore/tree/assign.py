"""Each point's nearest center, the first of equals."""

import numpy as np

from ctstore.arrays import Array, Floats, Ints, Matrix
from ctstore.jit import kernel
from ctstore.jit.threads import core_count, in_parallel
from ctstore.metric.distance import distance
from ctstore.metric.space import Space
from ctstore.tree.memory import from_coords
from ctstore.tree.nearest import nearest

_FEW_CENTERS = 256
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
            part = slice(start, stop)
            _scan_centers(self.space.norm, self.centers, coords[part], indexes[part], gaps[part])

        in_parallel(work, len(coords), (1 << 22) // self.centers.size + 1, core_count())
        return indexes, gaps


@kernel
def _scan_centers(norm: int, centers: Matrix, coords: Matrix, indexes: Ints, gaps: Floats) -> None:
    for i in range(len(coords)):
        index, least = 0, np.inf
        for center in range(len(centers)):
            gap = distance(norm, centers[center], coords[i])
            index, least = (center, gap) if gap < least else (index, least)
        indexes[i], gaps[i] = index, least
