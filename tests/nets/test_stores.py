import numpy as np
import pytest

import ctstore
from ctstore import nets
from ctstore.errors import DataError, UsageError


@pytest.mark.parametrize(
    "settings",
    [{}, {"metric": "haversine"}, {"metric": "cosine"}, {"metric": "l1", "scale": [1, 30]}],
)
@pytest.mark.parametrize("by_lists", [False, True])
def test_a_snapshot_gives_what_sample_does(path, settings, by_lists, monkeypatch):
    monkeypatch.setattr("ctstore.store.ordering.lists_are_quicker", lambda *sizes: by_lists)
    points = np.random.default_rng(0).integers(1, 40, (1500, 2)).astype(float)
    ids = [f"p{row}" for row in range(len(points))]
    with ctstore.open(path, **settings) as store:
        store.insert(points, ids=ids)
        store.delete(ids[::7])
        with store.snapshot() as snapshot:
            order, sample = nets.greedy_permutation(snapshot), snapshot.sample(k=len(snapshot))
            assert snapshot.sample(k=300).ids.tolist() == order.ids[:300].tolist()
        assert np.array_equal(sample.points, store[sample.ids])
        assert order.ids.tolist() == sample.ids.tolist()
        assert np.array_equal(order.distances, sample.distances)
        assert nets.greedy_permutation(store).ids.tolist() == order.ids.tolist()


def test_results_name_the_stores_ids(path):
    with ctstore.open(path) as store:
        store.insert([[50], [0], [1], [9]], ids=["gone", "a", 7, "c"])
        store.delete(["gone"])
        tree = nets.NetTree(store)
        assert nets.closest_pair(store) == (0, 1, 1, "a", 7)
        with pytest.raises(UsageError, match="euclidean metric, not cosine"):
            nets.NetTree(store, metric="cosine")
    assert nets.diameter(tree) == (0, 2, 9, "a", "c")
    assert tree.net_ids(1).tolist() == ["a", "c"]
    edges, pairs = nets.spanner(tree, 0.01), nets.well_separated_pairs(tree, 1)
    assert set(zip(edges.a_ids, edges.b_ids, strict=True)) == {("a", 7), ("a", "c"), (7, "c")}
    assert pairs.ids.tolist() == [["a", 7, "c"][row] for row in pairs.order]


def test_an_empty_store(path):
    with ctstore.open(path) as store:
        assert len(nets.greedy_permutation(store)) == len(nets.spanner(store, 1)) == 0
        with pytest.raises(DataError, match="needs two points"):
            nets.diameter(store)
