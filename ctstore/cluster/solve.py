"""Answers a Request on a Source."""

import numpy as np

from ctstore.cluster.best import MAX_SEARCHED_K, solve_best
from ctstore.cluster.bounds import order_bound, proof_order
from ctstore.cluster.geometry import no_points
from ctstore.cluster.levels import as_levels
from ctstore.cluster.problem import Problem, Solution
from ctstore.cluster.request import Request, outlier_count
from ctstore.cluster.thesis import solve_coreset, solve_ensemble
from ctstore.source import Source

__all__ = ["Request", "Solution", "solve"]


def solve(source: Source, request: Request) -> Solution:
    fixed = request.fixed if len(request.fixed) else no_points(source.space)
    problem = Problem(
        source,
        int(request.k),
        outlier_count(request.z, len(source)),
        np.array(fixed, np.float64, order="C"),
        np.array(request.fixed_keys, np.int64),
    )
    if request.method in ("coreset", "ensemble"):
        tree = as_levels(source, f"method {request.method}")
        if len(source) and request.method == "ensemble":
            return solve_ensemble(problem, tree, request.eps, request.mu, request.trees)
        if len(source) and problem.k:
            return solve_coreset(problem, tree, request.eps, request.mu)
    effort = 1.0 if request.effort is None else float(request.effort)
    if request.method == "best" and effort and 0 < problem.k <= MAX_SEARCHED_K:
        return solve_best(problem, effort, int(request.seed or 0))
    return _solve_greedy(problem)


def _solve_greedy(problem: Problem) -> Solution:
    order = proof_order(problem)
    factor = None if problem.z else 2.0
    return problem.solution(problem.greedy(order), order_bound(problem, order), factor)
