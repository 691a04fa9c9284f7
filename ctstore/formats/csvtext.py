"""The one CSV writer. Floats round-trip, and text comes back from `ingest` as it was."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

import numpy as np

from ctstore.arrays import Array
from ctstore.formats.escapes import guarded_name, guarded_value

# Columns by heading. A list holds carried values; an array of objects holds ids or labels.
Block = Mapping[str, Array | list[Any]]

_PART_CELLS = 1 << 20
_WORTH_POLARS = 100_000  # cells that take longer to print than polars does to import
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n\x1a\0]|^(?:[\s#\ufeff]|```|// |% )|\s\Z')


def write_csv(stream: TextIO, blocks: Iterable[Block]) -> None:
    """The first block gives the headings. `names.our_name` keeps ours clear of the user's."""
    stream.writelines(csv_text(blocks))


def csv_text(blocks: Iterable[Block]) -> Iterator[str]:
    cells = 0
    for number, block in enumerate(blocks):
        if not number:
            yield ",".join(map(_name, block)) + "\n"
        rows, step = len(next(iter(block.values()))), _PART_CELLS // len(block) + 1
        cells += rows * len(block)
        for start in range(0, rows, step):
            columns = [_column(values[start : start + step]) for values in block.values()]
            yield _many_lines(columns) if cells >= _WORTH_POLARS else _few_lines(columns)


def time_texts(times: Array) -> list[str | None]:
    """ISO 8601 in UTC, with a fraction only where there is one."""
    texts = np.datetime_as_string(times, "us").tolist()
    return [None if text == "NaT" else text.removesuffix(".000000") + "Z" for text in texts]


def _column(values: Array | list[Any]) -> Array | list[str]:
    """Numbers, or finished cells. A float32 is written as the float64 that it equals."""
    if not isinstance(values, np.ndarray):
        return list(map(_value, values))
    if values.dtype.kind in "iuf":
        return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values
    if values.dtype.kind == "M":
        return [text or "" for text in time_texts(values)]
    return list(map(_name, values.tolist()))


def _few_lines(columns: list[Array | list[str]]) -> str:
    texts = [c if isinstance(c, list) else list(map(_value, c.tolist())) for c in columns]
    return "".join(",".join(row) + "\n" for row in zip(*texts, strict=True))


def _many_lines(columns: list[Array | list[str]]) -> str:
    import polars as pl

    frame = pl.DataFrame([pl.Series(str(j), c, nan_to_null=True) for j, c in enumerate(columns)])
    return frame.write_csv(include_header=False, quote_style="never")


def _name(value: Any) -> str:
    return _quoted(guarded_name(value)) if isinstance(value, str) else _value(value)


def _value(value: Any) -> str:
    if isinstance(value, str):
        return _quoted(guarded_value(value))
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return "" if value is None or value != value else str(value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
