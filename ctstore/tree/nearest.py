"""Exact nearest points, oldest first among equals."""

import numpy as np

from ctstore.arrays import Array, Floats, IntMatrix, Ints, Matrix
from ctstore.jit import Struct, helper, kernel
from ctstore.jit.heap import Heap, outranks, pop, push, replace_top
from ctstore.jit.threads import in_parallel
from ctstore.metric.distance import distance, padded
from ctstore.tree.buckets import Reader, doubles_of, gap_to_row, list_bucket, singles_of
from ctstore.tree.layout import NONE, Tree

_ANY = np.empty((0, 0), np.int64)


class _Query(Struct):
    reader: Reader
    waiting: Heap  # by nearness; an item is twice a node, plus one for its bucket alone
    found: Heap  # the worst on top
    count: int
    equals: IntMatrix  # empty, or for each query the very row to look for
    row: int

    def __init__(self, tree: Tree, equals: IntMatrix) -> None:
        self.reader, self.equals = Reader(tree), equals
        self.waiting, self.found = Heap(), Heap()


def nearest(
    tree: Tree, coords: Matrix, counts: Ints, threads: int = 1, equals: IntMatrix = _ANY
) -> tuple[Ints, Floats]:
    """The keys and distances of each point's `count` nearest points, end to end, nearest first.

    Given `equals`, the same points as rows, only exact copies count, and NONE fills the rest.
    """
    ends = np.cumsum(counts)
    keys, gaps = np.full(int(counts.sum()), NONE), np.full(int(counts.sum()), np.inf)

    def work(start: int, stop: int) -> None:
        query, part = (
            _Query(tree, equals[start:stop]),
            slice(ends[start] - counts[start], ends[stop - 1]),
        )
        _search_all(tree, query, coords[start:stop], counts[start:stop], keys[part], gaps[part])

    if len(tree):  # the cache serves one thread, so only a tree with no stored rows is shared
        grain = max(16384 // tree.width, 16)
        in_parallel(work, len(coords), grain, 1 if tree.arena.pages else threads)
    return keys, gaps


@helper
def _equal(tree: Tree, a: Array, b: Array) -> bool:
    dim = tree.space.dim
    for j in range(dim):
        if tree.single:
            if singles_of(a, dim)[j] != singles_of(b, dim)[j]:
                return False
        elif doubles_of(a, dim)[j] != doubles_of(b, dim)[j]:
            return False
    return True


@helper
def _could_enter(query: _Query, gap: float, arrival: int) -> bool:
    if len(query.equals) and gap > 0:
        return False
    worst = query.found.entries[0]
    return query.found.size < query.count or outranks(worst.key, worst.tie, gap, -arrival)


@helper
def _offer(tree: Tree, query: _Query, node: int, gap: float, is_bucket: bool) -> None:
    """Queue a subtree or a bucket, `gap` away, by the nearest that a point of it can be."""
    record = tree.nodes[node]
    is_bucket |= record.child == NONE
    bound = record.bucket_bound if is_bucket else record.bound
    nearest = gap if bound == 0 else max(2 * gap - padded(gap + bound), 0.0)
    oldest = record.oldest if is_bucket else -1
    if _could_enter(query, nearest, oldest):
        # Of those that could hold the point itself, try the nearest pivot first.
        key = -nearest if nearest > 0 else 1 / (1 + gap)
        push(query.waiting, key, oldest, 2 * node + is_bucket)


@helper
def _scan(tree: Tree, query: _Query, node: int, point: Floats) -> None:
    spots = query.reader.spots
    list_bucket(tree, node, spots)
    for i in range(spots.size):
        other = tree.arena.rows[spots.items[i]]
        gap = gap_to_row(tree, point, other, query.reader)
        if _could_enter(query, gap, other[0]) and (
            not len(query.equals) or _equal(tree, query.equals[query.row], other)
        ):
            if query.found.size < query.count:
                push(query.found, gap, -other[0], other[0])
            else:
                replace_top(query.found, gap, -other[0], other[0])


@helper
def _search(tree: Tree, query: _Query, point: Floats) -> None:
    waiting, norm = query.waiting, tree.space.norm
    waiting.size = 0
    push(waiting, 0.0, -1, 2 * tree.root)
    while waiting.size and _could_enter(query, max(-waiting.entries[0].key, 0.0), -1):
        nearest, oldest = max(-waiting.entries[0].key, 0.0), waiting.entries[0].tie
        item = pop(waiting)
        node = item >> 1
        if item & 1:
            if _could_enter(query, nearest, oldest):
                _scan(tree, query, node, point)
            continue
        _offer(tree, query, node, distance(norm, point, tree.pivots[node]), True)
        child = tree.nodes[node].child
        while child != NONE:
            _offer(tree, query, child, distance(norm, point, tree.pivots[child]), False)
            child = tree.nodes[child].sibling


@kernel
def _search_all(
    tree: Tree, query: _Query, coords: Matrix, counts: Ints, keys: Ints, gaps: Floats
) -> None:
    first = 0
    for i in range(len(coords)):
        query.count, query.row = counts[i], i
        _search(tree, query, coords[i])
        for at in range(first + query.found.size - 1, first - 1, -1):
            gaps[at] = query.found.entries[0].key
            keys[at] = pop(query.found)
        first += counts[i]
