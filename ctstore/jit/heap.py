"""A max-heap for kernels. Of equal keys, the lowest `tie` comes first."""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Layout, grown
from ctstore.jit.compiler import helper, inline
from ctstore.jit.struct import Struct, callback

_ENTRY = np.dtype([("key", "f8"), ("tie", "i8"), ("item", "i8")])


class Heap(Struct):
    """The top is `entries[0]`, with fields key, tie and item."""

    entries: Annotated[Array, Layout(_ENTRY)]
    size: int

    def __init__(self, room: int = 256) -> None:
        self.entries = np.empty(room, _ENTRY)

    @callback
    def grow_heap(self, room: int) -> None:
        self.entries = grown(self.entries, 2 * room)


@inline
def outranks(key: float, tie: int, other_key: float, other_tie: int) -> bool:
    return (key > other_key) | ((key == other_key) & (tie < other_tie))


@inline
def _set(entries: Array, at: int, key: float, tie: int, item: int) -> None:
    entry = entries[at]
    entry.key, entry.tie, entry.item = key, tie, item


@helper
def push(heap: Heap, key: float, tie: int, item: int) -> None:
    at = heap.size
    if at == len(heap.entries):
        heap.grow_heap(at + 1)
    heap.size = at + 1
    entries = heap.entries
    while at > 0:
        above = (at - 1) >> 1
        if not outranks(key, tie, entries[above].key, entries[above].tie):
            break
        entries[at] = entries[above]
        at = above
    _set(entries, at, key, tie, item)


@helper
def replace_top(heap: Heap, key: float, tie: int, item: int) -> None:
    entries, size, at = heap.entries, heap.size, 0
    while 2 * at + 1 < size:
        below = 2 * at + 1
        if below + 1 < size:
            left, right = entries[below], entries[below + 1]
            below += outranks(right.key, right.tie, left.key, left.tie)
        if not outranks(entries[below].key, entries[below].tie, key, tie):
            break
        entries[at] = entries[below]
        at = below
    _set(entries, at, key, tie, item)


@helper
def pop(heap: Heap) -> int:
    """Remove the top entry and return its item."""
    item: int = heap.entries[0].item
    heap.size -= 1
    last = heap.entries[heap.size]
    replace_top(heap, last.key, last.tie, last.item)
    return item
