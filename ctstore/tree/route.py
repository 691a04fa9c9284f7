"""The one search behind every update: which node covers a point."""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Floats, IntMatrix, Ints, Layout, grown
from ctstore.jit import Struct, callback, helper, inline, kernel
from ctstore.metric.distance import distance
from ctstore.metric.lanes import (
    UNSURE,
    WIDTH,
    box_distances,
    lane_distances,
    lanes_within,
    lowest_lane,
)
from ctstore.tree.buckets import Reader, coords_of
from ctstore.tree.layout import NONE, Tree

_BRANCH = np.dtype([("block", "i8"), ("gap", "f8")])
_BUDGET_COORDINATES = 1 << 16
_LEAST_BUDGET = 12
_LEAF_COST = 4  # in inner blocks, so that a small budget still reaches the leaves of a deep index
_UNLIMITED = 2**62


class Walk(Struct):
    """One thread's search. It leaves the node found in `host`, and its distance in `gap`."""

    reader: Reader
    branches: Annotated[Array, Layout(_BRANCH)]
    gaps: Floats
    host: int
    gap: float
    ignored: int  # a node that it never finds
    budget: int  # blocks that routing may visit
    visits: int

    def __init__(self, tree: Tree) -> None:
        self.reader, self.gaps = Reader(tree), np.zeros(WIDTH)
        self.branches = np.empty(8 * WIDTH, _BRANCH)
        self.host = self.ignored = NONE
        self.budget = max(_BUDGET_COORDINATES // (tree.space.rank * WIDTH), _LEAST_BUDGET)

    @callback
    def grow_branches(self, room: int) -> None:
        self.branches = grown(self.branches, room)


@inline
def _scan_leaf(tree: Tree, walk: Walk, at: int, point: Floats, above: float) -> None:
    block, norm = tree.blocks[at], tree.space.norm
    lane_distances(norm, tree.lows[at], point, walk.gaps)
    covering = lanes_within(walk.gaps, block.cover, walk.gap) & ((1 << block.count) - 1)
    while covering:
        lane = lowest_lane(covering)
        covering &= covering - 1
        node, gap, cover = block.member[lane], walk.gaps[lane], block.cover[lane]
        if gap < UNSURE:
            gap = distance(norm, tree.pivots[node], point)
        if gap < walk.gap and gap <= cover and cover > above and node != walk.ignored:
            walk.host, walk.gap = node, gap


@inline
def _stack_boxes(tree: Tree, walk: Walk, at: int, point: Floats, above: float, size: int) -> int:
    """Stack the boxes that could hold a nearer cover, the nearest on top."""
    if size + WIDTH > len(walk.branches):
        walk.grow_branches(size + WIDTH)
    block, branches, first = tree.blocks[at], walk.branches, size
    box_distances(tree.space.norm, tree.lows[at], tree.highs[at], point, walk.gaps)
    promising = lanes_within(walk.gaps, block.cover, walk.gap) & ((1 << block.count) - 1)
    best, least = size, np.inf
    while promising:
        lane = lowest_lane(promising)
        promising &= promising - 1
        if block.cover[lane] > above:
            gap = walk.gaps[lane] - UNSURE
            branches[size].block, branches[size].gap = block.member[lane], gap
            best, least = size if gap < least else best, min(gap, least)
            size += 1
    if size > first:
        nearest = branches[best].block
        branches[best] = branches[size - 1]
        branches[size - 1].block, branches[size - 1].gap = nearest, least
    return size


@helper
def _search(tree: Tree, walk: Walk, point: Floats, above: float, budget: int) -> None:
    """Improve on the walk's host, depth first, within a budget of blocks."""
    walk.branches[0].block, walk.branches[0].gap, size = tree.top_block, 0.0, 1
    while size and budget > 0 and walk.gap > 0:
        size -= 1
        if walk.branches[size].gap < walk.gap:
            at = walk.branches[size].block
            budget -= _LEAF_COST if tree.blocks[at].is_leaf else 1
            walk.visits += 1
            if tree.blocks[at].is_leaf:
                _scan_leaf(tree, walk, at, point, above)
            else:
                size = _stack_boxes(tree, walk, at, point, above, size)


@helper
def nearest_cover(tree: Tree, walk: Walk, point: Floats, above: float) -> None:
    """Find the nearest node that covers `point`, among those whose cover exceeds `above`."""
    walk.host, walk.gap = tree.root, distance(tree.space.norm, tree.pivots[tree.root], point)
    _search(tree, walk, point, above, _UNLIMITED)


@helper
def find_host(tree: Tree, walk: Walk, point: Floats) -> None:
    """`nearest_cover` within the budget, starting from the last point's host.

    Any cover is a correct host, but a careless one spoils later splits and searches. So the
    budget bites only where boxes prune little, and the data has little structure to keep.
    """
    norm, last = tree.space.norm, walk.host
    walk.host, walk.gap = tree.root, distance(norm, tree.pivots[tree.root], point)
    if last != NONE:
        gap = distance(norm, tree.pivots[last], point)
        if gap < walk.gap and gap <= tree.nodes[last].cover:
            walk.host, walk.gap = last, gap
    _search(tree, walk, point, -1.0, walk.budget)


@kernel
def route(tree: Tree, walk: Walk, rows: IntMatrix, hosts: Ints, gaps: Floats) -> None:
    """Only reads the tree, so threads may share it."""
    for i in range(len(rows)):
        find_host(tree, walk, coords_of(tree, rows[i], walk.reader))
        hosts[i], gaps[i] = walk.host, walk.gap
