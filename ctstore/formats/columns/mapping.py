"""The one path from tables, whatever their format, to drafts of events."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ctstore.arrays import Array, Flags
from ctstore.errors import DataError, UsageError
from ctstore.events import DELETE, DELETE_AT, INSERT
from ctstore.formats.columns import cells
from ctstore.formats.columns.coordinates import Chooser
from ctstore.formats.columns.layout import Columns, column, lacking, roles
from ctstore.formats.columns.times import hidden_dates, read_times
from ctstore.formats.columns.watch import Watch
from ctstore.formats.draft import NO_EVENT, Draft, Fault
from ctstore.formats.names import positional
from ctstore.formats.numerals import Numerals
from ctstore.formats.options import ReadOptions
from ctstore.formats.schemas import check_window, fitted, wrong_ids
from ctstore.formats.table import Table
from ctstore.schema import Schema
from ctstore.settings import Settings


class Mapper:
    """Settled by an input's first tables; raises `Unsettled` if they are too few.

    If those hold only deletes that need no coordinates, it is `provisional`: good for them alone.
    """

    def __init__(
        self,
        sample: Sequence[Table],
        schema: Schema | None,
        settings: Settings,
        options: ReadOptions,
        numerals: Numerals,
        final: bool = True,
    ) -> None:
        self.columns = Columns(sample)
        self.layout = layout = roles(self.columns, options, schema)
        self.schema, self.numerals = schema, numerals
        self.time_format = options.time_format or (schema.time_format if schema else None)
        self._watch = Watch(layout, self.columns.all, int(sample[-1].places[-1]))
        kinds = np.concatenate([layout.kinds(table) for table in sample])
        has_id = np.concatenate([self._ids(table)[1] for table in sample])
        inserts = kinds == INSERT
        located = (kinds == DELETE) & ~has_id & (schema is not None)
        self.provisional = not (inserts | located).any()
        if self.provisional:
            return
        chooser = Chooser(sample, layout, options, final)
        if schema is None:
            chooser.for_new_store(settings.metric)
            own_ids = bool(has_id[inserts].any())
            self.schema = fitted(self._new_schema(sample[0], chooser.named, own_ids), settings)
        else:
            chooser.for_store(schema)
            if inserts.any() and schema.time_columns and not layout.time:
                raise lacking(self.columns, schema.time_columns)
            check_window(schema, settings)
        self._check_times(sample[0], options)
        self._learn_numerals(sample)

    def _new_schema(self, table: Table, named: bool, own_ids: bool) -> Schema:
        layout = self.layout
        labels = tuple(layout.labels)
        types = [column(table, name).dtype for name in layout.coordinates]
        narrow = all(getattr(t, "inner", t) in (pl.Float32, pl.Float16) for t in types)
        if both := set(labels) & {*layout.carry, *layout.time} or set(layout.carry) & {
            *layout.time
        }:
            raise UsageError(f"column {min(map(str, both))!r} is given two roles")
        return Schema(
            labels if named else positional(len(labels)),
            named,
            "float32" if narrow else "float64",
            own_ids=own_ids,
            time_columns=tuple(layout.time),
            time_format=self.time_format,
            carry=tuple(filter(None, layout.carry)),
        )

    def _check_times(self, table: Table, options: ReadOptions) -> None:
        time = self.layout.time
        if options.time_format and not time:
            raise UsageError("--time-format needs --time-column")
        if len(time) != 1 or self.time_format:
            return
        if format := hidden_dates(column(table, time[0])):
            advice = f"give --time-format {format} for a date, or --time-format s for seconds"
            raise DataError(
                table.explain(0, Fault(f"this can be read two ways: {advice}", time[0]))
            )

    def _learn_numerals(self, sample: Sequence[Table]) -> None:
        rows = max(1, 200_000 // len(self.layout.coordinates))
        parts = [column(t, name).head(rows) for t in sample for name in self.layout.coordinates]
        texts = [part for part in parts if part.dtype == pl.String]
        if self.numerals.decimal is None and texts:
            self.numerals.learn(pl.concat(texts, rechunk=True))

    def draft(self, table: Table) -> Draft:
        layout = self.layout
        draft = Draft(layout.kinds(table), np.empty(0), faults=dict(table.faults))
        draft.columns = layout.labels
        if layout.op or layout.id:
            self._read_operations(table, draft)
        inserts = draft.kinds == INSERT
        placed = inserts | (draft.kinds == DELETE_AT)
        if layout.coordinates:
            used = [*layout.coordinates, *layout.time, *filter(None, [layout.id])]
            draft.faults = table.short(inserts, used) | draft.faults
            self._read_points(table, draft, placed)
            self._watch.check(table, draft)
        else:
            draft.points = np.zeros((len(table), self.schema.dim if self.schema else 0))
        if layout.time:
            self._read_times(table, draft)
        elif self.schema and self.schema.time_columns:
            draft.times = np.zeros(len(table), np.int64)
        draft.carried = [
            cells.carried(column(table, name), table.untyped) if name else [None] * len(table)
            for name in (layout.carry if self.schema else ())
        ]
        return draft

    def _ids(self, table: Table) -> tuple[Array | None, Flags, cells.Reasons]:
        if self.layout.id is None:
            return None, np.zeros(len(table), bool), {}
        return cells.identifiers(column(table, self.layout.id), table.untyped)

    def _read_operations(self, table: Table, draft: Draft) -> None:
        layout, kinds = self.layout, draft.kinds
        draft.ids, has_id, reasons = self._ids(table)
        filled = np.ones(len(table), bool)
        if not has_id.all():  # rows of bare delimiters are nothing
            filled = table.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_numpy()[:, 0]
            kinds[~filled] = NO_EVENT
        for row in np.flatnonzero((kinds == NO_EVENT) & filled).tolist():
            word = str(column(table, layout.op or "")[row]).lower()
            reason = "not an operation, such as insert or delete"
            if word in ("t", "truncate"):
                reason = "a truncate is not applied; to start afresh, ingest into a new store"
            draft.faults.setdefault(row, Fault(reason, layout.op))
        _blame(draft, reasons, layout.id)
        if self.schema is None:  # an empty store has no point to find at any coordinates
            draft.ids = np.zeros(len(table), np.int64) if draft.ids is None else draft.ids
            return
        kinds[(kinds == DELETE) & ~has_id] = DELETE_AT
        wrong = (kinds == INSERT) & (has_id != self.schema.own_ids)
        draft.blame(wrong, wrong_ids(self.schema.own_ids), layout.id)
        if table.untyped and not table.named and layout.id == "id":
            fraction = column(table, "id").str.contains(r"^[-+]?[0-9]*[.,][0-9]+$").fill_null(False)
            draft.blame(fraction.to_numpy(), "a fraction is no id: give --no-id", layout.id)

    def _read_points(self, table: Table, draft: Draft, placed: Flags) -> None:
        assert self.schema is not None
        if self.schema.own_ids and self.layout.id is None:
            draft.blame(draft.kinds == INSERT, wrong_ids(True) + " (see --id-column)")
        parts: list[pl.Series | Array] = []
        for name, width in self.layout.coordinates.items():
            if width is None:
                values, reasons = cells.numbers(column(table, name), self.numerals)
                parts.append(values)
            else:
                matrix, reasons = cells.vectors(column(table, name), width)
                parts.append(matrix)
            _blame(draft, {row: why for row, why in reasons.items() if placed[row]}, name)
        series = {str(j): part for j, part in enumerate(parts) if isinstance(part, pl.Series)}
        if len(series) == len(parts):
            draft.points = pl.DataFrame(series).to_numpy(order="c", writable=True)
        else:
            draft.points = np.column_stack([np.asarray(part) for part in parts])

    def _read_times(self, table: Table, draft: Draft) -> None:
        names = self.layout.time
        draft.times, unread = read_times([column(table, name) for name in names], self.time_format)
        if unread.any():
            placed = (draft.kinds == INSERT) & ~np.isnan(draft.points).any(axis=1)
            reason = "not an ISO 8601 or epoch time: give --time-format, such as '%d/%m/%Y %H:%M'"
            if self.time_format:
                reason = f"not a time in the format {self.time_format!r}"
            draft.blame(unread & placed, reason, names[0])


def _blame(draft: Draft, reasons: cells.Reasons, name: str | None) -> None:
    for row, reason in reasons.items():
        draft.faults.setdefault(row, Fault(reason, name))
