"""Points from Python objects. Arrays and lists need neither polars nor pandas."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import numpy as np

from ctstore.arrays import Array, Ints
from ctstore.errors import DataError, UsageError
from ctstore.events import DELETE_AT, INSERT, Events
from ctstore.formats.draft import Draft, screen
from ctstore.formats.epochs import from_epoch
from ctstore.formats.ids import id_array
from ctstore.formats.names import positional
from ctstore.formats.options import ReadOptions
from ctstore.formats.schemas import auto_scaled, check_window, fitted, wrong_ids
from ctstore.schema import Schema
from ctstore.settings import Settings

__all__ = ["id_array", "insert_events", "point_array"]

_DEFAULTS = ReadOptions()


def insert_events(
    data: Any,
    schema: Schema | None,
    settings: Settings,
    *,
    ids: Any = None,
    times: Any = None,
    options: ReadOptions = _DEFAULTS,
) -> tuple[Events, Schema | None]:
    """Validated events, and the store's schema or the one that they give it.

    The schema is None only for a new store and no inserts. The events may share `data`'s memory.
    """
    ids = None if ids is None else id_array(ids)
    times = None if times is None else _time_array(times)
    new = schema is None
    if _has_names(data) or (options is not _DEFAULTS and _picks_columns(options)):
        from ctstore.formats.frames import frame_draft

        draft, schema = frame_draft(data, schema, settings, options, ids, times)
    else:
        draft, schema = _array_draft(data, schema, settings, ids, times)
    if schema is not None:
        screen(draft, schema, settings.metric, options.missing)
    _refuse_faults(draft, schema)
    if new and schema is not None and settings.scale == "auto":
        schema = auto_scaled(schema, draft.points[draft.kinds == INSERT])
        screen(draft, schema, settings.metric)
        _refuse_faults(draft, schema)
    return draft.events(), schema


def point_array(data: Any, schema: Schema, metric: str) -> Array:
    """Points to ask about or delete at, as a float64 matrix in the store's column order."""
    wanted = Schema(schema.columns, schema.named, scale=schema.scale)
    if _has_names(data):
        from ctstore.formats.frames import frame_points

        draft = frame_points(data, wanted, metric)
    else:
        draft, _ = _array_draft(data, wanted, Settings(metric), None, None)
    screen(draft, wanted, metric, missing="stop")
    _refuse_faults(draft, wanted)
    return draft.points


def _has_names(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, list | tuple):
        return bool(data) and (isinstance(data[0], Mapping) or hasattr(data[0], "_asdict"))
    library = type(data).__module__.partition(".")[0]
    return isinstance(data, Mapping) or library in ("pandas", "polars") or hasattr(data, "columns")


def _picks_columns(options: ReadOptions) -> bool:
    named = options.columns, options.exclude, options.carry, options.time_column
    return any(named) or bool(options.id_column or options.op_column)


def _array_draft(
    data: Any, schema: Schema | None, settings: Settings, ids: Array | None, times: Ints | None
) -> tuple[Draft, Schema | None]:
    points = _numbers(data)
    if points.ndim < 2:
        many = schema.dim == 1 if schema else ids is not None and len(ids) == points.size
        points = points.reshape((-1, 1) if many or not points.size else (1, -1))
    count, dim = points.shape
    for name, values in (("ids", ids), ("times", times)):
        if values is not None and len(values) != count:
            raise DataError(f"there are {count:,} points but {len(values):,} {name}")
    if not count:
        points = np.empty((0, schema.dim if schema else 0))
    elif schema is None:
        dtype = "float32" if points.dtype in (np.float16, np.float32) else "float64"
        timed = () if times is None else ("time",)
        found = Schema(positional(dim), False, dtype, None, ids is not None, timed)
        schema = fitted(found, settings)
    else:
        _check_fit(schema, dim, ids, times)
        check_window(schema, settings)
    carried = [[None] * count for _ in schema.carry] if schema else []
    return Draft(np.zeros(count, np.uint8), points, ids, times, carried), schema


def _check_fit(schema: Schema, dim: int, ids: Array | None, times: Ints | None) -> None:
    if dim != schema.dim:
        raise DataError(f"this store's points have {schema.dim} coordinates, not {dim}")
    if schema.own_ids != (ids is not None):
        raise DataError(wrong_ids(schema.own_ids))
    if schema.time_columns and times is None:
        raise DataError("this store's points have times: pass times=")
    if times is not None and not schema.time_columns:
        raise UsageError("this store was made without times")


def _numbers(data: Any) -> Array:
    """A real array of at most two axes, with NaN for None and for masked entries."""
    try:
        if type(data) is np.ndarray:
            points = data
        elif hasattr(data, "filled"):
            points = data.astype(np.result_type(data.dtype, np.float16)).filled(np.nan)
        elif hasattr(data, "toarray"):
            points = data.toarray()
        else:
            points = np.asarray(list(data) if hasattr(data, "__next__") else data)
        if points.dtype.kind == "O" and points.ndim:
            points = points.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"points must be rows of numbers, all of one length: {error}") from None
    if points.dtype.kind not in "fiub":
        raise DataError(f"points must be real numbers, not {points.ravel()[:3].tolist()!r:.60}")
    if points.ndim > 2:
        raise DataError(f"points must have one or two axes, not the shape {points.shape}")
    return points


def _time_array(times: Any) -> Ints:
    zoned = getattr(getattr(times, "dtype", None), "tz", None)  # as pandas has them
    array = np.asarray(times, "datetime64[us]" if zoned else None).ravel()
    if array.dtype.kind == "O" and all(isinstance(moment, datetime) for moment in array):
        utc = (m.astimezone(UTC).replace(tzinfo=None) if m.tzinfo else m for m in array)
        array = np.array([moment if moment == moment else None for moment in utc], "M8[us]")
    if array.dtype.kind == "M":
        return array.astype("datetime64[us]").view(np.int64)
    if array.dtype.kind in "iuf":
        return from_epoch(array)
    from ctstore.formats.frames import given_times

    return given_times(array)


def _refuse_faults(draft: Draft, schema: Schema | None) -> None:
    if not draft.faults:
        return
    row = min(draft.faults)
    reason, column = draft.faults[row]
    place = f"row {row}" if column is None else f"row {row}, column {column!r}"
    columns = draft.columns or (schema.columns if schema else ())
    if column in columns and draft.kinds[row] in (INSERT, DELETE_AT):
        place += f", value {draft.points[row, columns.index(column)]}"
    raise DataError(f"{place}: {reason}")
