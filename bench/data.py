"""The points to measure on: any table by path, or a seeded generator."""

import gzip
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from ctstore.arrays import Array

Generator = Callable[[np.random.Generator, int, int], Array]


def _clusters(rng: np.random.Generator, n: int, dim: int) -> Array:
    """Shuffled clusters of uneven size, each stretched along a few directions of its own."""
    count, inner = 60, min(dim, 12)
    shares = rng.pareto(1.5, count) + 0.05
    labels = rng.choice(count, n, p=shares / shares.sum())
    points = np.empty((n, dim))
    for label in range(count):
        rows = np.flatnonzero(labels == label)
        axes = rng.normal(size=(inner, dim)) * 0.6 ** np.arange(inner)[:, None]
        points[rows] = rng.normal(0, 10, dim) + rng.normal(size=(len(rows), inner)) @ axes
    return points


GENERATORS: dict[str, Generator] = {
    "clusters": _clusters,
    "uniform": lambda rng, n, dim: rng.random((n, dim)),
    "noise": lambda rng, n, dim: rng.normal(size=(n, dim)),
    "walk": lambda rng, n, dim: rng.normal(size=(n, dim)).cumsum(axis=0),
    "sorted": lambda rng, n, dim: np.sort(rng.random((n, dim)), axis=0),
    "copies": lambda rng, n, dim: np.tile(rng.random(dim), (n, 1)),
}

HELP = f"a CSV, .npy or IDX image file, or KIND:N:DIM with KIND one of {', '.join(GENERATORS)}"


def load(source: str, seed: int = 0) -> Array:
    """The points that `source` names (see HELP)."""
    kind, _, shape = source.partition(":")
    if kind in GENERATORS:
        n, dim = (int(float(part)) for part in shape.split(":"))
        return GENERATORS[kind](np.random.default_rng(seed), n, dim)
    if source.endswith(".npy"):
        return np.load(source)
    if source.endswith("idx3-ubyte.gz"):
        raw = gzip.decompress(Path(source).read_bytes())
        n = int.from_bytes(raw[4:8])
        return np.frombuffer(raw, np.uint8, offset=16).reshape(n, -1).astype(np.float32)
    table = pl.read_csv(source, infer_schema_length=None).drop("id", strict=False)
    return np.array(table.select(pl.selectors.numeric()).to_numpy(), np.float64, order="C")
