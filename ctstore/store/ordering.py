"""A store as a source of points, which takes the quicker of two ways to a farthest-first order."""

from collections.abc import Callable

import numpy as np

from ctstore.arrays import IntMatrix, Ints, Matrix
from ctstore.engine.copying import rows_by_age
from ctstore.engine.state import State
from ctstore.source import Found
from ctstore.tree.source import TreeSource

_FEWEST_PICKS = 5000  # fewer do not repay loading the kernels of the friends lists
_MOST_BYTES = 128 << 20  # of coordinates, since friends lists hold every point in memory


def lists_are_quicker(n: int, count: int, rank: int) -> bool:
    """Whether friends lists beat a search of the tree to `count` picks of n points.

    The shares come from timing `sample` both ways on stores, where the lists must first read
    every point. `python -m bench.nets --only crossover` times the two in memory.
    """
    if min(n, count) < _FEWEST_PICKS or 8 * n * rank > _MOST_BYTES:
        return False
    return (rank <= 3 and 4 * count >= n) or (rank <= 32 and 3 * count >= 2 * n)


class StateSource(TreeSource):
    def __init__(self, state: State, oldest: Callable[[Ints], IntMatrix]) -> None:
        super().__init__(state.updater, oldest)
        self._state = state

    def order(self, centers: Matrix, taken: Ints, count: int, radius: float = -1.0) -> Found:
        from_scratch = not len(centers) and not len(taken) and radius < 0
        if not (from_scratch and lists_are_quicker(len(self), count, self.space.rank)):
            return super().order(centers, taken, count, radius)
        from ctstore.nets.permutation import farthest_first

        every = self.found(np.concatenate(list(rows_by_age(self._state))))
        order = farthest_first(self.space, every.coords, count)
        return Found(every.keys[order.rows], every.coords[order.rows], order.distances)
