"""A tree of boxes over the nodes, which finds covers far faster than the cover tree's
own lopsided links do. It is derived, and holds every node but the root.

A leaf's lanes are nodes. An inner block's lanes are the boxes of other blocks, each with the
largest cover inside it. Removals leave boxes as they are, until the next rebuild.
"""

import numpy as np

from ctstore.arrays import Ints
from ctstore.jit import helper, inline, kernel
from ctstore.jit.stack import Stack, append
from ctstore.metric.lanes import WIDTH
from ctstore.tree.layout import ANNEX, FREE, NONE, Tree

_FILL = WIDTH - 1  # a leaf is halved as soon as it is full


@helper
def _new_block(tree: Tree, is_leaf: bool) -> int:
    at = tree.block_top
    tree.block_top += 1
    if at == len(tree.blocks):
        tree.grow_blocks(at)
    block = tree.blocks[at]
    block.count, block.place, block.is_leaf = 0, NONE, is_leaf
    return at


@inline
def _high(tree: Tree, at: int, j: int, lane: int) -> float:
    return float(tree.lows[at, j, lane] if tree.blocks[at].is_leaf else tree.highs[at, j, lane])


@helper
def _fill_lane(tree: Tree, at: int, lane: int, member: int) -> None:
    """Make a lane stand for a node, or for the exact box of a block."""
    block, lows, highs = tree.blocks[at], tree.lows, tree.highs
    block.member[lane] = member
    if block.is_leaf:
        tree.nodes[member].place, block.cover[lane] = at * WIDTH + lane, tree.nodes[member].cover
        for j in range(lows.shape[1]):
            lows[at, j, lane] = tree.pivots[member, j]
        return
    below = tree.blocks[member]
    below.place, block.cover[lane] = at * WIDTH + lane, 0.0
    for i in range(below.count):
        block.cover[lane] = max(block.cover[lane], below.cover[i])
    for j in range(lows.shape[1]):
        low, high = np.inf, -np.inf
        for i in range(below.count):
            low, high = min(low, lows[member, j, i]), max(high, _high(tree, member, j, i))
        lows[at, j, lane], highs[at, j, lane] = low, high


@helper
def _add_lane(tree: Tree, at: int, member: int) -> None:
    _fill_lane(tree, at, tree.blocks[at].count, member)
    tree.blocks[at].count += 1


@helper
def _divide(tree: Tree, members: Ints, start: int, stop: int) -> int:
    """Part two or more members at the mean of their most varied coordinate, and return the cut.

    A median would cut through the ties that real data is full of, and make boxes overlap.
    """
    points = tree.pivots
    side, most, mean, step = 0, -1.0, 0.0, (stop - start) // 32 + 1
    for j in range(points.shape[1]):
        origin, total, squares, count = points[members[start], j], 0.0, 0.0, 0
        for i in range(start, stop, step):
            offset = points[members[i], j] - origin
            total, squares, count = total + offset, squares + offset * offset, count + 1
        if squares - total / count * total > most:
            side, most, mean = j, squares - total / count * total, origin + total / count
    cut = start
    for i in range(start, stop):
        member = members[i]
        members[i], members[cut] = members[cut], member
        cut += points[member, side] < mean
    return cut if start < cut < stop else (start + stop) // 2


@helper
def _refill(tree: Tree, at: int, members: Ints, start: int, stop: int) -> None:
    tree.blocks[at].count = 0
    for i in range(start, stop):
        _add_lane(tree, at, members[i])


