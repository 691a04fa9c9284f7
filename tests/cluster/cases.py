"""Small seeded problems, their optimum by exhaustive search, and what every solution must meet."""

from itertools import combinations

import numpy as np

from ctstore.cluster.request import Request, outlier_count
from ctstore.metric.space import Space
from ctstore.tree.memory import from_coords
from tests.naive import distances, nearest

METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "haversine"]
ROUNDING = 1 + 1e-9

_SHAPES = [
    lambda rng, n: rng.normal(size=(n, 2)),
    lambda rng, n: rng.integers(1, 5, (n, 2)).astype(float),
    lambda rng, n: rng.standard_cauchy((n, 2)),
    lambda rng, n: rng.normal(0, 20, (4, 2))[rng.integers(4, size=n)] + rng.normal(size=(n, 2)),
    lambda rng, n: rng.normal(size=(4, 2))[rng.integers(4, size=n)],
    lambda rng, n: rng.uniform(-90, 90, (n, 2)) * [1, 2],
]


def line(*values):
    return plain(np.reshape(values, (-1, 1)))


def plain(points, **tree):
    """A Euclidean tree and its coordinates."""
    coords = np.array(points, np.float64)
    return from_coords(Space("euclidean", coords.shape[1]), coords, **tree), coords


def small_cases(metric, count, outliers, fixed=True):
    """Each is a tree, its coordinates and the keywords of a Request."""
    for seed in range(count):
        rng, space = np.random.default_rng([seed, METRICS.index(metric)]), Space(metric, 2)
        points = _SHAPES[seed % len(_SHAPES)](rng, rng.integers(3, 36))
        coords = space.embed(points.clip([-90, -180], [90, 180]))
        options = {"k": int(rng.integers(1, 4)), "z": int(rng.integers(1, 6)) * outliers}
        if fixed and rng.random() < 0.4:
            stranger = space.embed(rng.normal(size=(1, 2)))
            options |= {"fixed": np.r_[coords[1:2], stranger], "fixed_keys": np.array([1])}
        alpha, leaf_size = rng.choice([1.3, 2.0]), int(rng.choice([0, 4, 256]))
        yield from_coords(space, coords, alpha=alpha, leaf_size=leaf_size), coords, options


def true(space, radius):
    """In the metric that factors hold in."""
    return space.reported(radius) if space.metric == "haversine" else radius


def optimum(space, coords, k, z=0, fixed=(), fixed_keys=()):
    if z >= len(coords):
        return 0.0
    table = np.array([distances(space, coords, center) for center in coords])
    choices = np.array(list(combinations(range(len(coords)), min(k, len(coords)))))
    gaps = np.minimum(table[choices].min(axis=1), nearest(space, coords, fixed)[1])
    return np.sort(gaps)[:, -1 - z].min()


def check_solution(space, coords, request: Request, solution):
    """Everything but its quality, by brute force."""
    centers, z = solution.centers, outlier_count(request.z, len(coords))
    assert len(centers.keys) <= request.k
    assert np.array_equal(centers.coords, coords[centers.keys])
    everyone = np.r_[request.fixed.reshape(-1, space.rank), centers.coords]
    for i in range(len(request.fixed), len(everyone)):
        assert (distances(space, everyone[:i], everyone[i]) > 0).all()

    labels, gaps = nearest(space, coords, everyone)
    others = np.setdiff1d(np.arange(len(coords)), np.r_[request.fixed_keys, centers.keys])
    others = others[np.argsort(-gaps[others], kind="stable")]
    assert solution.z == z
    assert np.array_equal(solution.outliers.keys, others[:z])
    assert np.array_equal(solution.outliers.distances, gaps[others[:z]])
    assert solution.radius == gaps[others[z:]].max(initial=0)
    assert 0 <= solution.lower_bound <= solution.radius

    served = np.bincount(labels, minlength=len(everyone))
    isolated = np.r_[solution.fixed_isolated, solution.isolated]
    assert np.array_equal(isolated, (served <= z) & (z > 0))


def check_guarantee(space, coords, options, solution):
    """The bound and the factor against the optimum, which is returned."""
    best = optimum(space, coords, **options)
    assert solution.lower_bound <= best * ROUNDING
    if solution.factor is not None:
        assert true(space, solution.radius) <= solution.factor * true(space, best) * ROUNDING
    return best
