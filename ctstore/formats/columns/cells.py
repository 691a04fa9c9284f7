"""Columns of any type, read as coordinates, operations, ids and carried values."""

import json
import math
from datetime import date, time
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from ctstore.arrays import Array, Bytes, Flags
from ctstore.errors import DataError
from ctstore.formats.draft import NO_EVENT
from ctstore.formats.escapes import FORMULA, LITERAL, typed
from ctstore.formats.ids import TOO_LONG, canonical
from ctstore.formats.numerals import Numerals, number_like
from ctstore.formats.words import OPS
from ctstore.limits import MAX_ID_BYTES

Reasons = dict[int, str]  # why rows are bad


def is_vector(cells: pl.Series) -> bool:
    dtype = cells.dtype
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def as_text(cells: pl.Series) -> pl.Series:
    if (
        cells.dtype == pl.Object
        or cells.dtype.is_nested()
        or cells.dtype in (pl.Binary, pl.Duration)
    ):
        texts = [None if value is None else _text(value) for value in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, default=str, ensure_ascii=False)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value).encode(errors="backslashreplace").decode()


def numberness(cells: pl.Series) -> pl.Series:
    """For each cell: True for a number, False for anything else, and null if it is missing."""
    if cells.dtype.is_numeric():
        return cells.cast(pl.Float64).fill_nan(None).is_not_nan()
    if cells.dtype in (pl.String, pl.Object):
        return number_like(as_text(cells))
    return cells.is_null().replace(True, None)


def numbers(cells: pl.Series, numerals: Numerals) -> tuple[pl.Series, Reasons]:
    """One coordinate, null where it is missing or bad."""
    if cells.dtype.is_float():
        return cells, {}
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64), {}
    text = as_text(cells)
    values, bad = numerals.read(text)
    rows = [] if bad is None else bad.arg_true().to_list()
    found = zip(rows, text.gather(rows), strict=True)
    return values, {row: numerals.objection(cell) for row, cell in found}


def vectors(cells: pl.Series, width: int) -> tuple[Array, Reasons]:
    """A matrix from a column of lists, with NaN in the rows that are missing or bad."""
    reasons: Reasons = {}
    if not is_vector(cells):
        lists = cells.to_list()
        for row, value in enumerate(lists):
            is_list = isinstance(value, list | tuple | np.ndarray)
            if is_list and all(x is None or isinstance(x, Real) for x in value):
                lists[row] = [
                    None if x is None else float(min(max(x, -1e308), 1e308)) for x in value
                ]
            else:
                lists[row] = None
                if value is not None and value == value:
                    reasons[row] = "not a list of numbers"
        cells = pl.Series(lists, dtype=pl.List(pl.Float64))
    lengths = cells.arr.len() if cells.dtype == pl.Array else cells.list.len()
    for row in (lengths != width).arg_true():
        reasons[row] = f"this vector has {lengths[row]} values, where the others have {width}"
    whole = (lengths == width).fill_null(False)
    flat = (cells if whole.all() else cells.filter(whole)).explode(empty_as_null=False)
    found = (flat if flat.dtype.is_float() else flat.cast(pl.Float64)).to_numpy().reshape(-1, width)
    if len(found) == len(cells):
        return found, reasons
    matrix = np.full((len(cells), width), np.nan, found.dtype)
    matrix[whole.to_numpy()] = found
    return matrix, reasons


def operations(cells: pl.Series) -> Bytes:
    """INSERT or DELETE, or NO_EVENT for any other word."""
    text = as_text(cells).fill_null("")
    words = text.unique().to_list()
    kinds = [OPS.get(word.strip().lstrip("'").lower(), NO_EVENT) for word in words]
    return text.replace_strict(words, kinds, return_dtype=pl.UInt8).to_numpy(writable=True)


def truths(cells: pl.Series) -> Flags:
    words = as_text(cells).str.to_lowercase().is_in(["true", "1", "t", "yes"])
    return words.fill_null(False).to_numpy()


def identifiers(cells: pl.Series, untyped: bool) -> tuple[Array, Flags, Reasons]:
    """Canonical ids, with 0 for one that is absent or bad, and which rows have one."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
        if ((cells == cells.round()) & (cells.abs() <= 2**53)).all():
            cells = cells.cast(pl.Int64)
    if cells.dtype.is_signed_integer() and cells.dtype != pl.Int128:
        integers = cells.cast(pl.Int64).fill_null(0).to_numpy(writable=True)
        return integers, cells.is_not_null().to_numpy(), {}
    if cells.dtype.is_float() or cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Boolean):
        return _identifiers_one_by_one(cells.to_list())
    return _text_identifiers(as_text(cells), untyped)


def _text_identifiers(text: pl.Series, untyped: bool) -> tuple[Array, Flags, Reasons]:
    sizes = text.str.len_bytes().fill_null(0).to_numpy()
    present = sizes > 0
    integers = text.cast(pl.Int64, strict=False)
    # Of all the spellings of an integer, the canonical one is the shortest.
    whole = integers.cast(pl.String).str.len_bytes().fill_null(0).to_numpy() == sizes
    values = integers.fill_null(0).to_numpy(writable=True)
    if whole.all():
        return values, present, {}
    if untyped and text.str.starts_with("'").any():
        guarded = text.str.starts_with("'") & text.str.contains(FORMULA)
        text = text.str.slice(1).zip_with(guarded, text)
        sizes = text.str.len_bytes().fill_null(0).to_numpy()
    ids = np.require(text.to_numpy(), object, "W")
    ids[whole] = values[whole].astype(object)
    long = np.flatnonzero(sizes > MAX_ID_BYTES)
    ids[long] = 0
    return ids, present, dict.fromkeys(long.tolist(), TOO_LONG)


def _identifiers_one_by_one(values: list[Any]) -> tuple[Array, Flags, Reasons]:
    present = np.array([not (v is None or v == "" or v != v) for v in values], bool)
    ids: list[int | str] = [0] * len(values)
    reasons = {}
    for row in np.flatnonzero(present).tolist():
        try:
            ids[row] = canonical(values[row])
        except DataError as error:
            reasons[row] = str(error)
    return np.array(ids, object if str in map(type, ids) else np.int64), present, reasons


def carried(cells: pl.Series, untyped: bool) -> list[Any]:
    """Values that the store can keep: None, bool, int, float or str."""
    if untyped:
        values = cells.to_list()
        rows = (cells.str.contains(LITERAL) | cells.str.starts_with("'")).arg_true().to_list()
        known = {cell: typed(cell) for cell in cells.gather(rows).unique().to_list()}
        return list(map(known.get, values, values)) if known else values
    if cells.dtype in (pl.String, pl.Boolean, pl.Null, pl.Int64):
        return cells.to_list()
    return [_keepable(value) for value in cells.to_list()]


def _keepable(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    return _text(value)