@helper
def _halve(tree: Tree, at: int) -> None:
    """Part a full leaf in two. If its parent has no room, they go under a new block in its lane:
    parting the parent would make boxes overlap."""
    nodes, place = tree.scratch, tree.blocks[at].place
    for lane in range(WIDTH):
        nodes[lane] = tree.blocks[at].member[lane]
    cut, other = _divide(tree, nodes, 0, WIDTH), _new_block(tree, True)
    _refill(tree, at, nodes, 0, cut)
    _refill(tree, other, nodes, cut, WIDTH)
    if place != NONE and tree.blocks[place // WIDTH].count < WIDTH:
        _fill_lane(tree, place // WIDTH, place % WIDTH, at)
        _add_lane(tree, place // WIDTH, other)
        return
    parent = _new_block(tree, False)
    _add_lane(tree, parent, at)
    _add_lane(tree, parent, other)
    if place == NONE:
        tree.top_block = parent
    else:
        _fill_lane(tree, place // WIDTH, place % WIDTH, parent)


@helper
def _stretch_nearest(tree: Tree, at: int, node: int) -> int:
    """Stretch over a node the box that needs it least, and return that box's block."""
    block, lows, highs, point = tree.blocks[at], tree.lows[at], tree.highs[at], tree.pivots[node]
    best, least = 0, np.inf
    for lane in range(block.count):
        cost = 0.0
        for j in range(len(point)):
            low, high = lows[j, lane], highs[j, lane]
            cost += max(low - point[j], point[j] - high, 0.0) + (high - low) / 64
        if cost < least:
            best, least = lane, cost
    for j in range(len(point)):
        lows[j, best], highs[j, best] = min(lows[j, best], point[j]), max(highs[j, best], point[j])
    block.cover[best] = max(block.cover[best], tree.nodes[node].cover)
    return int(block.member[best])


@helper
def enter(tree: Tree, node: int) -> None:
    at = tree.top_block
    while not tree.blocks[at].is_leaf:
        at = _stretch_nearest(tree, at, node)
    _add_lane(tree, at, node)
    if tree.blocks[at].count == WIDTH:
        _halve(tree, at)
    tree.entered += 1


@helper
def leave(tree: Tree, node: int) -> None:
    place = tree.nodes[node].place
    block = tree.blocks[place // WIDTH]
    block.count -= 1
    _fill_lane(tree, place // WIDTH, place % WIDTH, block.member[block.count])


@helper
def _cut_up(tree: Tree, nodes: Ints, start: int, stop: int) -> int:
    """Divide the largest part until a block is full or all fit leaves. Leaves the parts' edges
    in `scratch`, and counts them."""
    edges, parts = tree.scratch, 1
    edges[0], edges[1] = start, stop
    while parts < _FILL:
        largest = 0
        for i in range(parts):
            if edges[i + 1] - edges[i] > edges[largest + 1] - edges[largest]:
                largest = i
        if edges[largest + 1] - edges[largest] <= _FILL:
            break
        for i in range(parts, largest, -1):
            edges[i + 1] = edges[i]
        edges[largest + 1] = _divide(tree, nodes, edges[largest], edges[largest + 2])
        parts += 1
    return parts


@kernel
def _build(tree: Tree, nodes: Ints, ranges: Stack) -> None:
    """Make the blocks from the top down, block i from range i, then their boxes from below."""
    tree.block_top = tree.top_block = tree.entered = 0
    append(ranges, 0)
    append(ranges, len(nodes))
    while 2 * tree.block_top < ranges.size:
        start, stop = ranges.items[2 * tree.block_top], ranges.items[2 * tree.block_top + 1]
        at = _new_block(tree, stop - start <= _FILL)
        if stop - start <= _FILL:
            _refill(tree, at, nodes, start, stop)
            continue
        tree.blocks[at].count = _cut_up(tree, nodes, start, stop)
        for lane in range(tree.blocks[at].count):
            tree.blocks[at].member[lane] = ranges.size // 2
            append(ranges, tree.scratch[lane])
            append(ranges, tree.scratch[lane + 1])
    for at in range(tree.block_top - 1, -1, -1):
        for lane in range(0 if tree.blocks[at].is_leaf else tree.blocks[at].count):
            _fill_lane(tree, at, lane, tree.blocks[at].member[lane])


def rebuild(tree: Tree) -> None:
    records = tree.nodes[: tree.node_top]
    nodes = np.flatnonzero((records["kind"] != FREE) & (records["kind"] != ANNEX))
    _build(tree, nodes[nodes != tree.root], Stack())
