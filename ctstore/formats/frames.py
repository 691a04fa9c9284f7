"""DataFrames, dicts and records from Python, put on the path that files take."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from ctstore.arrays import Array, Ints
from ctstore.errors import DataError, UsageError
from ctstore.formats.columns.mapping import Mapper
from ctstore.formats.columns.times import read_times
from ctstore.formats.draft import Draft
from ctstore.formats.names import Names, distinct, our_name
from ctstore.formats.numerals import Numerals
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Table
from ctstore.formats.values import frame_of, series_of
from ctstore.schema import Schema
from ctstore.settings import Settings


def frame_draft(
    data: Any,
    schema: Schema | None,
    settings: Settings,
    options: ReadOptions,
    ids: Array | None,
    times: Ints | None,
) -> tuple[Draft, Schema | None]:
    table = _table(data, options, schema)
    names = Names(table.frame.columns)
    if ids is not None and options.id_column:
        raise UsageError("ids= contradicts id_column=")
    if ids is None and not (options.no_id or options.id_column or names.ours("id")):
        ids = _text_index(data) if schema is None or schema.own_ids else None
    if ids is not None:
        shadowed = [] if names.find("id") is None or "id" in options.carry else ["id"]
        name = _add(table, "id", ids)
        options = replace(options, id_column=name, exclude=(*options.exclude, *shadowed))
    if times is not None:
        stamps = times.view("datetime64[us]")
        options = replace(options, time_column=[_add(table, "time", stamps)])
    if not len(table):
        return Draft(np.empty(0, np.uint8), np.empty((0, schema.dim if schema else 0))), schema
    # With no notes to tell of it, a column is not left out for being empty in a few rows.
    final = len(table) >= 100 or not any(dtype.is_numeric() for dtype in table.frame.dtypes)
    numerals = Numerals(options.decimal or ".", options.decimal is not None)
    mapper = Mapper([table], schema, settings, options, numerals, final)
    draft = mapper.draft(table)
    if draft.faults:
        row = min(draft.faults)
        raise DataError(table.explain(row, draft.faults[row]))
    return draft, mapper.schema


def frame_points(data: Any, schema: Schema, metric: str) -> Draft:
    table = _table(data, ReadOptions(), schema)
    options = ReadOptions(no_id=True, exclude=[n for n in table.frame.columns if n.lower() == "op"])
    return frame_draft(
        table.frame if table.named else data, schema, Settings(metric), options, None, None
    )[0]


def given_times(values: Any) -> Ints:
    cells = series_of(values)
    times, unread = read_times([cells], None)
    if unread.any():
        row = int(unread.argmax())
        raise DataError(f"row {row}: {cells[row]!r:.60} is not a datetime, ISO 8601 or an epoch")
    return times


def _add(table: Table, name: str, values: Array) -> str:
    if len(values) != len(table):
        raise DataError(f"there are {len(table):,} points but {len(values):,} {name}s")
    name = our_name(name, table.frame.columns)
    table.frame = table.frame.with_columns(series_of(values).alias(name))
    return name


def _is_pandas(data: Any) -> bool:
    return hasattr(data, "iloc")


def _text_index(data: Any) -> Array | None:
    if not _is_pandas(data) or data.ndim != 2 or data.index.nlevels > 1:
        return None
    index = data.index
    if index.inferred_type in ("string", "mixed-integer") or str(index.name).lower() == "id":
        return np.asarray(_from_pandas(index))
    return None


def _table(data: Any, options: ReadOptions, schema: Schema | None) -> Table:
    named = True
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        frame = data
    else:
        columns = _columns(data, options, schema)
        keys = [key for key, _ in columns]
        named = keys != list(range(len(keys)))
        names = distinct(str(key) if named else f"column{key + 1}" for key in keys)
        frame = frame_of({name: values for name, (_, values) in zip(names, columns, strict=True)})
    return Table(frame, "", np.arange(frame.height), named)


def _columns(data: Any, options: ReadOptions, schema: Schema | None) -> list[tuple[Any, Any]]:
    """Each column's key and values. Keys that count from 0 are no names."""
    if _is_pandas(data) and data.ndim == 2:
        found = [(key, _from_pandas(values)) for key, values in data.items()]
        timed = (*options.time_column, *(schema.time_columns if schema else ()))
        if data.index.name in timed and data.index.name not in data.columns:
            found.append((data.index.name, _from_pandas(data.index)))
        return found
    if isinstance(data, pl.Series) or _is_pandas(data):
        if _is_pandas(data) and data.index.inferred_type == "string":
            return [(key, [value]) for key, value in data.items()]
        values = series_of(_from_pandas(data) if _is_pandas(data) else data)
        many = values.dtype.is_nested() or (schema is not None and schema.dim == 1)
        return [(0, values)] if many else [(j, values[j : j + 1]) for j in range(len(values))]
    if isinstance(data, Mapping):
        if all(hasattr(v, "__len__") and not isinstance(v, str) for v in data.values()):
            return [(k, _from_pandas(v) if _is_pandas(v) else v) for k, v in data.items()]
        data = [data]
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, np.atleast_1d(data)[name]) for name in data.dtype.names]
    if hasattr(data, "__arrow_c_stream__"):
        return list(pl.DataFrame(data).to_dict().items())
    return _transposed(data)


def _transposed(rows: Any) -> list[tuple[Any, Any]]:
    try:
        records = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
        if records and all(isinstance(record, Mapping) for record in records):
            keys = {key: None for record in records for key in record}
            return [(key, [record.get(key) for record in records]) for key in keys]
        if records and not hasattr(records[0], "__len__"):  # one point
            records = [records]
        return list(enumerate(zip(*records, strict=True)))
    except (TypeError, ValueError):
        raise DataError("the rows must be all dicts, or all sequences of one length") from None


def _from_pandas(values: Any) -> Any:
    """A Series or an Index as an array, with None for what is missing. This needs no pyarrow."""
    if getattr(values.dtype, "tz", None) is not None:
        return values.to_numpy("datetime64[us]")
    if isinstance(values.dtype, np.dtype) and values.dtype.kind != "O":
        return values.to_numpy()
    if values.dtype.kind == "f":
        return values.to_numpy(f"f{values.dtype.itemsize}", na_value=np.nan)
    array = np.array(values.astype(object), object)
    array[np.asarray(values.isna())] = None
    return array
