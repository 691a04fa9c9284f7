"""k-center at one radius, as set cover: which centers cover which demands.

Demands are the points to cover, and candidates those that may be centers. Each of the k centers
holds a slot.
"""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Floats, Int32s, Ints, Layout, grown
from ctstore.cluster.geometry import Pairs
from ctstore.jit import Struct, helper, inline, kernel

_DEMAND = np.dtype(
    [
        ("weight", "i8"),  # how many points it stands for
        ("floor", "f8"),  # its distance to the fixed centers
        ("end", "i8"),  # of its neighbours
        ("first", "i8"),  # of those within the target
        ("last", "i8"),
        ("count", "i8"),  # of the centers that cover it
        ("slots", "i8"),  # the sum of their slots, which names the center if there is only one
        ("place", "i8"),  # among the uncovered
    ]
)
_CANDIDATE = np.dtype(
    [
        ("first", "i8"),  # of the demands that it serves
        ("last", "i8"),
        ("moved", "i8"),  # the step at which it last came or went
    ]
)
_SLOT = np.dtype(
    [
        ("center", "i8"),
        ("loss", "i8"),  # the penalties of the demands that it alone covers
        ("kept", "i8"),  # scratch: how much of that a newcomer would cover too
    ]
)
Indexes = Annotated[Array, Layout(np.uint32)]  # unsigned, so that numba tests for no negative ones


class Cover(Struct):
    demands: Annotated[Array, Layout(_DEMAND)]
    size: int
    penalties: Ints  # by demand; these two lie apart for the innermost loop's sake
    owners: Indexes  # the slot that alone covers a demand, k if none does, k + 1 if several do
    candidates: Annotated[Array, Layout(_CANDIDATE)]
    slots: Annotated[Array, Layout(_SLOT)]  # k centers, then the two other kinds of owner
    k: int
    z: int
    near: Int32s  # each demand's neighbouring candidates
    gaps: Floats
    options: Indexes  # each demand's candidates within the target
    served: Indexes  # each candidate's demands within the target
    uncovered: Ints
    uncovered_count: int
    uncovered_weight: int
    ceiling: int  # on a penalty, for each point that a demand stands for
    steps: int
    work: int  # in list entries read, which is how effort is counted
    random: int

    def __init__(self, candidates: int, k: int, z: int, seed: int) -> None:
        self.k, self.z, self.random, self.ceiling, self.steps = k, z, seed, 1, 2
        self.demands, self.candidates = np.zeros(0, _DEMAND), np.zeros(candidates, _CANDIDATE)
        self.slots = np.zeros(k + 2, _SLOT)
        self.penalties, self.uncovered = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.near, self.gaps = np.zeros(0, np.int32), np.zeros(0)
        self.owners = self.options = self.served = np.zeros(0, np.uint32)

    @property
    def centers(self) -> Ints:
        return self.slots["center"][: self.k]

    @property
    def neighbour_count(self) -> int:
        return int(self.demands["end"][self.size - 1]) if self.size else 0

    def add(self, weights: Ints, floors: Floats, pairs: Pairs) -> None:
        """More demands. They count from the next `aim`."""
        used = self.neighbour_count
        new = slice(self.size, self.size + len(weights))
        edges = slice(used, used + len(pairs.near))
        for name in ("demands", "penalties", "owners", "uncovered"):
            setattr(self, name, grown(getattr(self, name), new.stop))
        for name in ("near", "gaps", "options", "served"):
            setattr(self, name, grown(getattr(self, name), edges.stop + 1))
        self.demands["weight"][new], self.demands["floor"][new] = weights, floors
        self.demands["end"][new] = used + pairs.counts.cumsum()
        self.penalties[new] = weights * (self.ceiling if self.z else 1)
        self.near[edges], self.gaps[edges] = pairs.near, pairs.gaps
        self.size = new.stop


@inline
def signed(index: np.uint32) -> int:
    return np.int64(index)  # type: ignore[return-value]


@helper
def _count(cover: Cover, at: int, slot: int, change: int) -> None:
    """Note that the center in `slot` has come to cover a demand (+1) or has left it (-1)."""
    demand, k = cover.demands[at], cover.k
    if demand.count == 0:
        cover.uncovered_count -= 1
        cover.uncovered_weight -= demand.weight
        last = cover.uncovered[cover.uncovered_count]
        cover.uncovered[demand.place], cover.demands[last].place = last, demand.place
    demand.count += change
    demand.slots += change * slot
    if demand.count == 0:
        cover.uncovered[cover.uncovered_count], demand.place = at, cover.uncovered_count
        cover.uncovered_count += 1
        cover.uncovered_weight += demand.weight
    owner = demand.slots if demand.count == 1 else k + (demand.count > 1)
    cover.slots[cover.owners[at]].loss -= cover.penalties[at]
    cover.slots[owner].loss += cover.penalties[at]
    cover.owners[at] = owner


@helper
def count_slot(cover: Cover, slot: int, change: int) -> None:
    """Count a slot's center in (+1) or out (-1)."""
    candidate = cover.candidates[cover.slots[slot].center]
    for i in range(candidate.first, candidate.last):
        _count(cover, signed(cover.served[i]), slot, change)
    cover.work += 4 * (candidate.last - candidate.first)


@helper
def _list_options(cover: Cover, target: float, reach: float) -> None:
    """Find each demand's candidates within `target`, and forget those beyond `reach`."""
    near, gaps, options = cover.near, cover.gaps, cover.options
    start = kept = listed = 0
    for at in range(cover.size):
        demand = cover.demands[at]
        demand.first = listed
        limit = target if demand.floor > target else -1.0
        for i in range(start, demand.end):
            candidate, gap = near[i], gaps[i]
            near[kept], gaps[kept], options[listed] = candidate, gap, candidate
            kept += gap <= reach
            listed += gap <= limit
        start, demand.end, demand.last = demand.end, kept, listed
    cover.work += start + 2 * listed


@helper
def _list_served(cover: Cover) -> None:
    """Turn the demands' lists of candidates into the candidates' lists of demands."""
    candidates, options, served = cover.candidates, cover.options, cover.served
    for candidate in candidates:
        candidate.last = 0
    for i in range(cover.demands[cover.size - 1].last if cover.size else 0):
        candidates[options[i]].last += 1
    total = 0
    for candidate in candidates:
        candidate.first, candidate.last, total = total, total, total + candidate.last
    for at in range(cover.size):
        for i in range(cover.demands[at].first, cover.demands[at].last):
            candidate = candidates[options[i]]
            served[candidate.last] = at
            candidate.last += 1


@kernel
def aim(cover: Cover, target: float, reach: float) -> None:
    """Set the radius to cover at. No later target may exceed `reach`."""
    _list_options(cover, target, reach)
    _list_served(cover)
    cover.uncovered_count = cover.uncovered_weight = 0
    for slot in cover.slots:
        slot.loss = 0
    for at in range(cover.size):
        demand = cover.demands[at]
        demand.count, demand.slots, cover.owners[at] = 2, 0, cover.k + 1
        if demand.floor > target:
            _count(cover, at, 0, -2)
    for at in range(cover.k):
        count_slot(cover, at, 1)
