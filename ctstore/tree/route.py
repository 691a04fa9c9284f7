"""The one search behind every update: which node covers a point."""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Floats, IntMatrix, Ints, Layout, grown
from ctstore.jit import Struct, callback, helper, inline, kernel
from ctstore.metric.distance import LANES, distance
from ctstore.metric.lanes import UNSURE, lane_distances, lanes_within, lowest_lane
from ctstore.tree.buckets import Reader, coords_of
from ctstore.tree.layout import NONE, Tree

_BRANCH = np.dtype([("block", "i8"), ("gap", "f8"), ("nearest", "f8")])

EXACT = 2**62
import os

_BLOCK_BUDGET = 24


class Walk(Struct):
    """One thread's search. It leaves the node found in `host`, and its distance in `gap`."""

    reader: Reader
    branches: Annotated[Array, Layout(_BRANCH)]
    size: int
    gaps: Floats
    host: int
    gap: float
    budget: int
    visits: int

    def __init__(self, tree: Tree) -> None:
        self.reader, self.gaps = Reader(tree), np.zeros(LANES)
        self.branches = np.empty(64, _BRANCH)
        self.host = NONE
        self.budget = int(os.environ.get("BUDGET", 24))

    @callback
    def grow_branches(self, room: int) -> None:
        self.branches = grown(self.branches, room)


@inline
def _scan(tree: Tree, walk: Walk, at: int, point: Floats, above: float) -> None:
    """Take the nearest cover in a block, and stack the lanes that could hide a nearer one."""
    block, gaps, norm = tree.blocks[at], walk.gaps, tree.space.norm
    if tree.lanes.shape[1]:
        lane_distances(norm, tree.lanes[at], point, gaps)
    else:
        for lane in range(block.count):
            gaps[lane] = distance(norm, tree.pivots[block.member[lane]], point)
    filled = (1 << block.count) - 1
    covering = lanes_within(gaps, block.cover, 0.0) & filled
    while covering:
        lane = lowest_lane(covering)
        covering &= covering - 1
        gap = gaps[lane]
        if gap < UNSURE:
            gap = distance(norm, tree.pivots[block.member[lane]], point)
        if gap < walk.gap and gap <= block.cover[lane] and block.cover[lane] > above:
            walk.host, walk.gap = block.member[lane], gap
    promising = lanes_within(gaps, block.reach, 0.0) & filled
    promising &= lanes_within(gaps, block.node_bound, walk.gap)
    while promising:
        lane = lowest_lane(promising)
        promising &= promising - 1
        if block.cover[lane] > above:
            branch = walk.branches[walk.size]
            branch.block, branch.gap = block.below[lane], gaps[lane]
            branch.nearest = gaps[lane] * (1 - 1e-11) - block.node_bound[lane] - UNSURE
            walk.size += 1


@inline
def _next_block(walk: Walk, first: int) -> int:
    """Unstack the nearest of the branches from `first` on, or else the latest worth a visit."""
    branches = walk.branches
    if walk.size > first:
        best = first
        for i in range(first + 1, walk.size):
            best = i if branches[i].gap < branches[best].gap else best
        block: int = branches[best].block
        walk.size -= 1
        branches[best] = branches[walk.size]
        return block
    while walk.size:
        walk.size -= 1
        if branches[walk.size].nearest <= walk.gap:
            return int(branches[walk.size].block)
    return NONE


@helper
def _descend(tree: Tree, walk: Walk, point: Floats, above: float, budget: int) -> None:
    """Improve on the walk's host, depth first. Short of EXACT, settle for a good enough one."""
    walk.size = visits = 0
    at: int = tree.nodes[tree.root].block
    while at != NONE and walk.gap > 0:
        first = walk.size
        while at != NONE and visits < 8 * min(budget, 2**58):
            if walk.size + LANES > len(walk.branches):
                walk.grow_branches(walk.size + LANES)
            _scan(tree, walk, at, point, above)
            at = tree.blocks[at].next
            visits += 1
            walk.visits += 1
        if budget != EXACT:
            host = tree.nodes[walk.host]
            if walk.gap <= host.snug or at != NONE:
                return
            if visits > budget and host.limit > tree.leaf_size:
                return
        at = _next_block(walk, first)


@helper
def nearest_cover(tree: Tree, walk: Walk, point: Floats, above: float) -> None:
    """Find the nearest node that covers `point`, among those whose cover exceeds `above`."""
    walk.host, walk.gap = tree.root, distance(tree.space.norm, tree.pivots[tree.root], point)
    _descend(tree, walk, point, above, EXACT)


@helper
def find_host(tree: Tree, walk: Walk, point: Floats) -> None:
    """Find a node that covers `point` closely, trying the last point's host first."""
    norm, last = tree.space.norm, walk.host
    gap = np.inf if last == NONE else distance(norm, tree.pivots[last], point)
    if last != NONE and gap <= tree.nodes[last].snug:
        walk.gap = gap
        return
    walk.host, walk.gap = tree.root, distance(norm, tree.pivots[tree.root], point)
    if gap < walk.gap and gap <= tree.nodes[last].cover:
        walk.host, walk.gap = last, gap
    _descend(tree, walk, point, -1.0, walk.budget)


@kernel
def route(tree: Tree, walk: Walk, rows: IntMatrix, hosts: Ints, gaps: Floats) -> None:
    """Only reads the tree, so threads may share it."""
    for i in range(len(rows)):
        find_host(tree, walk, coords_of(tree, rows[i], walk.reader))
        hosts[i], gaps[i] = walk.host, walk.gap
