"""A tree held wholly in memory."""

import numpy as np

from ctstore.arrays import IntMatrix, Ints, Matrix
from ctstore.jit.threads import core_count
from ctstore.metric.space import Space
from ctstore.settings import Settings
from ctstore.tree.layout import Tree
from ctstore.tree.source import TreeSource
from ctstore.tree.update import Updater


def from_coords(
    space: Space,
    coords: Matrix,
    alpha: float = Settings.alpha,
    beta: float = Settings.beta,
    leaf_size: int = Settings.leaf_size,
) -> TreeSource:
    """A tree over working coordinates, whose keys are their row numbers."""
    budget = len(coords) * (8 * space.rank + 12) + 4096
    tree = Tree(space.flattened(), "float64", alpha, beta, leaf_size, budget)

    def forget_moves() -> None:
        tree.moves.size = 0

    def oldest(taken: Ints) -> IntMatrix:
        first = np.setdiff1d(np.arange(min(len(taken) + 1, len(coords))), taken)[:1]
        return tree.pack(first, coords[first])

    updater = Updater(tree, core_count(), False, forget_moves)
    for start in range(0, len(coords), updater.stage_rows):
        part = coords[start : start + updater.stage_rows]
        updater.insert(tree.pack(np.arange(start, start + len(part)), part))
    source = TreeSource(updater, oldest)
    source.space = space
    return source
