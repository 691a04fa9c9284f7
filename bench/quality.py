"""How near the default answer comes to the optimum, and how long it takes."""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import fpsample
import numpy as np
import polars as pl

import ctstore
from bench import data
from bench.harness import race, report, seconds
from ctstore.arrays import Array

KS = (10, 50, 100)
HIGH_EFFORT = 10
SPIKES = 20


@contextmanager
def stored(points: Array) -> Iterator[ctstore.Store]:
    with tempfile.TemporaryDirectory() as folder:
        with ctstore.open(folder) as store:
            store.insert(points)
        with ctstore.open(folder) as store:
            yield store


def peer(points: Array, k: int) -> None:
    """fpsample's fastest exact Gonzalez for this dimension."""
    if points.shape[1] <= 8:
        fpsample.bucket_fps_kdline_sampling(points, k, h=7)
    else:
        fpsample.fps_sampling(points, k)


def compare(store: ctstore.Store, singles: Array, k: int, z: int) -> None:
    name, result = f"k={k}, z={z}", store.query(k, z)
    if z:
        rival, base = "the thesis's solver at μ=16", store.query(k, z, method="coreset", mu=16)
        most = 0.83 if k == 10 else 0.92
    else:
        rival, base = "Gonzalez", store.query(k, method="greedy")
        most = 0.72 if k == 10 else 0.85
    detail = f"{result.radius:.5g} against {base.radius:.5g}"
    report(f"{name}: radius ÷ {rival}", result.radius / base.radius, detail, most=most)
    report(
        f"{name}: radius ÷ lower bound", result.radius / result.lower_bound, most=3.5 if z else 2
    )
    ours, theirs = race(lambda: store.query(k, z), lambda: peer(singles, k))
    detail = f"{ours * 1e3:.0f} ms against {theirs * 1e3:.0f} ms"
    report(f"{name}: time ÷ fpsample's", ours / theirs, detail, most=1 if (k, z) == (10, 0) else 2)


def large(store: ctstore.Store, k: int, z: int | str) -> None:
    results = []
    took = seconds(lambda: results.append(store.query(k, z)))
    ratio = results[0].radius / store.query(k, z, method="greedy").radius
    report(f"k={k}, z={z}: radius ÷ Gonzalez", ratio, f"{took:.2f} s")


def spikes(store: ctstore.Store, points: Array) -> None:
    """Each is a stored point with one column thrown far out of its range."""
    rng = np.random.default_rng(0)
    wild = points[rng.integers(len(points), size=SPIKES)]
    throws = np.linalg.norm(np.ptp(points, axis=0)) * rng.uniform(2, 20, SPIKES)
    wild[np.arange(SPIKES), rng.integers(points.shape[1], size=SPIKES)] += throws
    planted, result = store.insert(wild), store.query(10, SPIKES)
    found = np.isin(planted, np.r_[result.outlier_ids, result.center_ids[result.isolated]])
    report(f"share of {SPIKES} planted spikes reported", found.mean(), least=1)


def tsplib(folder: Path) -> None:
    known = pl.read_csv(folder / "radii.csv", infer_schema_length=None)
    ratios: dict[int, list[float]] = {1: [], HIGH_EFFORT: []}
    for (instance,), rows in known.group_by("instance", maintain_order=True):
        with stored(data.load(str(folder / f"{instance}.csv"))) as store:
            for effort, found in ratios.items():
                for k, radius in rows.select("k", "radius").rows():
                    found.append(store.query(k, effort=effort).radius / radius)
    detail = f"{len(known)} problems"
    report("TSPLIB: mean radius ÷ best known", statistics.mean(ratios[1]), detail, most=1.03)
    report("TSPLIB: worst", max(ratios[1]), most=1.08)
    report(f"TSPLIB: mean at effort {HIGH_EFFORT}", statistics.mean(ratios[HIGH_EFFORT]), most=1.01)


@click.command(help=f"{__doc__} Each of SOURCES is {data.HELP}. The targets were set for Power.")
@click.argument("sources", nargs=-1)
@click.option(
    "--tsplib",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of NAME.csv point sets, and radii.csv with columns instance, k and radius.",
)
@click.option("--z", "zs", multiple=True, default=(0, 20, 100), show_default=True)
@click.option("--large/--no-large", "with_large", default=True, help="Also k=1000, and z=1%.")
def main(sources: tuple[str, ...], folder: Path | None, zs: tuple[int, ...], with_large: bool):
    for source in sources:
        points = data.load(source)
        print(f"{source}: {len(points):,} × {points.shape[1]}")
        singles = points.astype(np.float32)
        with stored(points) as store:
            for z in zs:
                for k in KS:
                    compare(store, singles, k, z)
            if with_large:
                large(store, 1000, 0)
                large(store, 10, "1%")
            spikes(store, points)
    if folder:
        tsplib(folder)


if __name__ == "__main__":
    main()
