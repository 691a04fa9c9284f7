"""Keeps each node's children in blocks of lanes, for routing."""

import numpy as np

from ctstore.jit import helper, inline
from ctstore.metric.distance import LANES
from ctstore.tree.layout import NONE, Tree


@inline
def refresh_lane(tree: Tree, node: int) -> None:
    record = tree.nodes[node]
    if record.lane != NONE:
        block, lane = tree.blocks[record.lane // LANES], record.lane % LANES
        block.cover[lane] = record.cover
        block.reach[lane] = -1.0 if record.block == NONE else record.reach
        block.node_bound[lane], block.below[lane] = record.node_bound, record.block


@helper
def _fill_lane(tree: Tree, node: int, place: int) -> None:
    block, lane = place // LANES, place % LANES
    tree.nodes[node].lane = place
    tree.blocks[block].member[lane] = node
    for j in range(tree.lanes.shape[1]):
        tree.lanes[block, j, lane] = tree.pivots[node, j]
    refresh_lane(tree, node)


@helper
def add_lane(tree: Tree, node: int) -> None:
    """Enter a node in its parent's first block, the only one that may have room."""
    parent = tree.nodes[node].parent
    first = np.int64(tree.nodes[parent].block)
    if first == NONE or tree.blocks[first].count == LANES:
        new = tree.free_block
        if new == NONE:
            new = tree.block_top
            tree.block_top += 1
            if new == len(tree.blocks):
                tree.grow_blocks(new)
        else:
            tree.free_block = tree.blocks[new].next
        tree.blocks[new].count, tree.blocks[new].next = 0, first
        tree.nodes[parent].block = new
        refresh_lane(tree, parent)
    at = tree.nodes[parent].block
    _fill_lane(tree, node, at * LANES + tree.blocks[at].count)
    tree.blocks[at].count += 1


@helper
def remove_lane(tree: Tree, node: int) -> None:
    parent = tree.nodes[node].parent
    at = tree.nodes[parent].block
    first = tree.blocks[at]
    first.count -= 1
    _fill_lane(tree, first.member[first.count], tree.nodes[node].lane)
    tree.nodes[node].lane = NONE
    if first.count == 0:
        tree.nodes[parent].block = first.next
        first.next = tree.free_block
        tree.free_block = at
        refresh_lane(tree, parent)
