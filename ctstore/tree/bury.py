"""Taking a node whose point was deleted out of the tree."""

import numpy as np

from ctstore.jit import helper
from ctstore.jit.heap import Heap, pop, push
from ctstore.metric.distance import distance
from ctstore.tree.buckets import empty_bucket, move_row
from ctstore.tree.index import enter, leave
from ctstore.tree.layout import ANNEX, LIVE, NONE, Tree
from ctstore.tree.nodes import attach, crown, detach, enqueue, free_node, publish, set_level
from ctstore.tree.route import find_host, nearest_cover
from ctstore.tree.split import Pile, pile_arrival, pile_coords, pile_up, put_back


@helper
def _newest(tree: Tree, pile: Pile, within: float) -> int:
    """The newest row of the pile within a distance of its node, or NONE."""
    newest, arrival = NONE, -1
    for i in range(pile.slots.size):
        if pile.gaps[i] <= within and pile_arrival(tree, pile, i) > arrival:
            newest, arrival = i, pile_arrival(tree, pile, i)
    return newest


@helper
def _open_annex(tree: Tree, pile: Pile, within: float) -> None:
    """Add to the pile the rows of one annex that lies wholly within a distance of the node."""
    node = pile.node
    annex = tree.nodes[node].child
    while annex != NONE:
        record = tree.nodes[annex]
        gap = distance(tree.space.norm, tree.pivots[annex], tree.pivots[node])
        if (
            record.kind == ANNEX
            and record.rows > record.dead
            and gap + record.bucket_bound <= within
        ):
            put_back(tree, pile)
            empty_bucket(tree, annex, pile.slots)
            for i in range(pile.slots.size):
                move_row(tree, node, pile.slots.items[i], 0.0)
            enqueue(tree, annex)
            pile_up(tree, pile, node)
            return
        annex = record.sibling


@helper
def _succeed(tree: Tree, pile: Pile, within: float) -> bool:
    """Let the newest point within a distance take the dead node's place, if there is one."""
    node = pile.node
    if _newest(tree, pile, within) == NONE:
        _open_annex(tree, pile, within)
    heir = _newest(tree, pile, within)
    if heir == NONE:
        return False
    tree.nodes[node].kind, tree.nodes[node].arrival = LIVE, pile_arrival(tree, pile, heir)
    coords = pile_coords(tree, pile, heir)
    for j in range(len(coords)):
        tree.pivots[node, j] = coords[j]
    put_back(tree, pile)
    if within > 0:  # the pivot has moved, so measure the bucket and the annexes again
        pile_up(tree, pile, node)
        put_back(tree, pile)
        annex = tree.nodes[node].child
        while annex != NONE:
            tree.nodes[annex].widened = True
            enqueue(tree, annex)
            annex = tree.nodes[annex].sibling
    return True


@helper
def _rehang(tree: Tree, pile: Pile, orphans: Heap) -> None:
    """Attach the subtrees from the highest level down. Any other order can break separation."""
    walk = pile.walk
    while orphans.size:
        orphan = pop(orphans)
        if tree.root == NONE:
            leave(tree, orphan)
            crown(tree, orphan)
        elif tree.nodes[orphan].kind == ANNEX:
            attach(tree, orphan, tree.root)
        else:
            nearest_cover(tree, walk, tree.pivots[orphan], tree.nodes[orphan].cover)
            if walk.gap > tree.radii[tree.nodes[orphan].level + tree.level_zero + 1]:
                leave(tree, orphan)
                set_level(tree, orphan, walk.gap)
                enter(tree, orphan)
            attach(tree, orphan, walk.host)


@helper
def _has_only_annexes(tree: Tree, node: int) -> bool:
    child = tree.nodes[node].child
    while child != NONE and tree.nodes[child].kind == ANNEX:
        child = tree.nodes[child].sibling
    return bool(child == NONE)


@helper
def bury(tree: Tree, pile: Pile, orphans: Heap, node: int) -> None:
    pile_up(tree, pile, node)
    alone = node == tree.root and _has_only_annexes(tree, node)
    if _succeed(tree, pile, 0.0) or (alone and _succeed(tree, pile, np.inf)):
        enqueue(tree, node)
        return
    record = tree.nodes[node]
    publish(tree, node)
    if node == tree.root:
        tree.root = NONE
    else:
        leave(tree, node)
        detach(tree, node)
    while record.child != NONE:
        child = record.child
        detach(tree, child)
        if alone:  # only empty annexes can be left
            empty_bucket(tree, child, pile.slots)
            free_node(tree, child)
        else:
            annex = tree.nodes[child].kind == ANNEX
            push(orphans, -1.0 if annex else tree.nodes[child].cover, child, child)
    _rehang(tree, pile, orphans)
    if record.limit > tree.leaf_size and 2 * tree.leaf_size < pile.slots.size <= record.limit:
        # No other node would take these rows, so they stay together.
        record.kind, record.arrival = ANNEX, NONE
        put_back(tree, pile)
        attach(tree, node, tree.root)
        enqueue(tree, node)
    else:
        pile.walk.host = NONE
        for i in range(pile.slots.size):
            find_host(tree, pile.walk, pile_coords(tree, pile, i))
            move_row(tree, pile.walk.host, pile.slots.items[i], pile.walk.gap)
        free_node(tree, node)
