"""The default method: local search on a pool of sites that grows by the points it missed.

It asks the source only questions whose answers do not depend on the shape of a tree.
"""

import numpy as np

from ctstore.arrays import Ints
from ctstore.cluster import charikar
from ctstore.cluster.bounds import order_bound, weight_bound
from ctstore.cluster.geometry import joined, take
from ctstore.cluster.problem import Answer, Problem, Solution
from ctstore.cluster.search import Search
from ctstore.cluster.survey import Survey, distinct, growth, weigh
from ctstore.source import Found

MAX_SEARCHED_K = 16_000

_WORK_A_SITE = 30_000  # at effort 1
_ROUNDS = 12  # each asks the source once
_FREE_ROUNDS = 3
_MISSES = 200  # fetched in a round, besides two for each center
_STAGES = 3
_OUTLYING_SITES = 2000  # in a sample, at least this many sites stand for the outliers
_PROOF_STEP = 0.05


class Best:
    """The best answer and the best bound so far. The answer starts as Gonzalez's."""

    def __init__(self, problem: Problem, effort: float, seed: int) -> None:
        self.problem, self.effort, self.random = problem, effort, np.random.default_rng(seed)
        self.survey = survey = Survey(problem, effort, self.random)
        self.answer, self.bound = problem.greedy(survey.order), order_bound(problem, survey.order)
        sites = min(len(survey.points.keys), 2000 + 8 * problem.k)
        self.work = int(effort * _WORK_A_SITE * max(sites, 50))

    def solve(self) -> Solution:
        problem, survey = self.problem, self.survey
        few_outliers = problem.z <= survey.size or not survey.spread
        if self.answer.radius > self.bound:
            weights = np.ones_like(survey.points.keys)
            # In high dimension weights are dear and say little, so the misses must do instead.
            if problem.z and (survey.prunes or not few_outliers or not survey.spread):
                weights = survey.coreset.weights
                self.bound = weight_bound(problem, survey.coreset, self.bound, self.answer.radius)
            (self._search_pool if few_outliers else self._search_samples)(survey.points, weights)
        if not problem.z:
            return problem.solution(self.answer, self.bound, 2.0)
        if few_outliers and self.answer.radius > 3 * self.bound:
            self._guarantee()
        factor = 3.0 if self.answer.radius <= 3 * self.bound else None
        return problem.solution(self.answer, self.bound, factor)

    def _measure(self, centers: Found, more: int) -> Found:
        """Keep these centers if they are the best yet. Returns the points farthest from them."""
        answer = self.problem.measure(centers, more)
        self.answer = min(self.answer, answer, key=_radius)
        return answer.farthest

    def _search_pool(self, points: Found, weights: Ints) -> None:
        """In turn, search the pool and add to it the points that the answer misses."""
        problem, survey, rows = self.problem, self.survey, np.arange(self.problem.k)
        search = Search(problem, points.coords, weights, self.answer.radius, self.random)
        if not survey.spread:
            rows = search.improve(rows, self.bound, self.work, self.effort)[0]
            self._measure(take(points, rows), 0)
            return
        more = _MISSES + 2 * problem.k if survey.prunes else survey.size
        known, goal, scale = points.keys, 0.0, growth(self.effort)
        for turn in range(round(_ROUNDS * scale)):
            work = int(self.work * (0.1 / scale if turn else 0.3)) + 1
            before = rows
            rows, radius = search.improve(rows, max(goal, self.bound), work, self.effort)
            if not np.array_equal(rows, before):
                far = self._measure(take(points, rows), more)
                new = take(far, ~np.isin(far.keys, known) & (far.distances > 0.97 * radius))
                known, search.reach = np.concatenate([known, new.keys]), self.answer.radius
                search.split_off(new.coords)
            elif search.stalled or self.answer.radius <= self.bound:
                break
            if turn + 1 >= _FREE_ROUNDS * scale:
                goal = _next_goal(goal, radius, self.answer.radius)

    def _search_samples(self, points: Found, weights: Ints) -> None:
        """With too many outliers to hold, search weighted samples, ever finer at the boundary."""
        problem, size = self.problem, self.survey.size
        for stages_left in reversed(range(_STAGES)):
            centers = self._search_sample(points, weights)
            far = self._measure(centers, size if stages_left else 0)
            if stages_left:
                edge = self.random.permutation(np.arange(problem.z * 3 // 4, len(far.keys)))
                points = distinct(problem, joined(points, take(far, edge[: size // 2])))
                weights = weigh(problem, points.coords)

    def _search_sample(self, points: Found, weights: Ints) -> Found:
        problem, least = self.problem, 1 + self.problem.z // _OUTLYING_SITES
        # A light site is kept by chance, and then weighs more: any region's sum stays the same.
        drawn = self.random.integers(least, size=len(weights)) < weights
        weights = np.where(drawn, np.maximum(weights, least), 1)
        centers = np.isin(points.keys, self.answer.centers.keys)
        rows = self.random.permutation(np.flatnonzero(drawn & ~centers))
        rows, rest = np.split(np.r_[np.flatnonzero(centers), rows], [problem.k + self.survey.size])
        reach = 1.1 * self.answer.radius  # the sample may see the same centers as worse
        search = Search(problem, points.coords[rows], weights[rows], reach, self.random)
        search.add(points.coords[rest], weights[rest])
        found = search.improve(np.arange(problem.k), self.bound, 2 * self.work + 1, self.effort)[0]
        return take(points, rows[found])

    def _guarantee(self) -> None:
        """OutliersCluster, which brings the radius down or the bound up until they are close."""
        problem, survey = self.problem, self.survey
        if len(survey.points.keys) <= charikar.MAX_POINTS and (self.bound or not survey.spread):
            solver = charikar.OutliersCluster(problem, survey.coreset)
            outcome = solver.search(lambda guess: survey.spread, self.bound, _PROOF_STEP)
            self._measure(outcome.centers, 0)
            self.bound = max(self.bound, outcome.refuted)


def _radius(answer: Answer) -> float:
    return answer.radius


def _next_goal(goal: float, on_pool: float, exact: float) -> float:
    """The radius at which the next round stops.

    A search run to its limit fits the pool too well, and misses new points each time. Held a
    little above that limit it moves few centers, and the misses die out.
    """
    if goal and exact > goal * 1.002:
        return min(goal * 1.003, exact * 0.995)
    return on_pool + (exact - on_pool) / 5 if exact > on_pool * 1.002 else on_pool * 0.985
