"""The small inputs of other commands: points to ask about, ids and centers."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ctstore.arrays import Array, Matrix
from ctstore.errors import DataError
from ctstore.formats.columns import cells
from ctstore.formats.columns.drafting import settled
from ctstore.formats.columns.layout import column
from ctstore.formats.columns.mapping import Mapper
from ctstore.formats.draft import Fault, screen
from ctstore.formats.escapes import unguarded_name
from ctstore.formats.ids import id_array
from ctstore.formats.inputs import Given, Input
from ctstore.formats.names import OURS, Names, listed
from ctstore.formats.numerals import Numerals
from ctstore.formats.options import ReadOptions
from ctstore.formats.readers import open_reader
from ctstore.formats.table import Table
from ctstore.formats.text.feed import as_utf8
from ctstore.formats.text.trial import is_remark
from ctstore.schema import Schema
from ctstore.settings import Settings

_DEFAULTS = ReadOptions()
_TITLES = 30  # lines in which to look for a header


class Points(NamedTuple):
    ids: Array | None  # None in an object array stands for a row with no id
    points: Matrix


class Centers(NamedTuple):
    """At least one is given. Where both are, they match row for row."""

    ids: Array | None  # None in an object array stands for a center with no id
    points: Matrix | None


def point_blocks(
    given: Given, schema: Schema, metric: str, options: ReadOptions = _DEFAULTS
) -> Iterator[Points]:
    """Points in the store's column order, as they arrive. Any bad or missing one is an error."""
    input = Input(given)
    reader = open_reader(input, options, _unheard)

    def settle(sample: Sequence[Table], final: bool) -> Mapper:
        return _mapper(sample, schema, metric, options, reader.numerals, final)

    for found in settled(input, reader, settle):
        if found is not None:
            yield _points(*found, metric, options)


def read_points(
    given: Given, schema: Schema, metric: str, options: ReadOptions = _DEFAULTS
) -> Points:
    return _joined(list(point_blocks(given, schema, metric, options)), schema)


def read_ids(given: Given) -> Array:
    """The ids in a table's `id` column, in a list with one on each line, or in a result's JSON."""
    found = _read(given, None)
    if isinstance(found, np.ndarray):
        return found
    ids = [id for table in found[0] for id in _ids(table, required=True) if id is not None]  # type: ignore[union-attr]
    return id_array(ids)


def read_centers(given: Given, schema: Schema, metric: str) -> Centers:
    """Centers as ids, as coordinates, or as `query` and `sample` write them, less the outliers."""
    found = _read(given, schema)
    if isinstance(found, np.ndarray):
        return Centers(found, None)
    tables, numerals = found
    tables = [table for table in map(_without_outliers, tables) if len(table)]
    if not tables:
        return Centers(None, np.empty((0, schema.dim)))
    names = Names(tables[0].frame.columns)
    located = any(map(names.find, schema.columns)) or any(map(cells.is_vector, tables[0].frame))
    if names.ours("id") and not located:
        return Centers(id_array([id for t in tables for id in _ids(t, True)]), None)  # type: ignore[union-attr]
    mapper = _mapper(tables, schema, metric, _DEFAULTS, numerals, True)
    return Centers(*_joined([_points(t, mapper, metric, _DEFAULTS) for t in tables], schema))


def _unheard(note: str) -> None:
    pass


def _mapper(
    sample: Sequence[Table],
    schema: Schema,
    metric: str,
    options: ReadOptions,
    numerals: Numerals,
    final: bool,
) -> Mapper:
    """Maps coordinates alone: a point that is asked about has no operation, time or kind of id."""
    names = Names(name for name in sample[0].frame.columns if name not in schema.columns)
    others = filter(None, (options.id_column, names.ours("op"), names.find("__op")))
    options = replace(options, no_id=True, id_column=None, exclude=(*options.exclude, *others))
    wanted = Schema(schema.columns, schema.named, scale=schema.scale)
    return Mapper(sample, wanted, Settings(metric), options, numerals, final)


def _points(table: Table, mapper: Mapper, metric: str, options: ReadOptions) -> Points:
    assert mapper.schema is not None
    table = _without_blanks(table)
    draft = mapper.draft(table)
    screen(draft, mapper.schema, metric, missing="stop")
    if draft.faults:
        row = min(draft.faults)
        raise DataError(table.explain(row, draft.faults[row]))
    name = options.id_column and mapper.columns.asked(options.id_column, "--id-column")
    return Points(None if options.no_id else _ids(table, name=name), draft.points)


