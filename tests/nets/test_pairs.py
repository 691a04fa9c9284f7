import re

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from ctstore import nets
from ctstore.errors import UsageError
from tests.nets.shapes import Case, every_case


@every_case
@pytest.mark.parametrize("eps", [0.3, 1, 4])
def test_pairs_part_every_two_points_once_and_are_separated(metric, shape, eps):
    case = Case(metric, shape, 70)
    pairs = nets.well_separated_pairs(case.points, eps, metric=metric)
    true, times = case.true[np.ix_(pairs.order, pairs.order)], np.eye(case.n, dtype=int)
    assert sorted(pairs.order) == list(range(case.n))
    for a, b in zip(pairs.a.tolist(), pairs.b.tolist(), strict=True):
        a, b = slice(*a), slice(*b)
        times[a, b] += 1
        times[b, a] += 1
        assert max(true[a, a].max(), true[b, b].max()) <= eps * true[a, b].min()
    assert (times == 1).all()


@every_case
@pytest.mark.parametrize("eps", [0.1, 1, 5])
def test_the_spanner_keeps_its_stretch(metric, shape, eps):
    case = Case(metric, shape, 150)
    edges = nets.spanner(case.points, eps, metric=metric)
    case.check_edges(edges)
    assert (case.shortest_paths(edges) <= (1 + eps) * case.true).all()


def test_the_scipy_matrix_joins_copies_too():
    case = Case("euclidean", "copies", 100)
    paths = shortest_path(nets.spanner(case.points, 0.5).to_scipy())
    assert (case.true * (1 - 1e-12) <= paths).all() and (paths <= 1.5 * case.true).all()


@every_case
def test_closest_pair_and_diameter(metric, shape):
    case = Case(metric, shape, 300)
    tree = nets.NetTree(case.points, metric=metric)
    a, b, distance, *ids = nets.closest_pair(case.points, metric=metric)
    assert a < b and ids == [a, b]
    assert distance == case.reported[a, b] == case.reported[np.triu_indices(case.n, 1)].min()
    assert nets.closest_pair(tree).distance == distance
    for eps in (0, 0.01, 0.5):
        a, b, distance, *_ = nets.diameter(tree, eps)
        assert a < b and distance == case.reported[a, b]
        assert (1 + eps) * case.true[a, b] >= case.true.max()


def test_pair_counts_are_linear():
    points = np.random.default_rng(0).random((5000, 2))
    assert len(nets.well_separated_pairs(points, 1)) < 20 * len(points)
    assert len(nets.well_separated_pairs(np.ones((5000, 2)), 0.01)) == 4999


def test_streams_give_what_the_whole_does():
    tree = nets.NetTree(np.random.default_rng(0).random((3000, 2)))
    pairs, batches = nets.well_separated_pairs(tree, 0.2), list(nets.iter_pairs(tree, 0.2))
    assert len(batches) > 1
    assert np.array_equal(np.concatenate([batch.b for batch in batches]), pairs.b)
    assert np.array_equal(batches[0][5][0], pairs.order[slice(*pairs.a[5])])
    streamed = np.concatenate([batch.distances for batch in nets.iter_spanner(tree, 0.5)])
    assert np.array_equal(streamed, nets.spanner(tree, 0.5).distances)


@pytest.mark.parametrize("build", [nets.well_separated_pairs, nets.spanner])
def test_too_many_pairs_are_refused_with_an_eps_that_fits(build):
    tree = nets.NetTree(np.random.default_rng(0).random((5000, 2)))
    with pytest.raises(UsageError, match="over the limit of 500,000") as refusal:
        build(tree, 0.001, limit=500_000)
    eps = float(re.search(r"eps=(\S+) would fit", str(refusal.value))[1])
    count = len(build(tree, eps, limit=500_000))
    assert count > 50_000 and len(build(tree, eps, limit=count)) == count
    with pytest.raises(UsageError, match="over the limit"):
        build(tree, eps, limit=count - 1)
    with pytest.raises(UsageError, match="no eps would fit"):
        build(tree, 1, limit=100)
