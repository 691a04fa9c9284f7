"""Stores far larger than their cache, and inputs that could make a tree degenerate."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np
import polars as pl

import ctstore
from bench import data, peers
from bench.harness import race, report, seconds
from bench.running import CTSTORE, Usage, fill, folder_bytes, fresh, run, scratch
from ctstore.arrays import Array

CACHE = "--cache-mb", 128


def _uuids(n: int) -> pl.Series:
    digits = np.frombuffer(np.random.default_rng(0).bytes(16 * n).hex().encode(), "S32")
    return (
        pl.Series(digits).cast(pl.String).str.replace(r"(.{8})(.{4})(.{4})(.{4})", "$1-$2-$3-$4-")
    )


IDS: dict[str, Callable[[int], pl.Series | None]] = {
    "assigned": lambda n: None,
    "rising": lambda n: pl.Series(np.arange(n) * 3),
    "uuid": _uuids,
}


def _ingest(points: Array, ids: str, folder: Path) -> Usage:
    table = pl.from_numpy(points)
    if (column := IDS[ids](len(points))) is not None:
        table = table.with_columns(id=column)
    table.write_parquet(
        folder / "points.parquet", compression="uncompressed", row_group_size=1 << 16
    )
    del table
    return run(CTSTORE, "ingest", folder / "points.parquet", "-s", fresh(folder / "a"), *CACHE)


def _greedy_seconds(path: Path) -> float:
    with ctstore.open(path, readonly=True, cache_mb=128) as store:
        store.query(100, method="greedy")
        return race(partial(store.query, 100, method="greedy"), repeats=7)[0]


def growth(n: int, ids: str, folder: Path) -> None:
    points, store = data.load(f"clusters:{n}:7"), folder / "a"
    query = CTSTORE, "query", "--k", 100, "--method", "greedy", "-s", store, *CACHE
    small = _ingest(points[: n // 10], ids, folder)
    small_query, small_warm = run(*query), _greedy_seconds(store)
    large = _ingest(points, ids, folder)
    rates = f"{n / large.seconds:,.0f}/s against {n / 10 / small.seconds:,.0f}/s"
    least = None if ids == "uuid" else 1 / 3
    report(
        f"{ids} ids: ingest rate ÷ that at a tenth",
        10 * small.seconds / large.seconds,
        rates,
        least=least,
    )
    report(f"{ids} ids: bytes written an event", large.written / n, most=600)
    report(f"{ids} ids: ingest, private MB", large.private_mb, most=600)
    report(f"{ids} ids: size on disk ÷ coordinates", folder_bytes(store) / points.nbytes)
    if ids != "assigned":
        return
    pairs = {
        "process": (run(*query).seconds, small_query.seconds),
        "warm": (_greedy_seconds(store), small_warm),
    }
    for what, (big, little) in pairs.items():
        detail = f"{big * 1e3:.0f} ms against {little * 1e3:.0f} ms"
        report(f"greedy query, k=100, {what} ÷ that at a tenth", big / little, detail, most=3)
    for command in ("query --k 100 --method greedy", "query --k 10 --z 20", "export", "check"):
        usage = run(CTSTORE, *command.split(), "-s", store, *CACHE)
        report(f"{command}, private MB", usage.private_mb, f"{usage.seconds:.1f} s", most=600)


def churn(window: int, oldest_first: bool, folder: Path) -> None:
    points, rng = data.load(f"clusters:{11 * window}:7"), np.random.default_rng(0)
    path, live, sizes = fresh(folder / "a"), np.empty(0, np.int64), []
    for part in np.split(points, 11):
        with ctstore.open(path, cache_mb=128, keep=window if oldest_first else None) as store:
            for block in peers.calls(part):
                ids = store.insert(block)
                if len(live) < window:
                    live = np.r_[live, ids]
                elif not oldest_first:
                    places = rng.choice(window, len(ids), replace=False)
                    store.delete(live[places])
                    live[places] = ids
        sizes.append(folder_bytes(path) / part.nbytes)
    what = f"ten windows, {'oldest' if oldest_first else 'random'} deletes: size ÷ coordinates"
    report(what, sizes[-1], " ".join(f"{size:.2f}" for size in sizes), most=3)


def _fill_and_empty(points: Array, path: Path, order: int) -> None:
    fill(path, points)
    with ctstore.open(path) as store:
        for ids in peers.calls(np.arange(len(points))[::order]):
            store.delete(ids)


def _delete_centers(points: Array, path: Path) -> None:
    fill(path, points)
    with ctstore.open(path) as store:
        for _ in range(len(points) // 2000):
            store.delete(store.query(20, method="greedy").center_ids)


def hard_inputs(n: int, folder: Path) -> None:
    path = folder / "a"
    cases: dict[str, tuple[str, Callable[[Array], None]]] = {
        "sorted input": (f"sorted:{n}:7", partial(fill, path)),
        "a random walk": (f"walk:{n}:7", partial(fill, path)),
        "copies, deleted oldest first": (
            f"copies:{n}:7",
            partial(_fill_and_empty, path=path, order=1),
        ),
        "copies, deleted newest first": (
            f"copies:{n}:7",
            partial(_fill_and_empty, path=path, order=-1),
        ),
        "deleting the centers again and again": (
            f"clusters:{n}:7",
            partial(_delete_centers, path=path),
        ),
        "128-d noise in a window": (
            f"noise:{n // 2}:128",
            lambda X: fill(path, X, keep=len(X) // 5),
        ),
    }
    for what, (source, work) in cases.items():
        points = data.load(source)
        small = race(partial(work, points[: len(points) // 10]))[0]
        large = seconds(partial(work, points))
        report(
            f"{what}: ten times the size",
            large / small,
            f"{large:.2f} s against {small:.2f} s",
            most=25,
        )


@click.command(help=__doc__)
@click.option("--points", default=20_000_000, show_default=True, help="In the large store.")
@click.option("--only", multiple=True, type=click.Choice([*IDS, "churn", "hard"]))
def main(points: int, only: tuple[str, ...]) -> None:
    with scratch() as folder:
        parts = {ids: partial(growth, points, ids, folder) for ids in IDS}
        parts["churn"] = lambda: [churn(points // 50, first, folder) for first in (True, False)]
        parts["hard"] = partial(hard_inputs, points // 20, folder)
        for name in only or parts:
            parts[name]()


if __name__ == "__main__":
    main()
