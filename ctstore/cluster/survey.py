"""The few thousand points that the default method looks at first."""

import math
from functools import cached_property

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.cluster.bounds import MAX_PROOF
from ctstore.cluster.coreset import Coreset
from ctstore.cluster.geometry import take
from ctstore.cluster.probes import probe
from ctstore.cluster.problem import Problem
from ctstore.source import Found
from ctstore.tree.source import joined

_POINTS = 700  # at effort 1
_POINTS_A_CENTER = 10
_POINTS_TO_WEIGH = 1600  # at least, since outliers need finer cells
_WHOLE = 5  # a source of up to this many times the points is read whole
_MOST_POINTS = 24_000
_MOST_VALUES = 1 << 22  # coordinates held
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
        size = max(_POINTS + _POINTS_A_CENTER * k, _POINTS_TO_WEIGH * (z > 0)) * growth(effort)
        self.size = int(min(size, _MOST_POINTS, _MOST_VALUES / rank))
        self.prunes = rank <= _LOW_RANK
        share = min(1.0, _LOW_RANK / rank)
        count = k + max(int(self.size * share), min(2 * k, self.size))
        count += min(z, int(MAX_PROOF * share))
        if n <= min(_WHOLE * self.size, self.size + _MOST_POINTS // 2):
            count = n
        self.order = problem.order(count + 1)
        self.points = take(self.order, slice(count))
        self.spread = float(self.order.distances[count:].max(initial=0.0))
        if self.spread:
            scale = float(self.order.distances[min(k + z, count)])
            if self.spread > _ALL_RIM * scale or not self.prunes:
                at, count = np.median(self.points.coords, axis=0), self.size // _SLABS
                slabs = [probe(problem, at, 1, count, scale, random) for _ in range(_SLABS)]
                self.points = distinct(problem, joined(self.points, *slabs))

    @property
    def few_outliers(self) -> bool:
        """Whether a search can hold every outlier."""
        return self.problem.z <= self.size or not self.spread

    @property
    def weights(self) -> Ints:
        """To search with. In high dimension true ones are dear and say little, so if the points
        that an answer misses can be held instead, each point counts for itself alone."""
        if self.problem.z and (self.prunes or not self.spread or not self.few_outliers):
            return self.coreset.weights
        return np.ones_like(self.points.keys)

    @cached_property
    def coreset(self) -> Coreset:
        return Coreset(self.points, weigh(self.problem, self.points.coords), self.spread)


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
