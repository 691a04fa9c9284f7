"""Writes a seeded CSV stream of inserts and deletes, with planted outliers, to stdout.

There are ten clusters and twenty stray points. An eleventh cluster, far from the rest, is
inserted and then deleted, so the right answer to `query --k 10 --z 20` needs deletes to work.
"""

import signal
import sys
from collections.abc import Iterator

import click
import numpy as np

CLUSTERS, STRAYS = 10, 20


def events(count: int, seed: int) -> Iterator[str]:
    random = np.random.default_rng(seed)
    grid = np.array([(x + y % 2 / 2, y) for y in range(3) for x in range(4 - y % 2)][:CLUSTERS])
    middles = np.r_[30 * grid + random.uniform(-4, 4, grid.shape), [(200, 150)]]
    clusters = random.integers(CLUSTERS + 1, size=count)
    angles, spans = random.uniform(0, 2 * np.pi, count), random.uniform(7, 10, CLUSTERS + 1)
    offsets = spans[clusters] * np.sqrt(random.beta(1, 3, count))
    points = middles[clusters] + offsets[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    ids = [f"p{i}" for i in range(count)]

    turns = (np.arange(STRAYS) + random.uniform(0, 0.6, STRAYS)) * 2 * np.pi / STRAYS
    ring = np.c_[np.cos(turns), np.sin(turns)] * random.uniform(0.85, 1.2, (STRAYS, 1))
    for stray, row in enumerate(random.choice(count, STRAYS, replace=False)):
        ids[row], points[row], clusters[row] = (
            f"stray{stray}",
            (45, 30) + ring[stray] * (88, 60),
            -1,
        )

    doomed = np.flatnonzero((clusters == CLUSTERS) | (clusters >= 0) & (random.random(count) < 0.1))
    lines = [
        f"insert,{id},{x:.3f},{y:.3f}" for id, (x, y) in zip(ids, points.tolist(), strict=True)
    ]
    lines += [f"delete,{ids[row]}" for row in doomed]
    moments = np.r_[np.arange(count), random.uniform(doomed + 0.5, count)]
    yield "op,id,x,y"
    yield from (lines[i] for i in np.argsort(moments))


@click.command(help=__doc__)
@click.option("--points", type=click.IntRange(1000), default=200_000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def main(points: int, seed: int) -> None:
    sys.stdout.write("\n".join(events(points, seed)) + "\n")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    main()
