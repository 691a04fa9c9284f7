"""The default method."""

import numpy as np
import pytest

from ctstore.cluster import best, samples, search, survey
from ctstore.cluster.solve import Request, solve
from tests.cluster.cases import (
    METRICS,
    ROUNDING,
    check_guarantee,
    check_solution,
    plain,
    small_cases,
    true,
)
from tests.naive import NaiveSource


def solved(tree, coords, **options):
    request = Request(**options)
    solution = solve(tree, request)
    check_solution(tree.space, coords, request, solution)
    return solution


def greedy_radius(tree, **options):
    return solve(tree, Request(**options, method="greedy")).radius


def blobs(n, dim, count, seed=0):
    """Unit balls' worth of points around centers far apart, sorted by blob."""
    rng = np.random.default_rng(seed)
    offsets = rng.normal(size=(n, dim))
    offsets *= (rng.random(n) ** 0.5 / np.linalg.norm(offsets, axis=1))[:, None]
    return 10 * np.sort(rng.integers(count, size=n))[:, None] + offsets


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("outliers", [False, True])
def test_small_problems_are_solved_exactly(metric, outliers, thoroughness):
    ratios = []
    for tree, coords, options in small_cases(metric, 24 * thoroughness, outliers):
        solution, space = solved(tree, coords, **options), tree.space
        optimum = check_guarantee(space, coords, options, solution)
        ratios.append(solution.radius / optimum if solution.radius else 1)
        proved = true(space, solution.lower_bound) * (3.5 if outliers else 2)
        assert true(space, solution.radius) <= proved * ROUNDING
    assert np.mean(np.array(ratios) > ROUNDING) <= 0.05


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("outliers", [False, True])
@pytest.mark.parametrize("low_rank", [1, 24])
def test_a_coarse_survey_keeps_every_promise(metric, outliers, low_rank, monkeypatch, thoroughness):
    sizes = {"POINTS": 2, "POINTS_A_CENTER": 1, "POINTS_TO_WEIGH": 0, "WHOLE": 1}
    for name, value in (sizes | {"LOW_RANK": low_rank}).items():
        monkeypatch.setattr(survey, f"_{name}", value)
    monkeypatch.setattr(samples, "_OUTLYING_SITES", 3)
    for tree, coords, options in small_cases(metric, 12 * thoroughness, outliers):
        solution = solved(tree, coords, **options)
        check_guarantee(tree.space, coords, options, solution)
        assert solution.radius <= greedy_radius(tree, **options)


def test_the_guarantee_stands_without_the_search(monkeypatch):
    monkeypatch.setattr(search, "_SHARES", ())
    monkeypatch.setattr(best, "_trim", lambda record: None)
    tree, coords = plain(np.r_[[[1e6, 0], [0, 1e6], [-1e6, 0]], blobs(200, 2, 2)])
    solution = solved(tree, coords, k=2, z=3)
    assert solution.radius <= 3 * 1.05 * solution.lower_bound <= 3.5


@pytest.mark.parametrize(("dim", "z"), [(3, 0), (3, 30), (3, 1600), (40, 0), (40, 30)])
def test_the_answer_depends_on_the_points_alone(dim, z):
    points = np.random.default_rng(1).standard_t(4, (7000, dim)).round(1)  # with ties
    tree, coords = plain(points)
    other, _ = plain(points, alpha=2.0, leaf_size=7)
    options = {"k": 6, "z": z, "seed": 5, "effort": 0.2}
    solution = solved(tree, coords, **options)
    sources = [other] + [NaiveSource(tree.space, coords)] * (z == 0)
    for again in (solve(source, Request(**options)) for source in sources):
        assert np.array_equal(again.centers.keys, solution.centers.keys)
        assert again.lower_bound == solution.lower_bound


@pytest.mark.parametrize(("dim", "k", "most"), [(2, 5, 1.05), (2, 300, 1.4), (100, 5, 1.15)])
def test_centers_leave_the_rim(dim, k, most):
    tree, coords = plain(blobs(30_000 if dim == 2 else 8000, dim, k))
    assert solved(tree, coords, k=k).radius < most
    assert greedy_radius(tree, k=k) > 1.25 * most


@pytest.mark.parametrize(
    ("dim", "k", "spikes"), [(3, 4, 20), (3, 100, 100), (3, 4, 3000), (50, 4, 20)]
)
def test_planted_spikes_are_all_reported(dim, k, spikes):
    wild = np.random.default_rng(2).normal(0, 1e5, (spikes, dim))
    tree, coords = plain(np.r_[wild, blobs(10_000, dim, k)])
    solution = solved(tree, coords, k=k + 1, z=spikes)
    reported = np.r_[solution.outliers.keys, solution.centers.keys[solution.isolated]]
    assert np.isin(np.arange(spikes), reported).all()
    assert solution.radius < 1.4


def test_weights_prove_a_close_bound():
    tree, coords = plain(np.random.default_rng(3).normal(size=(50_000, 2)))
    solution = solved(tree, coords, k=2, z=100)
    assert solution.radius < 2.2 * solution.lower_bound


def test_half_the_points_left_out():
    tree, coords = plain(np.arange(100_000)[:, None])
    assert solved(tree, coords, k=1, z=49_999).radius == 25_000


def test_fixed_centers_keep_their_clusters():
    tree, coords = plain(blobs(20_000, 2, 6))
    fixed = np.array([[0.0, 0.0], [30.0, 30.0]])
    assert solved(tree, coords, k=4, z=10, fixed=fixed).radius < 1.1


def test_neighbour_lists_may_be_cut_short(monkeypatch):
    monkeypatch.setattr(search, "_MAX_NEIGHBOURS", 0)
    tree, coords = plain(np.random.default_rng(4).integers(0, 30, (800, 2)))
    assert solved(tree, coords, k=60).radius < greedy_radius(tree, k=60)


def test_no_effort_is_greedy():
    tree, coords = plain(blobs(500, 2, 3))
    assert solved(tree, coords, k=3, effort=0).radius == greedy_radius(tree, k=3)
