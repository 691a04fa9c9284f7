"""The thesis's solvers, which work on one level of the tree: its Algorithms 1, 5, 6 and 8."""

import numpy as np

from ctstore.cluster import charikar
from ctstore.cluster.bounds import order_bound, proof_order
from ctstore.cluster.coreset import MAX_LEVEL_POINTS, Coreset, thesis_level, weighed_level
from ctstore.cluster.geometry import gonzalez, take
from ctstore.cluster.levels import covering_radius, level_of, separation
from ctstore.cluster.problem import Problem, Solution
from ctstore.cluster.request import MAX_TREES
from ctstore.metric.space import Space
from ctstore.source import Found, Levels
from ctstore.tree.memory import from_coords

DEFAULT_TREES = 10


def ensemble_factor(trees: int) -> float:
    """2α^(1+1/m)/(α−1) for m trees, at α = m + 1, where it is least."""
    return float(2 * (trees + 1) ** (1 + 1 / trees) / trees)


def ensemble(space: Space, points: Found, k: int, trees: int) -> Found:
    """Algorithm 5: of m trees with β = α^(p/m), the level ℓ(k) with the least separation."""
    if len(points.keys) <= k:
        return points
    alpha, levels = trees + 1.0, []
    for p in range(1, trees + 1):
        tree = from_coords(space, points.coords, alpha=alpha, beta=alpha ** (p / trees))
        level = level_of(tree, k)[0]
        levels.append((separation(tree, level.number), level.points.keys))
    return take(points, min(levels, key=lambda level: level[0])[1])


def solve_ensemble(
    problem: Problem, tree: Levels, eps: float | None, mu: float | None, trees: int | None
) -> Solution:
    if trees is None and eps is not None:
        enough = (m for m in range(1, MAX_TREES) if ensemble_factor(m) <= 2 + eps)
        trees = next(enough, MAX_TREES)
    trees = trees or DEFAULT_TREES
    points = thesis_level(tree, problem.k, eps, mu, MAX_LEVEL_POINTS).points
    answer = problem.measure(ensemble(tree.space, points, problem.k, trees))
    bound = order_bound(problem, proof_order(problem))
    error = _error(covering_radius(tree, points), bound, eps)
    return problem.solution(answer, bound, _factor(ensemble_factor(trees), 1, error))


def solve_coreset(problem: Problem, tree: Levels, eps: float | None, mu: float | None) -> Solution:
    count = problem.k + problem.z + len(problem.fixed)
    if problem.z:
        level = thesis_level(tree, count, eps, mu, charikar.MAX_POINTS)
        return _with_outliers(problem, weighed_level(tree, level), eps, (tree.alpha - 1) / 4)
    points = thesis_level(tree, count, eps, mu, MAX_LEVEL_POINTS).points
    answer = problem.measure(gonzalez(tree.space, points, problem.k, problem.fixed))
    bound = order_bound(problem, proof_order(problem))
    error = _error(covering_radius(tree, points), bound, eps)
    return problem.solution(answer, bound, _factor(2, 1, error))


def _with_outliers(problem: Problem, core: Coreset, eps: float | None, step: float) -> Solution:
    """The better of two searches: one whose slack gives the guarantee, and one with none.

    The second is how the thesis ran its experiments, and usually finds the smaller radius.
    """
    solver = charikar.OutliersCluster(problem, core)
    bound = order_bound(problem, proof_order(problem))
    if eps is None:
        proved = solver.search(lambda guess: core.radius, bound, step)
        base, spread = 3 * (1 + step), 5
    else:
        proved = solver.search(lambda guess: eps * guess, bound, min(step, eps))
        base, spread = (3 + 4 * eps) * (1 + min(step, eps)), 1
    unproved = solver.search(lambda guess: 0.0, bound / 3, step)
    answers = [problem.measure(outcome.centers) for outcome in (proved, unproved)]
    bound = max(bound, proved.refuted, unproved.refuted - 2 * core.radius)
    factor = _factor(base, spread, _error(core.radius, bound, eps))
    return problem.solution(min(answers, key=lambda answer: answer.radius), bound, factor)


def _error(radius: float, bound: float, eps: float | None) -> float:
    """The most that a coreset's radius can be, as a share of the optimum."""
    if radius == 0:
        return 0.0
    return min(radius / bound if bound else np.inf, np.inf if eps is None else eps)


def _factor(base: float, spread: int, error: float) -> float | None:
    return base + spread * error if np.isfinite(error) else None
