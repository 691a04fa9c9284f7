"""A tree, answering the solvers' questions."""

from collections.abc import Callable

import numpy as np

from ctstore.arrays import IntMatrix, Ints, Matrix
from ctstore.source import Found
from ctstore.tree.farthest import farthest_points
from ctstore.tree.fetch import all_nodes
from ctstore.tree.layout import ANNEX, LIVE, NONE
from ctstore.tree.update import Updater
from ctstore.tree.weigh import weigh

_NO_KEYS = np.empty(0, np.int64)


def joined(*parts: Found) -> Found:
    return Found(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class TreeSource:
    """Implements `ctstore.source.Levels`. `oldest(taken)` gives the row of the oldest live point
    that is not taken, as a matrix of one row or none."""

    def __init__(self, updater: Updater, oldest: Callable[[Ints], IntMatrix]) -> None:
        self.updater, self.tree, self._oldest = updater, updater.tree, oldest
        self.space, self.alpha, self.beta = self.tree.space, self.tree.alpha, self.tree.beta

    def __len__(self) -> int:
        return len(self.tree)

    def found(self, rows: IntMatrix) -> Found:
        """Rows as points that no center has measured."""
        coords = self.tree.space.embed(self.tree.points_of(rows))
        return Found(rows[:, 0].copy(), coords, np.full(len(rows), np.inf))

    def order(self, centers: Matrix, taken: Ints, count: int, radius: float = -1.0) -> Found:
        if len(centers) or count == 0:
            return farthest_points(self.tree, centers, taken, count, radius, True)
        first = self.found(self._oldest(taken))
        if len(first.keys) == 0:
            return first
        return joined(first, self.order(first.coords, np.r_[taken, first.keys], count - 1, radius))

    def farthest(self, centers: Matrix, taken: Ints, count: int) -> Found:
        if count and len(self) and not len(centers):
            raise ValueError("no centers to be far from")
        return farthest_points(self.tree, centers, taken, count, -1.0, False)

    def weigh(self, centers: Matrix, slack: float = 0.0, cap: int | None = None) -> Ints:
        return weigh(self.tree, centers, slack, len(self) if cap is None else cap)

    def top_level(self) -> int:
        self.updater.catch_up()
        tree = self.tree
        if tree.root == NONE:
            return 0
        root = tree.pivots[tree.root : tree.root + 1]
        radius = self.farthest(root, _NO_KEYS, 1).distances[0]
        return int(np.searchsorted(tree.radii, radius)) - tree.level_zero if radius else 0

    def level(self, level: int, limit: int) -> Found | None:
        """The nodes of this level or higher, and a net of the points that their buckets hold
        beyond the level's radius from all of them."""
        self.updater.catch_up()
        tree, nodes = self.tree, all_nodes(self.tree)
        radius = tree.radii[np.clip(level + tree.level_zero, 0, len(tree.radii) - 1)]
        records = tree.nodes[nodes]
        high = tree.nodes["level"] >= max(level, -tree.level_zero)
        chosen = nodes[(records["kind"] == LIVE) & high[nodes]]
        if len(chosen) > limit:
            return None
        parts = [Found(tree.nodes["arrival"][chosen], tree.pivots[chosen], np.zeros(len(chosen)))]
        if len(chosen):
            owners = np.where(records["kind"] == ANNEX, records["parent"], nodes)
            loose = (records["kind"] == ANNEX) | (records["bucket_bound"] > radius)
            within = np.zeros(tree.node_top, np.bool_)
            within[nodes[high[owners] & loose]] = True
            more = limit + 1 - len(chosen)
            parts.append(
                farthest_points(tree, parts[0].coords, _NO_KEYS, more, radius, True, within)
            )
        found = joined(*parts)
        by_age = np.argsort(found.keys)
        return Found._make(column[by_age] for column in found) if len(by_age) <= limit else None
