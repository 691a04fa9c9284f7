"""Every feature, through Python and through the command line, beside a peer or a baseline.

Each line gives the baseline's time ÷ ours in Python, so more is better. A command's time is that
of its whole process.
"""

import gzip
import shutil
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import polars as pl
from scipy.spatial import cKDTree

import ctstore
from bench import data, peers
from bench.harness import race, report, seconds
from bench.running import CTSTORE, fill, fresh, run, scratch, write_csv
from ctstore.arrays import Array

SOURCES = (
    "clusters:1e3:2",
    "walk:1e6:2",
    "clusters:1e6:7",
    "clusters:2e5:50",
    "clusters:2e4:784",
)
WIDE = 50  # from this dimension on, points are float32, as embeddings are

Work = Callable[[], object]


class Baseline(NamedTuple):
    name: str
    work: Work


class Feature(NamedTuple):
    name: str
    call: Work
    command: tuple[object, ...]
    baseline: Baseline
    least: float | None = None


@dataclass
class Case:
    points: Array
    folder: Path

    @property
    def store(self) -> Path:
        return self.folder / "store"

    def table(self, **columns: Any) -> Path:
        path = self.folder / "table.parquet"
        frame = pl.from_numpy(self.points, orient="row")
        frame.with_columns(pl.Series(*column) for column in columns.items()).write_parquet(path)
        return path

    def ingest(self, file: Path, **options: Any) -> None:
        with ctstore.open(fresh(self.store), **options) as store:
            store.ingest(file)

    def ingesting(
        self, name: str, file: Path, baseline: Baseline, least: float | None = None, **options: Any
    ) -> Feature:
        words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
        command = "ingest", "-s", fresh(self.folder / "piped"), file, *words
        return Feature(name, partial(self.ingest, file, **options), command, baseline, least)

    def plain(self) -> Baseline:
        return Baseline("insert of the array", partial(fill, self.store, self.points))


def inserts(case: Case) -> Iterator[Feature]:
    points = case.points
    raw = Baseline("LMDB puts", lambda: peers.put_in_lmdb(fresh(case.folder / "raw"), points))
    least = 1 / 4 if points.shape[1] >= WIDE else None
    for name, order in (
        ("as given", np.arange(len(points))),
        ("sorted", np.argsort(points[:, 0])),
        ("shuffled", np.random.default_rng(0).permutation(len(points))),
    ):
        np.save(file := case.folder / "points.npy", rows := points[order])
        feature = case.ingesting(f"insert, {name}", file, raw, least)
        yield feature._replace(call=partial(fill, case.store, rows))


def formats(case: Case) -> Iterator[Feature]:
    csv = write_csv(case.folder / "points.csv", case.points)
    (packed := case.folder / "points.csv.gz").write_bytes(gzip.compress(csv.read_bytes(), 1))
    pl.read_parquet(table := case.table()).write_ndjson(lines := case.folder / "points.jsonl")
    np.save(array := case.folder / "points.npy", case.points)
    for file in (csv, packed, lines, table, array):
        name = f"ingest {''.join(file.suffixes)}"
        yield case.ingesting(name, file, case.plain(), dtype=case.points.dtype.name)


def ids(case: Case) -> Iterator[Feature]:
    rng, n = np.random.default_rng(0), len(case.points)
    for name, values in (
        ("rising", np.arange(n) * 3),
        ("shuffled", rng.permutation(n)),
        ("UUID", [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(n)]),
    ):
        yield case.ingesting(f"ingest, {name} ids", case.table(id=values), case.plain())


