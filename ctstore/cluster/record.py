"""The default method's best answer and best bound so far."""

import numpy as np

from ctstore.cluster.bounds import order_bound
from ctstore.cluster.problem import Problem
from ctstore.cluster.survey import Survey
from ctstore.source import Found

_WORK_A_SITE = 32_000  # at effort 1


class Record:
    """The answer starts as Gonzalez's, and only one with a smaller exact radius replaces it."""

    def __init__(self, problem: Problem, effort: float, seed: int) -> None:
        self.problem, self.effort, self.random = problem, effort, np.random.default_rng(seed)
        self.survey = survey = Survey(problem, effort, self.random)
        self.answer, self.bound = problem.greedy(survey.order), order_bound(problem, survey.order)
        sites = min(len(survey.points.keys), 2000 + 8 * problem.k)
        dearness = 1 if survey.prunes or not survey.spread else 6  # of a round, so search longer
        self.work = 1 + int(effort * dearness * _WORK_A_SITE * max(sites, 50))

    @property
    def radius(self) -> float:
        return self.answer.radius

    def measure(self, centers: Found, more: int = 0) -> Found:
        """Keep these centers if they are the best yet. Returns the points farthest from them."""
        answer = self.problem.measure(centers, more)
        if answer.radius < self.radius:
            self.answer = answer
        return answer.farthest
