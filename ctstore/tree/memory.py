"""A tree held wholly in memory."""

from collections.abc import Sequence

import numpy as np

from ctstore.arrays import Array, IntMatrix, Ints, Matrix
from ctstore.jit.threads import core_count
from ctstore.metric.space import Space
from ctstore.settings import Settings
from ctstore.tree.layout import Tree
from ctstore.tree.source import TreeSource
from ctstore.tree.update import Updater


class MemorySource(TreeSource):
    """Keys are row numbers among all the coordinates added, which must not change afterwards."""

    def __init__(self, space: Space, tree: Tree) -> None:
        parts: list[Matrix] = []

        def forget_moves() -> None:
            tree.moves.size = 0

        def oldest(taken: Ints) -> IntMatrix:
            first = np.setdiff1d(np.arange(min(len(taken) + 1, len(tree))), taken)[:1]
            return tree.pack(first, rows_at(parts, first, space.rank))

        super().__init__(Updater(tree, core_count(), False, forget_moves), oldest)
        self.space, self._parts = space, parts

    def extend(self, coords: Matrix) -> None:
        self._parts.append(coords)
        first, step = len(self), self.updater.stage_rows
        for start in range(0, len(coords), step):
            part = coords[start : start + step]
            self.updater.insert(self.tree.pack(first + start + np.arange(len(part)), part))


def rows_at(parts: Sequence[Array], keys: Ints, width: int) -> Matrix:
    """Rows by their numbers in `parts` laid end to end."""
    starts = np.cumsum([0, *map(len, parts)])
    homes = np.searchsorted(starts, keys, "right") - 1
    rows = [parts[home][key - starts[home]] for home, key in zip(homes, keys, strict=True)]
    return np.array(rows, np.float64).reshape(len(keys), width)


def from_coords(
    space: Space,
    coords: Matrix,
    alpha: float = Settings.alpha,
    beta: float = Settings.beta,
    leaf_size: int = Settings.leaf_size,
) -> MemorySource:
    """A tree over working coordinates, whose keys are their row numbers."""
    budget = len(coords) * (8 * space.rank + 12) + 4096
    tree = Tree(space.flattened(), "float64", alpha, beta, leaf_size, budget)

    source = MemorySource(space, tree)
    source.extend(coords)
    return source
