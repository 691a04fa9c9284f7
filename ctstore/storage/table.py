"""An ordered map between short rows of integers, changed and read in bulk.

Changes wait in memory as a few sorted runs. `flush` merges them into the leaves that they touch,
so that a page is written once for all its changes.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ctstore.arrays import Array, Flags, IntMatrix, Ints
from ctstore.storage.leaves import LEAF_WORDS, look_up, pack, unpack
from ctstore.storage.pages import PAGE_BYTES, Pages
from ctstore.storage.sorting import DELETED, in_order, merged, overlay, ranks, undeleted

_LOOSE_ROWS = 1 << 17
_MERGED_BYTES = 1 << 22  # a longer run is left alone, since merging holds its rows twice
_FLUSH_ROWS = 1 << 17
_NO_CACHE = np.empty(0, np.int64), np.empty((0, LEAF_WORDS), np.int64)  # page numbers, pages


class Table:
    """A row is `keys` key columns (one or two), then at least one value."""

    def __init__(self, pages: Pages, keys: int, columns: int, cache_bytes: int) -> None:
        self.pages, self.keys, self.columns = pages, keys, columns
        self.firsts = np.empty((0, keys), np.int64)  # of each leaf
        self.numbers = np.empty(0, np.int64)
        self.sizes = np.empty(0, np.int64)
        self.last = [DELETED] * keys  # no stored key is greater
        self._runs: list[IntMatrix] = []  # oldest first
        self._loose: list[IntMatrix] = []
        self._loose_rows = 0
        self.cached_leaves = cache_bytes // PAGE_BYTES + 1
        self._tags, self._cache = _NO_CACHE

    def __getstate__(self) -> dict[str, Any]:
        """A copy starts with an empty cache."""
        return vars(self) | dict(zip(("_tags", "_cache"), _NO_CACHE, strict=True))

    def catalog(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("firsts", "numbers", "sizes", "last")}

    def load(self, catalog: dict[str, Any]) -> None:
        vars(self).update(catalog)

    @property
    def pending_bytes(self) -> int:
        return (self._loose_rows + sum(map(len, self._runs))) * 8 * self.columns

    def put(self, rows: IntMatrix) -> None:
        """Set rows, which now belong to the table. Of equal keys the last wins."""
        if len(rows):
            self._loose.append(rows)
            self._loose_rows += len(rows)
            if self._loose_rows > _LOOSE_ROWS:
                self._sorted_runs()

    def _blanks(self, keys: Array) -> IntMatrix:
        rows = np.full((len(keys), self.columns), DELETED)
        rows[:, : self.keys] = keys.reshape(len(keys), self.keys)
        return rows

    def delete(self, keys: Array) -> None:
        self.put(self._blanks(keys))

    def _sorted_runs(self) -> list[IntMatrix]:
        if self._loose:
            rows = in_order(np.concatenate(self._loose), self.keys)
            self._loose, self._loose_rows = [], 0
            run = merged(rows[:0], rows, self.keys)
            while self._runs and self._runs[-1].nbytes <= min(2 * run.nbytes, _MERGED_BYTES):
                run = merged(self._runs.pop(), run, self.keys)
            self._runs.append(run)
        return self._runs

    def _read(self, leaves: Array, words: IntMatrix | None = None) -> IntMatrix:
        """Read leaves in turn into a new matrix, or each into its slot of the cache's."""
        slots = range(len(leaves)) if words is None else (leaves % len(words)).tolist()
        words = np.empty((len(leaves), LEAF_WORDS), np.int64) if words is None else words
        if len(leaves):
            memory, get = words.data.cast("B"), self.pages.get
            for slot, number in zip(slots, self.numbers[leaves].tolist(), strict=True):
                page = get(number)
                memory[slot * PAGE_BYTES : slot * PAGE_BYTES + len(page)] = page
        return words

    def _leaf_of(self, rows: IntMatrix) -> Ints:
        return ranks(self.firsts, rows, self.keys, inclusive=True) - 1

    def _look_up(self, rows: IntMatrix) -> None:
        """Fill in rows from the leaves. Leaf i is cached in slot i modulo the cache's length."""
        leaf_of = self._leaf_of(rows)
        leaf_of[ranks(np.array([self.last]), rows, self.keys) > 0] = -1  # rising keys read no page
        if len(self._tags) < min(len(self.numbers), self.cached_leaves):
            self._tags = np.zeros(min(2 * len(self.numbers), self.cached_leaves), np.int64)
            self._cache = np.empty((len(self._tags), LEAF_WORDS), np.int64)
        size = len(self._tags)
        cuts = np.flatnonzero(np.diff(leaf_of // size)) + 1
        for start, stop in pairwise([0, *cuts.tolist(), len(rows)]):
            leaves = leaf_of[start:stop]
            if leaves[0] >= 0:
                slots = leaves % size
                if (absent := self._tags[slots] != self.numbers[leaves]).any():
                    self._tags[slots[absent]] = 0
                    self._read(np.unique(leaves[absent]), self._cache)
                    self._tags[slots] = self.numbers[leaves]
                look_up(self._cache, slots, self.keys, rows[start:stop])

    def get(self, keys: Array) -> tuple[IntMatrix, Flags]:
        """The row of each key, and whether it has one."""
        rows = self._blanks(keys)
        rows[:, -1] = np.arange(len(rows))
        rows = in_order(rows, self.keys)  # so that each leaf and run is gone through once
        places = np.empty(len(rows), np.int64)
        places[rows[:, -1]] = np.arange(len(rows))
        rows[:, -1] = DELETED
        if len(self.numbers) and len(rows):
            self._look_up(rows)
        for run in self._sorted_runs():
            overlay(run, self.keys, rows)
        rows = rows.take(places, axis=0)
        return rows, rows[:, -1] != DELETED

    def scan(self, start: tuple[int, ...] = (), step: int = 1 << 16) -> Iterator[IntMatrix]:
        """The rows from key `start` on, in order, in pieces that begin near `step` rows."""
        return self._pieces(np.array([start or [DELETED] * self.keys]), None, step)

    def _pieces(self, low: IntMatrix, high: IntMatrix | None, step: int) -> Iterator[IntMatrix]:
        """`scan` from `low` up to `high`, which is a leaf's first key, or with None to the end."""
        while True:
            runs = [run[ranks(run, low, self.keys)[0] :] for run in self._sorted_runs()]
            first = max(int(self._leaf_of(low)[0]), 0)
            end = len(self.numbers) if high is None else int(self._leaf_of(high)[0])
            end = min(first + step // 1024 + 1, end)
            stored = unpack(self._read(np.arange(first, end)), self.columns)
            sources = [stored[ranks(stored, low, self.keys)[0] :], *runs]
            stops = [run[step, : self.keys].tolist() for run in runs if len(run) > step]
            stops += self.firsts[end : end + 1].tolist()
            if stops:
                low = np.array([min(stops)])
                sources = [rows[: ranks(rows, low, self.keys)[0]] for rows in sources]
            rows = sources.pop()
            for older in reversed(sources):  # the shortest first, so that long ones move once
                rows = merged(older, rows, self.keys)
            if len(rows := undeleted(rows)):
                yield rows
            if not stops or (high is not None and (low == high).all()):
                return
            step = min(2 * step, max(step, 1 << 16))

    def _touched(self, runs: list[IntMatrix]) -> list[list[int]]:
        """The first and end of each stretch of leaves that the runs change."""
        touched = np.zeros(max(len(self.numbers), 1), np.bool_)
        for run in runs:
            touched |= np.diff(np.r_[0, ranks(run, self.firsts[1:], self.keys), len(run)]) > 0
        if len(self.numbers):  # a thin leaf joins its touched neighbour
            beside = np.r_[False, touched[:-1]] | np.r_[touched[1:], False]
            touched |= beside & (self.sizes < PAGE_BYTES // 2)
        edges = np.flatnonzero(np.diff(np.r_[False, touched, False]))
        return list(edges.reshape(-1, 2).tolist())

    def flush(self) -> None:
        """Merge piece by piece, so that the changes are never held twice."""
        if not (runs := self._sorted_runs()):
            return
        parts, done = [], 0
        for first, end in self._touched(runs):
            parts.append(
                (self.firsts[done:first], self.numbers[done:first], self.sizes[done:first])
            )
            low = self.firsts[first : first + 1] if first else np.full((1, self.keys), DELETED)
            high = self.firsts[end : end + 1] if end < len(self.firsts) else None
            parts += map(self._write, self._pieces(low, high, _FLUSH_ROWS))
            done = end
        parts.append((self.firsts[done:], self.numbers[done:], self.sizes[done:]))
        self.firsts, self.numbers, self.sizes = map(np.concatenate, zip(*parts, strict=True))
        self.last = max(self.last, *(run[-1, : self.keys].tolist() for run in runs))
        self._runs = []

    def _write(self, rows: IntMatrix) -> tuple[IntMatrix, Ints, Ints]:
        leaves, sizes = pack(rows)
        used = zip(leaves.view(np.uint8), sizes.tolist(), strict=True)
        numbers = np.array([self.pages.write(leaf.data[:size]) for leaf, size in used])
        return rows[np.cumsum(leaves[:, 0]) - leaves[:, 0], : self.keys], numbers, sizes
