"""The walk over pairs of branches that yields well-separated pairs, spanners and the diameter."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np

from ctstore.arrays import Array, IntMatrix, Layout
from ctstore.jit import Struct, inline, kernel
from ctstore.metric.distance import padded
from ctstore.nets.branches import Balls
from ctstore.nets.meter import allow_interrupt, measure

FOUND = np.dtype([("a", "i4"), ("b", "i4"), ("distance", "f8")])  # branches, and their centers'

_SAMPLES = 64


class Walk(Struct):
    """Splits the wider of two branches until their centers are at least
    `per_sum`·(the sum of their radii) + `per_max`·(the larger) apart."""

    balls: Balls
    per_sum: float
    per_max: float
    beyond: float  # pass over pairs that have no two points farther apart than this
    focus: int  # if not -1, pass over pairs without the point at this place in the order
    stack: IntMatrix
    depth: int
    found: Annotated[Array, Layout(FOUND)]

    def __init__(self, balls: Balls, per_sum: float, per_max: float = 0.0) -> None:
        self.balls, self.per_sum, self.per_max = balls, per_sum, per_max
        self.beyond = -1.0
        self.stack = np.empty((len(balls.radii) + 3, 2), np.int64)

    def batches(self, size: int, focus: int = -1) -> Iterator[Array]:
        self.stack[0], self.depth, self.focus = 0, min(len(self.balls.radii), 1), focus
        while self.depth:
            self.found = np.empty(size, FOUND)
            if count := _advance(self):
                yield self.found[:count]

    def estimate(self) -> float:
        """About how many pairs there are, from those of a few points.

        Each side of a pair is worth a half, shared among its points.
        """
        starts, stops = (self.balls.branches[end].copy() for end in ("start", "stop"))
        n, shares, total = int(stops[0]), 0.5 / (stops - starts), 0.0
        for focus in np.random.default_rng(0).integers(n, size=_SAMPLES).tolist():
            for found in self.batches(4096, focus):
                a, b = found["a"], found["b"]
                own = np.where((starts[a] <= focus) & (focus < stops[a]), a, b)
                total += float(shares[own].sum())
        return total * n / _SAMPLES


@inline
def _holds(balls: Balls, branch: int, place: int) -> bool:
    inside: bool = balls.branches[branch].start <= place < balls.branches[branch].stop
    return inside


@inline
def _put(stack: IntMatrix, depth: int, a: int, b: int) -> int:
    stack[depth, 0], stack[depth, 1] = a, b
    return depth + 1


@kernel
def _advance(walk: Walk) -> int:
    """Fill `found`, or finish. A branch paired with itself stands for all the pairs inside it."""
    balls, stack, depth, count = walk.balls, walk.stack, walk.depth, 0
    while depth and count < len(walk.found):
        depth -= 1
        a, b = stack[depth, 0], stack[depth, 1]
        if walk.focus >= 0 and not (_holds(balls, a, walk.focus) or _holds(balls, b, walk.focus)):
            continue
        if balls.radii[a] < balls.radii[b]:
            a, b = b, a
        left, wider, both = balls.branches[a].left, balls.radii[a], balls.radii[a] + balls.radii[b]
        apart = 0.0 if a == b else measure(balls.meter, balls.centers[a], balls.centers[b])
        allow_interrupt(balls.meter)
        if padded(apart + both) <= walk.beyond:
            continue
        if a == b:
            if left:
                depth = _put(stack, depth, left + 1, left + 1)
                depth = _put(stack, depth, left, left)
                depth = _put(stack, depth, left, left + 1)
        elif wider == 0 or padded(walk.per_sum * both + walk.per_max * wider) <= apart:
            pair = walk.found[count]
            pair.a, pair.b, pair.distance = a, b, apart
            count += 1
        else:
            depth = _put(stack, _put(stack, depth, left + 1, b), left, b)
    walk.depth = depth
    return count
