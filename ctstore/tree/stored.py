"""Moves fresh rows into pages, gives back the room of stale ones, and saves the nodes."""

from typing import Any

import numpy as np

from ctstore.arrays import IntMatrix, Ints
from ctstore.jit import helper, kernel
from ctstore.jit.intmap import IntMap
from ctstore.storage.arena import free_slot
from ctstore.storage.pages import spans
from ctstore.tree.buckets import Reader, copy_row, gap_to_row, mark_dead, take_rows
from ctstore.tree.layout import EXTENTS, NODE, NONE, Tree
from ctstore.tree.nodes import NEWEST, relink

_SAVED = (
    *("kind", "level", "parent", "arrival", "weight", "oldest"),
    *("bucket_bound", "bound"),
    *("rows", "dead", "others", "limit", "starts", "sizes"),
)
_STAGING_WORDS = 1 << 19
_SEGMENT_PAGES = 32  # room is given back by segments, since extents share pages
_LEAST_FILL = 0.72
_WHOLE = (1 << EXTENTS) - 1


def catalog(tree: Tree) -> dict[str, Any]:
    """The nodes, once no row is fresh."""
    nodes = tree.nodes[: tree.node_top]
    return {name: nodes[name] for name in _SAVED} | {
        "pivots": tree.pivots[: tree.node_top],
        "deleted": tree.dead.keys(),
        **{name: getattr(tree, name) for name in ("root", "churn", "random")},
    }


def load(tree: Tree, saved: dict[str, Any]) -> None:
    nodes = np.zeros(len(saved["pivots"]), NODE)
    for name in _SAVED:
        nodes[name] = saved[name]
    for name in ("child", "sibling", "previous", "head"):
        nodes[name] = NONE
    nodes["credited"] = saved["rows"] - saved["dead"]
    nodes["cover"] = np.r_[tree.radii, np.inf].take(saved["level"] + tree.level_zero, mode="clip")
    tree.nodes, tree.pivots, tree.node_top = nodes, saved["pivots"], len(nodes)
    tree.root, tree.churn, tree.random = saved["root"], saved["churn"], saved["random"]
    _set_dead(tree, saved["deleted"])
    relink(tree)


def _set_dead(tree: Tree, arrivals: Ints) -> None:
    tree.dead, tree.suspects = IntMap(), np.zeros(len(tree.suspects), np.uint8)
    tree.dead.grow_map(len(arrivals))
    mark_dead(tree, arrivals)


def _extents(tree: Tree) -> tuple[Ints, Ints, Ints, Ints]:
    """Each extent's node, place among the node's extents, first row and size."""
    nodes = tree.nodes[: tree.node_top]
    owners, places = np.nonzero(nodes["sizes"])
    return owners, places, nodes["starts"][owners, places], nodes["sizes"][owners, places]


