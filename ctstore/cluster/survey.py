"""The few thousand points that the default method looks at first."""

import math
from functools import cached_property

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.cluster.bounds import MAX_PROOF
from ctstore.cluster.coreset import Coreset
from ctstore.cluster.geometry import joined, take
from ctstore.cluster.problem import Problem
from ctstore.limits import MAX_MAGNITUDE
from ctstore.metric.distance import LINF
from ctstore.source import Found

_POINTS = 1500  # at effort 1 and small k
_POINTS_A_CENTER = 8
_MOST_POINTS = 24_000
_MOST_VALUES = 1 << 23  # coordinates held
_LOW_RANK = 24  # above this a tree prunes little, and each point of the order costs a scan
_ALL_RIM = 0.6  # an order whose distances have shrunk less than this has not left the rim
_SLABS = 4


class Survey:
    """A prefix of the farthest-first order, and typical points too where that is all rim.

    No point is farther than `spread` from these `points` and the fixed centers.
    """

    def __init__(self, problem: Problem, effort: float, random: np.random.Generator) -> None:
        self.problem, k, z = problem, problem.k, problem.z
        rank, n = problem.source.space.rank, len(problem.source)
        size = min(max(_POINTS, _POINTS_A_CENTER * k) * growth(effort), _MOST_POINTS)
        self.size = int(min(size, _MOST_VALUES / rank))
        self.prunes = rank <= _LOW_RANK
        share = min(1.0, _LOW_RANK / rank)
        count = k + int(self.size * share) + min(z, int(MAX_PROOF * share))
        if n <= 3 * self.size:
            count = n
        self.order = problem.order(count + 1)
        self.points = take(self.order, slice(count))
        self.spread = float(self.order.distances[count:].max(initial=0.0))
        if self.spread:
            scale = float(self.order.distances[min(k + z, count)])
            if self.spread > _ALL_RIM * scale or not self.prunes:
                self.points = distinct(problem, joined(self.points, self._typical(scale, random)))

    @cached_property
    def coreset(self) -> Coreset:
        return Coreset(self.points, weigh(self.problem, self.points.coords), self.spread)

    def _typical(self, scale: float, random: np.random.Generator) -> Found:
        """Points from the thick of the data.

        Those farthest from two remote, opposite poles lie in a thin slab halfway between them.
        """
        problem, space, coords = self.problem, self.problem.source.space, self.points.coords
        middle = np.median(coords, axis=0)
        remote = min(1e6 * scale, MAX_MAGNITUDE)
        found = take(self.points, slice(0))
        for _ in range(_SLABS):
            axis = random.choice([-remote, remote], space.rank)
            if space.norm == LINF:  # whose slabs lie only across the axes
                axis *= np.arange(space.rank) == random.integers(space.rank)
            poles = np.array([middle + axis, middle - axis])
            slab = problem.source.farthest(poles, problem.fixed_keys, self.size // _SLABS)
            found = joined(found, slab)
        return found


def growth(effort: float) -> float:
    """How many times the usual points and rounds so much effort buys."""
    return math.sqrt(min(max(effort, 1), 100))


def weigh(problem: Problem, coords: Matrix) -> Ints:
    """Exact weights, as far as they matter: no more than z points can be left out."""
    sites = np.concatenate([coords, problem.fixed])
    return problem.source.weigh(sites, cap=problem.z + 1)[: len(coords)]


def distinct(problem: Problem, points: Found) -> Found:
    """The first of `points` at each position that no fixed center holds."""
    coords = np.concatenate([problem.fixed, points.coords]) + 0.0  # which turns -0 into 0
    firsts = np.unique(coords.view(f"V{coords.strides[0]}").ravel(), return_index=True)[1]
    return take(points, np.sort(firsts[firsts >= len(problem.fixed)]) - len(problem.fixed))
