"""What holds for every method: odd inputs, and requests that are refused."""

import numpy as np
import pytest

from ctstore.cluster.request import METHODS, outlier_count
from ctstore.cluster.solve import Request, solve
from ctstore.errors import UsageError
from tests.cluster.cases import check_guarantee, check_solution, line, plain

every_method = pytest.mark.parametrize("method", METHODS)
with_outliers = pytest.mark.parametrize("method", ["best", "greedy", "coreset"])


def solved(case, *arguments, **keywords):
    (tree, coords), request = case, Request(*arguments, **keywords)
    solution = solve(tree, request)
    check_solution(tree.space, coords, request, solution)
    return solution


@every_method
def test_few_points(method):
    for values, centers in ((), 0), ((7,), 1), ((1, 4), 2), ((0, 0, 0, 5), 2), ((0.0, -0.0), 1):
        solution = solved(line(*values), 5, method=method)
        assert (len(solution.centers.keys), solution.radius) == (centers, 0)


@with_outliers
def test_duplicates_count_one_each(method):
    assert solved(line(0, 0, 0, 5), 1, 1, method).outliers.keys.tolist() == [3]
    assert solved(line(0, 0, 0, 5, 5), 1, 1, method).radius == 5


@pytest.mark.parametrize("method", ["best", "coreset"])
def test_a_radius_of_zero_is_found(method):
    solution = solved(line(9, 5, 1e-9, 0, 0, 0, 0), 1, 3, method)
    assert (solution.centers.keys.tolist(), solution.radius) == ([3], 0)


@with_outliers
@pytest.mark.parametrize("z", [2, 3, 10**15, "100%"])
def test_everything_may_be_left_out(method, z):
    assert solved(line(1, 4, 9), 1, z, method).radius == 0
    assert solved(line(), 1, z, method).radius == 0


@with_outliers
def test_only_fixed_centers(method):
    fixed = {"fixed": np.array([[0.0], [50.0]]), "fixed_keys": np.array([0])}
    solution = solved(line(0, 0, 3, 10), 0, 1, method, **fixed)
    assert (solution.radius, solution.lower_bound) == (3, 3)
    assert solution.fixed_isolated.tolist() == [False, True]
    assert len(solved(line(0, 0, 50), 2, 1, method, **fixed).centers.keys) == 0
    assert solved(line(), 2, 1, method, fixed=fixed["fixed"]).radius == 0


@every_method
@pytest.mark.parametrize("scale", [1e-300, 1e-200, 1e148])
def test_extreme_scales(method, scale):
    case = plain(np.random.default_rng(0).normal(size=(25, 2)) * scale)
    options = {"k": 2, "z": 0 if method == "ensemble" else 2}
    check_guarantee(case[0].space, case[1], options, solved(case, **options, method=method))


@every_method
def test_a_deep_tree(method):
    case = plain(2.0 ** np.arange(-300, 301)[:, None], leaf_size=0)
    solution = solved(case, 2, 0 if method == "ensemble" else 3, method)
    assert solution.radius <= 2.0**300


def test_percentages_round_down_exactly():
    assert [outlier_count(z, 10_000) for z in ("0.57%", " 1 %", ".001%", "12")] == [57, 100, 0, 12]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 0}, "k must be a whole number of at least 1"),
        ({"k": 2.5}, "k must be a whole"),
        ({"k": 10**9}, "k must be at most"),
        ({"z": -1}, "z must be a whole"),
        ({"z": 0.01}, "z must be a whole"),
        ({"z": "101%"}, "percentage from"),
        ({"z": "many"}, "percentage from"),
        ({"method": "kmeans"}, "choose from best"),
        ({"effort": float("nan")}, "effort must be"),
        ({"seed": -1}, "seed must be"),
        ({"eps": 0.5}, "eps applies to method coreset or ensemble, not best"),
        ({"method": "greedy", "seed": 1}, "seed applies to method best"),
        ({"method": "coreset", "trees": 3}, "trees applies to method ensemble"),
        ({"method": "coreset", "eps": 1, "mu": 2}, "give one"),
        ({"method": "ensemble", "z": "1%"}, "takes no outliers"),
    ],
)
def test_refusals(keywords, message):
    with pytest.raises(UsageError, match=message):
        Request(**{"k": 1} | keywords)
