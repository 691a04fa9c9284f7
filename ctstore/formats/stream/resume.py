"""Exactly once: which rows the store has had already, and how far the input has got."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from ctstore.arrays import Flags
from ctstore.errors import DataError, UsageError
from ctstore.formats.columns import cells
from ctstore.formats.columns.layout import Layout, column
from ctstore.formats.draft import NO_EVENT, Draft
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Table

Sources = Mapping[str, Mapping[str, Any]]
_NONE = np.iinfo(np.int64).min


class Bookmark:
    """This one keeps no place: every row is new."""

    def seen(self, table: Table, draft: Draft, layout: Layout) -> Flags | None:
        """The rows that the store has had already."""
        return None

    def advance(self, table: Table, layout: Layout, rows: int) -> Sources | None:
        """The place after the first rows of this table."""
        return None

    def finish(self) -> None:
        """The input has ended."""


class Replay(Bookmark):
    """For an input that always starts from its beginning: a count of rows and their hash."""

    def __init__(self, name: str, stored: Mapping[str, Any]) -> None:
        self.name = name
        self.stored_rows, self.stored_hash = stored.get("rows", 0), stored.get("sha256")
        self.rows = 0
        self.hash = hashlib.sha256()
        self._hashed = 0  # rows of the current table

    def seen(self, table: Table, draft: Draft, layout: Layout) -> Flags | None:
        self._hashed = 0
        old = min(self.stored_rows - self.rows, len(table))
        if old <= 0:
            return None
        self._absorb(table, old)
        if self.rows == self.stored_rows and self.hash.hexdigest() != self.stored_hash:
            raise self._different(f"its first {self.rows:,} rows differ from those stored")
        return np.arange(len(table)) < old

    def advance(self, table: Table, layout: Layout, rows: int) -> Sources | None:
        self._absorb(table, rows)
        if self.rows <= self.stored_rows:
            return None
        return {self.name: {"rows": self.rows, "sha256": self.hash.hexdigest()}}

    def finish(self) -> None:
        if self.rows < self.stored_rows:
            raise self._different(f"it has {self.rows:,} rows, and {self.stored_rows:,} are stored")

    def _absorb(self, table: Table, rows: int) -> None:
        if rows > self._hashed:
            if not self.rows:
                self.hash.update(table.heading())
            self.hash.update(b"\n".join([*table.records()[self._hashed : rows], b""]))
            self.rows += rows - self._hashed
            self._hashed = rows

    def _different(self, how: str) -> DataError:
        return DataError(f"this is not the input that was stored as source {self.name!r}: {how}")


class Offsets(Bookmark):
    """For a feed that resumes in mid-stream: the highest offset so far."""

    def __init__(self, name: str, stored: Mapping[str, Any]) -> None:
        self.name = name
        self.last = stored.get("offset", _NONE)
        self._highest = np.empty(0, np.int64)

    def seen(self, table: Table, draft: Draft, layout: Layout) -> Flags | None:
        given = column(table, layout.offset or "")
        whole = given if given.dtype.is_integer() else cells.as_text(given)
        values = whole.cast(pl.Int64, strict=False)
        unread = values.is_null().to_numpy()
        reason = "an offset must be a whole number"
        draft.blame(unread & (draft.kinds != NO_EVENT), reason, layout.offset)
        draft.kinds[unread] = NO_EVENT  # a replay could not tell that it has had this row
        offsets = values.fill_null(_NONE).to_numpy()
        self._highest = np.maximum.accumulate(np.concatenate([[self.last], offsets]))
        seen: Flags = (offsets <= self._highest[:-1]) & ~unread
        return seen

    def advance(self, table: Table, layout: Layout, rows: int) -> Sources | None:
        before, self.last = self.last, int(self._highest[rows])
        if self.last == before:
            return None
        return {self.name: {"column": layout.offset, "offset": self.last}}


def bookmark(options: ReadOptions, sources: Sources) -> Bookmark:
    name = options.source or options.offset_column
    if name is None:
        return Bookmark()
    stored = sources.get(name, {})
    if stored and ("offset" in stored) != bool(options.offset_column):
        how = "with" if "offset" in stored else "without"
        raise UsageError(f"source {name!r} was stored {how} --offset-column, and must stay so")
    return (Offsets if options.offset_column else Replay)(name, stored)
