"""Strict json, a column at a time. Floats round-trip, and one that is not finite is null."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from ctstore.arrays import Array
from ctstore.formats.csvtext import csv_text, time_texts
from ctstore.formats.names import positional
from ctstore.present.sheet import Sheet

_PART_VALUES = 1 << 20


_encode = json.JSONEncoder(allow_nan=False, default=str).encode


def _finite(value: Any) -> Any:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {name: _finite(item) for name, item in value.items()}
    return list(map(_finite, value)) if isinstance(value, list | tuple) else value


def _values(column: Any) -> list[str]:
    kind = column.dtype.kind if isinstance(column, np.ndarray) else "O"
    if kind == "i":
        return list(map(str, column.tolist()))
    if kind == "f":
        texts = _float_rows(column[:, None])
        for row in np.flatnonzero(~np.isfinite(column)):
            texts[row] = "null"
        return texts
    if isinstance(column, np.ndarray):
        column = time_texts(column) if kind == "M" else column.tolist()
    return [_encode(value if type(value) is str else _finite(value)) for value in column]


def _float_rows(matrix: Array) -> list[str]:
    """Each row's values with commas between, as fast and as exact as in csv."""
    _, *parts = csv_text([dict(zip(positional(matrix.shape[1]), matrix.T, strict=True))])
    return "".join(parts).replace(",", ", ").splitlines()


def _objects(fields: Mapping[str, list[str]]) -> list[str]:
    template = ", ".join(_encode(name).replace("%", "%%") + ": %s" for name in fields)
    return list(map(f"{{{template}}}".__mod__, zip(*fields.values(), strict=True)))


def _entries(sheet: Sheet) -> Iterator[list[str]]:
    for part in sheet.parts(_PART_VALUES // (4 + len(sheet.rows.columns))):
        rows, ours = part.rows, {name: _values(v) for name, v in part.ours().items()}
        fields = {name: ours[name] for name in (*part.before, "id")}
        if rows.columns:
            fields["point"] = [f"[{text}]" for text in _float_rows(rows.points)]
        fields |= ours
        if rows.carried:
            fields["carried"] = _objects({n: _values(v) for n, v in rows.carried.items()})
        yield _objects(fields)


def document(
    facts: Mapping[str, Any], lists: Mapping[str, Iterable[Sheet]], newline: str = "\n"
) -> Iterator[str]:
    """One object, in pieces: the facts, then each list with `newline` before each point."""
    yield _encode(_finite(facts))[:-1]
    for name, sheets in lists.items():
        yield f",{newline} {_encode(name)}: ["
        for number, entries in enumerate(chain.from_iterable(map(_entries, sheets))):
            yield "," * bool(number) + f"{newline}  " + f",{newline}  ".join(entries)
        yield "]"
    yield "}\n"
