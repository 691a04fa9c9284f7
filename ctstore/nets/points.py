"""What the public functions accept: an array, a snapshot or a store."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ctstore.arrays import Array, Ints, Matrix
from ctstore.errors import DataError, UsageError
from ctstore.limits import MAX_DIM
from ctstore.metric.names import metric_name
from ctstore.metric.space import Space
from ctstore.metric.validity import refusals
from ctstore.rows import Rows


class Snapshot(Protocol):
    @property
    def space(self) -> Space: ...

    def blocks(self) -> Iterator[Rows]: ...


@runtime_checkable
class Store(Protocol):
    def snapshot(self) -> AbstractContextManager[Snapshot]: ...


Input = ArrayLike | Snapshot | Store


@dataclass(frozen=True)
class Points:
    space: Space
    coords: Matrix
    ids: Array | None = None  # an array's ids are its row numbers

    def __len__(self) -> int:
        return len(self.coords)

    def kept(self) -> "Points":
        """A copy that the caller's later changes to its array cannot reach."""
        return replace(self, coords=self.coords.copy())

    def ids_of(self, rows: Ints) -> Array:
        return rows if self.ids is None else self.ids[rows]


def read_points(source: Any, metric: str | None) -> Points:
    if isinstance(source, Store):
        with source.snapshot() as snapshot:
            return read_points(snapshot, metric)
    if callable(getattr(source, "blocks", None)):
        return _read_snapshot(source, metric)
    return _read_array(source, metric_name(metric or "euclidean"))


def check_metric(space: Space, metric: str | None) -> None:
    if metric is not None and metric_name(metric) != space.metric:
        raise UsageError(f"these points have the {space.metric} metric, not {metric}")


def check_eps(eps: Any, *, zero: bool = False) -> float:
    if not isinstance(eps, Real) or not 0 <= float(eps) < math.inf or not (eps or zero):
        least = "0 or more" if zero else "above 0"
        raise UsageError(f"eps must be a finite number {least}, not {eps!r}")
    return float(eps)


def _read_snapshot(snapshot: Snapshot, metric: str | None) -> Points:
    space = snapshot.space
    check_metric(space, metric)
    coords, ids = [np.empty((0, space.rank))], [np.empty(0, np.int64)]
    for rows in snapshot.blocks():
        coords.append(space.embed(rows.points))
        ids.append(rows.ids)
    return Points(space, np.concatenate(coords), np.concatenate(ids))


def _read_array(source: ArrayLike, metric: str) -> Points:
    points = _numbers(source)
    if points.shape == (0,):
        points = points.reshape(0, 2)
    if points.ndim != 2 or not 0 < points.shape[1] <= MAX_DIM:
        raise DataError(
            f"points must be a table with a row each and 1 to {MAX_DIM:,} columns,"
            f" not of shape {points.shape}"
        )
    space = Space(metric, points.shape[1])
    if (missing := np.isnan(points)).any():
        row, column = np.argwhere(missing)[0]
        raise DataError(f"row {row}, column {column}: a coordinate is missing (NaN)")
    for row, column, reason in refusals(points, metric):
        raise DataError(f"row {row}{f', column {column}' if column >= 0 else ''}: {reason}")
    return Points(space, space.embed(points))


def _numbers(source: ArrayLike) -> Array:
    try:
        values = np.asarray(source)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"they are {values.dtype}")
        numbers = values.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise DataError(f"points must be rows of real numbers: {error}") from error
    if isinstance(source, np.ma.MaskedArray):
        return np.where(source.mask, np.nan, numbers)
    return numbers
