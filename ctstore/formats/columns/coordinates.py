"""Which columns are the coordinates."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from ctstore.errors import DataError, UsageError
from ctstore.formats.columns import cells
from ctstore.formats.columns.layout import Columns, Layout, column, is_bookkeeping, lacking
from ctstore.formats.names import Names, geographic, listed
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Table, Unsettled
from ctstore.formats.words import DATE_LIKE
from ctstore.schema import Schema

SURE_LEAD = 1_000  # a column with this much more text than numbers is text for good


class Chooser:
    """Fills in a layout's coordinates. `final` says that no more rows will be shown."""

    def __init__(
        self, sample: Sequence[Table], layout: Layout, options: ReadOptions, final: bool
    ) -> None:
        self.sample, self.layout, self.options, self.final = sample, layout, options, final
        self.columns = Columns(sample)
        self.widths = {name: self._width(name) for name in self.columns.all}
        barred = layout.others | set(self.columns.all_asked(options.exclude, "--exclude"))
        if options.no_id:
            barred.add(self.columns.ours("id") or "")
        self.free = [
            name
            for name in self.columns.all
            if name not in barred and not is_bookkeeping(name, layout, self.columns)
        ]
        self.asked = self.columns.all_asked(options.columns, "--columns")
        # An array's columns have no names, whatever its one column of vectors is called.
        self.named = sample[0].named and [n for n in self.free if self.widths[n]] != ["point"]

    def for_new_store(self, metric: str) -> None:
        chosen = self.asked
        if metric == "haversine":
            pair = geographic(chosen or self.free)
            if not pair and not chosen and self.named and not any(self.widths.values()):
                raise UsageError(
                    "haversine finds no columns named like latitude and longitude among "
                    f"{listed(self.free)}: name them with --columns, latitude first"
                )
            chosen = pair if pair and len(chosen) <= 2 else chosen
        self._take(chosen or self._numeric())

    def for_store(self, schema: Schema) -> None:
        """By name where both sides have names, and otherwise by position."""
        self._take(self.asked)
        labels = Names(self.layout.labels) if self.asked else self.columns
        found = [labels.find(name) for name in schema.columns]
        if all(name in self.widths for name in found) and len(set(found)) == schema.dim:
            if self.asked and len(self.asked) != schema.dim:
                raise UsageError(f"this store's coordinates are {listed(schema.columns)}")
            return self._take([name for name in found if name])
        if not self.asked:
            vectors = [name for name in self.free if self.widths[name]]
            if schema.named and self.named and not vectors:
                absent = zip(schema.columns, found, strict=True)
                raise lacking(self.columns, [name for name, match in absent if not match])
            exact = len(self.free) == schema.dim and not vectors and not self.named
            self._take(self.free if exact else self._numeric())
        if len(self.layout.labels) != schema.dim:
            raise DataError(
                f"{self.columns.source} has {len(self.layout.labels)} coordinates "
                f"({listed(self.layout.labels)}), and this store's points have {schema.dim}"
                + (" (see --no-id)" if self.layout.id and not self.named else "")
            )
        return None

    def _take(self, names: Sequence[str]) -> None:
        self.layout.coordinates = {name: self.widths[name] for name in names}

    def _width(self, name: str) -> int | None:
        """The usual length of a column's vectors, or None if it holds none."""
        lengths: list[int] = []
        for table in self.sample:
            values = column(table, name)
            if cells.is_vector(values) or values.dtype == pl.Object:
                lengths += [len(v) for v in values.drop_nulls().head(50).to_list() if _is_vector(v)]
        return max(lengths, key=lengths.count, default=None)

    def _numeric(self) -> list[str]:
        if vectors := [name for name in self.free if self.widths[name]]:
            return vectors
        self.layout.inferred = True
        chosen = [name for name in self.free if self._is_numeric(name)]
        if not chosen:
            for table in self.sample:
                if table.faults:
                    raise DataError(table.explain(*min(table.faults.items())))
            raise (DataError if self.final else Unsettled)(
                f"{self.columns.source} has no numeric column among {listed(self.columns.all)} "
                "(see --columns and --delimiter)"
            )
        return chosen

    def _is_numeric(self, name: str) -> bool:
        """Whether a column has at least as many numbers as other cells."""
        values = [column(table, name) for table in self.sample]
        if any(part.dtype.is_temporal() or part.dtype == pl.Boolean for part in values):
            return False
        verdicts = pl.concat([cells.numberness(part) for part in values]).drop_nulls()
        count = int(verdicts.sum())
        lead = len(verdicts) - 2 * count
        if count and lead <= 0:
            return not self._is_typed_text(values)
        unnamed = name.startswith("Unnamed: ") or (not self.named and name == self.columns.all[-1])
        if not self.final and not unnamed and (verdicts.is_empty() or self._may_be_typos(values)):
            raise Unsettled(
                f"the first rows of {self.columns.source} do not show whether column {name!r} "
                "is a coordinate: give --columns, or leave it out with --exclude"
            )
        if lead < SURE_LEAD:
            self.layout.watched[name] = lead
        return False

    def _is_typed_text(self, values: list[pl.Series]) -> bool:
        """Where numbers have a type of their own, digits held as text are codes, such as zips."""
        if self.sample[0].unit == "line" or any(part.dtype != pl.String for part in values):
            return False
        return any(dtype.is_numeric() for dtype in self.sample[0].frame.select(self.free).dtypes)

    def _may_be_typos(self, values: list[pl.Series]) -> bool:
        """Whether the few cells that a slow pipe has shown could be mistyped numbers."""
        texts = pl.concat([cells.as_text(part) for part in values]).drop_nulls()
        return (
            self.sample[-1].hurried
            and len(texts) < 10
            and all(
                re.fullmatch(r"[-+]?(\w?\d*\.\d|\d+\.)\w{0,8}|\d+[^\d\s]\d?", text)
                and not re.match(DATE_LIKE + r"\d", text)
                for text in texts
            )
        )


def _is_vector(value: object) -> bool:
    is_list = isinstance(value, list | tuple | np.ndarray)
    return is_list and any(isinstance(x, int | float | np.number) for x in value)  # type: ignore[attr-defined]
