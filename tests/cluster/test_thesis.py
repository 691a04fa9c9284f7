"""The thesis's algorithms, each against its guarantee."""

import re

import numpy as np
import pytest

from ctstore.cluster import charikar
from ctstore.cluster.coreset import coreset
from ctstore.cluster.geometry import NO_KEYS, gonzalez, no_points
from ctstore.cluster.levels import eps_level, level_of, size_level
from ctstore.cluster.problem import Problem
from ctstore.cluster.solve import Request, solve
from ctstore.cluster.thesis import ensemble_factor
from ctstore.errors import UsageError
from tests.cluster.cases import (
    METRICS,
    ROUNDING,
    check_guarantee,
    check_solution,
    line,
    optimum,
    plain,
    small_cases,
)
from tests.naive import NaiveSource, nearest

every_metric = pytest.mark.parametrize("metric", METRICS)


def solved(tree, coords, options, **method):
    request = Request(**options, **method)
    solution = solve(tree, request)
    check_solution(tree.space, coords, request, solution)
    check_guarantee(tree.space, coords, options, solution)
    return solution


@every_metric
def test_gonzalez_on_all_points(metric, thoroughness):
    for tree, coords, options in small_cases(metric, 18 * thoroughness, outliers=False):
        solution = solved(tree, coords, options, method="greedy")
        assert solution.factor == 2
        everything = NaiveSource(tree.space, coords).farthest([], [], len(coords))
        fixed = options.get("fixed", no_points(tree.space))
        picked = gonzalez(tree.space, everything, options["k"], fixed)
        assert np.array_equal(picked.keys, solution.centers.keys)


@every_metric
def test_greedy_promises_nothing_with_outliers(metric, thoroughness):
    for case in small_cases(metric, 12 * thoroughness, outliers=True):
        assert solved(*case, method="greedy").factor is None


@every_metric
@pytest.mark.parametrize("eps", [0.3, 2, 10])
def test_eps_level_is_within_eps_of_the_optimum(metric, eps, thoroughness):
    for tree, coords, options in small_cases(metric, 12 * thoroughness, False, fixed=False):
        level = eps_level(tree, options["k"], eps, 1000)
        radius = nearest(tree.space, coords, level.points.coords)[1].max()
        assert radius <= eps * optimum(tree.space, coords, options["k"])


@pytest.mark.parametrize("leaf_size", [0, 32])
def test_levels_are_those_that_a_plain_scan_finds(leaf_size):
    rng = np.random.default_rng(0)
    scales = rng.choice([1e-6, 1, 1e6], (600, 1))  # long runs of levels that add nothing
    tree, _ = plain(rng.normal(size=(600, 2)) * scales, leaf_size=leaf_size)
    numbers = np.arange(tree.top_level(), -100, -1)
    sizes = np.array([len(tree.level(number, 600).keys) for number in numbers])
    for size in (1, 2, 10, 201, 250, 420, 599):
        assert size_level(tree, size, 600).number == numbers[np.argmax(sizes >= size)]
        assert level_of(tree, size)[0].number == numbers[np.argmax(sizes > size) - 1]
    assert len(size_level(tree, 10**6, 600).points.keys) == 600


@every_metric
@pytest.mark.parametrize("size", [{"eps": 0.5}, {"eps": 8}, {"mu": 1}, {"mu": 3}])
@pytest.mark.parametrize("outliers", [False, True])
def test_coreset_method(metric, size, outliers, thoroughness):
    for case in small_cases(metric, 12 * thoroughness, outliers):
        factor = solved(*case, method="coreset", **size).factor
        assert factor is not None
        if size == {"eps": 0.5} and metric != "haversine":
            assert factor <= (5 * 1.25 + 0.5 if outliers else 2.5)


@every_metric
@pytest.mark.parametrize("size", [{"eps": 1}, {"mu": 4}, {"mu": 100, "trees": 3}])
def test_ensemble(metric, size, thoroughness):
    for case in small_cases(metric, 6 * thoroughness, outliers=False, fixed=False):
        factor = solved(*case, method="ensemble", **size).factor
        assert factor is not None
        if "eps" in size and metric != "haversine":
            assert factor <= 2 + 2 * size["eps"]
        if "trees" in size and metric != "haversine":
            assert factor == ensemble_factor(3) == pytest.approx(2 * 4 ** (4 / 3) / 3)


@every_metric
def test_outliers_cluster_succeeds_from_the_optimum_up(metric, thoroughness):
    for tree, coords, options in small_cases(metric, 18 * thoroughness, outliers=True):
        k, z, fixed = options["k"], options["z"], options.get("fixed", no_points(tree.space))
        core, best = coreset(tree, size=12), optimum(tree.space, coords, **options)
        solver = charikar.OutliersCluster(Problem(tree, k, z, fixed, NO_KEYS), core)
        for guess in best * np.array([0.1, 0.3, 0.6, 1, 1.5]):
            rows = solver.run(guess, core.radius)
            if rows is None:
                assert guess < best
                continue
            gaps = nearest(tree.space, coords, np.r_[fixed, core.points.coords[rows]])[1]
            assert len(rows) <= k
            assert (gaps > (3 * guess + 5 * core.radius) * ROUNDING).sum() <= z


def test_outliers_cluster_follows_weight():
    tree, _ = line(0, 100, 101, 102, 200, 200, 200, 200)
    problem = Problem(tree, 1, 4, no_points(tree.space), NO_KEYS)
    core = coreset(tree, size=8)
    assert core.points.coords[charikar.OutliersCluster(problem, core).run(1, 0)] == [[200]]


def test_an_eps_too_small_names_the_least_that_fits(monkeypatch):
    monkeypatch.setattr(charikar, "MAX_POINTS", 300)
    tree, _ = plain(np.random.default_rng(0).random((5000, 2)))
    with pytest.raises(UsageError, match=r"eps=0\.01 .* over 300 points") as refusal:
        solve(tree, Request(3, 2, "coreset", eps=0.01))
    fits = float(re.search(r"eps=(\S+) fits", str(refusal.value))[1])
    assert len(solve(tree, Request(3, 2, "coreset", eps=fits)).centers.keys)
    with pytest.raises(UsageError, match="too large to solve"):
        solve(tree, Request(3, 2, "coreset", eps=fits / tree.alpha))
    for size in ({"mu": 2}, {"eps": 100}):
        with pytest.raises(UsageError, match="lower k, z or mu"):
            solve(tree, Request(3, 400, "coreset", **size))


@pytest.mark.parametrize("method", ["coreset", "ensemble"])
def test_level_methods_need_a_tree(method):
    tree, coords = line(1, 2, 3)
    with pytest.raises(UsageError, match=f"method {method} .* single store"):
        solve(NaiveSource(tree.space, coords), Request(1, method=method))
