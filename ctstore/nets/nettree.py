"""The net-tree, read off the greedy permutation."""

import math
from functools import cached_property
from numbers import Real

import numpy as np

from ctstore.arrays import Array, Floats, Ints
from ctstore.errors import UsageError
from ctstore.nets.branches import Branches
from ctstore.nets.greedy import Greedy
from ctstore.nets.permutation import Permutation, empty_order, order_of
from ctstore.nets.points import Input, Points, check_metric, read_points
from ctstore.nets.units import to_working

_LONGEST, _SHORTEST = 1e156, 5e-324  # every distance between valid points lies between these
_MAX_BASE = 1e6


class NetTree:
    """Nested nets of a set of points, at scales that are powers of `base` (b).

    Covering: the points below a node of level l are within 2b/(b-1)·b^l of its representative.
    Packing: if its parent's level is l, all points within (b-5)/(2(b-1))·b^(l-1) are below it.

    Node 0 is the root, and levels fall from there. A leaf is a point and its copies.
    """

    base: float
    permutation: Permutation
    representatives: Ints  # each node's row
    levels: Floats  # whole numbers, and -inf for leaves
    parents: Ints  # -1 for the root
    leaves: Ints  # each row's leaf
    _points: Points

    def __init__(self, points: Input, *, metric: str | None = None, base: float = 11) -> None:
        if not isinstance(base, Real) or not 5 < float(base) <= _MAX_BASE:
            raise UsageError(f"base must be above 5 and at most {_MAX_BASE:,.0f}, not {base!r}")
        self.base = float(base)
        self._points = read = read_points(points, metric).kept()
        if not len(read):
            self.permutation = empty_order().reported(read)
            self.representatives = self.parents = self.leaves = np.empty(0, np.int64)
            self.levels = self._pick_levels = np.empty(0)
            return
        levels = np.arange(self._level_of(_LONGEST), self._level_of(_SHORTEST) - 2, -1)
        greedy = Greedy(read.space, read.coords)
        scales = [to_working(read.space, self.base**level) for level in levels.tolist()]
        greedy.scales = np.array([*scales, 0.0])
        greedy.state.fill(read.coords)
        greedy.run()
        self.permutation = order_of(greedy, copies=True).reported(read)

        picks = greedy.state.picks[: greedy.state.picked]
        depths = np.searchsorted(-greedy.scales, -picks["gap"][1:], "right") - 1
        self._pick_levels = np.append(np.inf, levels[depths])
        self._link(picks, depths, levels)

    def _level_of(self, distance: float) -> int:
        return math.ceil(math.log(distance, self.base))

    def _link(self, picks: Array, depths: Ints, levels: Ints) -> None:
        """A pick of level l hangs on the level-l node of its nearest pick of a higher level."""
        m, order = len(picks), self.permutation
        inner, hosts = np.unique(depths * m + picks["elder"][1:], return_inverse=True)
        owners = np.append(inner % m, np.arange(m))
        self.representatives = picks["row"][owners]
        self.levels = np.append(levels[inner // m], np.full(m, -np.inf))

        chains = np.argsort(owners, kind="stable")  # each pick's nodes, from the top down
        self.parents = np.empty(len(owners), np.int64)
        self.parents[chains[1:]] = chains[:-1]
        self.parents[chains[np.diff(owners[chains], prepend=-1) > 0]] = np.append(-1, hosts)

        self.leaves = np.empty(len(order), np.int64)
        self.leaves[order.indices[:m]] = len(inner) + np.arange(m)
        self.leaves[order.indices[m:]] = self.leaves[order.predecessors[m:]]

    def __len__(self) -> int:
        """The number of points."""
        return len(self._points)

    def net(self, level: float) -> Ints:
        """The rows of a net: more than b^(level-1) apart, and every point within that of one."""
        if not isinstance(level, Real) or not (math.isinf(level) or float(level).is_integer()):
            raise UsageError(f"a level is a whole number, not {level!r}")
        return self.permutation.indices[: np.count_nonzero(self._pick_levels >= level)].copy()

    def net_ids(self, level: float) -> Array:
        return self._points.ids_of(self.net(level))

    @property
    def order_ids(self) -> Array:
        """The ids of the points, leaf by leaf. Well-separated pairs are ranges of this order."""
        return self._points.ids_of(self._branches.order.copy())

    def children(self, node: int) -> Ints:
        branches, node = self._branches, self._checked(node)
        if self.levels[node] == -np.inf:
            return np.empty(0, np.int64)
        return np.sort(branches.children[branches.first[node] : branches.first[node + 1]])

    def members(self, node: int) -> Ints:
        """The rows below a node."""
        branches, node = self._branches, self._checked(node)
        return branches.order[branches.starts[node] :][: branches.sizes[node]].copy()

    def _checked(self, node: int) -> int:
        if not isinstance(node, int | np.integer) or not 0 <= node < len(self.parents):
            raise UsageError(f"there is no node {node!r} among the tree's {len(self.parents):,}")
        return node

    @cached_property
    def _branches(self) -> Branches:
        parents = np.append(self.parents, self.leaves)
        rows = np.append(self.representatives, np.arange(len(self)))
        return Branches(self._points, parents, rows)


def tree_of(points: Input | NetTree, metric: str | None) -> NetTree:
    if not isinstance(points, NetTree):
        return NetTree(points, metric=metric)
    check_metric(points._points.space, metric)
    return points
