"""One step of the greedy permutation: make a cell's farthest member a pick."""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Ints, Layout
from ctstore.jit import Struct, helper, inline
from ctstore.jit.heap import outranks
from ctstore.metric.distance import distance, padded
from ctstore.nets.cells import (
    ELDER,
    FRIEND,
    GAP,
    GONE,
    HOME,
    LENGTH,
    ROW,
    SERVER,
    Cells,
    inherit_friends,
    record,
    refresh,
)
from ctstore.nets.lists import copy_values, reserve
from ctstore.nets.meter import measure

_NEAR = np.dtype([("cell", "i8"), ("distance", "f8"), ("first_win", "i8")])
_WIN = np.dtype([("offset", "i8"), ("distance", "f8")])


class Step(Struct):
    """The candidate's coordinates wait in the next free row of `pivots`."""

    near: Annotated[Array, Layout(_NEAR)]  # the cells it may win points from, its own first
    near_count: int
    wins: Annotated[Array, Layout(_WIN)]  # those points, cell by cell
    scanned: int  # the members of those cells, won or not
    shortlist: Ints
    level_start: int  # the first pick of the current net-tree level

    def __init__(self, n: int) -> None:
        self.near, self.wins = np.empty(n + 2, _NEAR), np.empty(n + 1, _WIN)
        self.shortlist = np.empty(n + 1, np.int64)


@helper
def survey(state: Cells, step: Step, which: int) -> int:
    """List the cells near this one's farthest member. Return one that must pick first, or -1."""
    cell, items, links = state.cells[which], state.members.items, state.friends.items
    slot, pivots = state.members.spans[which].start + cell.offset, state.pivots
    copy_values(items[slot], pivots[state.count], pivots.shape[1])
    home, span, listed = items[slot, HOME], state.friends.spans[which], 0
    for link in range(span.start, span.start + span.size):
        friend = int(links[link, FRIEND])
        other = state.cells[friend]
        step.shortlist[listed] = friend
        listed += (links[link, LENGTH] <= padded(home + other.reach + other.gap)) & (other.gap > 0)
    step.near[0].cell, step.near[0].distance, count = which, home, 1
    for i in range(listed):
        friend = step.shortlist[i]
        other = state.cells[friend]
        apart = measure(state.meter, pivots[state.count], pivots[friend])
        near = apart <= padded(other.reach + other.gap)
        if near & outranks(other.gap, other.row, cell.gap, cell.row):
            return int(friend)
        step.near[count].cell, step.near[count].distance = friend, apart
        count += near
    step.near_count = count
    return -1


@inline
def _note_level(state: Cells, step: Step, slot: int) -> None:
    items = state.members.items
    if items[slot, SERVER] < step.level_start:
        items[slot, ELDER] = items[slot, SERVER]


@helper
def claim(state: Cells, step: Step) -> int:
    """Record the surveyed candidate as a pick. Find and count the points that it is nearest to."""
    items, point, norm = state.members.items, state.pivots[state.count], state.meter.norm
    own = step.near[0].cell
    slot = state.members.spans[own].start + state.cells[own].offset
    _note_level(state, step, slot)
    record(state, state.picked, slot)
    items[slot, GAP] = GONE
    shortlist, wins, won = step.shortlist, step.wins, 0
    step.scanned = 0
    for i in range(step.near_count):
        near = step.near[i]
        span, apart, listed = state.members.spans[near.cell], near.distance, 0
        for slot in range(span.start, span.start + span.size):
            gap, home = items[slot, GAP], items[slot, HOME]
            shortlist[listed] = slot
            listed += max(apart, home) <= padded(min(apart, home) + gap)
        near.first_win = won
        step.scanned += span.size
        state.meter.evaluations += listed
        for j in range(listed):
            slot = shortlist[j]
            length = distance(norm, point, items[slot])  # reads as many columns as `point` has
            wins[won].offset, wins[won].distance = slot - span.start, length
            won += length <= items[slot, GAP]
    step.near[step.near_count].first_win = won
    return won


@inline
def _serve(state: Cells, step: Step, slot: int, length: float) -> None:
    items, pick = state.members.items, state.picks[state.picked]
    if length == items[slot, GAP]:  # picks may be made out of turn, so ask which comes first
        server = state.picks[int(items[slot, SERVER])]
        if state.slack > 0 or outranks(server.gap, server.row, pick.gap, pick.row):
            return
    _note_level(state, step, slot)
    items[slot, GAP], items[slot, SERVER] = length, state.picked


@inline
def _move(state: Cells, slot: int, length: float) -> None:
    items, span = state.members.items, state.members.spans[state.count]
    to = span.start + span.size
    span.size += 1
    copy_values(items[slot], items[to], items.shape[1])
    items[to, HOME], items[slot, GAP] = length, GONE
    if state.slack > 0:
        state.cell_of[int(items[to, ROW])] = state.count


@helper
def settle(state: Cells, step: Step, opening: bool) -> None:
    """Hand the pick the points it won. With `opening`, they move to a cell of their own."""
    if opening:
        reserve(state.members, state.count, step.near[step.near_count].first_win)
    donors = 0
    for i in range(step.near_count):
        which, first, stop = step.near[i].cell, step.near[i].first_win, step.near[i + 1].first_win
        changed = i == 0 or (opening and first < stop)
        for j in range(first, stop):
            win = step.wins[j]
            slot = state.members.spans[which].start + win.offset
            _serve(state, step, slot, win.distance)
            changed |= (win.offset == state.cells[which].offset) | (win.distance == 0)
            if opening:
                _move(state, slot, win.distance)
        if changed:
            refresh(state, which)
            step.shortlist[donors] = which
            donors += 1
    if opening:
        new = state.count
        cell = state.cells[new]
        cell.pivot, cell.seen_by, cell.ticket = state.picked, new, new
        state.cell_of[state.picks[state.picked].row] = new
        refresh(state, new)
        cell.pruned_at = cell.gap
        for i in range(donors):
            inherit_friends(state, new, step.shortlist[i])
        state.count += 1
    state.picked += 1
