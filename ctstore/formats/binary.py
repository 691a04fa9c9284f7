"""Parquet and .npy, a block at a time."""

import io
import math
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ctstore.arrays import Array
from ctstore.errors import DataError
from ctstore.formats.inputs import Input, Stopped
from ctstore.formats.table import Reader, Table
from ctstore.formats.values import frame_of
from ctstore.limits import MAX_DIM

_BLOCK_ROWS, _BLOCK_CELLS = 80_000, 2_000_000
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def _block_rows(width: int) -> int:
    return max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // max(width, 1)))


@dataclass
class BinaryTable(Table):
    def records(self) -> Sequence[bytes]:
        readable = pl.col(pl.Binary).bin.encode("hex")
        return self.frame.with_columns(readable).write_ndjson().encode().splitlines()


class BinaryReader(Reader):
    def __init__(self, input: Input, chunks: Iterator[bytes]) -> None:
        super().__init__(".")
        self.numerals.grouping = False
        self.input, self.chunks = input, chunks

    def _on_disk(self, stack: ExitStack) -> str:
        """A path to the content, for formats that cannot be read from front to back."""
        if self.input.path and self.input.size is not None and not self.input.compressed:
            return self.input.path
        copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="ctstore-"))  # noqa: SIM115
        copy.writelines(self.chunks)
        copy.flush()
        return copy.name

    def _table(self, frame: pl.DataFrame, done: int, total: int, named: bool = True) -> Table:
        if self.input.size is not None:
            self.input.position = self.input.size * (done + frame.height) // total
        return BinaryTable(frame, self.input.name, done + np.arange(frame.height), named)


class ParquetReader(BinaryReader):
    def __iter__(self) -> Iterator[Table | None]:
        with ExitStack() as stack:
            file = stack.enter_context(open(self._on_disk(stack), "rb"))
            try:
                yield from self._tables(pl.scan_parquet(file))
            except _UNREADABLE as error:
                cause = str(error).splitlines()[0]
                raise DataError(f"{self.input.name} cannot be read as Parquet: {cause}") from None

    def _tables(self, scan: pl.LazyFrame) -> Iterator[Table]:
        total, first = scan.select(pl.len()).collect().item(), scan.head(1).collect()
        cells = first.row(0) if total else ()
        rows = _block_rows(sum(len(cell) if isinstance(cell, list) else 1 for cell in cells))
        # Slices, because a streaming scan reads far ahead of a slow consumer.
        for start in range(0, total, 2 * rows):
            frame = scan.slice(start, 2 * rows).collect()
            while pl.Struct in frame.dtypes:
                frame = frame.unnest(pl.selectors.struct(), separator=".")
            for at in range(0, frame.height, rows):
                if self.input.stopping():
                    raise Stopped
                yield self._table(frame.slice(at, rows), start + at, total)


class NpyReader(BinaryReader):
    """The rows of a matrix become one column of vectors."""

    def __init__(self, input: Input, chunks: Iterator[bytes], ids: Array | None = None) -> None:
        super().__init__(input, chunks)
        self.ids = ids
        self._buffer = bytearray()

    def __iter__(self) -> Iterator[Table | None]:
        shape, by_column, dtype = self._header()
        total, width = (shape or (1,))[0], math.prod(shape[1:])
        if len(shape) > 2 or dtype.hasobject or not (dtype.names or dtype.kind in "fiub"):
            raise self._error(f"it must be a matrix of real numbers, not {dtype} of shape {shape}")
        if total and not 0 < width <= MAX_DIM:
            raise self._error(f"a point must have 1 to {MAX_DIM:,} coordinates, not {width:,}")
        if self.ids is not None and len(self.ids) != total:
            raise self._error(f"it has {total:,} rows, but --ids gives {len(self.ids):,} ids")
        blocks = self._columns if by_column and width > 1 and total else self._rows
        done = 0
        for block in blocks(total, width, dtype):
            columns = {n: block[n][:, 0] for n in dtype.names} if dtype.names else {"point": block}
            if self.ids is not None:
                columns["id"] = self.ids[done : done + len(block)]
            frame = frame_of(
                {n: v.view("u1") if v.dtype == bool else v for n, v in columns.items()}
            )
            yield self._table(frame, done, total, named=bool(dtype.names))
            done += len(block)
        if self._take(1):
            raise self._error(f"more data follows its {total:,} rows")

    def _error(self, reason: str) -> DataError:
        return DataError(f"{self.input.name}: {reason}")

    def _header(self) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        npy = np.lib.format
        try:
            old = npy.read_magic(io.BytesIO(self._take(8))) == (1, 0)
            length = self._take(2 if old else 4)
            header = io.BytesIO(length + self._take(min(int.from_bytes(length, "little"), 1 << 20)))
            read = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
            return read(header)
        except DataError:
            raise
        except Exception as error:  # numpy lets its tokenizer's errors through
            raise self._error(f"it is not a .npy file: {str(error).splitlines()[0]}") from None

    def _take(self, size: int) -> bytearray:
        while len(self._buffer) < size and (chunk := next(self.chunks, None)) is not None:
            self._buffer += chunk
        taken = self._buffer[:size]
        del self._buffer[:size]
        return taken

    def _rows(self, total: int, width: int, dtype: np.dtype[Any]) -> Iterator[Array]:
        step, size = _block_rows(width), width * dtype.itemsize
        for start in range(0, total, step):
            count = min(step, total - start)
            data = self._take(count * size)
            if whole := len(data) // size:
                yield np.frombuffer(data, dtype, whole * width).reshape(whole, width)
            if whole < count:
                raise self._error(f"it is cut off after {start + whole:,} of {total:,} rows")

    def _columns(self, total: int, width: int, dtype: np.dtype[Any]) -> Iterator[Array]:
        """A matrix in Fortran order, as pandas gives, has no whole row until its end."""
        with tempfile.TemporaryFile(prefix="ctstore-") as copy:
            copy.write(self._take(len(self._buffer)))
            copy.writelines(self.chunks)
            if copy.tell() != total * width * dtype.itemsize:
                raise self._error(f"it does not hold the {total:,} rows that it declares")
            step = _block_rows(width)
            for start in range(0, total, step):
                if self.input.stopping():
                    raise Stopped
                matrix = np.memmap(copy, dtype, "r", shape=(total, width), order="F")
                yield np.ascontiguousarray(matrix[start : start + step])
