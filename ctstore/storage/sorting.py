"""Rows of integers, ordered by their first one or two columns."""

import numpy as np

from ctstore.arrays import IntMatrix, Ints
from ctstore.jit import helper, inline, kernel

DELETED = -(2**63)  # in a row's last column, marks its key as removed
_DIGIT_BITS = 11
_DIGITS = 1 << _DIGIT_BITS


@inline
def precedes(a: IntMatrix, i: int, b: IntMatrix, j: int, keys: int) -> bool:
    last = keys - 1
    return bool((a[i, 0] < b[j, 0]) | ((a[i, 0] == b[j, 0]) & (a[i, last] < b[j, last])))


@inline
def _copy(source: IntMatrix, i: int, target: IntMatrix, j: int) -> None:
    target[j, 0], target[j, 1] = source[i, 0], source[i, 1]
    for column in range(2, source.shape[1]):
        target[j, column] = source[i, column]


@kernel
def _in_order(rows: IntMatrix, keys: int) -> bool:
    i = 1
    while i < len(rows) and not precedes(rows, i, rows, i - 1, keys):
        i += 1
    return i >= len(rows)


@kernel
def _deal(rows: IntMatrix, column: int, low: int, shift: int, starts: Ints, out: IntMatrix) -> None:
    """One stable pass of a radix sort."""
    mask = (1 << min(_DIGIT_BITS, 64 - shift)) - 1
    for i in range(len(rows)):
        starts[((rows[i, column] - low) >> shift & mask) + 1] += 1
    for digit in range(_DIGITS):
        starts[digit + 1] += starts[digit]
    for i in range(len(rows)):
        digit = (rows[i, column] - low) >> shift & mask
        _copy(rows, i, out, starts[digit])
        starts[digit] += 1


def in_order(rows: IntMatrix, keys: int) -> IntMatrix:
    """The rows by key, equal keys in the order given. This may overwrite `rows`."""
    if not _in_order(rows, keys):
        spare = np.empty_like(rows)
        for column in reversed(range(keys)):
            low, high = int(rows[:, column].min()), int(rows[:, column].max())
            for shift in range(0, (high - low).bit_length(), _DIGIT_BITS):
                _deal(rows, column, low, shift, np.zeros(_DIGITS + 1, np.int64), spare)
                rows, spare = spare, rows
    return rows


@kernel
def _merge(older: IntMatrix, newer: IntMatrix, keys: int, out: IntMatrix) -> int:
    i = count = 0
    for j in range(len(newer)):
        if j + 1 < len(newer) and not precedes(newer, j, newer, j + 1, keys):
            continue
        while i < len(older) and precedes(older, i, newer, j, keys):
            _copy(older, i, out, count)
            i += 1
            count += 1
        i += i < len(older) and not precedes(newer, j, older, i, keys)
        _copy(newer, j, out, count)
        count += 1
    for rest in range(i, len(older)):
        _copy(older, rest, out, count + rest - i)
    return count + len(older) - i


def merged(older: IntMatrix, newer: IntMatrix, keys: int) -> IntMatrix:
    """The last row of each key. Both are in order, and `older` repeats no key."""
    out = np.empty((len(older) + len(newer), newer.shape[1]), np.int64)
    return out[: _merge(older, newer, keys, out)]


def undeleted(rows: IntMatrix) -> IntMatrix:
    kept = rows[:, -1] != DELETED
    return rows if kept.all() else np.compress(kept, rows, axis=0)


@helper
def _rank(rows: IntMatrix, queries: IntMatrix, i: int, keys: int, inclusive: bool, low: int) -> int:
    """Gallop up from `low`, the rank of the query before, then bisect."""
    if i == 0 or precedes(queries, i, queries, i - 1, keys):
        low = 0
    high, step = len(rows), 1
    while low < high:
        probe = min(low + step - 1, (low + high) >> 1)
        if inclusive:
            before = not precedes(queries, i, rows, probe, keys)
        else:
            before = precedes(rows, probe, queries, i, keys)
        low, high, step = (
            (probe + 1, high, min(2 * step, len(rows))) if before else (low, probe, len(rows))
        )
    return low


@kernel
def _ranks(rows: IntMatrix, queries: IntMatrix, keys: int, inclusive: bool, out: Ints) -> None:
    at = 0
    for i in range(len(queries)):
        at = out[i] = _rank(rows, queries, i, keys, inclusive, at)


def ranks(rows: IntMatrix, queries: IntMatrix, keys: int, inclusive: bool = False) -> Ints:
    """How many rows come before each query, or with `inclusive` not after it."""
    out = np.empty(len(queries), np.int64)
    _ranks(rows, queries, keys, inclusive, out)
    return out


@kernel
def overlay(rows: IntMatrix, keys: int, queries: IntMatrix) -> None:
    """Overwrite each query with the row that has its key, if there is one."""
    at = 0
    for i in range(len(queries)):
        at = _rank(rows, queries, i, keys, False, at)
        if at < len(rows) and not precedes(queries, i, rows, at, keys):
            _copy(rows, at, queries, i)
