"""What people would use instead, each at its fastest known setting."""

import sqlite3
from pathlib import Path

import duckdb
import fpsample
import lmdb
import numpy as np
import polars as pl

from ctstore.arrays import Array

CALL_ROWS = 10_000


def calls(items: Array) -> list[Array]:
    return [items[start : start + CALL_ROWS] for start in range(0, len(items), CALL_ROWS)]


class SqliteTable:
    """A plain durable table with no spatial index."""

    def __init__(self, path: Path, dim: int) -> None:
        self.connection = sqlite3.connect(path)
        self.connection.execute("pragma journal_mode = wal")
        self.connection.execute("pragma synchronous = full")
        columns = ", ".join(f"x{j} real" for j in range(dim))
        self.connection.execute(f"create table if not exists t (id integer primary key, {columns})")
        self.inserting = f"insert into t values (?{', ?' * dim})"

    def insert(self, points: Array) -> None:
        for i, block in enumerate(calls(points)):
            ids = range(i * CALL_ROWS, i * CALL_ROWS + len(block))
            self.connection.executemany(self.inserting, zip(ids, *block.T.tolist(), strict=True))
            self.connection.commit()

    def delete(self, ids: Array) -> None:
        for block in calls(ids):
            self.connection.executemany("delete from t where id = ?", zip(block.tolist()))
            self.connection.commit()

    def insert_singly(self, points: list[list[float]], commit_each: bool) -> None:
        for id, point in enumerate(points):
            self.connection.execute(self.inserting, (id, *point))
            if commit_each:
                self.connection.commit()
        self.connection.commit()

    def close(self) -> None:
        self.connection.close()


class DuckTable:
    """A durable DuckDB table, read back for each query."""

    def __init__(self, path: Path, points: Array) -> None:
        self.connection, self.count = duckdb.connect(path), 0
        self.connection.from_arrow(self._frame(points[:0])).create("t")
        self.insert(points)

    def _frame(self, points: Array) -> object:
        return pl.from_numpy(points).with_row_index("id", self.count).to_arrow()

    def insert(self, points: Array) -> None:
        self.connection.from_arrow(self._frame(points)).insert_into("t")
        self.count += len(points)

    def delete(self, ids: Array) -> None:
        self.connection.register("gone", pl.DataFrame({"id": ids}).to_arrow())
        self.connection.execute("delete from t where id in (select id from gone)")

    def points(self) -> Array:
        columns = self.connection.sql("select * exclude (id) from t").fetchnumpy()
        return np.stack(list(columns.values()), axis=1, dtype=np.float32)


def fpsample_order(points32: Array, k: int) -> Array:
    if points32.shape[1] > 8:
        return fpsample.fps_sampling(points32, k, start_idx=0)
    height = min(7 if k <= 1000 else 9, int(np.log2(len(points32))) - 1)
    return fpsample.bucket_fps_kdline_sampling(points32, k, h=height, start_idx=0)


def blas_order(points32: Array, k: int) -> list[int]:
    """The usual farthest-point loop for embeddings: one float32 matrix-vector product a pick."""
    squares = np.einsum("ij,ij->i", points32, points32)
    nearest, order = np.full(len(points32), np.inf, np.float32), [0]
    while len(order) < k:
        last = order[-1]
        np.minimum(nearest, squares - 2 * (points32 @ points32[last]) + squares[last], out=nearest)
        order.append(int(nearest.argmax()))
    return order


def gonzalez_radius(points: Array, k: int) -> float:
    """By brute force in float64, from row 0."""
    columns, nearest, row = points.T.astype(np.float64), np.full(len(points), np.inf), 0
    for _ in range(k):
        np.minimum(nearest, sum((x - x[row]) ** 2 for x in columns), out=nearest)
        row = int(nearest.argmax())
    return float(np.sqrt(nearest[row]))


def put_in_lmdb(path: Path, points: Array) -> None:
    """The same bytes and commits as an ingest, one page a value, with no index or checksum."""
    with lmdb.open(str(path), map_size=4 * points.nbytes + (1 << 24)) as environment:
        number = 0
        for block in calls(points):
            data = block.data.cast("B")
            starts = range(0, len(data), 4080)
            items = [
                ((number + i).to_bytes(8), data[at : at + 4080]) for i, at in enumerate(starts)
            ]
            with environment.begin(write=True) as transaction:
                transaction.cursor().putmulti(items, append=True)
            number += len(items)
