"""The sixteen-wide routines against the scalar one, and that against numpy."""

import math

import numba
import numpy as np
import pytest

from ctstore.metric.distance import L2, distance
from ctstore.metric.lanes import (
    UNSURE,
    WIDTH,
    box_distances,
    lane_distances,
    lanes_within,
    lower_lanes,
    lowest_lane,
)
from ctstore.metric.space import Space
from tests import naive

RANKS = [*range(1, 18), 24, 131]  # every remainder of the eight running sums
norms = pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])


@numba.njit
def scalar(norm, a, b):
    return distance(norm, a, b)


@numba.njit
def measure(norm, lows, highs, point, to_lows, lowered, to_boxes):
    lane_distances(norm, lows, point, to_lows)
    lower_lanes(norm, lows, point, lowered)
    box_distances(norm, lows, highs, point, to_boxes)


@numba.njit
def select(distances, limits, limit):
    bits = lanes_within(distances, limits, limit)
    return bits, lowest_lane(bits)


def in_lanes(norm, lows, highs, point, ceilings=np.inf):
    outs = np.empty(WIDTH), np.full(WIDTH, ceilings), np.empty(WIDTH)
    measure(norm, lows.T.copy(), highs.T.copy(), point, *outs)
    return outs


def cases(metric):
    """Columns of unlike sizes, so that another order of adding rounds differently."""
    rng = np.random.default_rng(0)
    for rank in RANKS:
        for scale in (1e-120, 1, 1e140):
            sizes = scale * 10 ** rng.uniform(-2, 2, rank)
            point, *rows = rng.normal(size=(WIDTH + 1, rank)) * sizes
            yield Space(metric, rank), np.array(rows), point


@norms
def test_lanes_equal_the_scalar_distance_to_the_last_bit(metric):
    for space, rows, point in cases(metric):
        expected = [scalar(space.norm, row, point) for row in rows]
        assert in_lanes(space.norm, rows, rows, point)[0].tolist() == expected
        assert naive.distances(space, rows, point).tolist() == expected


@norms
def test_lowering_keeps_the_lesser_of_old_and_new(metric):
    for space, rows, point in cases(metric):
        gaps, new, _ = in_lanes(space.norm, rows, rows, point)
        assert (np.sqrt(new) if space.norm == L2 else new).tolist() == gaps.tolist()
        lowered = in_lanes(space.norm, rows, rows, point, np.median(new))[1]
        assert lowered.tolist() == np.minimum(new, np.median(new)).tolist()


@norms
def test_a_box_is_as_far_as_its_nearest_point(metric):
    for space, rows, point in cases(metric):
        lows, highs = np.minimum(rows, rows[::-1]), np.maximum(rows, rows[::-1])
        expected = naive.distances(space, np.clip(point, lows, highs), point)
        assert in_lanes(space.norm, lows, highs, point)[2].tolist() == expected.tolist()


@pytest.mark.parametrize("scale", 10.0 ** np.array([-320, -200, -160, -150, -140, -130, 0, 149]))
def test_squares_that_vanish_spoil_no_distance_and_drop_no_lane(scale):
    rows, point = np.random.default_rng(1).normal(size=(WIDTH, 11)) * scale, np.zeros(11)
    exact = np.array([scalar(L2, row, point) for row in rows])
    assert exact == pytest.approx([math.hypot(*row) for row in rows], rel=1e-15, abs=5e-324)
    gaps = in_lanes(L2, rows, rows, point)[0]
    assert ((gaps == exact) | (gaps < UNSURE)).all()
    assert select(gaps, exact, np.inf)[0] == 2**WIDTH - 1


def test_lanes_are_selected_within_both_limits_edges_included():
    rng = np.random.default_rng(2)
    for _ in range(200):
        gaps, limits = rng.integers(0, 5, (2, WIDTH)).astype(float)
        lanes = np.flatnonzero((gaps <= limits) & (gaps <= 2))
        assert select(gaps, limits, 2.0) == ((1 << lanes).sum(), lanes[0])


@norms
def test_a_float32_row_measures_as_its_float64_copy_does(metric):
    norm, rng = Space(metric, 1).norm, np.random.default_rng(0)
    for rank in RANKS:
        for magnitude in (1e-42, 1, 1e37):
            a, b = rng.normal(size=(2, rank)) * magnitude
            single = np.r_[b, np.nan].astype(np.float32)[:rank]  # what follows must not be read
            assert scalar(norm, a, single) == scalar(norm, a, single.astype(np.float64))
