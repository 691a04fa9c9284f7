import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from ctstore.cluster.coreset import coreset, net
from ctstore.errors import UsageError
from tests.cluster.cases import METRICS, ROUNDING, line, optimum, plain, small_cases, true
from tests.naive import NaiveSource, distances


def check_coreset(space, coords, core):
    """Some sharing-out of the points gives these weights and stays within the radius."""
    assert np.array_equal(core.points.coords, coords[core.points.keys])
    assert core.weights.min() >= 1
    assert core.weights.sum() == len(coords)
    table = np.array([distances(space, coords, point) for point in core.points.coords])
    assert table.min(axis=0).max() == core.radius
    seats = csr_array((table <= core.radius).repeat(core.weights, axis=0))
    assert (maximum_bipartite_matching(seats) >= 0).all()
    return table[:, core.points.keys][np.triu_indices(len(table), 1)].min(initial=np.inf)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("level", [False, True])
def test_coresets(metric, level, thoroughness):
    for tree, coords, options in small_cases(metric, 12 * thoroughness, True, fixed=False):
        space, positions = tree.space, len(np.unique(coords, axis=0))
        best = true(space, optimum(space, coords, **options))
        for eps in (0.2, 1):
            core = coreset(tree, **options, eps=eps, level=level)
            check_coreset(space, coords, core)
            assert true(space, core.radius) <= eps * best * ROUNDING
        for size, keywords in (5, {"size": 5}), (2 * sum(options.values()), {**options, "mu": 2}):
            core = coreset(tree, **keywords, level=level)
            assert check_coreset(space, coords, core) > 0
            found, wanted = len(core.weights), min(size, positions)
            assert found >= wanted if level else found == wanted


@pytest.mark.parametrize("radius", [0, 1, 2.5, 1e9, np.inf])
def test_net_on_a_grid(radius):
    tree, coords = plain(np.random.default_rng(0).integers(0, 12, (400, 2)), leaf_size=8)
    core = net(tree, radius)
    assert check_coreset(tree.space, coords, core) >= np.nextafter(radius, np.inf)
    assert core.radius <= radius


@pytest.mark.parametrize("level", [False, True])
def test_duplicates_add_weight(level):
    core = coreset(line(0, 0, 0, 5)[0], k=2, level=level)
    assert (core.points.keys.tolist(), core.weights.tolist(), core.radius) == ([0, 3], [3, 1], 0)


def test_no_points_make_an_empty_coreset():
    tree, _ = line()
    for core in coreset(tree, k=1), coreset(tree, size=2, level=True), net(tree, 1):
        assert (len(core.points.keys), len(core.weights), core.radius) == (0, 0, 0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "needs k or size"),
        ({"k": 1, "size": 2}, "size alone"),
        ({"k": 1, "eps": 1, "mu": 2}, "give one"),
        ({"k": 1, "eps": 0}, "eps must be"),
        ({"size": 0}, "size must be"),
        ({"k": 1, "level": True}, "single store"),
    ],
)
def test_refusals(keywords, message):
    tree, coords = line(1, 2)
    with pytest.raises(UsageError, match=message):
        coreset(NaiveSource(tree.space, coords), **keywords)
