"""Python values as polars columns, with nothing converted on the quiet."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
import polars as pl

from ctstore.errors import DataError

_PLAIN: tuple[set[type], ...] = ({str}, {int}, {float}, {bool}, {datetime}, {date}, set())
_CANNOT = (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError)


def frame_of(columns: Mapping[str, Any]) -> pl.DataFrame:
    names = (name.encode(errors="backslashreplace").decode() for name in columns)
    series = [series_of(v).alias(name) for name, v in zip(names, columns.values(), strict=True)]
    if len(set(map(len, series))) > 1:
        raise DataError("the columns are of different lengths")
    return pl.DataFrame(series)


def series_of(values: Any) -> pl.Series:
    """A column of one type where the values have one, and otherwise of objects."""
    if isinstance(values, pl.Series):
        return values
    if isinstance(values, np.ndarray) and values.dtype.kind in "fiubM":
        if values.dtype.kind == "M":
            values = values.astype("datetime64[us]")
        elif values.dtype.kind == "f":
            values = values.astype(np.float32 if values.itemsize <= 4 else np.float64, copy=False)
        return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
    values = values.tolist() if isinstance(values, np.ndarray) else list(values)
    types = set(map(type, values)) - {type(None)}
    if any(issubclass(kind, np.generic) for kind in types):
        values = [_item(value) for value in values]
        types = set(map(type, values)) - {type(None)}
    with suppress(*_CANNOT):
        if types in _PLAIN:
            return pl.Series(values, dtype=pl.Int64 if types == {int} else None)
        if types and types <= {list, tuple, np.ndarray}:
            return _vectors(values)
    return pl.Series(values, dtype=pl.Object)


def _item(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    return value.item() if isinstance(value, np.generic) else value


def _vectors(values: list[Any]) -> pl.Series:
    with suppress(ValueError):
        matrix = np.array(values)
        if matrix.ndim == 2 and matrix.shape[1] and matrix.dtype.kind in "fiu":
            return series_of(matrix).arr.to_list()
    lists = [v if v is None else [_item(x) for x in v] for v in values]
    if not {type(x) for v in lists for x in v or ()} <= {int, float, type(None)}:
        raise TypeError
    return pl.Series(lists, dtype=pl.List(pl.Float64))
