"""The headline figures, each beside its peer in the same run."""

import os
import shutil
import sys
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

import click
import numpy as np

import ctstore
from bench import data, peers
from bench.harness import medians, race, report, seconds
from bench.running import CTSTORE, fill, folder_bytes, fresh, run, scratch, write_csv
from ctstore.arrays import Array

_ONE_CACHED_FUNCTION = """
import numba
@numba.njit(cache=True)
def twice(x):
    return 2 * x
twice(1)
"""


def _rates(count: int, ours: float, theirs: float) -> str:
    return f"{count / ours:,.0f}/s against {count / theirs:,.0f}/s"


def _fill_sqlite(path: Path, points: Array) -> None:
    with closing(peers.SqliteTable(fresh(path), points.shape[1])) as table:
        table.insert(points)


def inserts(points: Array, folder: Path) -> None:
    csv, store, n, usages = write_csv(folder / "points.csv", points), folder / "a", len(points), []

    def ingest(*options: object) -> float:
        usages.append(run(CTSTORE, "ingest", "-s", fresh(store), *options, stdin=csv))
        return usages[-1].seconds

    sqlite, api, window, whole = medians(
        lambda: seconds(lambda: _fill_sqlite(fresh(folder / "sqlite"), points)),
        lambda: seconds(lambda: fill(store, points)),
        lambda: ingest("--keep", min(400_000, n // 5)),
        ingest,
    )
    report("insert, 10,000 a call ÷ SQLite", sqlite / api, _rates(n, api, sqlite), least=1)
    report("ingest, whole process ÷ SQLite", sqlite / whole, _rates(n, whole, sqlite), least=0.65)
    report("ingest, resident MB", max(usage.resident_mb for usage in usages[1::2]), most=500)
    report("ingest --keep ÷ ingest", whole / window, _rates(n, window, whole), least=1 / 3)
    report("size on disk ÷ coordinates", folder_bytes(store) / points.nbytes, most=2.5)


def deletes(points: Array, folder: Path) -> None:
    ids = np.random.default_rng(0).permutation(len(points))[: len(points) // 10]
    _fill_sqlite(folder / "full", points)

    def ours() -> float:
        store = ctstore.open(shutil.copytree(folder / "filled", fresh(folder / "a")))
        os.sync()
        return seconds(lambda: ([store.delete(block) for block in peers.calls(ids)], store.close()))

    def theirs() -> float:
        table = peers.SqliteTable(
            shutil.copy(folder / "full", fresh(folder / "b")), points.shape[1]
        )
        os.sync()
        return seconds(lambda: (table.delete(ids), table.close()))

    we, they = medians(ours, theirs)
    report("delete a random tenth ÷ SQLite", they / we, _rates(len(ids), we, they), least=6)


def singles(points: Array, folder: Path) -> None:
    def ours(rows: list[list[float]], each: bool) -> None:
        with ctstore.open(fresh(folder / "a")) as store, nullcontext() if each else store.batch():
            for row in rows:
                store.insert(row)

    def theirs(rows: list[list[float]], each: bool) -> None:
        with closing(peers.SqliteTable(fresh(folder / "b"), points.shape[1])) as table:
            table.insert_singly(rows, each)

    for what, count, each, least in (
        ("one point a call, each durable", 5000, True, 1 / 2),
        ("one point a call, in a batch", 300_000, False, 1 / 3),
    ):
        rows = points[:count].tolist()
        we, they = race(partial(ours, rows, each), partial(theirs, rows, each), repeats=5)
        report(f"{what} ÷ SQLite", they / we, _rates(len(rows), we, they), least=least)


def queries(points: Array, folder: Path) -> None:
    points32 = points.astype(np.float32)
    with ctstore.open(folder / "filled", readonly=True) as store:
        for k, least in ((10, 30), (100, 30), (1000, 3), (10_000, 2), (100_000, 2)):
            if k > len(points):
                break
            ask = (
                partial(store.query, k, method="greedy") if k <= 1000 else partial(store.sample, k)
            )
            answer = ask()
            if k <= 100 and not np.isclose(answer.radius, peers.gonzalez_radius(points, k), 1e-12):
                raise SystemExit(f"the radius at k={k} is not Gonzalez's")
            we, they = race(
                ask, partial(peers.fpsample_order, points32, k), repeats=7 if k <= 1000 else 3
            )
            what = f"{'greedy query' if k <= 1000 else 'sample'}, k={k:,}: fpsample ÷ ours"
            report(what, they / we, f"{we * 1e3:.1f} ms against {they * 1e3:.0f} ms", least=least)


def live(points: Array, folder: Path, rounds: int = 20) -> None:
    step = min(5000, len(points) // (4 * rounds))
    start = len(points) - rounds * step
    gone = iter(np.random.default_rng(0).permutation(start)[: rounds * step].reshape(rounds, -1))
    fill(folder / "a", points[:start])
    table, times = peers.DuckTable(fresh(folder / "duck"), points[:start]), np.zeros(2)
    with ctstore.open(folder / "a") as store:
        for new, ids in zip(points[start:].reshape(rounds, step, -1), gone, strict=True):

            def ours(new: Array = new, ids: Array = ids) -> None:
                store.insert(new)
                store.delete(ids)
                store.query(100, method="greedy")

            def theirs(new: Array = new, ids: Array = ids) -> None:
                table.insert(new)
                table.delete(ids)
                peers.fpsample_order(table.points(), 100)

            times += seconds(ours), seconds(theirs)
    detail = f"{rounds / times[0]:.1f} rounds/s against {rounds / times[1]:.1f}"
    report("live rounds ÷ DuckDB + fpsample", times[1] / times[0], detail, least=10)


def start_up(points: Array, folder: Path) -> None:
    (script := folder / "one.py").write_text(_ONE_CACHED_FUNCTION)
    query = CTSTORE, "query", "-s", folder / "filled", "--k", 10, "--z", 20
    run(sys.executable, script)
    we, they = medians(
        lambda: run(*query).seconds, lambda: run(sys.executable, script).seconds, repeats=5
    )
    detail = f"{we:.2f} s against {they:.2f} s"
    report("query --k 10 --z 20, process ÷ one cached function", we / they, detail, most=3)
    first, second = (run(*query, NUMBA_CACHE_DIR=str(folder / "cache")) for _ in range(2))
    report("first run, seconds", first.seconds, first.notes.strip(), most=30)
    report("second run, seconds", second.seconds, second.notes.strip())


PARTS = {part.__name__: part for part in (inserts, deletes, singles, queries, live, start_up)}


@click.command(help=f"{__doc__} SOURCE is {data.HELP}.")
@click.argument("source")
@click.option("--only", multiple=True, type=click.Choice(list(PARTS)))
def main(source: str, only: tuple[str, ...]) -> None:
    points = data.load(source)
    with scratch() as folder:
        fill(folder / "filled", points)
        for name in only or PARTS:
            PARTS[name](points, folder)


if __name__ == "__main__":
    main()
