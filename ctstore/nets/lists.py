"""Many growing lists in one matrix. A list is a run of its rows."""

from typing import Annotated, Any

import numpy as np
from numba import types
from numba.core import cgutils

from ctstore.arrays import Array, Ints, Layout, Matrix, grown
from ctstore.jit import Struct, callback, helper, inline, intrinsic, kernel

_SPAN = np.dtype([("start", "i8"), ("size", "i8"), ("room", "i8")])


class Lists(Struct):
    """Making room may move every list and replace `items`."""

    items: Matrix
    spans: Annotated[Array, Layout(_SPAN)]
    end: int  # the rows from here on are free
    used: int  # the lists from here on have never held an item

    def __init__(self, lists: int, rows: int, width: int) -> None:
        self.items = np.empty((rows, width))
        self.spans = np.zeros(lists, _SPAN)

    @callback
    def pack_lists(self, extra: int) -> None:
        """Close the holes, and leave at least `extra` rows free."""
        _pack(self, np.argsort(self.spans["start"][: self.used]))
        if self.end + max(extra, self.end // 2) > len(self.items):
            self.items = grown(self.items[: self.end], 2 * self.end + extra)


@intrinsic
def copy_values(typing: Any, source: Any, target: Any, count: Any) -> Any:
    """`copy_values(source, target, count)` is C's memmove. A loop is slower on short rows."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        old, new = (
            context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1)
        )
        cgutils.raw_memmove(builder, new, old, args[2], 8)
        return context.get_dummy_value()

    return types.none(source, target, types.int64), emit


@inline
def _move_to_end(lists: Lists, which: int, room: int) -> None:
    span, items = lists.spans[which], lists.items
    if span.size:  # an empty list may start past the last row
        copy_values(items[span.start], items[lists.end], span.size * items.shape[1])
    span.start, span.room = lists.end, room
    lists.end += room


@kernel
def _pack(lists: Lists, by_start: Ints) -> None:
    lists.end = 0
    for i in range(len(by_start)):
        _move_to_end(lists, by_start[i], lists.spans[by_start[i]].size)


@helper
def reserve(lists: Lists, which: int, room: int) -> None:
    """Move a list to the end, with `room` rows."""
    if lists.end + room > len(lists.items):
        lists.pack_lists(room)
    _move_to_end(lists, which, room)
    lists.used = max(lists.used, which + 1)


@inline
def append(lists: Lists, which: int) -> int:
    """Lengthen a list by one row, and return that row."""
    span = lists.spans[which]
    if span.size == span.room:
        reserve(lists, which, 2 * span.size + 8)
    span.size += 1
    row: int = span.start + span.size - 1
    return row
