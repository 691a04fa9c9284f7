"""Splitting a full bucket, by promoting its points to nodes."""

import numpy as np

from ctstore.arrays import Floats, grown
from ctstore.jit import Struct, callback, helper, inline
from ctstore.jit.stack import Stack
from ctstore.tree.buckets import coords_of, empty_bucket, gap_to_row, move_row, put_row
from ctstore.tree.index import enter
from ctstore.tree.layout import ANNEX, LIVE, NONE, Tree
from ctstore.tree.nodes import attach, level_below, new_node, set_level
from ctstore.tree.route import Walk, nearest_cover

_CANDIDATES = 4
_SAMPLE = 24  # rows on which a candidate's draw is estimated
_ROUND = 8  # promotions between looks at the progress


class Pile(Struct):
    """Rows taken out of `node`'s bucket, with their distances from it."""

    node: int
    slots: Stack
    gaps: Floats
    pivot: Floats
    walk: Walk

    def __init__(self, tree: Tree) -> None:
        self.slots, self.gaps, self.walk = Stack(), np.empty(0), Walk(tree)
        self.pivot = np.empty(tree.space.rank)

    @callback
    def grow_gaps(self, room: int) -> None:
        self.gaps = grown(self.gaps, room)


@inline
def pile_coords(tree: Tree, pile: Pile, i: int) -> Floats:
    return coords_of(tree, tree.arena.rows[pile.slots.items[i]], pile.walk.reader)


@inline
def pile_arrival(tree: Tree, pile: Pile, i: int) -> int:
    return int(tree.arena.rows[pile.slots.items[i], 0])


@helper
def set_pivot(pile: Pile, coords: Floats) -> None:
    for j in range(len(coords)):
        pile.pivot[j] = coords[j]


@helper
def _gap_to(tree: Tree, pile: Pile, i: int) -> float:
    return gap_to_row(tree, pile.pivot, tree.arena.rows[pile.slots.items[i]], pile.walk.reader)


@helper
def pile_up(tree: Tree, pile: Pile, node: int) -> None:
    pile.node = node
    empty_bucket(tree, node, pile.slots)
    if pile.slots.size > len(pile.gaps):
        pile.grow_gaps(pile.slots.size)
    set_pivot(pile, tree.pivots[node])
    for i in range(pile.slots.size):
        pile.gaps[i] = _gap_to(tree, pile, i)


@inline
def _remove(pile: Pile, i: int) -> int:
    """Take out a row, putting the last in its place. Loops that do so run backwards."""
    slots = pile.slots
    slot: int = slots.items[i]
    slots.size -= 1
    slots.items[i], pile.gaps[i] = slots.items[slots.size], pile.gaps[slots.size]
    return slot


@helper
def put_back(tree: Tree, pile: Pile) -> None:
    for i in range(pile.slots.size):
        put_row(tree, pile.node, pile.slots.items[i], pile.gaps[i])
    pile.slots.size = 0


@helper
def _new_annex(tree: Tree, pile: Pile) -> int:
    set_pivot(pile, tree.pivots[pile.node])
    annex = new_node(tree, ANNEX, NONE, pile.pivot)
    attach(tree, annex, pile.node)
    return annex


@helper
def _set_twins_apart(tree: Tree, pile: Pile) -> None:
    """Leave only other points in the pile. Twins go back, or by full runs into annexes."""
    twins = 0
    for i in range(pile.slots.size):
        twins += pile.gaps[i] == 0
    sealing, annex = (twins - 1) // tree.twin_run * tree.twin_run, NONE
    for i in range(pile.slots.size - 1, -1, -1):
        if pile.gaps[i] > 0:
            continue
        if sealing > 0 and pile_arrival(tree, pile, i) != tree.nodes[pile.node].arrival:
            if sealing % tree.twin_run == 0:
                annex = _new_annex(tree, pile)
            move_row(tree, annex, _remove(pile, i), 0.0)
            sealing -= 1
        else:
            put_row(tree, pile.node, _remove(pile, i), 0.0)


@inline
def _random_row(tree: Tree, pile: Pile) -> int:
    tree.random = tree.random * 6364136223846793005 + 1442695040888963407
    return ((tree.random >> 33) & 0x7FFFFFFF) * pile.slots.size >> 31


@helper
def _candidate(tree: Tree, pile: Pile) -> int:
    """The sampled row that would draw most others. Newer ones live longer in a window."""
    best, most = 0, -1
    for _ in range(_CANDIDATES if pile.slots.size > 2 else 0):
        row = _random_row(tree, pile)
        for _ in range(2):
            other = _random_row(tree, pile)
            row = other if pile_arrival(tree, pile, other) > pile_arrival(tree, pile, row) else row
        set_pivot(pile, pile_coords(tree, pile, row))
        cover, drawn = tree.radii[level_below(tree, pile.gaps[row])], 0
        for i in range(0, pile.slots.size, pile.slots.size // _SAMPLE + 1):
            gap = _gap_to(tree, pile, i)
            drawn += (gap <= cover) & (gap < pile.gaps[i])
        if drawn > most:
            best, most = row, drawn
    return best


@helper
def _promote(tree: Tree, pile: Pile) -> None:
    """Make one row a node, or another node's twin, and hand it the rows that it serves better."""
    row, walk = _candidate(tree, pile), pile.walk
    set_pivot(pile, pile_coords(tree, pile, row))
    nearest_cover(tree, walk, pile.pivot, -1.0)
    node = walk.host
    if walk.gap > 0:
        node = new_node(tree, LIVE, pile_arrival(tree, pile, row), pile.pivot)
        set_level(tree, node, walk.gap)
        attach(tree, node, walk.host)
        enter(tree, node)
    cover = tree.nodes[node].cover
    for i in range(pile.slots.size - 1, -1, -1):
        gap = _gap_to(tree, pile, i)
        if gap <= cover and gap < pile.gaps[i]:
            move_row(tree, node, _remove(pile, i), gap)


@helper
def _give_up(tree: Tree, pile: Pile) -> None:
    """The data has no structure here: raise the limit, and past the largest seal rows off."""
    record = tree.nodes[pile.node]
    record.limit = min(max(2 * record.limit, pile.slots.size), tree.largest_limit)
    while pile.slots.size > tree.largest_limit * 3 // 4:
        annex = _new_annex(tree, pile)
        for _ in range(min(pile.slots.size, tree.largest_limit)):
            last = pile.slots.size - 1
            gap = pile.gaps[last]
            move_row(tree, annex, _remove(pile, last), gap)


@helper
def split(tree: Tree, pile: Pile, node: int) -> None:
    pile_up(tree, pile, node)
    _set_twins_apart(tree, pile)
    before, promotions = pile.slots.size, 0
    while pile.slots.size > tree.leaf_size:
        _promote(tree, pile)
        promotions += 1
        if promotions % _ROUND == 0 and tree.leaf_size:
            if before - pile.slots.size < min(before // 8, tree.leaf_size):
                break
            before = pile.slots.size
    if pile.slots.size > tree.leaf_size:
        _give_up(tree, pile)
    else:
        tree.nodes[node].limit = tree.leaf_size
    put_back(tree, pile)
