"""The default method for more outliers than a search can hold."""

import numpy as np

from ctstore.arrays import Ints
from ctstore.cluster.geometry import nearest, take
from ctstore.cluster.pool import search_pool
from ctstore.cluster.record import Record
from ctstore.cluster.search import Search
from ctstore.cluster.survey import distinct, weigh
from ctstore.source import Found
from ctstore.tree.source import joined

_STAGES = 3
_OUTLYING_SITES = 2000  # in a sample, at least this many sites stand for the outliers


def search_samples(record: Record) -> None:
    """Search weighted samples of a coreset that grows finer at the clusters' edges."""
    problem, size = record.problem, record.survey.size
    points, weights = record.survey.points, record.survey.weights
    for _ in range(_STAGES - 1):
        far = record.measure(_search(record, points, weights), size)
        edge = record.random.permutation(np.arange(problem.z * 3 // 4, len(far.keys)))
        points = distinct(problem, joined(points, take(far, edge[:size])))
        weights = weigh(problem, points.coords)
    record.measure(_search(record, points, weights))
    # If nearly all the outliers are plainly wild, the rest can be held, and searched exactly.
    centers = np.r_[problem.fixed, record.answer.centers.coords]
    tame = nearest(problem.source.space, points.coords, centers)[1] <= 2 * record.radius
    lost = int(weights[~tame].sum())
    if 0 <= problem.z - lost <= size:
        search_pool(record, take(points, tame), weights[tame], lost)


def _search(record: Record, points: Found, weights: Ints) -> Found:
    problem, random = record.problem, record.random
    # Light sites hand their weight on down the order, so the wild ones never gain any.
    least = 1 + problem.z // _OUTLYING_SITES
    drawn = np.diff(np.minimum(weights, least).cumsum() // least, prepend=0) > 0
    weights = np.where(drawn, np.maximum(weights, least), 0)
    centers = np.isin(points.keys, record.answer.centers.keys)
    rows = np.r_[np.flatnonzero(centers), random.permutation(np.flatnonzero(drawn & ~centers))]
    rows, rest = np.split(rows, [problem.k + 2 * record.survey.size])
    reach = 1.1 * record.radius  # the sample may see the same centers as worse
    search = Search(problem, points.coords[rows], weights[rows], reach, random)
    search.add(points.coords[rest], weights[rest])
    found = search.improve(np.arange(problem.k), record.bound, 2 * record.work, record.effort)[0]
    return take(points, rows[found])
