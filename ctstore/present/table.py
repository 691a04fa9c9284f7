"""Sheets as aligned text."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from ctstore.arrays import Array
from ctstore.formats.csvtext import time_texts
from ctstore.present.sheet import Sheet
from ctstore.present.text import clipped, printable, width

_GAP = "  "
_WIDEST_CELL = 40
_PART_ROWS = 1 << 17  # the first part settles the layout


def float_format(values: Array) -> str:
    """One format for a column: exact if that is short, else about six significant digits."""
    values = values[np.isfinite(values) & (values != 0)]
    values = values[:: len(values) // 2000 + 1]
    if not len(values):
        return ".0f"
    sizes, spread = np.abs(values, dtype=np.float64), float(values.max()) - float(values.min())
    usual = float(np.sort(sizes)[(len(sizes) - 1) // 2])
    if usual < 1e-5 or sizes.max() >= 1e15:
        return ".6g"
    most = min(max(5 - math.floor(math.log10(min(usual, 100 * spread or usual))), 0), 12)
    for decimals in range(most + (3 if values.dtype == np.float64 else 0)):
        if (values.astype(np.float64).round(decimals).astype(values.dtype) == values).all():
            return f".{decimals}f"
    return f".{most}f"


def _cell(value: Any) -> str:
    return "" if value is None else clipped(printable(str(value)), _WIDEST_CELL)


@dataclass
class _Column:
    name: str
    heading: list[str]
    number_format: str | None  # None for text
    cell_width: int = 0

    @classmethod
    def of(cls, name: str, values: Any) -> "_Column":
        kind = values.dtype.kind if isinstance(values, np.ndarray) else "O"
        number_format = float_format(values) if kind == "f" else "d" if kind == "i" else None
        column = cls(name, [_cell(name)], number_format)
        if number_format and np.isfinite(values).any():  # the extremes are the widest
            finite = values[np.isfinite(values)]
            values = values if number_format == ".6g" else np.array([finite.min(), finite.max()])
        column.cell_width = max(map(width, column.cells(values)), default=0)
        return column

    @property
    def width(self) -> int:
        return max(self.cell_width, *map(width, self.heading))

    def fold(self) -> None:
        """Break the heading between words."""
        words = re.findall(r"[^_ ]+[_ ]*|[_ ]+", self.heading[0])
        most, self.heading = max([self.cell_width, *map(width, words)]), [""]
        for word in words:
            if width(self.heading[-1] + word) > most:
                self.heading.append("")
            self.heading[-1] += word
        self.heading = [line.strip() for line in self.heading]

    def cells(self, values: Any) -> list[str]:
        kind = values.dtype.kind if isinstance(values, np.ndarray) else "O"
        if kind in "if":
            number_format = self.number_format if kind == "f" else "d"
            return list(map(f"%{number_format}".__mod__, values.tolist()))
        return list(map(_cell, time_texts(values) if kind == "M" else values))

    def padded(self, cells: list[str]) -> list[str]:
        size, pad = self.width, str.rjust if self.number_format else str.ljust
        return [pad(c, size if c.isascii() else size + len(c) - width(c)) for c in cells]


def _layout(sheet: Sheet, room: int) -> tuple[list[_Column], str]:
    """The columns that fit, and a heading that stands for the rest."""
    every = sheet.columns()
    least, columns = len(sheet.ours()), list[_Column]()

    def used() -> int:
        return sum(column.width + len(_GAP) for column in columns) - len(_GAP)

    for name, values in every.items():
        columns.append(_Column.of(name, values))
        if len(columns) > least and sum(c.cell_width + len(_GAP) for c in columns) > room:
            break
    if used() > room:
        for column in columns:
            column.fold()
    while True:
        rest = f"… {len(every) - len(columns):,} more" if len(columns) < len(every) else ""
        if len(columns) == least or used() + len(rest and _GAP + rest) <= room:
            return columns, rest
        columns.pop()


def _headings(columns: list[_Column], rest: str) -> list[str]:
    height = max(len(column.heading) for column in columns)
    cells = [c.padded([""] * (height - len(c.heading)) + c.heading) for c in columns]
    lines = [_GAP.join(row) for row in zip(*cells, strict=True)]
    lines[-1] += _GAP + rest
    return [*map(str.rstrip, lines), _GAP.join("-" * column.width for column in columns)]


def table(sheets: Iterable[Sheet], room: int, most_rows: int | None = None) -> Iterator[str]:
    """Runs of lines, each line within `room` cells if the answer's own columns fit in that."""
    columns, left = list[_Column](), math.inf if most_rows is None else most_rows
    for part in chain.from_iterable(sheet.parts(_PART_ROWS) for sheet in sheets):
        shown, left = int(min(len(part), left)), left - len(part)
        if shown <= 0:
            continue
        part = part if shown == len(part) else next(part.parts(shown))
        if not columns:
            columns, rest = _layout(part, room)
            yield from _headings(columns, rest)
        values = part.columns()
        cells = [column.padded(column.cells(values[column.name])) for column in columns]
        yield "\n".join(_GAP.join(row).rstrip() for row in zip(*cells, strict=True))
    if left < 0:
        yield f"… {-left:,} more"


def aligned(pairs: Iterable[tuple[str, str]]) -> list[str]:
    """Names and values, in two columns."""
    pairs = [(printable(name), printable(value)) for name, value in pairs]
    size = max(width(name) for name, _ in pairs)
    return [name + " " * (size - width(name)) + _GAP + value for name, value in pairs]
