"""Exact farthest-first order."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Array, Floats, Ints, Matrix
from ctstore.metric.space import Space
from ctstore.nets.greedy import Greedy
from ctstore.nets.points import Input, Points, read_points


@dataclass(frozen=True)
class Permutation:
    """Entry i is about the i-th point picked. Rows of a snapshot count from its oldest point."""

    indices: Ints  # its row
    distances: Floats  # to the nearest earlier pick; infinity for the first
    predecessors: Ints  # that pick's row; -1 for the first
    ids: Array
    evaluations: int  # of the distance, in all

    def __len__(self) -> int:
        return len(self.indices)


class Order(NamedTuple):
    """A permutation or its beginning, in working distances."""

    rows: Ints
    distances: Floats
    predecessors: Ints
    evaluations: int

    def reported(self, points: Points) -> Permutation:
        distances = np.append(self.distances[:1], points.space.reported(self.distances[1:]))
        ids = points.ids_of(self.rows)
        return Permutation(self.rows, distances, self.predecessors, ids, self.evaluations)


def empty_order() -> Order:
    return Order(np.empty(0, np.int64), np.empty(0), np.empty(0, np.int64), 0)


def greedy_permutation(points: Input, *, metric: str | None = None) -> Permutation:
    """All the points in farthest-first order from row 0. Ties go to the lowest row."""
    read = read_points(points, metric)
    return farthest_first(read.space, read.coords, len(read)).reported(read)


def farthest_first(
    space: Space, coords: Matrix, count: int, radius: float = -1.0, start: int = 0
) -> Order:
    """Up to `count` rows from `start`, stopping before one that is within `radius` of a pick."""
    if not min(count, len(coords)):
        return empty_order()
    greedy = Greedy(space, coords, start)
    greedy.state.fill(coords)
    greedy.count, greedy.radius = min(count, len(coords)), max(radius, 0.0)
    greedy.depth_first = count >= len(coords)
    greedy.run()
    rows, distances, predecessors, evaluations = order_of(greedy, copies=radius < 0)
    return Order(rows[:count], distances[:count], predecessors[:count], evaluations)


def order_of(greedy: Greedy, *, copies: bool) -> Order:
    """The picks of a finished run in their turn, and then their copies."""
    state, picks = greedy.state, greedy.state.picks
    rows, gaps, first_copy = picks["row"], picks["gap"], len(picks) - state.copies
    turns = np.arange(state.picked)
    if greedy.depth_first:
        turns = _by_rank(gaps[: state.picked].copy(), rows[: state.picked], len(picks))
    if copies:
        turns = np.append(turns, first_copy + np.argsort(rows[first_copy:]))
    predecessors = rows[picks["server"][turns]]
    predecessors[0] = -1
    return Order(rows[turns], gaps[turns], predecessors, state.meter.evaluations)


def _by_rank(gaps: Floats, rows: Ints, n: int) -> Ints:
    """Sort by falling gap, then row, several times as fast as `np.lexsort`.

    Positive floats order as their bits do. With the row in place of the lowest bits, one sort of
    integers gets all but a few right, and a stable sort is quick to mend those.
    """
    row_bits = (1 << n.bit_length()) - 1
    keys = (~gaps.view(np.int64) & ~row_bits) | rows
    keys.sort()
    place = np.empty(n, np.int64)
    place[rows] = np.arange(len(rows))
    order = place.take(keys & row_bits)
    mended: Ints = order.take(np.argsort(-gaps.take(order), kind="stable"))
    return mended
