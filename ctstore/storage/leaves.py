"""Packs ordered rows of integers into pages.

A leaf is 64-bit words: the count of rows; each column's least value and its width in bits; then
the rows in turn, each value less its column's least, packed from the low bit up.
"""

import numpy as np

from ctstore.arrays import IntMatrix, Ints
from ctstore.jit import helper, inline, kernel
from ctstore.storage.pages import PAGE_BYTES

LEAF_WORDS = PAGE_BYTES // 8
_MOST_ROWS = 4096


@inline
def _shift_down(word: int, bits: int) -> int:
    """An unsigned shift, by 0 to 64 bits."""
    return int(np.int64(np.uint64(word) >> np.uint64(bits))) if bits < 64 else 0


@inline
def _least(leaf: Ints, column: int) -> int:
    return int(leaf[1 + 2 * column])


@inline
def _width(leaf: Ints, column: int) -> int:
    return int(leaf[2 + 2 * column])


@inline
def _first_bit(columns: int) -> int:
    return 64 * (1 + 2 * columns)


@inline
def _value(leaf: Ints, bit: int, column: int) -> int:
    width, word, shift = _width(leaf, column), bit >> 6, bit & 63
    value = _shift_down(leaf[word], shift)
    if shift + width > 64:
        value |= leaf[word + 1] << (64 - shift)
    return _least(leaf, column) + (value & _shift_down(-1, 64 - width))


@helper
def _fitting(rows: IntMatrix, start: int, lows: Ints, highs: Ints, widths: Ints) -> int:
    """How many rows from `start` fit a leaf."""
    columns = rows.shape[1]
    room, row_bits = 64 * (LEAF_WORDS - 1) - _first_bit(columns), 0
    for j in range(columns):
        lows[j], highs[j], widths[j] = rows[start, j], rows[start, j], 0
    count = 1
    while start + count < len(rows) and count < _MOST_ROWS:
        for j in range(columns):
            lows[j] = min(lows[j], rows[start + count, j])
            highs[j] = max(highs[j], rows[start + count, j])
            while _shift_down(highs[j] - lows[j], widths[j]):
                widths[j] += 1
                row_bits += 1
        if (count + 1) * row_bits > room:
            return min(count, room // row_bits)  # the row left out may have widened the columns
        count += 1
    return count


@kernel
def _pack(rows: IntMatrix, leaves: IntMatrix, sizes: Ints, scratch: IntMatrix) -> int:
    start = made = 0
    columns, lows, widths = rows.shape[1], scratch[0], scratch[2]
    while start < len(rows):
        leaf, bit = leaves[made], _first_bit(columns)
        leaf[0] = _fitting(rows, start, lows, scratch[1], widths)
        for j in range(columns):
            leaf[1 + 2 * j], leaf[2 + 2 * j] = lows[j], widths[j]
        for i in range(start, start + leaf[0]):
            for j in range(columns):
                value = rows[i, j] - lows[j]
                leaf[bit >> 6] |= value << (bit & 63)
                leaf[(bit >> 6) + 1] |= _shift_down(value, 64 - (bit & 63))
                bit += widths[j]
        sizes[made] = 8 * ((bit + 63) >> 6)
        start += leaf[0]
        made += 1
    return made


def pack(rows: IntMatrix) -> tuple[IntMatrix, Ints]:
    """Leaves that hold the rows, and the bytes used of each."""
    most = rows.size // (LEAF_WORDS - 4 * rows.shape[1] - 2) + 1
    leaves, sizes = np.zeros((most, LEAF_WORDS + 1), np.int64), np.empty(most, np.int64)
    made = _pack(rows, leaves, sizes, np.empty((3, rows.shape[1]), np.int64))
    return leaves[:made], sizes[:made]


@inline
def _unpack_row(leaf: Ints, bit: int, row: Ints) -> int:
    for j in range(len(row)):
        row[j] = _value(leaf, bit, j)
        bit += _width(leaf, j)
    return bit


@kernel
def _unpack(leaves: IntMatrix, rows: IntMatrix) -> None:
    done = 0
    for at in range(len(leaves)):
        bit = _first_bit(rows.shape[1])
        for _ in range(leaves[at, 0]):
            bit = _unpack_row(leaves[at], bit, rows[done])
            done += 1


def unpack(leaves: IntMatrix, columns: int) -> IntMatrix:
    rows = np.empty((leaves[:, 0].sum(), columns), np.int64)
    _unpack(leaves, rows)
    return rows


@kernel
def look_up(leaves: IntMatrix, leaf_of: Ints, keys: int, queries: IntMatrix) -> None:
    """Overwrite each query with the row of its leaf that has its key, if there is one."""
    columns = queries.shape[1]
    for i in range(len(queries)):
        leaf, query, row_bits = leaves[leaf_of[i]], queries[i], 0
        for j in range(columns):
            row_bits += _width(leaf, j)
        low, high = 0, leaf[0]
        while low < high:
            middle = (low + high) >> 1
            bit = _first_bit(columns) + middle * row_bits
            key, wanted = _value(leaf, bit, 0), query[0]
            if key == wanted and keys == 2:
                key, wanted = _value(leaf, bit + _width(leaf, 0), 1), query[1]
            if key == wanted:
                _unpack_row(leaf, bit, query)
                break
            low, high = (middle + 1, high) if key < wanted else (low, middle)
