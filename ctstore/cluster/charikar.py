"""OutliersCluster on a weighted coreset (the thesis's Algorithms 6 and 8), and its search."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Floats, Ints
from ctstore.cluster.coreset import Coreset
from ctstore.cluster.geometry import Sweep, nearest, take
from ctstore.cluster.problem import Problem
from ctstore.source import Found

MAX_POINTS = 16_384  # a run takes quadratic time

_PAST_ROUNDING = 1 + 1e-11
_TINY = 1e-310  # below this, floats are too coarse to bisect


class Outcome(NamedTuple):
    centers: Found
    refuted: float  # with enough slack, the optimum is at least this


class OutliersCluster:
    def __init__(self, problem: Problem, core: Coreset) -> None:
        self.problem, self.core, self.space = problem, core, problem.source.space
        self.coords = core.points.coords
        self.sweep = Sweep(self.space, self.coords)
        self.to_fixed = nearest(self.space, self.coords, problem.fixed)[1]

    def run(self, guess: float, slack: float) -> Ints | None:
        """The rows of up to k centers that leave at most z weight beyond 3·guess + 4·slack.

        When `slack` is at least the coreset's radius, None proves that the optimum exceeds `guess`.
        """
        ball = (guess + 2 * slack) * _PAST_ROUNDING
        expanded = (3 * guess + 4 * slack) * _PAST_ROUNDING**2
        left = np.flatnonzero(self.to_fixed > expanded)
        mass = self._mass(left, ball)
        centers: list[int] = []
        while len(centers) < self.problem.k and len(left):
            centers.append(int(mass.argmax()))
            reached = nearest(self.space, self.coords[left], self.coords[centers[-1:]])[1]
            if len(centers) < self.problem.k:
                mass -= self._mass(left[reached <= expanded], ball)
            left = left[reached > expanded]
        fits = self.core.weights[left].sum() <= self.problem.z
        return np.array(centers, np.int64) if fits else None

    def _mass(self, rows: Ints, ball: float) -> Floats:
        return self.sweep.mass(self.coords[rows], self.core.weights[rows], ball)

    def search(self, slack: Callable[[float], float], low: float, step: float) -> Outcome:
        """The centers for a guess of `low`, or else within 1 + `step` of one that failed.

        `low` may be 0 only if there are at most k + z positions, and the coreset has them all.
        """
        refuted, guess = 0.0, low
        while (rows := self.run(guess, slack(guess))) is None:
            if guess == 0:  # any other radius is at least the least distance
                refuted = guess = low = float(self.problem.order(len(self.coords)).distances[-1])
            else:
                refuted, guess = guess, max(2 * guess, min(guess / low * guess, self._ceiling()))
        while refuted and guess > refuted * (1 + step) + _TINY:
            middle = math.sqrt(guess) * math.sqrt(refuted)
            if (found := self.run(middle, slack(middle))) is None:
                refuted = middle
            else:
                guess, rows = middle, found
        return Outcome(take(self.core.points, rows), refuted)

    def _ceiling(self) -> float:
        """A guess whose first ball holds the whole coreset."""
        return float(nearest(self.space, self.coords, self.coords[:1])[1].max())
