"""The hierarchical well-separated tree, and the greedy permutation that it guides."""

import numpy as np

from ctstore.arrays import Array, Floats, Ints
from ctstore.jit import Struct, inline, kernel
from ctstore.metric.space import EARTH_RADIUS_KM, GLOBE
from ctstore.nets.greedy import SLEEPER, Greedy
from ctstore.nets.meter import Meter
from ctstore.nets.permutation import Order, Permutation, empty_order, order_of
from ctstore.nets.points import Input, check_metric, read_points
from ctstore.nets.rings import ring_spanner
from ctstore.nets.units import to_true

_ROUNDING = 1 + 1e-9  # more than a sum of a million distances can lose


class HST:
    """A binary tree in which the label of two points' lowest common ancestor is at least their
    distance, and at most 3n² times it.

    Nodes 0 to n - 1 are the rows. Labels rise from there to the root, which is the last node.
    """

    parents: Ints  # -1 for the root
    labels: Floats
    representatives: Ints  # the lowest row below each node
    evaluations: int

    def __init__(self, points: Input, *, metric: str | None = None, seed: int = 0) -> None:
        self._points = read = read_points(points, metric).kept()
        n, space, meter = len(read), read.space, Meter(read.space)
        links = ring_spanner(meter, read.coords, seed)
        order = np.argsort(links.lengths, kind="stable")
        forest = _Forest(n)
        _join(forest, links.a[order], links.b[order], to_true(space, links.lengths[order]))

        ranked = np.argsort(forest.labels, kind="stable")
        renamed = np.append(np.argsort(ranked), -1)
        self.parents = renamed[forest.parents[ranked]]
        self.representatives = forest.lowest[ranked]
        true = forest.labels[ranked] * _ROUNDING
        self.labels = true if space.embedding == GLOBE else space.reported(true)
        self.evaluations = meter.evaluations
        self._widths = true / EARTH_RADIUS_KM if space.embedding == GLOBE else true  # >= chords


class _Forest(Struct):
    leader: Ints  # union-find over rows; a component's leader is its lowest row
    top: Ints  # a leader's node
    parents: Ints
    labels: Floats
    lowest: Ints

    def __init__(self, n: int) -> None:
        nodes = max(2 * n - 1, 0)
        self.leader, self.top, self.lowest = np.arange(n), np.arange(n), np.arange(nodes)
        self.parents, self.labels = np.full(nodes, -1), np.zeros(nodes)


@inline
def _find(leader: Ints, row: int) -> int:
    while leader[row] != row:
        leader[row] = leader[leader[row]]
        row = leader[row]
    return row


@kernel
def _join(forest: _Forest, a: Ints, b: Ints, rising: Floats) -> None:
    """Kruskal's algorithm. A label is the length of the spanning tree below its node."""
    node = len(forest.leader)
    for i in range(len(a)):
        one, other = _find(forest.leader, a[i]), _find(forest.leader, b[i])
        if one != other:
            left, right, low = forest.top[one], forest.top[other], min(one, other)
            forest.parents[left] = forest.parents[right] = node
            forest.labels[node] = forest.labels[left] + forest.labels[right] + rising[i]
            forest.leader[one] = forest.leader[other] = forest.lowest[node] = low
            forest.top[low] = node
            node += 1


def guided_permutation(
    points: Input | HST, *, metric: str | None = None, seed: int = 0
) -> Permutation:
    """A farthest-first order whose cost does not grow with the spread.

    A subtree of the HST stands in as one point until it is no longer tiny beside the largest gap.
    So no point is farther from the earlier picks than (1 + n⁻²) times the next pick is.
    """
    tree = points if isinstance(points, HST) else HST(points, metric=metric, seed=seed)
    read, n = tree._points, len(tree._points)
    check_metric(read.space, metric)
    if not n:
        return empty_order().reported(read)
    sleepers = _sleepers(tree)
    distinct = np.count_nonzero(sleepers["label"])
    copies = np.sort(sleepers[distinct:], order="row")

    greedy = Greedy(read.space, read.coords)
    greedy.sleepers = np.append(sleepers[:distinct], np.zeros(1, SLEEPER))
    greedy.state.slack = greedy.sleepers["label"][0]
    greedy.tolerance = 0.5 / n**2  # half, since an arc may be π/2 times its chord
    greedy.run()
    picks = order_of(greedy, copies=False)
    return Order(
        np.append(picks.rows, copies["row"]),
        np.append(picks.distances, copies["label"]),
        np.append(picks.predecessors, copies["anchor"]),
        tree.evaluations + picks.evaluations,
    ).reported(read)


def _sleepers(tree: HST) -> Array:
    """Each row but the first, with the node where it parts from a lower row, from the root down."""
    rows, parents = tree.representatives[:-1], tree.parents[:-1]
    parting = np.flatnonzero(rows != tree.representatives[parents])
    parting = parting[np.argsort(-parents[parting])]
    sleepers = np.empty(len(parting), SLEEPER)
    sleepers["row"], sleepers["anchor"] = rows[parting], tree.representatives[parents[parting]]
    sleepers["label"] = tree._widths[parents[parting]]
    return sleepers
