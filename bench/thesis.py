"""The experiments of Trevisan's thesis: Tables 6.1, 6.4, 6.6 and 6.7, and Figure 6.12."""

import math
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, TypeVar

import click
import numpy as np

import ctstore
from bench import data
from bench.harness import seconds
from ctstore.arrays import Array
from ctstore.cluster.coreset import MAX_LEVEL_POINTS
from ctstore.cluster.geometry import gonzalez, no_points
from ctstore.cluster.levels import covering_radius, size_level
from ctstore.cluster.solve import Request, solve
from ctstore.cluster.thesis import DEFAULT_TREES, ensemble
from ctstore.metric.space import Space
from ctstore.source import Found
from ctstore.tree.fetch import all_nodes
from ctstore.tree.layout import LIVE, ROOT_LEVEL
from ctstore.tree.memory import from_coords
from ctstore.tree.source import TreeSource

T = TypeVar("T")

SQUARED_ALPHAS = (1.3, 1.7, 2.5)  # the thesis measures squared distances
KS, ZS, MUS = (10, 50, 100), (20, 100), (1, 2, 4, 8, 16)

# What the thesis reports for Power, by α or by k.
DEGREES, LEVELS, BUILD_SECONDS = (3.12, 3.25, 3.47), (58.4, 33.1, 19.1), (990, 720, 1057)
POWER_POINTS = 2_049_280
INSERT_SECONDS, INSERT_VARIANCE = (0.45846, 0.3746, 0.6799), (8.082e-9, 5.31e-9, 4.924e-8)
DELETE_SECONDS, DELETE_VARIANCE = (0.56361, 0.42811, 0.70015), (3.356e-8, 1.504e-8, 5.636e-8)
PERCENT_SAVED = (95, 86, 71)
WORST_SECONDS, BEST_SECONDS = (0.0019, 0.0043, 0.0189), (0.0009, 0.0393, 0.1587)
ALL_SECONDS = (22.241, 120.65, 393.8)


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def heading(title: str, columns: Iterable[str]) -> None:
    print(f"\n{title}\n{'':<42}" + "".join(f"{column:>22}" for column in columns))


