"""Greedy permutations and well-separated pairs, beside their peers."""

import math
from functools import partial
from pathlib import Path

import click
import fpsample
import numpy as np
import wspd
from greedypermutation import clarksongreedy
from greedypermutation.point import Point
from metricspaces import MetricSpace

from bench import data
from bench.harness import race, report, seconds
from ctstore import nets
from ctstore.arrays import Floats, Ints, Matrix
from ctstore.jit import kernel
from ctstore.metric.distance import L2, distance
from ctstore.metric.space import Space
from ctstore.nets.permutation import farthest_first
from ctstore.store.ordering import lists_are_quicker
from ctstore.tree.memory import from_coords

FPSAMPLE_HEIGHTS = range(6, 11)
FPSAMPLE_MAX_DIM = 8
PURE_PYTHON_ROWS = 2000


def against_fpsample(name, points):
    n, narrow = len(points), points.astype(np.float32)
    if points.shape[1] > FPSAMPLE_MAX_DIM:
        peers = {"no buckets": partial(fpsample.fps_sampling, narrow, n, 0)}
    else:
        bucketed = partial(fpsample.bucket_fps_kdline_sampling, narrow, n, start_idx=0)
        peers = {f"h={h}": partial(bucketed, h=h) for h in FPSAMPLE_HEIGHTS if 2**h <= n}
    best = min(peers, key=lambda setting: seconds(peers[setting]))
    ours, theirs = race(lambda: nets.greedy_permutation(points), peers[best])
    detail = f"{n:,} rows: {ours:.3f} s against {theirs:.3f} s at its best, {best}"
    report(f"{name}: permutation, speed ÷ fpsample's", theirs / ours, detail, least=2)


def against_greedypermutation(name, points):
    """The peer takes distinct points, and would need many minutes for them all."""
    firsts = np.sort(np.unique(points, axis=0, return_index=True)[1])
    few = points[firsts[:PURE_PYTHON_ROWS]]
    space = MetricSpace([Point(row) for row in few.tolist()])
    theirs = seconds(lambda: list(clarksongreedy.greedy(space)))
    (ours,) = race(lambda: nets.greedy_permutation(few))
    detail = f"both on only the first {len(few):,} distinct rows: {ours:.4f} s, {theirs:.2f} s"
    report(f"{name}: permutation, speed ÷ greedypermutation's", theirs / ours, detail, least=100)


def scaling():
    small, large = data.load("uniform:2e5:2"), data.load("uniform:2e6:2")
    one, ten = race(*(partial(nets.greedy_permutation, points) for points in (small, large)))
    detail = f"uniform: {one:.3f} s for 200,000, {ten:.2f} s for 2,000,000"
    report("2-d permutation, time at ten times the points", ten / one, detail, most=15)


@kernel
def _plain_loop(points: Matrix, gaps: Floats, order: Ints) -> None:
    for i in range(len(points) - 1):
        pick, farthest = points[order[i]], -1.0
        for row in range(len(points)):
            gaps[row] = min(gaps[row], distance(L2, points[row], pick))
            if gaps[row] > farthest:
                order[i + 1], farthest = row, gaps[row]


def high_dimension():
    for n, dim in ((10_000, 16), (5000, 128)):
        points = data.load(f"noise:{n}:{dim}")

        def plain(points=points, n=n):
            _plain_loop(points, np.full(n, np.inf), np.zeros(n, np.int64))

        ours, theirs = race(partial(nets.greedy_permutation, points), plain)
        detail = f"{n:,} rows: {ours:.3f} s against {theirs:.3f} s"
        report(f"{dim}-d noise: speed ÷ the jitted plain loop's", theirs / ours, detail, least=1)


def spread(n=20_000):
    """The plain version's worst case: a core, and a point at each doubling on alternate sides."""
    for scales in (25, 100, 400):
        arms = np.outer((-2.0) ** np.arange(scales, 0, -1), [1.0, 0.0])
        points = np.vstack([arms, data.load(f"uniform:{n - scales}:2")])
        unit, tree = n * math.log2(n), nets.HST(points)
        guided, plain = nets.guided_permutation(tree), nets.greedy_permutation(points)
        detail = (
            f"n = {n:,}; {tree.evaluations / unit:.1f} of it for the spanner;"
            f" the plain version takes {plain.evaluations / unit:.1f}"
        )
        what = f"spread over 2^{scales}: guided distances ÷ n log₂ n"
        report(what, guided.evaluations / unit, detail)


def against_wspd(name, points):
    """wspd's s=2 asks for a gap of twice the larger radius, as eps=1 does."""
    counts = {}

    def ours():
        counts["ours"] = len(nets.well_separated_pairs(points, 1))

    def theirs():
        counts["theirs"] = len(wspd.build_wspd(len(points), 2, 2, wrapped))

    wrapped = [wspd.point(row) for row in points.tolist()]
    our_time, their_time = race(ours, theirs)
    detail = (
        f"{len(points):,} rows: {counts['ours']:,} pairs in {our_time:.3f} s"
        f" against {counts['theirs']:,} in {their_time:.3f} s"
    )
    report(f"{name}: pairs, speed ÷ wspd's", their_time / our_time, detail, least=2)


def crossover(name, points):
    """Which way `sample` should go, given a tree that is already built."""
    space = Space("euclidean", points.shape[1])
    tree, none = from_coords(space, points), (np.empty((0, space.rank)), np.empty(0, np.int64))
    for share in (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1):
        k = max(2, int(share * len(points)))
        lists, search = race(
            partial(farthest_first, space, points, k), partial(tree.order, *none, k), repeats=1
        )
        chosen = "lists" if lists_are_quicker(len(points), k, space.rank) else "tree"
        detail = f"k = {k:,}: {lists:.4f} s against {search:.4f} s; the rule takes the {chosen}"
        report(f"{name}: k/n = {share:g}, speed ÷ the tree search's", search / lists, detail)
        if search > 3 * lists:
            break


def warm_up():
    points = data.load("uniform:2000:2")
    nets.guided_permutation(points)
    nets.well_separated_pairs(points, 1)
    _plain_loop(points, np.full(2000, np.inf), np.zeros(2000, np.int64))


PARTS = ("permutation", "scaling", "dimension", "spread", "pairs", "crossover")


@click.command(epilog=f"A TABLE is {data.HELP}.")
@click.argument("tables", nargs=-1)
@click.option("--rows", default=200_000, help="Rows to take from a table of over twice as many.")
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Default: all but crossover.")
def main(tables, rows, only):
    """Measure ctstore.nets on TABLES, under the Euclidean metric."""
    parts = only or PARTS[:-1]
    loaded = {Path(table).name.split(".")[0]: data.load(table) for table in tables}
    warm_up()
    for name, whole in loaded.items():
        points = np.ascontiguousarray(whole[:rows] if len(whole) > 2 * rows else whole, np.float64)
        if "permutation" in parts:
            against_fpsample(name, points)
            against_greedypermutation(name, points)
        if "pairs" in parts and points.shape[1] == 2:
            distinct = np.unique(points, axis=0)
            against_wspd(name, np.random.default_rng(0).permutation(distinct)[:20_000])
        if "crossover" in parts:
            from_coords(Space("euclidean", points.shape[1]), points[:2000]).order(
                points[:1], np.empty(0, np.int64), 100
            )
            crossover(name, points)
    if "pairs" in parts:
        against_wspd("uniform", data.load("uniform:20000:2"))
    for part, measure in (("scaling", scaling), ("dimension", high_dimension), ("spread", spread)):
        if part in parts:
            measure()


if __name__ == "__main__":
    main()
