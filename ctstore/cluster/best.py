"""The default method: Gonzalez's answer, improved by local search, with a proved bound.

It asks the source only questions whose answers do not depend on the shape of a tree.
"""

import numpy as np

from ctstore.cluster import charikar
from ctstore.cluster.bounds import weight_bound
from ctstore.cluster.geometry import gonzalez, take
from ctstore.cluster.pool import search_pool
from ctstore.cluster.problem import Problem, Solution
from ctstore.cluster.record import Record
from ctstore.cluster.samples import search_samples

MAX_SEARCHED_K = 16_000

_PROOF_STEP = 0.05


def solve_best(problem: Problem, effort: float, seed: int) -> Solution:
    record = Record(problem, effort, seed)
    if problem.z and record.radius > record.bound:
        _trim(record)
    if record.radius > record.bound:
        if record.survey.few_outliers:
            search_pool(record, record.survey.points, record.survey.weights)
        else:
            search_samples(record)
    if not problem.z:
        return problem.solution(record.answer, record.bound, 2.0)
    _prove(record)
    factor = 3.0 if record.radius <= 3 * record.bound else None
    return problem.solution(record.answer, record.bound, factor)


def _trim(record: Record) -> None:
    """Gonzalez spends its centers on wild points. Try it without the z that it meets first."""
    problem, points, weights = record.problem, record.survey.points, record.survey.weights
    wild = weights <= problem.z
    wild[0] &= len(problem.fixed) > 0  # the oldest point comes first for its age alone
    wild &= (weights * wild).cumsum() <= problem.z
    if np.count_nonzero(~wild) >= problem.k:
        record.measure(
            gonzalez(problem.source.space, take(points, ~wild), problem.k, problem.fixed)
        )


def _prove(record: Record) -> None:
    """Close the gap between radius and bound, by dearer means the wider it is."""
    problem, survey = record.problem, record.survey
    if record.radius > (2 if survey.prunes else 3) * record.bound:
        record.bound = weight_bound(problem, survey.coreset, record.bound, record.radius)
    practical = survey.few_outliers and len(survey.points.keys) <= charikar.MAX_POINTS
    if record.radius > 3 * record.bound and practical and (record.bound or not survey.spread):
        solver = charikar.OutliersCluster(problem, survey.coreset)
        outcome = solver.search(lambda guess: survey.spread, record.bound, _PROOF_STEP)
        record.measure(outcome.centers)
        record.bound = max(record.bound, outcome.refuted)
