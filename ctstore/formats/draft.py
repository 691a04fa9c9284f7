"""Events before validation, and the validation that every kind of input goes through."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ctstore.arrays import Array, Bytes, Flags, Ints
from ctstore.events import DELETE_AT, INSERT, SKIP, Events
from ctstore.limits import MAX_CLOCK_LEAD_SECONDS
from ctstore.metric.validity import refusals
from ctstore.schema import Schema

NO_EVENT = 255  # the kind of a row that the store never sees
_YEAR_ONE = -62_135_596_800_000_000


class Fault(NamedTuple):
    reason: str
    column: str | None = None


@dataclass
class Draft:
    """The fields of `Events`, with NaN for a missing coordinate, and the rows at fault."""

    kinds: Bytes
    points: Array
    ids: Array | None = None
    times: Ints | None = None
    carried: Sequence[list[Any]] = ()
    faults: dict[int, Fault] = field(default_factory=dict)
    columns: Sequence[str] = ()  # what the input calls the coordinates

    def blame(self, rows: Flags, reason: str, column: str | None = None) -> None:
        """Mark rows as bad. A row keeps its first fault."""
        fault = Fault(reason, column)
        for row in np.flatnonzero(rows).tolist():
            self.faults.setdefault(row, fault)

    def events(self) -> Events:
        keep = self.kinds != NO_EVENT
        if keep.all():
            return Events(self.kinds, self.points, self.ids, self.times, self.carried)
        return Events(
            self.kinds[keep],
            self.points[keep],
            None if self.ids is None else self.ids[keep],
            None if self.times is None else self.times[keep],
            [list(compress(values, keep.tolist())) for values in self.carried],
        )


def screen(draft: Draft, schema: Schema, metric: str, missing: str = "skip") -> None:
    """Cast the points to the store's dtype, skip those with no position and blame the rest."""
    given = draft.points
    if given.dtype != schema.dtype:
        with np.errstate(over="ignore"):
            draft.points = given.astype(schema.dtype, order="C")
    elif not (given.flags.c_contiguous and given.flags.writeable):
        draft.points = given.copy()
    points, kinds, columns = draft.points, draft.kinds, draft.columns or schema.columns
    for row, column, reason in refusals(points, metric, schema.scale):
        if kinds[row] in (INSERT, DELETE_AT):
            if np.isinf(points[row, column]) and abs(float(given[row, column])) < 1e150:
                reason = "a float32 coordinate must lie within ±3.4e+38"
            draft.faults.setdefault(row, Fault(reason, columns[column] if column >= 0 else None))
    if points.size and np.isnan(points.min()):
        _skip_missing(draft, columns, missing)
    if draft.times is not None:
        _check_times(draft, draft.times, schema.time_columns)


def _skip_missing(draft: Draft, columns: Sequence[str], missing: str) -> None:
    holes = np.isnan(draft.points)
    lacking, kinds = holes.any(axis=1), draft.kinds
    reasons = {DELETE_AT: "a delete needs an id or every coordinate"}
    if missing == "stop":
        reasons[INSERT] = "a coordinate is missing"
    for kind, reason in reasons.items():
        for row in np.flatnonzero(lacking & (kinds == kind)).tolist():
            draft.faults.setdefault(row, Fault(reason, columns[int(holes[row].argmax())]))
    kinds[lacking & (kinds == INSERT)] = SKIP


def _check_times(draft: Draft, times: Ints, columns: Iterable[str]) -> None:
    column, placed = next(iter(columns), None), draft.kinds == INSERT
    latest = int((time.time() + MAX_CLOCK_LEAD_SECONDS) * 1e6)
    draft.blame(placed & (times > latest), "this time is more than a day in the future", column)
    draft.blame(placed & (times < _YEAR_ONE), "the time is missing or before the year 1", column)
