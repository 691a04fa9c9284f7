"""A hash map for kernels, from non-negative integers to non-negative 32-bit integers."""

import numpy as np

from ctstore.arrays import Int32s, Ints
from ctstore.jit.compiler import helper, inline, kernel
from ctstore.jit.struct import Struct, callback

ABSENT = -1
_GOLDEN = -0x61C8864680B583EB  # 2^64 / φ, as a signed integer


class IntMap(Struct):
    slots: Ints  # a key, or ABSENT; the length is a power of two
    values: Int32s
    size: int

    def __init__(self, keys: Ints | None = None) -> None:
        """Map each of `keys` to its last position."""
        keys = np.empty(0, np.int64) if keys is None else np.require(keys, np.int64, ["C", "W"])
        self._fill(keys, np.arange(len(keys), dtype=np.int32), len(keys))

    def _fill(self, keys: Ints, values: Int32s, room: int) -> None:
        length = 1 << (2 * room + 8).bit_length()
        self.slots = np.full(length, ABSENT, np.int64)
        self.values = np.empty(length, np.int32)
        self.size = 0
        if len(keys):
            _put_all(self, keys, values)

    def keys(self) -> Ints:
        return np.compress(self.slots != ABSENT, self.slots)

    @callback
    def grow_map(self, room: int) -> None:
        self._fill(self.keys(), self.values[self.slots != ABSENT], room)


@inline
def _home(key: int, mask: int) -> int:
    return ((key * _GOLDEN) >> 32) & mask


@inline
def _slot_of(table: IntMap, key: int) -> int:
    slots = table.slots
    mask = len(slots) - 1
    at = _home(key, mask)
    while slots[at] != key and slots[at] != ABSENT:
        at = (at + 1) & mask
    return at


@helper
def get(table: IntMap, key: int) -> int:
    at = _slot_of(table, key)
    return ABSENT if table.slots[at] == ABSENT else int(table.values[at])


@helper
def put(table: IntMap, key: int, value: int) -> None:
    if 2 * table.size >= len(table.slots):
        table.grow_map(table.size)
    at = _slot_of(table, key)
    table.size += table.slots[at] == ABSENT
    table.slots[at], table.values[at] = key, value


@helper
def discard(table: IntMap, key: int) -> bool:
    """Remove a key, and say whether it was there."""
    slots, hole = table.slots, _slot_of(table, key)
    if slots[hole] == ABSENT:
        return False
    mask = len(slots) - 1
    at = (hole + 1) & mask
    while slots[at] != ABSENT:  # later keys move back, so that no probe meets a gap
        if (at - _home(slots[at], mask)) & mask >= (at - hole) & mask:
            slots[hole], table.values[hole] = slots[at], table.values[at]
            hole = at
        at = (at + 1) & mask
    slots[hole] = ABSENT
    table.size -= 1
    return True


@kernel
def _put_all(table: IntMap, keys: Ints, values: Int32s) -> None:
    for i in range(len(keys)):
        put(table, keys[i], values[i])
