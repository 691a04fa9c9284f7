"""The schema that a first input gives a store, and what later inputs must agree with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ctstore.arrays import Array
from ctstore.errors import DataError, UsageError
from ctstore.formats.names import Names, geographic, listed, positional
from ctstore.limits import MAX_DIM, MAX_MAGNITUDE
from ctstore.schema import Schema
from ctstore.settings import Settings

SCALE_ROWS = 100_000  # how many rows `--scale auto` looks at


def fitted(schema: Schema, settings: Settings) -> Schema:
    """A schema drawn from an input alone, checked against the settings and completed by them."""
    if not 0 < schema.dim <= MAX_DIM:
        raise DataError(f"a point must have 1 to {MAX_DIM:,} coordinates, not {schema.dim:,}")
    if settings.metric == "haversine" and schema.dim != 2:
        raise DataError(f"haversine needs a latitude and a longitude, not {schema.dim} coordinates")
    if settings.metric == "haversine" and settings.scale is not None:
        raise UsageError("--scale cannot be used with the haversine metric")
    schema = replace(schema, dtype=settings.dtype or schema.dtype)
    check_window(schema, settings)
    if not isinstance(settings.scale, dict):
        return schema
    names = Names(schema.columns)
    by_position = dict(zip(positional(schema.dim), schema.columns, strict=True))
    factors = dict.fromkeys(schema.columns, 1.0)
    for name, factor in settings.scale.items():
        column = names.find(name) or by_position.get(name)
        if column is None:
            raise UsageError(f"--scale names {name!r}, but the coordinates are {listed(names.all)}")
        factors[column] = factor
    return replace(schema, scale=tuple(factors.values()))


def check_window(schema: Schema, settings: Settings) -> None:
    if settings.max_age is not None and not schema.time_columns:
        raise UsageError("--max-age needs event times: give --time-column (in Python, or times=)")


def auto_scaled(schema: Schema, points: Array) -> Schema:
    """Scale each column by one over its standard deviation. A constant one keeps its units."""
    if len(points) < 2:
        raise DataError("--scale auto needs at least two points: give factors, as in x=1,y=0.5")
    factors = []
    for column in points[:SCALE_ROWS].T:
        spread = float(np.std(column, dtype=np.float64)) if np.ptp(column) else 0.0
        factors.append(1 / spread if 1 / MAX_MAGNITUDE < spread < MAX_MAGNITUDE else 1.0)
    return replace(schema, scale=tuple(factors))


def wrong_ids(own_ids: bool) -> str:
    """Why an insert with the other kind of id is refused."""
    if own_ids:
        return "this store's points have ids of their own, and this insert has none"
    return "this store numbers its points itself, and this insert brings an id (see --no-id)"


def cautions(schema: Schema, metric: str, points: Array) -> list[str]:
    """What a user should hear about the first points of a new store."""
    notes = []
    if metric == "euclidean" and (pair := geographic(schema.columns)):
        notes.append(
            f"{pair[0]} and {pair[1]} are measured as flat coordinates; "
            "for kilometres on the globe, make the store with --metric haversine"
        )
    if schema.dim > 1 and len(points) >= 10 and metric != "haversine":
        scale: Sequence[float] = schema.scale or [1.0]
        some = points[:: 1 + points.size // 200_000] * np.asarray(scale)
        with np.errstate(all="ignore"):
            shares = some.var(axis=0) / some.var(axis=0).sum()
        if shares.max() >= 0.95:
            notes.append(
                f"{listed([schema.columns[int(shares.argmax())]])} holds {shares.max():.1%} of the "
                "variance, so it all but decides the distances; consider --scale auto or --exclude"
            )
    return notes
