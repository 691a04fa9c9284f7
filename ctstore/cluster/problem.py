"""One k-center problem on a source, and the exact worth of any answer to it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Flags, Ints, Matrix
from ctstore.cluster.geometry import take
from ctstore.metric.space import GLOBE
from ctstore.source import Found, Source


class Solution(NamedTuple):
    """Distances are working ones. `factor` holds in the true metric: arcs, on the globe."""

    centers: Found  # the new ones; their `distances` mean nothing
    isolated: Flags  # of the new centers
    fixed_isolated: Flags
    outliers: Found
    z: int
    radius: float
    lower_bound: float
    factor: float | None  # radius <= factor * optimum, if the method promises one


class Answer(NamedTuple):
    centers: Found
    farthest: Found  # the outliers, then the point at the radius and any more that were asked for
    radius: float


@dataclass(frozen=True, eq=False)
class Problem:
    source: Source
    k: int
    z: int
    fixed: Matrix
    fixed_keys: Ints

    def order(self, count: int) -> Found:
        """Farthest-first from the fixed centers, with no position twice."""
        return self.source.order(self.fixed, self.fixed_keys, min(count, len(self.source)), 0.0)

    def measure(self, centers: Found, more: int = 0) -> Answer:
        farthest = self.source.farthest(
            np.concatenate([self.fixed, centers.coords]),
            np.concatenate([self.fixed_keys, centers.keys]),
            min(self.z + 1 + more, len(self.source)),
        )
        left = farthest.distances[self.z :]
        return Answer(centers, farthest, float(left[0]) if len(left) else 0.0)

    def greedy(self, order: Found) -> Answer:
        """Gonzalez's answer, from an `order` that was asked for more than k points."""
        centers, rest = take(order, slice(self.k)), take(order, slice(self.k, self.k + 1))
        if self.z:
            return self.measure(centers)
        return Answer(centers, rest, float(rest.distances.max(initial=0.0)))

    def solution(self, answer: Answer, bound: float, factor: float | None) -> Solution:
        space, radius = self.source.space, answer.radius
        bound = min(bound, radius) if self.k else radius
        if factor is not None and space.embedding == GLOBE and factor > 2 and bound > 0:
            # Only Gonzalez's proof carries over from chords to arcs as it stands.
            factor = max(factor, float(space.reported(radius) / space.reported(bound)))
        coords = np.concatenate([self.fixed, answer.centers.coords])
        isolated = np.zeros(len(coords), np.bool_)
        if self.z and len(coords):
            isolated = self.source.weigh(coords, cap=self.z + 1) <= self.z
        fixed, new = np.split(isolated, [len(self.fixed)])
        outliers = take(answer.farthest, slice(self.z))
        return Solution(answer.centers, new, fixed, outliers, self.z, radius, bound, factor)
