"""The nearest two points, and the farthest two."""

import math

import numpy as np

from ctstore.errors import DataError
from ctstore.nets.branches import Balls
from ctstore.nets.edges import Edge, edge_between
from ctstore.nets.nettree import NetTree, tree_of
from ctstore.nets.permutation import farthest_first
from ctstore.nets.points import Input, check_eps, read_points
from ctstore.nets.units import to_true, to_working
from ctstore.nets.walk import Walk


def closest_pair(points: Input | NetTree, *, metric: str | None = None) -> Edge:
    """The two points nearest to each other: the permutation's last, and its predecessor."""
    if isinstance(points, NetTree):
        read = tree_of(points, metric)._points
    else:
        read = read_points(points, metric)
    _check_two(len(read), "a closest pair")
    order = farthest_first(read.space, read.coords, len(read))
    return edge_between(read, order.rows[-1], order.predecessors[-1], order.distances[-1])


def diameter(points: Input | NetTree, eps: float = 0.0, *, metric: str | None = None) -> Edge:
    """Two points such that no two are more than 1 + eps times as far apart. By default, exact."""
    eps, tree = check_eps(eps, zero=True), tree_of(points, metric)
    _check_two(len(tree), "a diameter")
    read, branches = tree._points, tree._branches
    a = int(tree.permutation.indices[1])
    lengths = branches.meter.distances_from(read.coords, a)
    lengths[a] = -1
    b, longest = int(lengths.argmax()), float(lengths.max())

    def enough(length: float) -> float:
        return max(length, to_working(read.space, (1 + eps) * to_true(read.space, length)))

    walk = Walk(Balls(branches, on_points=False), math.inf)  # only points are ever separated
    walk.beyond = enough(longest)
    for found in walk.batches(64):
        best = found[np.argmax(found["distance"])]
        if best["distance"] > longest:
            a, b = walk.balls.center_rows[[best["a"], best["b"]]].tolist()
            longest = float(best["distance"])
            walk.beyond = enough(longest)
    return edge_between(read, a, b, longest)


def _check_two(n: int, what: str) -> None:
    if n < 2:
        raise DataError(f"{what} needs two points, and there {'is one' if n else 'are none'}")
