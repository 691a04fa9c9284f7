from functools import partial

import numpy as np
import pandas as pd
import pytest

from ctstore import nets
from ctstore.errors import DataError, UsageError

BUILDERS = [
    nets.greedy_permutation,
    nets.guided_permutation,
    nets.sparse_spanner,
    nets.HST,
    nets.NetTree,
    nets.closest_pair,
    nets.diameter,
]
TAKE_EPS = [nets.well_separated_pairs, nets.iter_pairs, nets.spanner, nets.iter_spanner]


@pytest.mark.parametrize("build", BUILDERS + [partial(build, eps=1) for build in TAKE_EPS])
@pytest.mark.parametrize(
    ("points", "metric", "message"),
    [
        ([[0, 1], [2, np.nan]], None, "row 1, column 1: .*missing"),
        ([[0, 1], [None, 2]], None, "row 1, column 0: .*missing"),
        (np.ma.masked_equal([[0, 1], [2, 9]], 9), None, "row 1, column 1: .*missing"),
        ([[0, 1], [np.inf, 2]], None, "row 1, column 0: .*within"),
        ([[0, 1], [1e200, 2]], None, "within"),
        ([[1, 1], [0, 0]], "cosine", "row 1: a zero vector"),
        ([[91, 0], [0, 0]], "haversine", "latitude"),
        ([[0, 1], [2]], None, "real numbers"),
        ([["a", "b"]], None, "real numbers"),
        ([[1j, 2]], None, "real numbers"),
        ([1, 2, 3], None, "shape"),
        (np.empty((3, 0)), None, "shape"),
    ],
)
def test_bad_points_are_refused(build, points, metric, message):
    with pytest.raises(DataError, match=message):
        build(points, metric=metric)


@pytest.mark.parametrize("build", [*TAKE_EPS, nets.diameter])
@pytest.mark.parametrize("eps", [-1, np.nan, np.inf, "1", None])
def test_bad_eps_is_refused_at_once(build, eps):
    with pytest.raises(UsageError, match="eps must be"):
        build(np.eye(3), eps)


def test_other_bad_arguments():
    tree = nets.NetTree(np.eye(3))
    for message, call in {
        "above 0": lambda: nets.spanner(tree, 0),
        "limit": lambda: nets.spanner(tree, 1, limit=-1),
        "base": lambda: nets.NetTree(np.eye(3), base=5),
        "unknown metric": lambda: nets.NetTree(np.eye(3), metric="taxi"),
        "two unscaled columns": lambda: nets.NetTree(np.eye(3), metric="haversine"),
        "have the euclidean metric": lambda: nets.spanner(tree, 1, metric="cosine"),
        "whole number": lambda: tree.net(0.5),
        "no node": lambda: tree.members(99),
    }.items():
        with pytest.raises(UsageError, match=message):
            call()


@pytest.mark.parametrize("points", [[], np.empty((0, 3)), [[1, 2]], [[0, 0], [3, 4]]])
def test_the_smallest_inputs(points):
    n = len(points)
    tree, edges = nets.NetTree(points), n // 2
    for order in (nets.greedy_permutation(points), nets.guided_permutation(points)):
        assert order.indices.tolist() == [0, 1][:n]
        assert order.distances.tolist() == [np.inf, 5][:n]
        assert order.predecessors.tolist() == [-1, 0][:n]
    assert tree.net(-5).tolist() == [0, 1][:n] and tree.net(5).tolist() == [0][:n]
    assert len(nets.well_separated_pairs(tree, 1)) == len(list(nets.iter_pairs(tree, 1))) == edges
    assert len(nets.sparse_spanner(points)) == edges
    assert nets.spanner(tree, 1).to_scipy().shape == (n, n)
    for extreme in (nets.closest_pair, nets.diameter):
        if n == 2:
            assert extreme(points) == (0, 1, 5, 0, 1)
        else:
            with pytest.raises(DataError, match="needs two points"):
                extreme(points)


def test_every_layout_gives_one_answer_and_is_left_alone():
    points = np.random.default_rng(0).integers(0, 50, (200, 3)).astype(float)
    expected, before = nets.greedy_permutation(points).indices, points.copy()
    frozen = points.copy()
    frozen.flags.writeable = False
    forms = [points.tolist(), np.asfortranarray(points), frozen, pd.DataFrame(points)]
    for form in forms + [points.astype(dtype) for dtype in ("u1", "f4", ">f8")]:
        assert np.array_equal(nets.greedy_permutation(form).indices, expected)
    assert np.array_equal(points, before)


def test_a_tree_outlives_changes_to_its_array():
    points = np.array([[0.0, 0], [3, 4], [1, 1]])
    tree, hst = nets.NetTree(points), nets.HST(points)
    points[:] = np.nan
    assert nets.diameter(tree).distance == nets.guided_permutation(hst).distances[1] == 5


def test_antipodes():
    far = nets.diameter([[8, 20], [0, 0], [-8, -160]], metric="haversine")
    assert far[:3] == (0, 2, pytest.approx(np.pi * 6371.0088))
