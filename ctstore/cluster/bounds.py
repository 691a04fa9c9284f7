"""Proofs that the optimal radius is at least so much."""

import numpy as np

from ctstore.arrays import Floats, Ints, Matrix
from ctstore.cluster.coreset import Coreset
from ctstore.cluster.geometry import Sweep, nearest
from ctstore.cluster.problem import Problem
from ctstore.jit import kernel
from ctstore.metric.distance import distance, padded
from ctstore.source import Found

MAX_PROOF = 24_000  # outliers for which the farthest-first order is followed, to prove a bound

_BISECTIONS = 7
_CELLS = 3000
_WIDTHS = (0.0, 0.1, 0.25)  # of a group, as a share of the radius


def proof_order(problem: Problem) -> Found:
    """Gonzalez's centers, and enough points after them for `order_bound`, if that is practical."""
    return problem.order(problem.k + 1 + (problem.z if problem.z <= MAX_PROOF else 0))


def order_bound(problem: Problem, order: Found) -> float:
    """Of k + z + 1 points far from each other and from the fixed centers, two share a center."""
    gaps = order.distances[problem.k + problem.z :]
    return problem.source.space.halved(float(gaps[0])) if len(gaps) else 0.0


@kernel
def _pack(norm: int, coords: Matrix, spreads: Floats, gap: float, rows: Ints) -> int:
    """Keep in turn each of `rows` whose ball is over `gap` from those kept. Returns how many."""
    size = 0
    for row in rows:
        clear = 0
        while clear < size:
            other = rows[size - 1 - clear]
            apart = padded(gap + spreads[row] + spreads[other])
            if distance(norm, coords[row], coords[other]) <= apart:
                break
            clear += 1
        if clear == size:
            rows[size] = row
            size += 1
    return size


def weight_bound(problem: Problem, core: Coreset, known: float, radius: float) -> float:
    """A bound between `known` and an attained `radius`, from a coreset's weights.

    Take groups of points that lie more than 2r apart and more than r from the fixed centers. A
    ball of radius r meets only one, so if all but k of them outweigh z, the optimum exceeds r.
    """
    space = problem.source.space
    for width in _WIDTHS:
        coords, weights, spreads = _groups(problem, core, width * radius)
        to_fixed = nearest(space, coords, problem.fixed)[1] * (1 - 1e-9) - spreads
        high, guess = radius, known * 1.05 or radius / 20
        for _ in range(_BISECTIONS):
            rows = np.flatnonzero(to_fixed > guess)
            kept = rows[: _pack(space.norm, coords, spreads, 2 * guess, rows)]
            if weights[kept[problem.k :]].sum() > problem.z:
                known = guess
            elif (high := guess) <= known * 1.05:
                break
            guess = (known + high) / 2
    return known


def _groups(problem: Problem, core: Coreset, width: float) -> tuple[Matrix, Floats, Floats]:
    """The middles, weights and radii of balls that each gather some cells, heaviest first."""
    heavy = np.sort(np.argsort(-core.weights, kind="stable")[:_CELLS])
    coords = core.points.coords[heavy]
    mass = Sweep(problem.source.space, coords).mass(coords, core.weights[heavy], width)
    rows = np.argsort(-np.minimum(mass, problem.z + 1), kind="stable")[: np.sum(mass > 1)]
    alone = core.points.coords[:_CELLS]  # a point is a group too, with no spread
    return (
        np.r_[coords[rows], alone],
        np.r_[mass[rows], np.ones(len(alone))],
        np.r_[np.full(len(rows), width + core.radius), np.zeros(len(alone))],
    )
