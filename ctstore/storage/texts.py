"""Values of any length by rising number, kept in msgpack groups."""

from collections.abc import Callable, Sequence
from typing import Any

import msgpack
import numpy as np

from ctstore.arrays import Array, Flags, IntMatrix, Ints, grown
from ctstore.storage.files import damage
from ctstore.storage.pages import Pages, page_count, spans

_GROUP_ROWS = 512
_GROUP = np.dtype([(name, "i8") for name in ("first", "page", "size", "count", "live")])

Columns = Sequence[Sequence[Any]]


class Texts:
    def __init__(self, pages: Pages, width: int) -> None:
        self.pages, self.width = pages, width
        self._groups, self._count = np.zeros(0, _GROUP), 0
        self._numbers: list[int] = []  # too few for a group yet
        self._columns: list[list[Any]] = [[] for _ in range(width)]

    @property
    def groups(self) -> Array:
        return self._groups[: self._count]

    def catalog(self) -> IntMatrix:
        return self.groups.view(np.int64).reshape(-1, _GROUP.itemsize // 8)

    def load(self, catalog: IntMatrix) -> None:
        self._groups, self._count = catalog.view(_GROUP).reshape(-1), len(catalog)

    def page_numbers(self) -> Ints:
        return spans(self.groups["page"], page_count(self.groups["size"]))

    def append(self, numbers: Ints, columns: Columns) -> None:
        self._numbers += numbers.tolist()
        for waiting, column in zip(self._columns, columns, strict=True):
            waiting += column
        if len(self._numbers) >= _GROUP_ROWS:
            self._write(len(self._numbers) // _GROUP_ROWS * _GROUP_ROWS)

    def _write(self, count: int) -> None:
        for start in range(0, count, _GROUP_ROWS):
            part = slice(start, min(start + _GROUP_ROWS, count))
            first, rows = self._numbers[start], part.stop - start
            offsets = [number - first for number in self._numbers[part]]
            data = msgpack.packb([offsets, *(column[part] for column in self._columns)])
            self._add_group((first, self.pages.write(data), len(data), rows, rows))
        for waiting in (self._numbers, *self._columns):
            del waiting[:count]

    def _add_group(self, group: Any) -> None:
        self._groups = grown(self._groups, self._count + 1)
        self._groups[self._count] = group
        self._count += 1

    def _read(self, group: Any) -> tuple[Ints, Columns]:
        offsets, *columns = msgpack.unpackb(self.pages.read(int(group["page"]), int(group["size"])))
        return np.array(offsets) + group["first"], columns

    def _group_of(self, numbers: Ints) -> Ints:
        """The waiting rows count as one more group."""
        return np.searchsorted(np.r_[self.groups["first"], self._numbers[:1]], numbers, "right") - 1

    def get(self, numbers: Ints) -> list[list[Any]]:
        found = np.empty((self.width, len(numbers)), object)
        group_of = self._group_of(numbers)
        order = np.argsort(group_of, kind="stable")
        groups, starts = np.unique(group_of[order], return_index=True)
        for group, wanted in zip(groups.tolist(), np.split(order, starts[1:]), strict=False):
            stored = 0 <= group < self._count
            held, columns = (
                self._read(self.groups[group])
                if stored
                else (np.array(self._numbers), self._columns)
            )
            places = np.searchsorted(held, numbers[wanted])
            if places.max() >= len(held) or (held[places] != numbers[wanted]).any():
                raise damage("a point's text is missing")
            for j, column in enumerate(columns):
                found[j, wanted] = np.array(column, object)[places]
        return found.tolist()

    def forget(self, numbers: Ints) -> None:
        groups = self._group_of(numbers)
        np.subtract.at(self.groups["live"], groups[groups < self._count], 1)

    def flush(self, is_live: Callable[[Ints], Flags]) -> None:
        """Write the waiting rows, drop dead groups, and join thin ones to their neighbours."""
        groups = self.groups[self.groups["live"] > 0]
        thin = np.r_[False, groups["live"] < _GROUP_ROWS // 2, bool(self._numbers)]
        rewritten = thin[1:-1] & (thin[:-2] | thin[2:] | (2 * groups["live"] < groups["count"]))
        numbers, columns = np.array(self._numbers, np.int64), self._columns
        self._numbers, self._columns, self._count = [], [[] for _ in columns], 0

        def keep_live(numbers: Ints, columns: Columns) -> None:
            live = np.flatnonzero(is_live(numbers))
            self.append(numbers[live], [[column[i] for i in live.tolist()] for column in columns])

        for group, rewrite in zip(groups, rewritten.tolist(), strict=True):
            if rewrite:
                keep_live(*self._read(group))
            else:
                self._write(len(self._numbers))
                self._add_group(group)
        keep_live(numbers, columns)
        self._write(len(self._numbers))