def _row_pages(tree: Tree, starts: Ints, sizes: Ints) -> Ints:
    firsts = starts // tree.arena.page_rows
    return np.unique(spans(firsts, (starts + sizes - 1) // tree.arena.page_rows - firsts + 1))


def page_numbers(tree: Tree) -> Ints:
    span = tree.arena.span
    return (_row_pages(tree, *_extents(tree)[2:])[:, None] * span + np.arange(span)).ravel()


def _stale_extents(tree: Tree, most_dead: int) -> Ints:
    """For each node, a bit for each extent to rewrite: those in the emptiest segments, until the
    pages are full enough, and the buckets with most deleted rows, until few are left."""
    nodes, stale = tree.nodes[: tree.node_top], np.zeros(tree.node_top, np.int64)
    owners, places, starts, sizes = _extents(tree)
    segments, pages = np.unique(
        _row_pages(tree, starts, sizes) // _SEGMENT_PAGES, return_counts=True
    )
    segment_of = np.searchsorted(segments, starts // tree.arena.page_rows // _SEGMENT_PAGES)
    living = nodes["credited"] / np.maximum(nodes["rows"], 1)
    live = np.bincount(segment_of, sizes * living[owners], len(segments))
    room = pages * tree.arena.page_rows
    order = np.argsort(live / room, kind="stable")
    gains = np.maximum(room - live, 0)[order]
    excess = room.sum() - live.sum() / _LEAST_FILL - 2 * tree.arena.page_rows
    emptied = np.zeros(len(segments), np.bool_)
    emptied[order[np.cumsum(gains) - gains < excess]] = True
    chosen = emptied[segment_of]
    np.bitwise_or.at(stale, owners[chosen], 1 << places[chosen])
    if tree.dead.size > most_dead:
        order = np.argsort(living, kind="stable")
        dead = nodes["dead"][order]
        stale[order[(dead > 0) & (np.cumsum(dead) - dead < tree.dead.size - most_dead // 2)]] = (
            _WHOLE
        )
    return stale


def spill_all(tree: Tree, most_dead: int) -> None:
    stale = _stale_extents(tree, most_dead)
    nodes = np.flatnonzero(stale | tree.nodes["fresh"][: tree.node_top])
    _spill(tree, nodes, stale[nodes])
    tree.arena.reclaim()
    _set_dead(tree, tree.dead.keys())


def spill_largest(tree: Tree, count: int) -> None:
    """Free `count` slots, from the buckets that have most: they make the longest extents."""
    fresh = tree.nodes["fresh"][: tree.node_top]
    order = np.argsort(-fresh)
    nodes = np.sort(order[: np.searchsorted(np.cumsum(fresh[order]), count) + 1])
    _spill(tree, nodes, np.zeros(len(nodes), np.int64))


def _spill(tree: Tree, nodes: Ints, stale: Ints) -> None:
    arena, pages, reader = tree.arena, tree.arena.pages, Reader(tree)
    assert pages is not None
    room = max(_STAGING_WORDS // tree.width, tree.nodes["rows"][nodes].max(initial=0))
    staging = np.empty((room, tree.width), np.int64)
    memory, size = staging.data.cast("B"), arena.page_rows * staging.strides[0]
    while len(nodes):
        first_row = pages.align(arena.span) // arena.span * arena.page_rows
        done, rows = _stage(tree, reader, nodes, stale, first_row, staging)
        used = memory[: rows * staging.strides[0]]
        for start in range(0, len(used), size):
            pages.write(used[start : start + size], arena.span)
        nodes, stale = nodes[done:], stale[done:]


@helper
def _with_small_extents(tree: Tree, node: int, extents: int) -> int:
    """Add the extents to merge: those no longer than the new one, and one more if none is free."""
    record = tree.nodes[node]
    while True:
        size, smallest, free = np.int64(record.fresh), NONE, False
        for i in range(EXTENTS):
            if extents >> i & 1 or record.sizes[i] == 0:
                size += record.sizes[i]
                free = True
            elif smallest == NONE or record.sizes[i] < record.sizes[smallest]:
                smallest = i
        if smallest == NONE or (free and record.sizes[smallest] > size):
            return extents
        extents |= 1 << smallest


@helper
def _remeasure(tree: Tree, node: int, reader: Reader) -> None:
    """Tighten what deletes left slack, given all of a bucket's rows."""
    record = tree.nodes[node]
    record.others, record.bucket_bound, record.oldest = 0, 0.0, NEWEST
    for i in range(reader.spots.size):
        row = tree.arena.rows[reader.spots.items[i]]
        gap = gap_to_row(tree, tree.pivots[node], row, reader)
        record.others += gap > 0
        record.bucket_bound, record.oldest = (
            max(record.bucket_bound, gap),
            min(record.oldest, row[0]),
        )


@kernel
def _stage(
    tree: Tree, reader: Reader, nodes: Ints, stale: Ints, first_row: int, staging: IntMatrix
) -> tuple[int, int]:
    """Give each bucket one new extent while `staging` has room. Count the nodes and the rows."""
    slots, rows = reader.spots, 0
    for n in range(len(nodes)):
        record = tree.nodes[nodes[n]]
        if rows + record.rows > len(staging):
            return n, rows
        had_dead = record.dead > 0
        take_rows(tree, nodes[n], _with_small_extents(tree, nodes[n], stale[n]), slots)
        if had_dead and record.rows == 0:
            _remeasure(tree, nodes[n], reader)
        for i in range(slots.size):
            copy_row(tree.arena.rows[slots.items[i]], staging[rows + i])
            free_slot(tree.arena, slots.items[i])
        place = 0
        while record.sizes[place]:
            place += 1
        record.starts[place], record.sizes[place] = first_row + rows, slots.size
        record.rows += slots.size
        rows += slots.size
    return len(nodes), rows