def row(name: str, ours: Iterable[float], published: Iterable[float] = ()) -> None:
    cells = [f"{x:,.0f}" if x >= 1000 else f"{x:.4g}" for x in ours]
    for i, figure in enumerate(published):
        cells[i] += f" ({figure:,.0f})" if figure >= 1000 else f" ({figure:.4g})"
    print(f"{name:<42}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def shape(source: TreeSource) -> tuple[float, float]:
    """The mean degree of inner nodes, and the mean number of levels from the top to a point.

    As in the thesis, a point has a node on each level where it has children, and is one of them.
    The degree counts the edge to the parent too.
    """
    nodes = source.tree.nodes[all_nodes(source.tree)]
    children = nodes[(nodes["kind"] == LIVE) & (nodes["level"] != ROOT_LEVEL)]
    levels = children["level"].astype(np.int64)
    inner = len(np.unique(children["parent"].astype(np.int64) << 32 | levels - levels.min()))
    return 2 + len(children) / inner, source.top_level() - levels.mean()


def building(space: Space, coords: Array, limit: int) -> None:
    part, columns = coords[:limit], []
    for alpha in map(math.sqrt, SQUARED_ALPHAS):
        tree, took = timed(partial(from_coords, space, part, alpha, leaf_size=0))
        bucketed = seconds(partial(from_coords, space, coords, alpha))
        columns.append((*shape(tree), len(part) / took, len(coords) / bucketed))
    degrees, levels, rates, bucketed_rates = zip(*columns, strict=True)
    title = f"Table 6.1: building in memory, with each of the first {len(part):,} points a node"
    heading(title, (f"α = √{alpha}" for alpha in SQUARED_ALPHAS))
    row("Mean degree", degrees, DEGREES)
    row("Mean levels walked", levels, LEVELS)
    row("Inserts a second", rates, (POWER_POINTS / took for took in BUILD_SECONDS))
    row("The same for all points, with buckets", bucketed_rates)


def _single_updates(points: Array, alpha: float) -> tuple[list[float], list[float]]:
    """The seconds of each of 1,000 durable inserts, and of as many deletes."""
    inserts, deletes = [], []
    with tempfile.TemporaryDirectory() as folder, ctstore.open(folder, alpha=alpha) as store:
        store.insert(points, ids=np.arange(len(points)))
        for id in np.random.default_rng(0).integers(len(points), size=1001).tolist():
            deletes.append(seconds(partial(store.delete, id)))
            inserts.append(seconds(partial(store.insert, points[id], ids=id)))
    return inserts[1:], deletes[1:]  # the first of each loads code


def updating(points: Array) -> None:
    times = [_single_updates(points, math.sqrt(alpha)) for alpha in SQUARED_ALPHAS]
    inserts, deletes = zip(*times, strict=True)
    title = f"Table 6.4: single updates, each durable, in a store of {len(points):,} points"
    heading(title, (f"α = √{alpha}" for alpha in SQUARED_ALPHAS))
    row("Seconds for 1,000 inserts", map(sum, inserts), INSERT_SECONDS)
    row("Seconds for 1,000 deletes", map(sum, deletes), DELETE_SECONDS)
    row("Variance of an insert's", map(statistics.variance, inserts), INSERT_VARIANCE)
    row("Variance of a delete's", map(statistics.variance, deletes), DELETE_VARIANCE)


class Run(NamedTuple):
    radius: float
    seconds: float  # to take the coreset and solve it
    solving: float


def _runs(tree: TreeSource, k: int, solver: Callable[..., Found]) -> list[Run]:
    runs = []
    for mu in MUS:
        level, taking = timed(partial(size_level, tree, mu * k, MAX_LEVEL_POINTS))
        centers, solving = timed(partial(solver, tree.space, level.points, k))
        runs.append(Run(covering_radius(tree, centers), taking + solving, solving))
    return runs


def clustering(tree: TreeSource, coords: Array) -> None:
    greedy = partial(gonzalez, fixed=no_points(tree.space))
    _runs(tree, 1, greedy)  # loads code
    ours = [_runs(tree, k, greedy) for k in KS]
    rival = [_runs(tree, k, partial(ensemble, trees=DEFAULT_TREES)) for k in KS]
    _, saved, saved_solving = (100 - 100 * np.sum(ours, axis=1) / np.sum(rival, axis=1)).T
    columns = [f"k = {k}" for k in KS]
    heading(
        f"Table 6.6: Gonzalez against an ensemble of {DEFAULT_TREES} trees, over all μ", columns
    )
    row("Percent of the time saved", saved, PERCENT_SAVED)
    row("The same, once the coreset is taken", saved_solving)
    row("Gonzalez's least radius", (min(runs).radius for runs in ours))
    row("The ensemble's", (min(runs).radius for runs in rival))

    everything = Found(np.arange(len(coords)), coords, np.zeros(len(coords)))
    scans = [seconds(partial(greedy, tree.space, everything, k)) for k in KS]
    searches = [seconds(partial(solve, tree, Request(k, method="greedy"))) for k in KS]
    heading("Table 6.7: seconds for Gonzalez", columns)
    row("On the coreset that gave the worst radius", (max(r).seconds for r in ours), WORST_SECONDS)
    row("On the one that gave the best", (min(r).seconds for r in ours), BEST_SECONDS)
    row("On all points, by scanning", scans, ALL_SECONDS)
    row("On all points, through the tree", searches)


def outliers(tree: TreeSource) -> None:
    pairs = [(k, z) for k in KS for z in ZS]
    heading("Figure 6.12: the radius with outliers", (f"k = {k}, z = {z}" for k, z in pairs))
    for mu in MUS:
        row(f"μ = {mu}", (solve(tree, Request(*pair, "coreset", mu=mu)).radius for pair in pairs))
    row("The default method", (solve(tree, Request(*pair)).radius for pair in pairs))


@click.command(help=f"{__doc__} SOURCE is {data.HELP}.")
@click.argument("source")
@click.option(
    "--nodes",
    default=1_000_000,
    show_default=True,
    help="How many points Table 6.1 puts in the thesis's own tree, which has no buckets.",
)
def main(source: str, nodes: int) -> None:
    points = data.load(source)
    space = Space("euclidean", points.shape[1])
    coords = space.embed(points)
    print(f"{source}: {len(points):,} × {space.dim}. In brackets: the thesis's figures for Power.")
    tree = from_coords(space, coords, math.sqrt(1.7))
    building(space, coords, nodes)
    updating(points[:1_000_000])
    clustering(tree, coords)
    outliers(tree)


if __name__ == "__main__":
    main()
