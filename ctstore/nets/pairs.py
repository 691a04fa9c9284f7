"""Well-separated pairs, and the spanner made of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ctstore.arrays import Array, IntMatrix, Ints
from ctstore.errors import UsageError
from ctstore.metric.space import GLOBE
from ctstore.nets.branches import Balls
from ctstore.nets.edges import Edges
from ctstore.nets.nettree import NetTree, tree_of
from ctstore.nets.points import Input, check_eps
from ctstore.nets.walk import FOUND, Walk

DEFAULT_LIMIT = 30_000_000  # about 1 GB of pairs
_BATCH = 1 << 16
_LOOSEST = 16.0  # beyond this, a larger eps saves next to nothing


@dataclass(frozen=True)
class Pairs:
    """Pair i is the rows `order[a[i, 0]:a[i, 1]]` and the rows `order[b[i, 0]:b[i, 1]]`."""

    order: Ints
    ids: Array  # of `order`
    a: IntMatrix
    b: IntMatrix

    def __len__(self) -> int:
        return len(self.a)

    def __getitem__(self, i: int) -> tuple[Ints, Ints]:
        (a_start, a_stop), (b_start, b_stop) = self.a[i], self.b[i]
        return self.order[a_start:a_stop], self.order[b_start:b_stop]


class _Separation:
    """Pairs of sets whose diameters are at most eps times the distance between them."""

    def __init__(self, tree: NetTree) -> None:
        self.balls, self.points = Balls(tree._branches, on_points=False), tree._points
        self.order, self.ids = tree._branches.order.copy(), tree.order_ids
        self.ranges = np.column_stack([self.balls.branches["start"], self.balls.branches["stop"]])

    def walk(self, eps: float) -> Walk:
        if self.points.space.embedding == GLOBE:  # up to 1, what holds for chords holds for arcs
            eps = min(eps, 1.0)
        return Walk(self.balls, 1.0, 2 / eps)

    def result(self, found: Array) -> Pairs:
        a, b = self.ranges.take(found["a"], 0), self.ranges.take(found["b"], 0)
        return Pairs(self.order, self.ids, a, b)


class _Stretch:
    """One edge for each pair, between its two centers.

    With t = 1 + eps, centers c apart and radii that sum to s, a path is at most c + ts long by
    induction, and its ends at least c - s apart. So c >= 2ts/eps is enough.
    """

    def __init__(self, tree: NetTree) -> None:
        self.balls, self.points = Balls(tree._branches, on_points=True), tree._points

    def walk(self, eps: float) -> Walk:
        return Walk(self.balls, 2 + 2 / eps)

    def result(self, found: Array) -> Edges:
        rows, lengths = self.balls.center_rows, found["distance"].copy()
        return Edges.between(self.points, rows[found["a"]], rows[found["b"]], lengths)


def well_separated_pairs(
    points: Input | NetTree, eps: float, *, metric: str | None = None, limit: int = DEFAULT_LIMIT
) -> Pairs:
    """Pairs of sets that part every two points exactly once, each 1/eps-separated."""
    eps, limit = check_eps(eps), _check_limit(limit)
    pairs = _Separation(tree_of(points, metric))
    return pairs.result(_collect(pairs.walk, eps, limit, "iter_pairs"))


def iter_pairs(
    points: Input | NetTree, eps: float, *, metric: str | None = None
) -> Iterator[Pairs]:
    """`well_separated_pairs` in batches that share one `order`. Under two points give none."""
    eps = check_eps(eps)
    pairs = _Separation(tree_of(points, metric))
    return map(pairs.result, pairs.walk(eps).batches(_BATCH))


def spanner(
    points: Input | NetTree, eps: float, *, metric: str | None = None, limit: int = DEFAULT_LIMIT
) -> Edges:
    """A graph in which no shortest path is over 1 + eps times the distance between its ends."""
    eps, limit = check_eps(eps), _check_limit(limit)
    edges = _Stretch(tree_of(points, metric))
    return edges.result(_collect(edges.walk, eps, limit, "iter_spanner"))


def iter_spanner(
    points: Input | NetTree, eps: float, *, metric: str | None = None
) -> Iterator[Edges]:
    """`spanner` in batches."""
    eps = check_eps(eps)
    edges = _Stretch(tree_of(points, metric))
    return map(edges.result, edges.walk(eps).batches(_BATCH))


def _check_limit(limit: int) -> int:
    if not isinstance(limit, int | float | np.integer) or not limit >= 0:
        raise UsageError(f"limit must be a number of pairs, not {limit!r}")
    return limit


def _collect(walk_at: Callable[[float], Walk], eps: float, limit: int, stream: str) -> Array:
    walk, batches, count = walk_at(eps), [np.empty(0, FOUND)], 0
    n = (len(walk.balls.radii) + 1) // 2
    refusal = partial(_too_many, walk_at, eps, limit, stream)
    if n * (n - 1) // 2 > limit and (estimate := walk.estimate()) > 1.25 * limit:
        raise refusal(estimate)
    for found in walk.batches(_BATCH):
        batches.append(found)
        if (count := count + len(found)) > limit:
            raise refusal(max(count, walk.estimate()))
    return np.concatenate(batches)


def _too_many(
    walk_at: Callable[[float], Walk], eps: float, limit: int, stream: str, count: float
) -> UsageError:
    advice, looser = "no eps would fit", eps
    while looser < _LOOSEST:
        looser = float(f"{max(1.4 * looser, looser**0.75):.2g}")
        if 2 * walk_at(looser).estimate() <= limit:
            advice = f"eps={looser:g} would fit"
            break
    return UsageError(
        f"eps={eps:g} gives about {float(f'{count:.2g}'):,.0f} pairs, over the limit of"
        f" {limit:,.0f}, and {advice}; {stream} streams any number"
    )
