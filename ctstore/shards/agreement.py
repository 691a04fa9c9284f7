"""What the stores of a union must have in common, and the columns of the whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ctstore.errors import StoreError
from ctstore.formats.names import listed, our_name
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.shards.part import About


def _scale(schema: Schema) -> str:
    pairs = zip(schema.columns, schema.scale or (), strict=False)
    return ",".join(f"{name}={factor!r}" for name, factor in pairs if factor != 1) or "none"


def check_agreement(names: Sequence[str], abouts: Sequence[About]) -> None:
    """Distances must mean the same in every store. One that has had no points has no columns."""
    metrics = {name: about.settings.metric for name, about in zip(names, abouts, strict=True)}
    schemas = {name: a.schema for name, a in zip(names, abouts, strict=True) if a.schema}
    _require_same("metric", metrics, str)
    _require_same("columns", {name: s.columns for name, s in schemas.items()}, listed)
    _require_same("scale", {name: _scale(s) for name, s in schemas.items()}, str)


def _require_same(what: str, values: dict[str, Any], shown: Callable[[Any], str]) -> None:
    first = next(iter(values), "")
    for name, value in values.items():
        if value != values[first]:
            raise StoreError(
                f"the stores differ in {what}: "
                f"{first} has {shown(values[first])}, and {name} has {shown(value)}"
            )


def common_schema(abouts: Sequence[About], named: bool) -> Schema | None:
    """It has the widest dtype, and every carried column and time that any store has. If the stores
    are `named`, the first carried column says which one holds each point."""
    schemas = [about.schema for about in abouts if about.schema]
    if not schemas:
        return None
    carry = tuple(dict.fromkeys(name for schema in schemas for name in schema.carry))
    return replace(
        schemas[0],
        dtype=max(schema.dtype for schema in schemas),
        time_columns=next((s.time_columns for s in schemas if s.time_columns), ()),
        carry=(our_name("store", schemas[0].columns + carry), *carry) if named else carry,
    )


def widened(rows: Rows, schema: Schema, store: str | None) -> Rows:
    """One store's rows with the union's columns. What that store lacks is empty."""
    count, times = len(rows), rows.times
    if times is None and schema.time_columns:
        times = np.full(count, "NaT", "datetime64[us]")
    carried = {name: rows.carried.get(name) or [None] * count for name in schema.carry}
    if store is not None and schema.carry:
        carried[schema.carry[0]] = [store] * count
    points = rows.points.astype(schema.dtype, copy=False)
    return Rows(rows.ids, points, schema.columns, times, carried)
