"""The weighted points that a search must cover, and how far they are from its centers."""

import numpy as np

from ctstore.arrays import Flags, Floats, Ints, Matrix
from ctstore.cluster.cover import Cover
from ctstore.jit import Struct, helper, kernel
from ctstore.metric.distance import distance

IDLE = -1

_VALUES_A_CALL = 1 << 28


class Sites(Struct):
    """A site stays idle, and costs the swaps nothing, until it is made a demand of the cover."""

    norm: int
    coords: Matrix
    weights: Ints
    floors: Floats  # distances to the fixed centers
    demands: Ints  # each site's number as a demand, or IDLE
    gaps: Floats  # as last measured
    slots: Ints  # where its center was then
    centers: Matrix
    is_center: Flags  # by candidate

    def __init__(self, norm: int, candidates: Matrix) -> None:
        self.norm, self.candidates, self.coords = norm, candidates, candidates[:0]
        self.weights = self.demands = self.slots = np.empty(0, np.int64)
        self.floors = np.empty(0)

    def add(self, coords: Matrix, weights: Ints, floors: Floats) -> None:
        self.coords = np.concatenate([self.coords, coords])
        self.weights = np.concatenate([self.weights, weights])
        self.floors = np.concatenate([self.floors, floors])
        self.demands = np.concatenate([self.demands, np.full(len(coords), IDLE)])
        self.slots = np.concatenate([self.slots, np.zeros_like(weights)])
        self.gaps = np.empty(len(self.weights))

    def radius(self, cover: Cover, enough: float) -> float:
        """The radius of the cover's centers. Distances within `enough` seldom need be exact."""
        self.centers = self.candidates[cover.centers]
        self.is_center = np.bincount(cover.centers, minlength=len(self.candidates)) > 0
        step = 1 + _VALUES_A_CALL // self.centers.size
        for start in range(0, len(self.gaps), step):
            _measure(self, cover, enough, start, min(start + step, len(self.gaps)))
        far = np.flatnonzero(self.gaps > enough)
        if cover.z:
            far = far[np.argsort(-self.gaps[far])]
            far = far[self.weights[far].cumsum() > cover.z]
        if len(far):
            return float(self.gaps[far].max())
        return self.radius(cover, 0.0) if enough else 0.0


@helper
def _listed_gap(sites: Sites, cover: Cover, at: int) -> float:
    near, is_center, gap = cover.near, sites.is_center, np.inf
    for i in range(cover.demands[at - 1].end if at else 0, cover.demands[at].end):
        if is_center[near[i]]:
            gap = min(gap, cover.gaps[i])
    return gap


@kernel
def _measure(sites: Sites, cover: Cover, enough: float, start: int, stop: int) -> None:
    k = cover.k
    for i in range(start, stop):
        gap, slot, tried = sites.floors[i], sites.slots[i], 0
        if sites.demands[i] != IDLE:
            gap, tried = min(gap, _listed_gap(sites, cover, sites.demands[i])), k
        while tried < k and gap > enough:
            to_center = distance(sites.norm, sites.coords[i], sites.centers[slot])
            if to_center < gap:
                gap, sites.slots[i] = to_center, slot
            slot = slot + 1 if slot + 1 < k else 0
            tried += 1
            cover.work += 4
        sites.gaps[i] = gap
