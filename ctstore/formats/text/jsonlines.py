"""JSON Lines, Debezium's change events, and a JSON array of records."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ctstore.errors import DataError
from ctstore.formats.draft import Fault
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Reader, Table
from ctstore.formats.text.feed import Feed, line_count
from ctstore.formats.values import frame_of

_ARRAY = re.compile(rb"((?:\s|(?://|#|```).*\n)*+\[)\s*[\[\]{]")
_VALUE = re.compile(r"[^\s,]")
_FIRST_ROWS = 2_000  # parsed one by one, to learn the keys and their types
_SMALL = 1 << 16  # bytes in a block that polars would not speed up


@dataclass(kw_only=True)
class JsonTable(Table):
    block: bytes | list[bytes]

    def records(self) -> Sequence[bytes]:
        return self.block.splitlines() if isinstance(self.block, bytes) else self.block


class JsonReader(Reader):
    def __init__(self, feed: Feed, options: ReadOptions) -> None:
        super().__init__(options.decimal or ".")
        self.numerals.grouping = options.decimal is not None
        self.feed, self.options = feed, options
        self._types: dict[str, Any] = {}
        self._flat = True

    def __iter__(self) -> Iterator[Table | None]:
        feed = self.feed
        while not (data := feed.peek()).strip(b"[ \t\r\n") and not feed.last:
            feed.want_more()
            yield None
        if opening := _ARRAY.match(data):
            feed.consume(opening[1], line_count(opening[1]))
            yield from self._array()
        while not feed.done:
            data = feed.peek()
            yield ((self._by_polars(data) or self._by_line(data)) if data else None) or None

    def _by_polars(self, data: bytes) -> Table | None:
        plain = self.floats and self._flat and not self.carried
        if not plain or len(data) < _SMALL or not data.startswith(b"{"):
            return None
        schema: dict[str, Any] = {
            name: pl.List(pl.Float64) if dtype == pl.List else pl.String
            for name, dtype in self._types.items()
        }
        schema |= {name: pl.Float64 for name in self.floats if schema[name] == pl.String}
        try:
            frame = pl.read_ndjson(data, schema=schema)
        except pl.exceptions.PolarsError:
            return None
        if frame.height != line_count(data) or self._has_new_keys(data):
            return None
        table = self._table(frame, range(frame.height), data)
        self.feed.consume(data, frame.height)
        return table

    def _has_new_keys(self, data: bytes) -> bool:
        """polars would drop them unseen. Each key in the text is followed by a colon."""
        text = pl.Series([data.decode(errors="replace")])
        known = [json.dumps(name, ensure_ascii=False) + ":" for name in self._types]
        found = text.str.find_many(pl.Series([known])).list.len()[0]
        return bool(found != text.str.count_matches(r'"\s*:')[0])

    def _by_line(self, data: bytes) -> Table:
        lines = data.splitlines(keepends=True)
        if not self._types:
            lines = lines[:_FIRST_ROWS]
        found = []
        for at, line in enumerate(lines):
            raw = line.strip().removeprefix(b"\xef\xbb\xbf")
            if raw and not raw.startswith((b"//", b"#", b"```")):
                try:
                    value = json.loads(raw.removesuffix(b",").decode())
                except (ValueError, RecursionError) as error:
                    shown = raw[:60].decode(errors="replace")
                    value = Fault(f"not JSON ({getattr(error, 'msg', error)}): {shown}")
                found.append((at, line.rstrip(b"\r\n"), value))
        table = self._from_values(found)
        self.feed.consume(b"".join(lines), len(lines))
        return table

    def _array(self) -> Iterator[Table | None]:
        feed, decoder = self.feed, json.JSONDecoder()
        while True:
            text = feed.peek().decode(errors="surrogateescape")
            found, at, line, failure = [], 0, 0, None
            while (start := _next_value(text, at)) < len(text) and text[start] != "]":
                try:
                    value, end = decoder.raw_decode(text, start)
                except (ValueError, RecursionError) as error:
                    failure = error
                    break
                raw = json.dumps(value).encode()
                found.append((line + text.count("\n", at, start), raw, value))
                line, at = line + text.count("\n", at, end), end
            closed = text[start : start + 1] == "]"
            table = self._from_values(found)
            feed.consume(text[: start + 1 if closed else at].encode(errors="surrogateescape"), line)
            yield table or None
            if closed:
                return
            if not found and feed.last:
                where = f"{feed.input.name}, line {feed.line + getattr(failure, 'lineno', 1) - 1}"
                raise DataError(f"{where}: not JSON ({getattr(failure, 'msg', 'no closing ]')})")
            if not found:
                feed.want_more()

    def _from_values(self, found: list[tuple[int, bytes, Any]]) -> Table:
        rows: list[dict[str, Any]] = []
        lines, raws, faults = [], [], {}
        for line, raw, value in found:
            if (row := self._row(value)) is not None:
                if isinstance(row, Fault):
                    faults[len(rows)], row = row, {}
                rows.append(row)
                lines.append(line)
                raws.append(raw)
        keys = {**self._types, **{key: None for row in rows for key in row}} or {"point": None}
        frame = frame_of({key: [row.get(key) for row in rows] for key in keys})
        for name, dtype in frame.schema.items():
            if rows and self._types.get(name) != pl.List:
                self._types[name] = dtype.base_type()
        table = self._table(frame, lines, raws)
        table.faults = faults
        return table

    def _row(self, value: Any) -> dict[str, Any] | Fault | None:
        """A record's fields by name, or None for a tombstone."""
        if isinstance(value, dict) and "payload" in value and value.keys() <= {"schema", "payload"}:
            value, self._flat = value["payload"], False
        if value is None or isinstance(value, Fault):
            return value
        if isinstance(value, list):
            self._flat = False
            return {"point": value}
        if not isinstance(value, dict):
            return Fault(f"a record must be an object or a list of numbers, not {value!r:.60}")
        states = "before" in value or "after" in value
        if "op" in value and (states or (value["op"] in ("t", "m") and "source" in value)):
            self._flat = False
            return self._change(value)
        if dict in map(type, value.values()):
            self._flat = False
            return _flattened(value)
        return value

    def _change(self, envelope: dict[str, Any]) -> dict[str, Any] | Fault:
        state = envelope.get("before" if envelope["op"] == "d" else "after") or {}
        if not isinstance(state, dict):
            return Fault("before and after must be objects")
        options = self.options
        asked = (*options.carry, options.offset_column)
        around = _flattened({k: v for k, v in envelope.items() if k not in ("before", "after")})
        row = {k: v for k, v in around.items() if k in asked or k.startswith(("ts_", "source.ts_"))}
        keyed = options.id_column or options.no_id or any(k.lower() == "id" for k in state)
        if state and not keyed:
            return Fault("this change has no id field: name its key with --id-column")
        return row | _flattened(state) | {"__op": envelope["op"]}

    def _table(self, frame: pl.DataFrame, lines: Any, block: bytes | list[bytes]) -> JsonTable:
        places = self.feed.line + np.asarray(lines, np.int64)
        name, hurried = self.feed.input.name, self.feed.hurried
        return JsonTable(frame, name, places, hurried=hurried, unit="line", block=block)


def _next_value(text: str, at: int) -> int:
    found = _VALUE.search(text, at)
    return found.start() if found else len(text)


def _flattened(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in record.items():
        if isinstance(value, dict) and prefix.count(".") < 8:
            flat |= _flattened(value, f"{prefix}{key}.")
        else:
            flat[prefix + key] = value
    return flat