def windows(case: Case) -> Iterator[Feature]:
    n = len(case.points)
    yield case.ingesting("ingest --keep", case.table(), case.plain(), 1 / 3, keep=n // 5)
    timed = case.table(at=np.arange(n).astype("datetime64[s]").astype("datetime64[ms]"))
    yield case.ingesting(
        "ingest --max-age", timed, case.plain(), time_column="at", max_age=f"{n // 5}s"
    )


def metrics(case: Case) -> Iterator[Feature]:
    points, names = case.points, ["manhattan", "chebyshev", "cosine"]
    if points.shape[1] == 2:
        points = points * (80, 170) / np.abs(points).max(axis=0)
        names.append("haversine")
    np.save(file := case.folder / "points.npy", points)
    fill(plain := case.folder / "euclidean", points)
    filling = Baseline("Euclidean", partial(case.ingest, file))
    for metric in names:
        yield case.ingesting(f"ingest, {metric}", file, filling, 1 / 2, metric=metric)
        case.ingest(file, metric=metric)
        with ctstore.open(case.store) as ours, ctstore.open(plain) as theirs:
            for method in ("greedy", "best"):
                yield Feature(
                    f"query {method}, k=100, {metric}",
                    partial(ours.query, 100, method=method),
                    ("query", "-s", case.store, "--k", 100, "--method", method),
                    Baseline("Euclidean", partial(theirs.query, 100, method=method)),
                    1 / 2,
                )


def _questions(case: Case, state: str) -> Iterator[Feature]:
    points, folder = case.points, case.folder
    low, points32 = points.shape[1] < WIDE, points.astype(np.float32)
    name, order = ("fpsample", peers.fpsample_order) if low else ("BLAS loop", peers.blas_order)

    def picking(k: int) -> Baseline:
        return Baseline(f"{name}, {k} picks", partial(order, points32, k))

    def asking(command: str, baseline: Baseline, **options: Any) -> Feature:
        words = [f"--{key}={value}" for key, value in options.items()]
        call = partial(getattr(store, command), **options)
        title = f"{command} {' '.join(words)}, {state}"
        return Feature(title, call, (command, "-s", case.store, *words), baseline)

    with ctstore.open(case.store, readonly=True) as store:
        for method in ("greedy", "best", "coreset", "ensemble"):
            tuning = {"mu": 16} if method in ("coreset", "ensemble") else {}
            yield asking("query", picking(50), k=50, method=method, **tuning)
        yield asking("query", picking(30), k=10, z=20)
        yield asking("coreset", picking(500), size=500)
        yield asking("sample", picking(1000), k=1000)._replace(least=None if low else 2)
        yield asking("net", picking(200), radius=float(f"{store.sample(200).distances[-1]:.3g}"))

        probes = points[:: max(len(points) // (10_000 if low else 200), 1)] * 1.001
        np.save(file := folder / "probes.npy", probes)
        tree = cKDTree(points)
        yield Feature(
            f"nearest --k=10 of {len(probes):,}, {state}",
            partial(store.nearest, probes, 10),
            ("nearest", "-s", case.store, "--k", 10, "--format", "csv", file),
            Baseline("cKDTree, built before", partial(tree.query, probes, 10, workers=-1)),
        )
        centers = store.sample(100)
        centers.to_polars().write_csv(file := folder / "centers.csv")
        yield Feature(
            f"assign to 100, {state}",
            partial(store.assign, centers),
            ("assign", "-s", case.store, "--centers", file, "--format", "csv"),
            Baseline("cKDTree", lambda: cKDTree(centers.points).query(points, workers=-1)),
        )
        copying = Baseline("file copy", lambda: shutil.copytree(case.store, fresh(folder / "b")))
        for command, call, *words in (
            ("export", lambda: deque(store.blocks(), 0)),
            ("info", store.info),
            ("check", store.check),
            ("backup", lambda: store.backup(fresh(folder / "b")), fresh(folder / "c")),
        ):
            yield Feature(f"{command}, {state}", call, (command, "-s", case.store, *words), copying)


def questions(case: Case) -> Iterator[Feature]:
    fill(case.store, case.points)
    yield from _questions(case, "fresh")


def churned(case: Case) -> Iterator[Feature]:
    """The same points, after each has been deleted and inserted again twice in a random order."""
    points, rng = case.points, np.random.default_rng(0)
    fill(case.store, points, np.arange(len(points)))
    with ctstore.open(case.store) as store:
        for _ in range(2):
            for rows in np.array_split(rng.permutation(len(points)), 50):
                store.delete(rows)
                store.insert(points[rows], rows)
    yield from _questions(case, "churned")

    def compact() -> None:
        with ctstore.open(case.store) as store:
            store.compact()

    refill = Baseline("insert of the array", partial(fill, case.folder / "b", points))
    yield Feature("compact", compact, ("compact", "-s", case.store), refill)


PARTS = {p.__name__: p for p in (inserts, formats, ids, windows, metrics, questions, churned)}


def measure(feature: Feature, repeats: int) -> None:
    theirs, ours = race(feature.baseline.work, feature.call, repeats=repeats)
    command = seconds(lambda: run(CTSTORE, *feature.command))
    detail = f"{ours:.3g} s, command {command:.2f} s; {feature.baseline.name} {theirs:.3g} s"
    report(feature.name, theirs / ours, detail, least=feature.least)


@click.command(help=f"{__doc__}\nEach SOURCE is {data.HELP}. By default: {' '.join(SOURCES)}.")
@click.argument("sources", nargs=-1)
@click.option("--only", multiple=True, type=click.Choice(list(PARTS)))
@click.option("--repeats", default=3, show_default=True, help="Of the Python call and baseline.")
def main(sources: tuple[str, ...], only: tuple[str, ...], repeats: int) -> None:
    for source in sources or SOURCES:
        points = data.load(source)
        points = points.astype(np.float32 if points.shape[1] >= WIDE else np.float64)
        print(f"\n{source}: {len(points):,} × {points.shape[1]} {points.dtype}")
        for name in only or PARTS:
            with scratch() as folder:
                for feature in PARTS[name](Case(points, folder)):
                    measure(feature, repeats)


if __name__ == "__main__":
    main()
