"""Seeded awkward point sets, and their distances by brute force."""

import numpy as np
import pytest

from ctstore.metric.names import METRICS
from ctstore.metric.space import Space
from tests import naive


def spiral(n, scales, rng):
    """A core of points, and one more at each of `scales` doublings, on alternating sides."""
    arms = np.outer((-2.0) ** np.arange(scales, 0, -1), [1.0, 0.0])
    return np.vstack([arms, rng.random((n - scales, 2)) - 0.5])


def _nested(n, rng):
    scales = 2.0 ** (-25.0 * rng.integers(0, 16, (n, 1)))
    return rng.normal(size=(n, 3)) * scales


def _near_copies(n, rng):
    return rng.integers(0, 5, (n, 2)) + rng.normal(size=(n, 2)) * 10.0 ** -rng.integers(
        4, 15, (n, 1)
    )


SHAPES = {
    "uniform": lambda n, rng: rng.random((n, 2)),
    "grid": lambda n, rng: rng.permutation(np.argwhere(np.ones((n // 15 + 1, 15))))[:n] * 1.0,
    "copies": lambda n, rng: rng.integers(0, 4, (n, 3)) * 1.0,
    "one point": lambda n, rng: np.ones((n, 2)),
    "line": lambda n, rng: np.outer(rng.integers(0, 2 * n, n), [3.0, 4.0]),
    "powers": lambda n, rng: 2.0 ** rng.integers(-300, 300, (n, 1)),
    "spiral": lambda n, rng: spiral(n, min(n // 2, 400), rng),
    "nested": _nested,
    "near copies": _near_copies,
    "tiny": lambda n, rng: rng.normal(size=(n, 2)) * 1e-200,
    "huge": lambda n, rng: rng.uniform(-1, 1, (n, 2)) * 1e150,
    "bits": lambda n, rng: rng.integers(0, 2, (n, 12)) * 1.0,
    "noise": lambda n, rng: rng.normal(size=(n, 40)),
}
GLOBES = {
    "world": lambda n, rng: rng.uniform(-1, 1, (n, 2)) * [90, 180],
    "graticule": lambda n, rng: rng.integers(-6, 7, (n, 2)) * [15.0, 30.0],
    "towns": lambda n, rng: _near_copies(n, rng) * [20, 80] - [40, 170],
}
DIRECTIONS = {
    "noise": lambda n, rng: rng.normal(size=(n, 3)),
    "rays": lambda n, rng: rng.choice([-2.0, -1, 1, 2, 3], (n, 3)),
    "near copies": lambda n, rng: _near_copies(n, rng) - 1.5,
}
_SHAPES_OF = {"haversine": GLOBES, "cosine": DIRECTIONS}

every_case = pytest.mark.parametrize(
    ("metric", "shape"), [(m, shape) for m in METRICS for shape in _SHAPES_OF.get(m, SHAPES)]
)


class Case:
    def __init__(self, metric, shape, n, seed=0):
        self.points = _SHAPES_OF.get(metric, SHAPES)[shape](n, np.random.default_rng(seed))
        self.metric, self.n = metric, n
        self.space = Space(metric, self.points.shape[1])
        self.coords = self.space.embed(self.points)
        self.working = np.array([naive.distances(self.space, self.coords, p) for p in self.coords])
        self.reported = self.space.reported(self.working)
        self.true = self.reported if metric == "haversine" else self.working

    def greedy(self, start=0):
        """Rows, working distances and predecessors, by the plain loop."""
        gaps, servers, row, picks = np.full(self.n, np.inf), np.full(self.n, -1), start, []
        for _ in range(self.n):
            picks.append((row, gaps[row], servers[row]))
            servers[self.working[row] < gaps] = row
            gaps = np.minimum(gaps, self.working[row])
            gaps[row] = -1
            row = gaps.argmax()
        return [np.array(column) for column in zip(*picks, strict=True)]

    def shortest_paths(self, edges):
        paths = np.where(np.eye(self.n), 0, np.inf)
        paths[edges.a, edges.b] = paths[edges.b, edges.a] = self.true[edges.a, edges.b]
        for via in range(self.n):
            np.minimum(paths, paths[:, via, None] + paths[via], out=paths)
        return paths

    def check_edges(self, edges):
        assert (edges.a < edges.b).all()
        assert len(np.unique(edges.a * self.n + edges.b)) == len(edges)
        assert np.array_equal(edges.distances, self.reported[edges.a, edges.b])
