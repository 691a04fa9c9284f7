"""CSV and its kin. Each block takes the quickest of three paths that reads it rightly:
polars straight to floats, polars as text, or line by line.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from ctstore.arrays import Flags
from ctstore.errors import DataError
from ctstore.formats.draft import Fault
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Reader, Table
from ctstore.formats.text.dialect import Dialect, sniff
from ctstore.formats.text.feed import Feed, Note, line_count
from ctstore.formats.text.fields import BLANKS, WIDE_BLANKS, Record, records, split


@dataclass(kw_only=True)
class TextTable(Table):
    dialect: Dialect
    block: bytes | list[bytes]  # a row on each line, or each row's text

    @cached_property
    def _records(self) -> list[bytes]:
        return self.block.splitlines() if isinstance(self.block, bytes) else self.block

    def heading(self) -> bytes:
        return self.dialect.header.raw.rstrip(b"\r\n") + b"\n" if self.dialect.header else b""

    def records(self) -> Sequence[bytes]:
        return self._records

    def _fields(self, row: int) -> list[str]:
        text = self._records[row].decode(errors="replace")
        return _fitted(split(text, self.dialect.delimiter) or [], self.dialect)

    def value(self, row: int, column: str) -> Any:
        return dict(zip(self.dialect.names, self._fields(row), strict=False)).get(column)

    def short(self, rows: Flags, used: Sequence[str]) -> dict[int, Fault]:
        names = self.dialect.names
        aligned = self.dialect.delimiter in (BLANKS, WIDE_BLANKS)  # any field may be the lost one
        needed = len(names) if aligned else 1 + max(map(names.index, used), default=0)
        faults = {}
        unfilled = self.frame[names[needed - 1]].is_null().to_numpy()
        for row in np.flatnonzero(rows & unfilled).tolist():
            if row not in self.faults and (count := len(self._fields(row))) < needed:
                reason = f"this row has {count} fields, where the table has {len(names)}"
                faults[row] = Fault(reason, names[count])
        return faults


class DelimitedReader(Reader):
    def __init__(self, feed: Feed, options: ReadOptions, note: Note) -> None:
        super().__init__(options.decimal)
        self.feed, self.options, self.note = feed, options, note

    def __iter__(self) -> Iterator[Table | None]:
        feed = self.feed
        while (dialect := self._sniff()) is None:
            if feed.last:
                return
            feed.want_more()
            yield None
        self.dialect = dialect
        while not feed.done:
            data = feed.peek()
            table = (self._by_polars(data) or self._by_line(data)) if data else None
            yield table or None

    def _sniff(self) -> Dialect | None:
        feed = self.feed
        data = feed.peek()
        try:
            dialect = sniff(data, self.options, not feed.hurried)
        except DataError as error:
            raise DataError(f"{feed.input.name}: {error}") from None
        if dialect is not None:
            above = data.splitlines(keepends=True)[: dialect.start]
            feed.consume(b"".join(above), 0)
            feed.line += dialect.start
            titles = above[: dialect.header.line] if dialect.header else above
            if count := sum(bool(line.strip()) for line in titles):
                self.note(f"{feed.input.name}: passed over {count} line(s) above the table")
        return dialect

    def _table(self, frame: pl.DataFrame, lines: Any, block: bytes | list[bytes]) -> TextTable:
        return TextTable(
            frame,
            self.feed.input.name,
            self.feed.line + np.asarray(lines, np.int64),
            named=self.dialect.header is not None,
            hurried=self.feed.hurried,
            unit="line",
            untyped=True,
            dialect=self.dialect,
            block=block,
        )

    def _by_polars(self, data: bytes) -> TextTable | None:
        """The block if it is regular: a row on each line, and nothing that needs a closer look."""
        text, quoted, count = self._regular(data), b'"' in data, line_count(data)
        if text is None:
            return None
        frame = self._parse(text, self.floats) if self._floats_are_safe(data) else None
        if frame is None:
            header = self.dialect.header
            repeated = header is not None and header.raw.strip() in data
            frame = None if repeated else self._parse(text, ())
        if frame is None or frame.height != count:
            return None
        if (frame := _stripped(frame, text, quoted)) is None:
            return None
        lines, block = np.arange(count), data
        if all(frame.null_count().row(0)):  # there may be blank lines
            empty = frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true()
            raw = data.splitlines() if len(empty) else []
            blank = " " if self.dialect.delimiter == "\t" else " \t"
            if blanks := [row for row in empty if not raw[row].strip(blank.encode())]:
                lines = np.delete(lines, blanks)
                frame, block = frame[lines], b"\n".join(raw[row] for row in lines.tolist())
        table = self._table(frame, lines, block)
        self.feed.consume(data, count)
        return table

    def _regular(self, data: bytes) -> bytes | None:
        delimiter = self.dialect.delimiter
        remarks = (b"#", b"```", b"// ", b"% ")
        if b"\r" in data and b'"' not in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if delimiter == BLANKS:
            if b'"' in data and (b"\t" in data or b"  " in data):
                return None
            data = data.replace(b"\t", b" ")
            while b"  " in data:
                data = data.replace(b"  ", b" ")
            data = data.replace(b" \n", b"\n").replace(b"\n ", b"\n").removeprefix(b" ")
        present = [mark for mark in remarks if mark[:1] in data]
        if any(re.search(rb"\n[ \t]*" + mark, b"\n" + data) for mark in present):
            return None
        strange = b"\x1a" in data or b"\0" in data or (b"\xef" in data and b"\xef\xbb\xbf" in data)
        return None if delimiter == WIDE_BLANKS or strange else data

    def _floats_are_safe(self, data: bytes) -> bool:
        """polars takes a point for a decimal mark even where that is the comma."""
        return bool(self.floats) and (self.numerals.decimal == "." or b"." not in data)

    def _parse(self, text: bytes, floats: Sequence[str]) -> pl.DataFrame | None:
        names, delimiter = self.dialect.names, self.dialect.delimiter
        schema = dict.fromkeys(names, pl.String) | dict.fromkeys(floats, pl.Float64)
        # A first line of our own fixes the width, and stops polars from seeing "x^" as zlib.
        first = delimiter.join("0" * len(names)).encode() + b"\n"
        try:
            return pl.read_csv(
                first + text,
                has_header=False,
                schema=schema,
                separator=delimiter,
                decimal_comma=self.numerals.decimal == "," and delimiter != ",",
            ).slice(1)
        except pl.exceptions.PolarsError:
            return None

    def _by_line(self, data: bytes) -> TextTable | None:
        dialect, width = self.dialect, len(self.dialect.names)
        found = list(records(data, dialect.delimiter, dialect.is_comment, self.feed.last))
        if not found:
            self.feed.want_more()
            return None
        kept = [r for r in found if (r.fields or r.fault) and not _repeats_header(r, dialect)]
        rows, faults = [], {}
        for at, record in enumerate(kept):
            fields = _fitted(record.fields, dialect)
            if record.fault:
                faults[at] = Fault(record.fault)
            elif len(fields) > width:
                faults[at] = Fault(
                    f"this row has {len(fields)} fields, where the table has {width}; "
                    f"the first extra one is {fields[width]!r:.60}"
                )
            rows.append(fields[:width] + [""] * (width - len(fields)))
        frame = pl.DataFrame(rows, dict.fromkeys(dialect.names, pl.String), orient="row")
        raw = [record.raw.rstrip(b"\r\n") for record in kept]
        table = self._table(frame.select(_EMPTY_IS_NULL), [r.line for r in kept], raw)
        table.faults = faults
        self.feed.consume(b"".join(r.raw for r in found), found[-1].line + found[-1].lines)
        return table


_EMPTY_IS_NULL = pl.col(pl.String).replace("", None)


def _stripped(frame: pl.DataFrame, text: bytes, quoted: bool) -> pl.DataFrame | None:
    """Without the blanks around cells; or None where quotes might mean them to be kept."""
    cells = pl.col(pl.String)
    if pl.String not in frame.dtypes:
        return frame
    if quoted:
        doubtful = cells.str.contains(r"^\s|\s$|\r").any()
        return None if any(frame.select(doubtful).row(0)) else frame.with_columns(_EMPTY_IS_NULL)
    if b" " in text or b"\t" in text or not text.isascii():
        return frame.with_columns(cells.str.strip_chars().replace("", None))
    return frame


def _repeats_header(record: Record, dialect: Dialect) -> bool:
    """Whether a header came again, as it does when files are joined by `cat`."""
    header = dialect.header
    wordy = header is not None and any(map(str.isalpha, "".join(header.fields[:9])))
    return (
        header is not None and record.fields == header.fields and wordy and header.fields != ["id"]
    )


def _fitted(fields: list[str], dialect: Dialect) -> list[str]:
    """A long row without the empty fields at its end, or the tabs that only align it."""
    width = len(dialect.names)
    if len(fields) <= width:
        return fields
    filled = list(filter(None, fields))
    if dialect.delimiter == "\t" and len(filled) == width:
        return filled
    return fields if any(fields[width:]) else fields[:width]
