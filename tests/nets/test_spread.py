import numpy as np
import pytest

from ctstore import nets
from tests.nets.shapes import Case, every_case, spiral


@every_case
@pytest.mark.parametrize("n", [3, 120])
def test_the_sparse_spanner_stretches_at_most_3n(metric, shape, n):
    case = Case(metric, shape, n)
    edges = nets.sparse_spanner(case.points, metric=metric)
    case.check_edges(edges)
    assert (case.shortest_paths(edges) <= 3 * n * case.true).all()
    assert len(edges) <= 2 * n * np.log2(n)


def test_the_spanner_is_sparse_where_all_distances_are_equal():
    assert len(nets.sparse_spanner(np.eye(200))) == 199


@every_case
def test_the_hst_dominates_within_3n2(metric, shape):
    case = Case(metric, shape, 120)
    tree, n = nets.HST(case.points, metric=metric), case.n
    below, labels = [[row] for row in range(n)], np.zeros((n, n))
    for node in range(n, 2 * n - 1):
        left, right = (below[child] for child in np.flatnonzero(tree.parents == node))
        labels[np.ix_(left, right)] = labels[np.ix_(right, left)] = tree.labels[node]
        below.append(left + right)
    assert tree.representatives.tolist() == [min(rows) for rows in below]
    assert len(below[-1]) == n and tree.parents[-1] == -1
    assert not tree.labels[:n].any() and (np.diff(tree.labels) >= 0).all()
    factor = (3.0 * n * n) ** (2 if metric == "cosine" else 1)
    assert (case.reported <= labels).all() and (labels <= factor * case.reported).all()


def check_guided(case):
    result, n = nets.guided_permutation(case.points, metric=case.metric), case.n
    rows = result.indices
    assert rows[0] == 0 and np.array_equal(np.sort(rows), np.arange(n))
    gaps = np.minimum.accumulate(case.true[rows], axis=0)[:-1]
    own = gaps[np.arange(n - 1), rows[1:]]
    assert (gaps.max(axis=1) <= (1 + n**-2) * own).all()
    assert np.array_equal(case.true[rows[1:], result.predecessors[1:]], own)
    assert np.array_equal(result.distances[1:], case.reported[rows[1:], result.predecessors[1:]])
    assert (np.argsort(rows)[result.predecessors[1:]] <= np.arange(n - 1)).all()


@every_case
@pytest.mark.parametrize("n", [2, 5, 12, 400])
def test_the_guided_permutation_is_within_its_factor(metric, shape, n):
    check_guided(Case(metric, shape, n))


@pytest.mark.parametrize("shape", ["nested", "near copies", "powers"])
def test_sleepers_wake_when_the_friends_lists_are_full(shape, monkeypatch):
    monkeypatch.setattr("ctstore.nets.greedy._LINKS_PER_POINT", 0)
    check_guided(Case("euclidean", shape, 300))


def test_guided_work_does_not_grow_with_the_spread():
    def work(permute, scales):
        return permute(spiral(5000, scales, np.random.default_rng(0))).evaluations

    assert work(nets.guided_permutation, 400) < 1.1 * work(nets.guided_permutation, 50)
    assert work(nets.greedy_permutation, 400) > 3 * work(nets.greedy_permutation, 50)
    assert work(nets.guided_permutation, 400) < work(nets.greedy_permutation, 400)
