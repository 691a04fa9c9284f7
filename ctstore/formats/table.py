"""A block of an input's rows, as columns, and what a reader of such blocks offers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ctstore.arrays import Flags, Ints
from ctstore.errors import DataError
from ctstore.formats.draft import Fault
from ctstore.formats.numerals import Numerals

PATIENCE_SECONDS = 3.0  # how long a slow pipe may take to settle a question


class Unsettled(DataError):
    """The rows so far leave a question open, which more rows might answer."""


@dataclass
class Table:
    frame: pl.DataFrame
    source: str
    places: Ints  # the line or row number of each row
    named: bool = True
    faults: dict[int, Fault] = field(default_factory=dict)
    hurried: bool = False  # cut short by a quiet pipe
    unit: str = "row"
    untyped: bool = False  # every cell was text, so 7 and "7" look alike

    def __len__(self) -> int:
        return self.frame.height

    def heading(self) -> bytes:
        """What goes above the `records` in a file of them."""
        return b""

    def records(self) -> Sequence[bytes]:
        """Each row as the input had it, whatever block it came in, with no line end."""
        return self.frame.write_ndjson().encode().splitlines()

    def short(self, rows: Flags, used: Sequence[str]) -> dict[int, Fault]:
        """Those of the rows that stop before one of the used columns."""
        return {}

    def value(self, row: int, column: str) -> Any:
        return self.frame[column][row]

    def explain(self, row: int, fault: Fault) -> str:
        place = f"{self.source}, " * bool(self.source) + f"{self.unit} {self.places[row]}"
        if fault.column is not None:
            place += f", column {fault.column!r}"
            value = self._element(row, fault.column)
            if not isinstance(value, pl.Series):
                place += ", no value" if value is None else f", value {str(value)[:60]!r}"
        return f"{place}: {fault.reason}"

    def _element(self, row: int, column: str) -> Any:
        if column in self.frame.columns:
            return self.value(row, column)
        vector, _, index = column.removesuffix("]").rpartition("[")
        values = self.frame[vector][row] if vector in self.frame.columns else None
        return values[int(index)] if isinstance(values, pl.Series) else None


class Reader:
    """Cuts an input into tables. It yields None now and then while a pipe is quiet."""

    def __init__(self, decimal: str | None = None) -> None:
        self.numerals = Numerals(decimal, grouping=decimal is not None)
        # Set once the columns have roles: those that may be parsed straight to floats, and
        # those whose values must keep their types.
        self.floats: Sequence[str] = ()
        self.carried: Sequence[str] = ()

    def __iter__(self) -> Iterator[Table | None]:
        raise NotImplementedError
