"""Stored points as files that `ingest` reads back, written a block at a time."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

from ctstore.errors import UsageError
from ctstore.formats.csvtext import Block, csv_text, time_texts
from ctstore.formats.names import our_name
from ctstore.formats.options import OUTPUT_FORMATS, Path
from ctstore.rows import Rows
from ctstore.schema import Schema

if TYPE_CHECKING:
    import polars as pl

_GROUP_CELLS = 1 << 21  # in a row group of Parquet
_SUFFIXES = {"ndjson": "jsonl", "pq": "parquet", "txt": "csv", "": "csv"}


def format_of(path: Path) -> str:
    stem = re.sub(r"\.(gz|zst)$", "", os.fspath(path).lower())
    suffix = os.path.splitext(stem)[1][1:]
    if (format := _SUFFIXES.get(suffix, suffix)) not in OUTPUT_FORMATS:
        raise UsageError(f"cannot write .{suffix}: give --format {'|'.join(OUTPUT_FORMATS)}")
    return format


def export(
    blocks: Iterable[Rows], schema: Schema | None, count: int, file: BinaryIO, format: str
) -> None:
    """Write `count` points: id, coordinates, time and carried values. A .npy has only points."""
    if format == "npy":
        return _write_npy(blocks, schema, count, file)
    tables = (_columns(rows, schema) for rows in _never_empty(blocks, schema))
    if format == "parquet":
        return _write_parquet(tables, file)
    texts = {"csv": csv_text, "jsonl": _json_lines, "json": _json_array}[format](tables)
    return file.writelines(text.encode() for text in texts)


def _never_empty(blocks: Iterable[Rows], schema: Schema | None) -> Iterator[Rows]:
    """The blocks, or one with no rows, so that an empty store has headings too."""
    rows = None
    for rows in blocks:
        yield rows
    if rows is None:
        schema = schema or Schema(())
        points = np.empty((0, schema.dim), schema.dtype)
        times = np.empty(0, "datetime64[us]") if schema.time_columns else None
        carried: dict[str, list[Any]] = {name: [] for name in schema.carry}
        yield Rows(np.empty(0, np.int64), points, schema.columns, times, carried)


def _columns(rows: Rows, schema: Schema | None) -> Block:
    """The time keeps its input's heading, so that the same options read it back."""
    columns: dict[str, Any] = dict(zip(rows.columns, rows.points.T, strict=True))
    if rows.times is not None:
        named = schema.time_columns if schema else ()
        own = len(named) == 1 and named[0] not in (*columns, *rows.carried)
        columns[named[0] if own else our_name("time", (*columns, *rows.carried))] = rows.times
    columns |= rows.carried
    return {our_name("id", columns): rows.ids} | columns


def _write_npy(blocks: Iterable[Rows], schema: Schema | None, count: int, file: BinaryIO) -> None:
    schema = schema or Schema(())
    descr = np.dtype(schema.dtype).str
    header = {"descr": descr, "fortran_order": False, "shape": (count, schema.dim)}
    np.lib.format.write_array_header_1_0(file, header)
    file.writelines(rows.points.tobytes() for rows in blocks)


def _json_lines(tables: Iterable[Block]) -> Iterator[str]:
    import polars as pl

    for table in tables:
        texts = {
            name: time_texts(np.asarray(values)) if _kind(values) == "M" else values
            for name, values in table.items()
        }
        if all(len(_types(values)) <= 1 for values in texts.values()):
            yield _frame(texts).cast({pl.Float32: pl.Float64}).write_ndjson()
        else:
            rows = zip(*map(_listed, texts.values()), strict=True)
            encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
            yield "".join(encode(dict(zip(texts, row, strict=True))) + "\n" for row in rows)


def _json_array(tables: Iterable[Block]) -> Iterator[str]:
    yield "["
    for number, lines in enumerate(filter(None, _json_lines(tables))):
        yield "," * bool(number) + "\n" + lines[:-1].replace("\n", ",\n")
    yield "\n]\n"


def _write_parquet(tables: Iterable[Block], file: BinaryIO) -> None:
    """A column's type is known only after its last value, so the blocks wait on disk."""
    import polars as pl

    with tempfile.TemporaryDirectory(prefix="ctstore-") as folder:
        paths: list[str] = []
        types: dict[str, set[Any]] = {}
        for table in tables:
            frame = _frame(table).with_columns(pl.col(pl.Datetime).dt.replace_time_zone("UTC"))
            for name, dtype in frame.schema.items():
                types.setdefault(name, set()).add(dtype)
            paths.append(os.path.join(folder, f"{len(paths)}.arrow"))
            frame.write_ipc(paths[-1], compression="lz4")
        common = pl.Schema({name: _common(found - {pl.Null}) for name, found in types.items()})

        def frames(*unused: Any) -> Iterator[pl.DataFrame]:
            for path in paths:
                with open(path, "rb") as part:
                    yield pl.read_ipc(part).cast(common)

        source = pl.io.plugins.register_io_source(frames, schema=common)
        source.sink_parquet(file, row_group_size=min(1 << 17, _GROUP_CELLS // len(common)))


def _common(types: set[Any]) -> Any:
    import polars as pl

    if len(types) == 1:
        return types.pop()
    return pl.Float64 if types == {pl.Int64, pl.Float64} else pl.String


def _kind(values: Any) -> str:
    return str(values.dtype.kind) if isinstance(values, np.ndarray) else "O"


def _listed(values: Any) -> Any:
    return values.tolist() if isinstance(values, np.ndarray) else values


def _types(values: Any) -> set[type]:
    return set(map(type, values)) - {type(None)} if _kind(values) == "O" else set()


def _frame(table: Block) -> "pl.DataFrame":
    """A column of both text and other values becomes text."""
    import polars as pl

    columns = {}
    for name, values in table.items():
        if _kind(values) == "O":
            values, types = _listed(values), _types(values)
            if types == {int, float}:
                values = [None if v is None else float(v) for v in values]
            elif len(types) > 1:
                values = [v if v is None or isinstance(v, str) else json.dumps(v) for v in values]
        columns[name] = pl.Series(values)
    return pl.DataFrame(columns)
