"""The search for the least radius on a pool of sites: one set cover after another."""

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.cluster.cover import Cover, aim
from ctstore.cluster.geometry import Pairs, Sweep, nearest
from ctstore.cluster.problem import Problem
from ctstore.cluster.sites import IDLE, Sites
from ctstore.cluster.swaps import swap

_STEP = 0.08  # a target lies at most this far below the best radius
_FALL = 0.65
_SLICES = 8  # no target gets more of the work than one of these
_PATIENCE = 30  # steps for each center, after which a target counts as a stall
_SHARES = (1, 0.2, 0.04, 0)  # of that step, after each stall
_FIRST_DEMANDS = 10  # for each center
_CROWDED = 16  # with fewer candidates than this for each center, nearly every site will matter
_MAX_NEIGHBOURS = 1 << 24  # of all demands together
_TURN_WORK = 50_000  # what a turn of the loop costs in Python


class Search:
    """Every candidate is a site too. Pairs more than `reach` apart are forgotten."""

    def __init__(
        self,
        problem: Problem,
        candidates: Matrix,
        weights: Ints,
        reach: float,
        random: np.random.Generator,
    ) -> None:
        self.problem, self.space = problem, problem.source.space
        self.reach, self.random, self.stalled = reach, random, False
        self.sweep, self.sites = Sweep(self.space, candidates), Sites(self.space.norm, candidates)
        self.cover = Cover(len(candidates), problem.k, problem.z, int(random.integers(1 << 62)))
        self.add(candidates, weights)
        self._demand(np.flatnonzero(self.sites.demands[: _FIRST_DEMANDS * problem.k] == IDLE))

    def add(self, coords: Matrix, weights: Ints) -> None:
        first = len(self.sites.weights)
        self.sites.add(coords, weights, nearest(self.space, coords, self.problem.fixed)[1])
        if len(self.sites.candidates) <= _CROWDED * self.problem.k:
            self._demand(first + np.arange(len(weights)))

    def split_off(self, coords: Matrix) -> None:
        """Make sites of these points, whose weight the nearest candidates have carried so far."""
        sites = self.sites
        if sites.weights.max() > 1:
            carriers = np.flatnonzero(sites.weights[: len(sites.candidates)])
            labels = carriers[nearest(self.space, coords, sites.candidates[carriers])[0]]
            cells, counts = np.unique(labels, return_counts=True)
            counts[sites.weights[cells] > self.problem.z] = 0  # counting stopped there
            sites.weights[cells] = np.maximum(sites.weights[cells] - counts, 1)
            active = sites.demands != IDLE
            self.cover.demands["weight"][sites.demands[active]] = sites.weights[active]
        self.add(coords, np.ones(len(coords), np.int64))

    def widened(self, candidates: Matrix) -> "Search":
        """A search of the same sites, whose candidates are the present ones and then more."""
        sites, old = self.sites, len(self.sites.candidates)
        # With outliers, the old sites carry the newcomers' weight already.
        weights = np.r_[sites.weights[:old], np.full(len(candidates) - old, not self.problem.z)]
        search = Search(self.problem, candidates, weights, self.reach, self.random)
        search.add(sites.coords[old:], sites.weights[old:])
        active = np.flatnonzero(sites.demands != IDLE)
        active[active >= old] += len(candidates) - old
        search._demand(active[search.sites.demands[active] == IDLE])
        return search

    def clusters(self, centers: Ints, radius: float, most: int) -> list[Matrix]:
        """The sites within `radius` of each center, farthest first, for the widest clusters."""
        sites = self.sites
        labels, gaps = nearest(self.space, sites.coords, sites.candidates[centers])
        rows = np.flatnonzero((gaps <= radius) & (gaps < sites.floors))
        rows = rows[np.argsort(-gaps[rows], kind="stable")]
        widest = list(dict.fromkeys(labels[rows].tolist()))[:most]
        return [sites.coords[rows[labels[rows] == label]] for label in widest]

    def improve(self, centers: Ints, goal: float, work: int, effort: float) -> tuple[Ints, float]:
        """The best centers that so much `work` finds from these, and their radius on the sites.

        It stops early at radius `goal`, or when ever smaller gains have all stalled.
        """
        cover = self.cover
        cover.centers[:] = centers
        radius = min(self.sites.radius(cover, self.reach * (1 - _STEP)), self.reach)
        start, until, stalls = radius, cover.work + work, 0
        while radius > goal and cover.work < until and stalls < len(_SHARES):
            step = _STEP * ((until - cover.work) / work) ** 2 * _SHARES[stalls]
            target = max(radius * (1 - step - 1e-9), goal)
            aim(cover, target, self.reach)
            last_step = cover.steps + int(_PATIENCE * (cover.k + 2) * max(effort, 1))
            solved = self._swap(cover.work + work // _SLICES, last_step)
            stalls += cover.steps == last_step
            found = self.sites.radius(cover, target * (1 - _STEP))
            if found < radius:
                centers, radius = cover.centers.copy(), found
            if solved and found > target:
                self._demand(self._missed(target))
            cover.work += _TURN_WORK
            if radius < _FALL * start:  # the way down from a bad start is free
                start, until, stalls = radius, cover.work + work, 0
                self.reach = min(self.reach, radius / _FALL)
        self.stalled = stalls == len(_SHARES)
        return centers, radius

    def _swap(self, until: int, last_step: int) -> bool:
        cover = self.cover
        while not swap(cover, min(until, cover.work + 10**8), last_step):
            if cover.work >= until or cover.steps == last_step:
                return False
        return True

    def _missed(self, target: float) -> Ints:
        """Some of the idle sites beyond `target`: one usually speaks for its neighbours."""
        missed = np.flatnonzero((self.sites.gaps > target) & (self.sites.demands == IDLE))
        return self.random.permutation(missed)[: 8 + self.cover.k // 2 + self.cover.size // 4]

    def _demand(self, rows: Ints) -> None:
        sites, cover = self.sites, self.cover
        sites.demands[rows] = cover.size + np.arange(len(rows))
        most = max((_MAX_NEIGHBOURS - cover.neighbour_count) // (1 + 2 * len(rows)), 16)
        for pairs in self.sweep.pairs(sites.coords[rows], self.reach):
            part = rows[pairs.rows]
            cover.add(sites.weights[part], sites.floors[part], _nearest_of(pairs, most))


def _nearest_of(pairs: Pairs, most: int) -> Pairs:
    """Only each point's `most` nearest neighbours."""
    if pairs.counts.max() <= most:
        return pairs
    keep = np.ones(len(pairs.near), np.bool_)
    for gaps, kept in zip(
        *(np.split(column, pairs.counts.cumsum()) for column in (pairs.gaps, keep)), strict=True
    ):
        if len(gaps) > most:
            edge = np.partition(gaps, most - 1)[most - 1]
            kept[gaps > edge] = False
            kept[np.flatnonzero(gaps == edge)[most - np.count_nonzero(gaps < edge) :]] = False
    return Pairs(pairs.rows, np.minimum(pairs.counts, most), pairs.near[keep], pairs.gaps[keep])
