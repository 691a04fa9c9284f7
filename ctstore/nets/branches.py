"""The net-tree made binary, and a tight ball around each branch.

A net-tree node has up to about b^dim children, and pairing them all would swamp the output. So
siblings are grouped by halving, again and again, the widest side of the box around them.
"""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Floats, Ints, Layout, Matrix
from ctstore.jit import Struct, inline, kernel
from ctstore.nets.meter import Meter, allow_interrupt, measure
from ctstore.nets.points import Points

BRANCH = np.dtype(
    [
        ("start", "i8"),  # its points are order[start:stop]
        ("stop", "i8"),
        ("left", "i8"),  # the right half follows it; 0 for a single point
        ("low", "i8"),  # it is made of the nodes children[low:high]
        ("high", "i8"),
    ]
)


class Branches(Struct):
    meter: Meter
    coords: Matrix
    parents: Ints  # of the net-tree's nodes, and then of each row as a node below its leaf
    rows: Ints  # each node's representative
    first: Ints  # a node's children are children[first[node]:first[node + 1]]
    children: Ints
    starts: Ints  # a node's points are order[start:start + size]
    sizes: Ints
    order: Ints
    branches: Annotated[Array, Layout(BRANCH)]

    def __init__(self, points: Points, parents: Ints, rows: Ints) -> None:
        n, nodes = len(points), len(parents)
        self.meter, self.coords = Meter(points.space), points.coords
        self.parents, self.rows = parents, rows
        self.children = np.argsort(parents, kind="stable")
        self.first = np.searchsorted(parents[self.children], np.arange(nodes + 1))
        self.starts, self.sizes = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
        self.sizes[nodes - n :] = 1
        self.order, self.branches = np.empty(n, np.int64), np.zeros(max(2 * n - 1, 0), BRANCH)
        if n:
            self.branches[0] = 0, n, 0, 0, 1  # the root sorts first among the children
            _branch_out(self)


@inline
def _halve(tree: Branches, low: int, high: int) -> int:
    """Part the nodes children[low:high] into two runs, and return where the second begins."""
    children, rows, coords = tree.children, tree.rows, tree.coords
    axis, width, middle = 0, 0.0, 0.0
    for column in range(coords.shape[1]):
        least, most = np.inf, -np.inf
        for i in range(low, high):
            value = coords[rows[children[i]], column]
            least, most = min(least, value), max(most, value)
        if most - least > width:
            axis, width, middle = column, most - least, (least + most) / 2
    cut = low
    for i in range(low, high):
        child = children[i]
        children[i], children[cut] = children[cut], child
        cut += coords[rows[child], axis] < middle
    tree.meter.evaluations += high - low  # as costly, and so as good a reason to pause
    return cut if width > 0 and low < cut < high else (low + high) // 2


@kernel
def _branch_out(tree: Branches) -> None:
    for node in range(len(tree.parents) - 1, 0, -1):
        tree.sizes[tree.parents[node]] += tree.sizes[node]
    made = 1
    for i in range(len(tree.branches)):
        branch = tree.branches[i]
        low, high, node = branch.low, branch.high, 0
        while high - low == 1:
            node = tree.children[low]
            tree.starts[node] = branch.start
            low, high = tree.first[node], tree.first[node + 1]
        if low == high:
            tree.order[branch.start] = tree.rows[node]
            continue
        cut, middle = _halve(tree, low, high), branch.start
        for j in range(low, cut):
            middle += tree.sizes[tree.children[j]]
        left, right = tree.branches[made], tree.branches[made + 1]
        left.start, left.stop, left.low, left.high = branch.start, middle, low, cut
        right.start, right.stop, right.low, right.high = middle, branch.stop, cut, high
        branch.left = made
        made += 2
        allow_interrupt(tree.meter)


class Balls(Struct):
    """For each branch a center, and the measured distance from it to the farthest point.

    The center is that of the branch's box or, with `on_points`, the point nearest to that.
    """

    meter: Meter
    branches: Annotated[Array, Layout(BRANCH)]
    on_points: bool
    centers: Matrix
    center_rows: Ints  # with `on_points`, and for single points
    radii: Floats

    def __init__(self, tree: Branches, *, on_points: bool) -> None:
        count = len(tree.branches)
        self.meter, self.branches, self.on_points = tree.meter, tree.branches, on_points
        self.centers, self.radii = np.empty((count, tree.coords.shape[1])), np.empty(count)
        self.center_rows = np.empty(count, np.int64)
        _enclose(self, tree.coords[tree.order], tree.order)


@kernel
def _enclose(balls: Balls, coords: Matrix, order: Ints) -> None:
    for i in range(len(balls.branches)):
        start, stop, center = balls.branches[i].start, balls.branches[i].stop, balls.centers[i]
        for column in range(len(center)):
            least, most = np.inf, -np.inf
            for at in range(start, stop):
                least, most = min(least, coords[at, column]), max(most, coords[at, column])
            center[column] = (least + most) / 2
        nearest, least, radius = start, np.inf, 0.0
        if balls.on_points:
            for at in range(start, stop):
                length = measure(balls.meter, center, coords[at])
                if length < least:
                    nearest, least = at, length
            for column in range(len(center)):
                center[column] = coords[nearest, column]
        for at in range(start, stop if stop - start > 1 else start):
            radius = max(radius, measure(balls.meter, center, coords[at]))
        balls.center_rows[i], balls.radii[i] = order[nearest], radius
        allow_interrupt(balls.meter)
