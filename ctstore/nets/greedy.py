"""The loop of the greedy permutation: which cell picks next, and which points wake."""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Floats, Layout, Matrix
from ctstore.jit import Struct, helper, inline, kernel
from ctstore.jit.heap import Heap, outranks, pop, push
from ctstore.jit.stack import Stack, take
from ctstore.jit.stack import append as stack_up
from ctstore.metric.space import Space
from ctstore.nets.cells import ELDER, GAP, HOME, ROW, SERVER, Cells, friend_at, prune, refresh
from ctstore.nets.lists import append, copy_values
from ctstore.nets.meter import allow_interrupt, measure
from ctstore.nets.pick import Step, claim, settle, survey

SLEEPER = np.dtype([("row", "i8"), ("anchor", "i8"), ("label", "f8")])

_LINKS_PER_POINT = 48
_MOST_WINS = 0.8  # of the points scanned
_PRUNE_AFTER = 0.85  # of the gap at the last pruning


class Greedy(Struct):
    """Picks until there are `count`, or no gap exceeds `radius`.

    A point that outranks every point it could affect has its final gap, so it may be picked out
    of turn. With `depth_first`, the newest cell goes on picking until it is done, while its
    neighbourhood is in the processor's cache. That cannot stop at a count, and needs a sort after.
    """

    state: Cells
    step: Step
    queue: Heap  # every cell, under a gap that it once had
    pending: Stack  # takes the place of the queue when depth first
    waiting: Heap  # the cells of the current run, each held up by the one above it
    count: int
    radius: float
    depth_first: bool
    least_wins: int  # that open a cell
    wins_per_near: int
    max_links: int
    crowded: bool  # the friends lists are at their limit, so no more cells open
    scales: Floats  # where the net-tree's levels begin, falling, down to 0
    scale: int
    coords: Matrix
    sleepers: Annotated[Array, Layout(SLEEPER)]  # by falling label
    woken: int
    tolerance: float  # a point wakes when its label exceeds this share of the largest gap

    def __init__(self, space: Space, coords: Matrix, start: int = 0) -> None:
        n = len(coords)
        self.state, self.step = Cells(space, coords, start), Step(n)
        self.queue, self.pending, self.waiting = Heap(), Stack(), Heap()
        self.coords, self.sleepers, self.scales = coords, np.empty(0, SLEEPER), np.zeros(1)
        self.count, self.max_links = n, _LINKS_PER_POINT * n
        self.least_wins, self.wins_per_near = 24, 2

    def run(self) -> None:
        _run(self)


@inline
def _enqueue(heap: Heap, state: Cells, which: int) -> None:
    cell = state.cells[which]
    if cell.gap > 0:
        push(heap, cell.gap, cell.row, cell.ticket)


@inline
def _top(heap: Heap, state: Cells, requeue: bool) -> int:
    """The first cell whose entry is up to date, or -1."""
    while heap.size:
        entry = heap.entries[0]
        which: int = entry.item % len(state.picks)
        cell = state.cells[which]
        live = cell.ticket == entry.item
        if live and cell.gap == entry.key and cell.row == entry.tie:
            return which
        pop(heap)
        if live and requeue:
            _enqueue(heap, state, which)
    return -1


@helper
def _schedule(greedy: Greedy, which: int) -> None:
    if greedy.depth_first:
        stack_up(greedy.pending, which)
    else:
        _enqueue(greedy.queue, greedy.state, which)


@inline
def _next_cell(greedy: Greedy) -> int:
    while greedy.pending.size:
        which = take(greedy.pending)
        if greedy.state.cells[which].gap > greedy.radius:
            return which
    return _top(greedy.queue, greedy.state, True)


@helper
def _wake(greedy: Greedy) -> int:
    """Add the next sleeper to its anchor's cell. Return the cell if it must be queued anew."""
    state, sleeper = greedy.state, greedy.sleepers[greedy.woken]
    which: int = state.cell_of[sleeper.anchor]
    cell, point = state.cells[which], greedy.coords[sleeper.row]
    home = measure(state.meter, point, state.pivots[which])
    gap, server = home, cell.pivot
    for i in range(state.friends.spans[which].size):
        friend = friend_at(state, which, i)
        length = measure(state.meter, point, state.pivots[friend])
        if outranks(gap, state.cells[friend].pivot, length, server):
            gap, server = length, state.cells[friend].pivot
    slot = append(state.members, which)
    items = state.members.items
    copy_values(point, items[slot], len(point))
    items[slot, GAP], items[slot, HOME] = gap, home
    items[slot, ROW], items[slot, SERVER], items[slot, ELDER] = sleeper.row, server, server
    state.cell_of[sleeper.row], cell.reach = which, max(cell.reach, home)
    greedy.woken += 1
    state.slack = greedy.sleepers[greedy.woken].label
    if not outranks(gap, sleeper.row, cell.gap, cell.row):
        return -1
    cell.gap, cell.row, cell.offset = gap, sleeper.row, state.members.spans[which].size - 1
    cell.ticket += len(state.picks)
    return which


@inline
def _pick(greedy: Greedy, gap: float) -> None:
    state, step = greedy.state, greedy.step
    while gap <= greedy.scales[greedy.scale]:
        greedy.scale += 1
        step.level_start = state.picked
    won = claim(state, step)
    # The more cells a pick is near, the less one more would prune. Nor does it help to move
    # nearly everything, as happens where all distances are alike.
    least = greedy.least_wins + greedy.wins_per_near * step.near_count
    pays = least <= won <= _MOST_WINS * step.scanned and not greedy.crowded
    opening = pays or state.slack > 0  # sleepers look for their nearest pick among the pivots
    settle(state, step, opening)
    if opening:
        _schedule(greedy, state.count - 1)
        if state.links > greedy.max_links:
            for which in range(state.count):
                prune(state, which)
            greedy.crowded = 2 * state.links > greedy.max_links


@inline
def _run_cell(greedy: Greedy, first: int) -> None:
    """Pick in a cell, and wherever that has to wait for a friend."""
    state, which = greedy.state, first
    while True:
        cell = state.cells[which]
        if cell.gap < _PRUNE_AFTER * cell.pruned_at:
            prune(state, which)
        ahead = survey(state, greedy.step, which)
        if ahead >= 0:
            _enqueue(greedy.waiting, state, which)
            which = ahead
            continue
        _pick(greedy, cell.gap)
        allow_interrupt(state.meter)
        which = _top(greedy.waiting, state, False)
        if which >= 0:
            pop(greedy.waiting)
        elif greedy.depth_first and state.cells[first].gap > greedy.radius:
            which = first
        else:
            return


@kernel
def _run(greedy: Greedy) -> None:
    state = greedy.state
    only = state.count - 1
    refresh(state, only)
    _schedule(greedy, only)
    while state.picked < greedy.count:
        which = _next_cell(greedy)
        gap = state.cells[which].gap if which >= 0 else 0.0
        if state.slack > (0.0 if greedy.crowded else gap * greedy.tolerance):
            prune(state, state.cell_of[greedy.sleepers[greedy.woken].anchor])
            which = _wake(greedy)
            if which >= 0:
                _schedule(greedy, which)
            allow_interrupt(state.meter)
        elif gap > greedy.radius:
            _run_cell(greedy, which)
        else:
            return
