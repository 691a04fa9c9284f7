"""The default method's rounds: search a pool of sites, then add the points that were missed."""

from dataclasses import replace

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.cluster.geometry import take
from ctstore.cluster.probes import middle, probe
from ctstore.cluster.record import Record
from ctstore.cluster.search import Search
from ctstore.cluster.survey import distinct, growth
from ctstore.source import Found
from ctstore.tree.source import joined

_ROUNDS = 12  # at effort 1; each asks the source once
_FREE_ROUNDS = 3
_MISSES = 200  # fetched in a round, besides two for each center
_MISSES_A_SCAN = 3000  # at most, where a round reads every point
_RECENTER_AFTER = (0, 2)
_RECENTERED = 32  # clusters at most; each asks the source once
_PROBE_SLABS = 12
_PROBE_POINTS = 40


def search_pool(record: Record, points: Found, weights: Ints, lost: int = 0) -> None:
    """Improve the record, whose centers are among `points`. These leave out `lost` outliers."""
    survey, scale = record.survey, growth(record.effort)
    problem = replace(record.problem, z=record.problem.z - lost)
    rows = np.flatnonzero(np.isin(points.keys, record.answer.centers.keys))
    search = Search(problem, points.coords, weights, record.radius, record.random)
    if not survey.spread:
        record.measure(
            take(points, search.improve(rows, record.bound, record.work, record.effort)[0])
        )
        return
    more = _MISSES + 2 * problem.k if survey.prunes else min(2 * survey.size, _MISSES_A_SCAN)
    # High dimension has most need of middles, so there it pays even for a share of the clusters.
    recenters = problem.k <= _RECENTERED * scale * (1 if survey.prunes else 8)
    known, goal = points.keys, record.bound
    for turn in range(round(_ROUNDS * scale)):
        before, work = rows, int(record.work * (0.1 / scale if turn else 0.3)) + 1
        rows, radius = search.improve(rows, goal, work, record.effort)
        if not np.array_equal(rows, before):
            far = take(record.measure(take(points, rows), more), slice(lost, None))
            new = take(far, ~np.isin(far.keys, known) & (far.distances > 0.97 * radius))
            known, search.reach = np.r_[known, new.keys], record.radius
            search.split_off(new.coords)
        elif search.stalled and turn > max(_RECENTER_AFTER):
            return
        if record.radius <= record.bound:
            return
        if turn in _RECENTER_AFTER and recenters:
            clusters = search.clusters(rows, radius, round(_RECENTERED * scale))
            points = distinct(problem, joined(points, *(_heart(record, c) for c in clusters)))
            search = search.widened(points.coords)
        if turn + 1 >= _FREE_ROUNDS * scale:
            goal = _next_goal(goal if goal > record.bound else 0, radius, record.radius)


def _heart(record: Record, cluster: Matrix) -> Found:
    """Points near the middle of a cluster, which is given farthest first."""
    at = middle(record.problem.source.space, cluster[:256])
    return probe(record.problem, at, _PROBE_SLABS, _PROBE_POINTS, record.radius, record.random)


def _next_goal(goal: float, on_pool: float, exact: float) -> float:
    """The radius at which the next round stops.

    A search run to its limit fits the pool too well, and misses new points each time. Held a
    little above that limit it moves few centers, and the misses die out.
    """
    if goal and exact > goal * 1.002:
        return min(goal * 1.003, exact * 0.995)
    return on_pool + (exact - on_pool) / 5 if exact > on_pool * 1.002 else on_pool * 0.985