def _joined(blocks: list[Points], schema: Schema) -> Points:
    points = np.concatenate([np.empty((0, schema.dim)), *(block.points for block in blocks)])
    if all(block.ids is None for block in blocks):
        return Points(None, points)
    ids = [np.full(len(points), None) if ids is None else ids for ids, points in blocks]
    return Points(np.concatenate(ids), points)


def _ids(table: Table, required: bool = False, name: str | None = None) -> Array | None:
    name = name or Names(table.frame.columns).ours("id")
    if name is None and required and table.frame.width == 1:
        name = table.frame.columns[0]
    if name is None:
        if required:
            raise DataError(f"{table.source} has no id column among {listed(table.frame.columns)}")
        return None
    ids, present, reasons = cells.identifiers(column(table, name), table.untyped)
    faults = {row: Fault(reason, name) for row, reason in reasons.items()} | table.faults
    if faults:
        raise DataError(table.explain(min(faults), faults[min(faults)]))
    return ids if present.all() else np.where(present, ids, None)  # type: ignore[call-overload]


def _without_outliers(table: Table) -> Table:
    role = Names(table.frame.columns).ours("role")
    if role is None or table.faults:
        return table
    return _rows_of(table, (cells.as_text(table.frame[role]) != "outlier").fill_null(True))


def _without_blanks(table: Table) -> Table:
    """Where rows have ids their positions mean nothing, so an empty row is no point."""
    if Names(table.frame.columns).ours("id") is None or table.faults:
        return table
    filled = table.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return table if filled.all() else _rows_of(table, filled)


def _rows_of(table: Table, keep: pl.Series) -> Table:
    places, frame = table.places[keep.to_numpy()], table.frame.filter(keep)
    return Table(frame, table.source, places, table.named, unit=table.unit, untyped=table.untyped)


def _read(given: Given, schema: Schema | None) -> Array | tuple[list[Table], Numerals]:
    """A plain list of ids, or else the file's tables."""
    input = Input(given)
    kind, chunks = input.open()
    content = io.BytesIO(b"".join(chunks))
    content.name = input.name
    if kind == "npy" and (ids := _npy_ids(content, schema)) is not None:
        return ids
    if kind is None:
        text = _text(input, content.getvalue())
        if (entries := _result_entries(text)) is not None:
            if not any(isinstance(entry, dict | list) for entry in entries):
                return id_array(entries)
            content = io.BytesIO("\n".join(map(json.dumps, entries)).encode())
            content.name = input.name
        elif (ids := _listed_ids(text, schema)) is not None:
            return ids
    content.seek(0)
    reader = open_reader(Input(content), _DEFAULTS, _unheard)
    return [table for table in reader if table is not None], reader.numerals


def _text(input: Input, data: bytes) -> str:
    return b"".join(as_utf8(iter([data]), None, input.name, _unheard)).decode(
        errors="surrogateescape"
    )


def _npy_ids(content: io.BytesIO, schema: Schema | None) -> Array | None:
    with suppress(ValueError, EOFError):
        array = np.load(content)
        if array.ndim == 1 and (schema is None or array.dtype.kind in "iuU"):
            return id_array(array)
    return None


def _result_entries(text: str) -> list[Any] | None:
    """The centers or points of one JSON document, or the items of a JSON list."""
    try:
        document = json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None
    if isinstance(document, dict):
        document = document.get("centers", document.get("points"))
    return document if isinstance(document, list) else None


def _listed_ids(text: str, schema: Schema | None) -> Array | None:
    """The ids, if each line is one. Where only ids are wanted, they may hold commas."""
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text) if line.strip()]
    rows = [[c.strip("\"' ").lower() for c in re.split(r"[,;\t|]", s)] for s in lines[:_TITLES]]
    headings = {"id", OURS + "id", *(name.lower() for name in (schema.columns if schema else ()))}
    titled = [""] in rows or any(map(is_remark, lines[:1]))
    if any(headings & set(row) for row in rows[1:] if titled or len(row) > 1):
        return None  # a table under a title
    heading = rows[0] if rows else []
    if heading in (["id"], [OURS + "id"]):
        if '"' in text:  # a quoted id may span lines
            return None
        lines = lines[1:]
    elif lines and (lines[0].startswith("{") or {"id", OURS + "id"} & set(heading)):
        return None
    elif lines and schema is not None:
        numbers = re.fullmatch(r"[-+.\deE]+(\s+[-+.\deE]+)+", lines[-1])
        if len(heading) > 1 or numbers or Names(schema.columns).find(heading[0]):
            return None
    quoted = (re.fullmatch(r'"((?:[^"]|"")*)"', line) for line in lines)
    texts = [m[1].replace('""', '"') if m else line for m, line in zip(quoted, lines, strict=True)]
    return id_array([unguarded_name(text) for text in texts])
