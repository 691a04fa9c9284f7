import signal
from itertools import product

import numpy as np
import pytest

from ctstore import nets
from ctstore.metric.space import Space
from ctstore.nets.greedy import Greedy
from ctstore.nets.permutation import farthest_first, order_of
from ctstore.tree.memory import from_coords
from tests.nets.shapes import Case, every_case


def assert_same(order, expected, count=None):
    for got, wanted in zip(order[:3], expected, strict=True):
        assert np.array_equal(got, wanted[:count])


@every_case
def test_equals_the_plain_loop(metric, shape):
    case = Case(metric, shape, 600)
    rows, gaps, predecessors = case.greedy()
    result = nets.greedy_permutation(case.points, metric=metric)
    assert np.array_equal(result.indices, rows)
    assert np.array_equal(result.ids, rows)
    assert np.array_equal(result.predecessors, predecessors)
    assert result.distances.tolist() == [np.inf, *case.space.reported(gaps[1:])]


@every_case
def test_no_tuning_changes_the_order(metric, shape):
    case = Case(metric, shape, 300, seed=1)
    expected = case.greedy(start=7)
    for least_wins, depth_first, max_links in product((1, 4), (False, True), (60, 10**6)):
        greedy = Greedy(case.space, case.coords, 7)
        greedy.state.fill(case.coords)
        greedy.least_wins, greedy.wins_per_near = least_wins, 0
        greedy.depth_first, greedy.max_links = depth_first, max_links
        greedy.run()
        assert_same(order_of(greedy, copies=True), expected)


@pytest.mark.parametrize("shape", ["uniform", "grid", "copies"])
def test_stops_at_a_count_or_a_radius(shape):
    case = Case("euclidean", shape, 400)
    expected = case.greedy(start=3)
    for count in (0, 1, 2, 70, 399, 400, 1000):
        for radius in (-1.0, 0.0, expected[1][20], 1e9):
            wanted = min(count, np.count_nonzero(expected[1] > radius))
            assert_same(farthest_first(case.space, case.coords, count, radius, 3), expected, wanted)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev", "cosine", "haversine"])
def test_equals_the_search_of_the_cover_tree(metric):
    points = np.random.default_rng(2).integers(1, 80, (5000, 2)).astype(float)
    space = Space(metric, 2)
    tree = from_coords(space, space.embed(points))
    found = tree.order(np.empty((0, space.rank)), np.empty(0, np.int64), len(points))
    result = nets.greedy_permutation(points, metric=metric)
    assert np.array_equal(result.indices, found.keys)
    assert np.array_equal(result.distances[1:], space.reported(found.distances[1:]))


def test_gaps_that_differ_in_the_last_bit_keep_their_order():
    points = np.outer(1 + np.random.default_rng(0).permutation(50) * 2.0**-52, np.ones(50))
    points = np.vstack([np.zeros(50), points * np.eye(50)])
    result = nets.greedy_permutation(points, metric="chebyshev")
    assert (np.diff(result.distances[1:]) < 0).all()


def test_copies_cost_linear_work():
    points = np.zeros((100_000, 2))
    points[50_000] = 1
    result = nets.greedy_permutation(points)
    assert result.indices[:4].tolist() == [0, 50_000, 1, 2]
    assert result.evaluations <= 2 * len(points)


def test_high_dimension_costs_less_than_the_plain_loop_and_little_memory():
    n, coords = 2000, np.random.default_rng(0).normal(size=(2000, 64))
    greedy = Greedy(Space("euclidean", 64), coords)
    greedy.state.fill(coords)
    greedy.run()
    assert greedy.state.meter.evaluations < 0.6 * n * n
    assert len(greedy.state.friends.items) < 50 * n


def test_equal_distances_move_no_points():
    greedy = Greedy(Space("euclidean", 300), np.eye(300))
    greedy.state.fill(greedy.coords)
    greedy.run()
    assert (greedy.state.picked, greedy.state.count) == (300, 1)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")
def test_can_be_interrupted():
    coords = np.random.default_rng(0).normal(size=(20_000, 64))
    nets.greedy_permutation(coords[:10])
    greedy = Greedy(Space("euclidean", 64), coords)
    greedy.state.fill(coords)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            greedy.run()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert greedy.state.picked < len(coords)
