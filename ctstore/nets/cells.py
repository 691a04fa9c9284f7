"""The state of a greedy permutation: unpicked points in cells, and each cell's friends.

A point's *gap* is its distance to the nearest pick. A pick that wins enough points opens a cell
for them and is its *pivot*. What always holds: if x is within y's gap of y, then x and y are in
one cell or in two that list each other as friends. So a pick looks no further than its friends.

Points that are still asleep (see `ctstore.nets.hst`) count as lying in the cell of an awake point
within `slack` of them.
"""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Ints, Layout, Matrix
from ctstore.jit import Struct, helper, inline
from ctstore.metric.distance import padded
from ctstore.metric.space import Space
from ctstore.nets.lists import Lists, append, copy_values
from ctstore.nets.meter import Meter, measure

# A member is its coordinates and then these. HOME is its distance to the pivot. SERVER is its
# nearest pick, and ELDER its nearest pick of a higher net-tree level than the server's.
GAP, HOME, ROW, SERVER, ELDER = range(-5, 0)
GONE = -1.0  # the gap of a member that has left

FRIEND, LENGTH = range(2)  # a link: the other cell, and the distance between the pivots

_CELL = np.dtype(
    [
        ("gap", "f8"),  # of the farthest member, or 0 with none
        ("row", "i8"),  # of that member
        ("offset", "i8"),  # its place in the list
        ("reach", "f8"),  # the largest HOME
        ("pivot", "i8"),
        ("pruned_at", "f8"),  # the gap when the friends were last pruned
        ("seen_by", "i8"),  # the last new cell to consider this one as a friend
        ("ticket", "i8"),  # the item of its live heap entry: its number, modulo the points
    ]
)
_PICK = np.dtype([("row", "i8"), ("gap", "f8"), ("server", "i8"), ("elder", "i8")])


class Cells(Struct):
    meter: Meter
    cells: Annotated[Array, Layout(_CELL)]
    pivots: Matrix
    count: int
    members: Lists
    friends: Lists
    links: int  # in all the friends lists
    slack: float
    cell_of: Ints  # by row; kept only while there is slack
    picks: Annotated[Array, Layout(_PICK)]  # picks from the front, their copies from the back
    picked: int
    copies: int

    def __init__(self, space: Space, coords: Matrix, start: int) -> None:
        """One empty cell around the first pick."""
        n = len(coords)
        self.meter = Meter(space)
        self.cells, self.pivots = np.zeros(n + 1, _CELL), np.empty((n + 1, space.rank))
        self.members = Lists(n + 1, 2 * n, space.rank - GAP)
        self.friends = Lists(n + 1, 4 * n, 2)
        self.cell_of, self.picks = np.zeros(n, np.int64), np.empty(n, _PICK)
        self.pivots[0], self.picks[0] = coords[start], (start, np.inf, -1, -1)
        self.count = self.picked = 1

    def fill(self, coords: Matrix) -> None:
        """Put every other point in the first cell."""
        n, start = len(coords), int(self.picks["row"][0])
        items = self.members.items[:n]
        items[:, :GAP], items[:, ROW], items[:, SERVER:] = coords, np.arange(n), 0
        items[:, GAP] = items[:, HOME] = self.meter.distances_from(coords, start)
        items[start, GAP] = GONE
        self.members.spans[0], self.members.end, self.members.used = (0, n, n), n, 1


@inline
def record(state: Cells, at: int, slot: int) -> None:
    pick, items = state.picks[at], state.members.items
    pick.row, pick.gap = items[slot, ROW], items[slot, GAP]
    pick.server, pick.elder = items[slot, SERVER], items[slot, ELDER]


@helper
def refresh(state: Cells, which: int) -> None:
    """Drop the members that are gone or are copies of a pick, and find the farthest left."""
    span, items = state.members.spans[which], state.members.items
    slot, stop = span.start, span.start + span.size
    gap = reach = 0.0
    while slot < stop:
        if items[slot, GAP] > 0:
            gap, reach = max(gap, items[slot, GAP]), max(reach, items[slot, HOME])
            slot += 1
            continue
        if items[slot, GAP] == 0:
            state.copies += 1
            record(state, len(state.picks) - state.copies, slot)
        stop -= 1
        copy_values(items[stop], items[slot], items.shape[1])
    span.size = stop - span.start
    cell = state.cells[which]
    cell.gap, cell.reach, cell.row = gap, reach, len(state.picks)
    for slot in range(span.start, stop):
        if items[slot, GAP] == gap and items[slot, ROW] < cell.row:
            cell.row, cell.offset = items[slot, ROW], slot - span.start


@inline
def _may_meet(state: Cells, one: int, other: int, length: float) -> bool:
    a, b = state.cells[one], state.cells[other]
    alive: bool = (min(a.gap, b.gap) > 0) | (state.slack > 0)
    near: bool = length <= padded(a.reach + b.reach + max(a.gap, b.gap) + 3 * state.slack)
    return near & alive


@helper
def prune(state: Cells, which: int) -> None:
    """Forget the friends that can no longer matter."""
    span, links = state.friends.spans[which], state.friends.items
    kept = span.start
    for link in range(span.start, span.start + span.size):
        friend, length = links[link, FRIEND], links[link, LENGTH]
        links[kept, FRIEND], links[kept, LENGTH] = friend, length
        kept += _may_meet(state, which, int(friend), length)
    state.links -= span.start + span.size - kept
    span.size = kept - span.start
    state.cells[which].pruned_at = state.cells[which].gap


@inline
def friend_at(state: Cells, which: int, i: int) -> int:
    """A cell's i-th friend. At -1 it is the cell itself."""
    if i < 0:
        return which
    return int(state.friends.items[state.friends.spans[which].start + i, FRIEND])


@helper
def inherit_friends(state: Cells, new: int, donor: int) -> None:
    """Link a new cell to one that gave it points and to that one's friends, where they matter."""
    for i in range(-1, state.friends.spans[donor].size):
        other = friend_at(state, donor, i)
        if state.cells[other].seen_by == new:
            continue
        state.cells[other].seen_by = new
        length = measure(state.meter, state.pivots[new], state.pivots[other])
        if _may_meet(state, new, other, length):
            for owner in (new, other):
                link = append(state.friends, owner)
                state.friends.items[link, FRIEND] = new + other - owner
                state.friends.items[link, LENGTH] = length
            state.links += 2
