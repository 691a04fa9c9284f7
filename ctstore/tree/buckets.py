"""Reading and moving the rows of a bucket."""

from typing import Any

import numpy as np
from numba import types

from ctstore.arrays import Floats, Ints
from ctstore.jit import Struct, helper, inline, intrinsic, kernel
from ctstore.jit.intmap import ABSENT, discard, get, put
from ctstore.jit.stack import Stack, append
from ctstore.jit.struct import borrowed_array
from ctstore.metric.distance import WORD, distance
from ctstore.metric.space import AS_GIVEN, embed_row
from ctstore.storage.arena import free_slot, list_stored, new_slot, reserve_slots
from ctstore.tree.layout import EXTENTS, NONE, Tree
from ctstore.tree.nodes import enqueue


class Reader(Struct):
    """One thread's scratch space for a bucket's spots and a row's working coordinates."""

    spots: Stack
    coords: Floats

    def __init__(self, tree: Tree) -> None:
        self.spots, self.coords = Stack(), np.empty(tree.space.rank)


def _view_as(item: Any) -> Any:
    def view(typing: Any, row: Any, dim: Any) -> Any:
        result = types.Array(item, 1, "C")

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            words = context.make_array(row)(context, builder, args[0]).data
            address = builder.ptrtoint(builder.gep(words, [WORD(1)]), WORD)
            return borrowed_array(context, builder, result, address, [args[1]])

        return result(row, types.int64), emit

    return intrinsic(view)


doubles_of, singles_of = _view_as(types.float64), _view_as(types.float32)


@helper
def _decode(tree: Tree, row: Ints, coords: Floats) -> None:
    space = tree.space
    if tree.single:
        point = singles_of(row, space.dim)
        for j in range(len(point)):
            coords[j] = point[j]
        if space.embedding != AS_GIVEN:
            embed_row(space, coords, coords)
    else:
        embed_row(space, doubles_of(row, space.dim), coords)


@inline
def coords_of(tree: Tree, row: Ints, reader: Reader) -> Floats:
    """A row's working coordinates, good until the reader's next row."""
    if tree.single or tree.space.embedding != AS_GIVEN:
        _decode(tree, row, reader.coords)
        return reader.coords
    coords: Floats = doubles_of(row, tree.space.dim)
    return coords


@inline
def gap_to_row(tree: Tree, point: Floats, row: Ints, reader: Reader) -> float:
    """The distance to a row, from a point that is not in the reader."""
    space = tree.space
    if tree.single and space.embedding == AS_GIVEN:
        return float(distance(space.norm, point, singles_of(row, space.dim)))
    return float(distance(space.norm, point, coords_of(tree, row, reader)))


@inline
def copy_row(source: Ints, target: Ints) -> None:
    for j in range(len(source)):
        target[j] = source[j]


@inline
def _is_suspect(tree: Tree, arrival: int) -> bool:
    return bool(tree.suspects[arrival >> 3 & len(tree.suspects) - 1] >> (arrival & 7) & 1)


@kernel
def mark_dead(tree: Tree, arrivals: Ints) -> None:
    for i in range(len(arrivals)):
        put(tree.dead, arrivals[i], 0)
        tree.suspects[arrivals[i] >> 3 & len(tree.suspects) - 1] |= 1 << (arrivals[i] & 7)


@helper
def list_bucket(tree: Tree, node: int, spots: Stack) -> None:
    """Set `spots` to the bucket's live rows, always in the same order."""
    record, arena = tree.nodes[node], tree.arena
    spots.size = 0
    for i in range(EXTENTS):
        if record.sizes[i]:
            list_stored(arena, record.starts[i], record.sizes[i], spots)
    slot = record.head
    while slot != NONE:
        append(spots, slot)
        slot = arena.links[slot]
    if record.dead:
        kept = 0
        for i in range(spots.size):
            spots.items[kept] = spots.items[i]
            arrival = arena.rows[spots.items[i], 0]
            kept += not (_is_suspect(tree, arrival) and get(tree.dead, arrival) != ABSENT)
        spots.size = kept


@helper
def take_rows(tree: Tree, node: int, extents: int, slots: Stack) -> None:
    """Empty a bucket's fresh chain, and the extents whose bits are set, into unchained slots.

    Dead rows are dropped. The caller must `put_row` or free every slot.
    """
    record, arena = tree.nodes[node], tree.arena
    slots.size = 0
    for i in range(EXTENTS):
        if record.sizes[i] and extents >> i & 1:
            first = slots.size
            reserve_slots(arena, record.sizes[i])
            list_stored(arena, record.starts[i], record.sizes[i], slots)
            for at in range(first, slots.size):
                slot = new_slot(arena)
                copy_row(arena.rows[slots.items[at]], arena.rows[slot])
                slots.items[at] = slot
            record.sizes[i] = 0
    while record.head != NONE:
        append(slots, record.head)
        record.head = arena.links[record.head]
    record.rows -= slots.size
    record.fresh = 0
    if record.dead:
        kept = 0
        for at in range(slots.size):
            slot = slots.items[at]
            if _is_suspect(tree, arena.rows[slot, 0]) and discard(tree.dead, arena.rows[slot, 0]):
                free_slot(arena, slot)
            else:
                slots.items[kept] = slot
                kept += 1
        record.dead -= slots.size - kept
        slots.size = kept


@helper
def empty_bucket(tree: Tree, node: int, slots: Stack) -> None:
    """`take_rows` for the whole bucket, whose bound starts again from nothing."""
    take_rows(tree, node, (1 << EXTENTS) - 1, slots)
    record = tree.nodes[node]
    record.others, record.bucket_bound, record.oldest = 0, 0.0, 2**63 - 1


@inline
def put_row(tree: Tree, node: int, slot: int, gap: float) -> None:
    """Chain a fresh row, `gap` from the node, into its bucket."""
    record = tree.nodes[node]
    tree.arena.links[slot] = record.head
    record.head = slot
    record.fresh += 1
    record.rows += 1
    record.others += gap > 0
    record.oldest = min(record.oldest, tree.arena.rows[slot, 0])
    record.widened |= gap > record.bucket_bound
    record.bucket_bound = max(record.bucket_bound, gap)


@helper
def move_row(tree: Tree, node: int, slot: int, gap: float) -> None:
    """`put_row`, for a row that is new to the bucket."""
    put_row(tree, node, slot, gap)
    enqueue(tree, node)
    append(tree.moves, tree.arena.rows[slot, 0])
    append(tree.moves, node)
