"""Making, linking and freeing nodes, with their weights and bounds."""

import numpy as np

from ctstore.arrays import Floats
from ctstore.jit import helper, inline, kernel
from ctstore.jit.stack import append
from ctstore.metric.distance import distance
from ctstore.tree.layout import EXTENTS, FREE, NONE, ROOT_LEVEL, Tree

NEWEST = 2**63 - 1


@helper
def level_below(tree: Tree, gap: float) -> int:
    """The index in `radii` of the largest radius under a positive `gap`."""
    low, high = 0, len(tree.radii)
    while high - low > 1:
        middle = (low + high) >> 1
        if tree.radii[middle] < gap:
            low = middle
        else:
            high = middle
    return low


@helper
def set_level(tree: Tree, node: int, gap: float) -> None:
    """Give a node the highest level at which it is separated from a cover `gap` away."""
    index = level_below(tree, gap)
    tree.nodes[node].level, tree.nodes[node].cover = index - tree.level_zero, tree.radii[index]


@helper
def crown(tree: Tree, node: int) -> None:
    tree.root = node
    tree.nodes[node].level, tree.nodes[node].cover = ROOT_LEVEL, np.inf


@helper
def new_node(tree: Tree, kind: int, arrival: int, pivot: Floats) -> int:
    """An empty node with no parent. This may move `nodes`, so `pivot` must not lie in the tree."""
    node = tree.free_node
    if node == NONE:
        node = tree.node_top
        tree.node_top += 1
        if node == len(tree.nodes):
            tree.grow_nodes(node)
    else:
        tree.free_node = tree.nodes[node].sibling
    for j in range(len(pivot)):
        tree.pivots[node, j] = pivot[j]
    new = tree.nodes[node]
    new.kind, new.arrival, new.oldest, new.limit = kind, arrival, NEWEST, tree.leaf_size
    new.parent = new.child = new.sibling = new.previous = new.head = NONE
    new.bucket_bound = new.bound = new.cover = 0.0
    new.weight = new.credited = new.fresh = new.rows = new.dead = new.others = new.level = 0
    for i in range(EXTENTS):
        new.sizes[i] = 0
    tree.churn += 1
    return node


@helper
def free_node(tree: Tree, node: int) -> None:
    """Give up a detached node with no rows and no children."""
    tree.nodes[node].kind, tree.nodes[node].sibling = FREE, tree.free_node
    tree.free_node = node
    tree.churn += 1


@inline
def enqueue(tree: Tree, node: int) -> None:
    if not tree.nodes[node].queued:
        tree.nodes[node].queued = True
        append(tree.queue, node)


@helper
def _add_weight(tree: Tree, node: int, weight: int) -> None:
    while node != NONE:
        tree.nodes[node].weight += weight
        node = tree.nodes[node].parent


@helper
def _raise_bounds(tree: Tree, node: int, bound: float) -> None:
    """Stretch each ancestor's bound over a ball around `node`."""
    above = tree.nodes[node].parent
    while above != NONE:
        record = tree.nodes[above]
        gap = distance(tree.space.norm, tree.pivots[above], tree.pivots[node])
        record.bound = max(record.bound, gap + bound)
        above = record.parent


@helper
def publish(tree: Tree, node: int) -> None:
    """Bring the weights and bounds above a node up to date with its bucket."""
    record = tree.nodes[node]
    live = record.rows - record.dead
    if live != record.credited:
        _add_weight(tree, node, live - record.credited)
        record.credited = live
    if record.widened:
        record.widened = False
        record.bound = max(record.bound, record.bucket_bound)
        _raise_bounds(tree, node, record.bucket_bound)


@helper
def _link(tree: Tree, node: int, parent: int) -> None:
    record = tree.nodes[node]
    record.parent, record.previous, record.sibling = parent, NONE, tree.nodes[parent].child
    if record.sibling != NONE:
        tree.nodes[record.sibling].previous = node
    tree.nodes[parent].child = node


@helper
def attach(tree: Tree, node: int, parent: int) -> None:
    _link(tree, node, parent)
    record = tree.nodes[node]
    _add_weight(tree, parent, record.weight)
    _raise_bounds(tree, node, record.bound)


@helper
def detach(tree: Tree, node: int) -> None:
    record = tree.nodes[node]
    if record.previous == NONE:
        tree.nodes[record.parent].child = record.sibling
    else:
        tree.nodes[record.previous].sibling = record.sibling
    if record.sibling != NONE:
        tree.nodes[record.sibling].previous = record.previous
    _add_weight(tree, record.parent, -record.weight)
    record.parent = record.sibling = record.previous = NONE


@kernel
def tighten(tree: Tree) -> None:
    """Recompute every bound from the buckets' own, which deletes and splits leave slack."""
    for node in range(tree.node_top):
        tree.nodes[node].bound = tree.nodes[node].bucket_bound
    for node in range(tree.node_top):
        record = tree.nodes[node]
        if record.kind != FREE:
            _raise_bounds(tree, node, record.bucket_bound)
    tree.churn = 0


@kernel
def relink(tree: Tree) -> None:
    """Rebuild the sibling lists and the free list of nodes read from disk."""
    for node in range(tree.node_top):
        record = tree.nodes[node]
        if record.kind == FREE:
            record.sibling = tree.free_node
            tree.free_node = node
        elif record.parent != NONE:
            _link(tree, node, record.parent)
