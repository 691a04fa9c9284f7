import subprocess
import sys

import numpy as np
import pytest

import ctstore
from tests.shards.answers import check_coreset, check_query, check_sample, optimum


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def make(name, points, ids=None, **settings):
    with ctstore.open(name, **settings) as store:
        if len(points):
            store.insert(points, ids)


def spread(points, ends, **settings):
    """The names of stores that share the points, and each point's store and id."""
    parts = {f"s{number}": part for number, part in enumerate(np.split(points, ends))}
    for name, part in parts.items():
        make(name, part, leaf_size=16, **settings)
    return list(parts), [(name, id) for name, part in parts.items() for id in range(len(part))]


def placed(rows):
    return list(zip(rows.carried["store"], rows.ids.tolist(), strict=True))


@pytest.mark.parametrize(
    ("metric", "grid"),
    [("euclidean", False), ("manhattan", True), ("cosine", False), ("haversine", False)],
)
def test_answers_are_those_of_brute_force(metric, grid):
    random = np.random.default_rng(0)
    points = random.integers(0, 25, (1500, 2)) * 1.0 if grid else random.normal(0, 9, (1500, 2))
    names, labels = spread(points, [900, 900, 903], metric=metric)
    with ctstore.open(names) as union:
        check_sample(union, points, labels, 700, placed)
        check_coreset(union, points, 60)
        for method in ("best", "greedy"):
            check_query(union, points, labels, 6, 9, placed, method=method)


@pytest.mark.parametrize("z", [0, 3])
def test_the_lower_bound_is_below_the_optimum(z):
    points = np.random.default_rng(z).standard_cauchy((30, 2))
    names, labels = spread(points, [10, 22])
    with ctstore.open(names) as union:
        result = check_query(union, points, labels, 3, z, placed)
        assert 0 < result.lower_bound <= optimum(union.space, points, 3, z) <= result.radius


def test_a_sample_stops_at_its_radius_or_with_the_last_point():
    points = np.random.default_rng(0).integers(0, 12, (400, 2)) * 1.0
    names, labels = spread(points, [150])
    make("whole", points)
    with ctstore.open(names) as union, ctstore.open("whole") as whole:
        check_sample(union, points, labels, 500, placed)
        for radius in (0, 2, 100):
            ours, theirs = (s.sample(radius=radius, fixed=[[3.5, 3]]) for s in (union, whole))
            assert ours.points.tolist() == theirs.points.tolist()


def test_an_id_in_two_stores_goes_by_its_store():
    make("a", [[0], [1]], [7, "only"])
    make("b", [[5], [9]], [7, 8])
    with ctstore.open(["a", "b"]) as union:
        assert union[["only", "b:7", 8]].tolist() == [[1], [5], [9]]
        assert 7 in union
        with pytest.raises(ctstore.UsageError, match=r"both a and b have the id 7.*'a:7'"):
            union[7]
        assert placed(union.nearest([[4]], 2).rows) == [("b", 7), ("a", "only")]
        rest = union.sample(9, skip_ids=["a:7"])
        assert placed(rest.rows) == [("a", "only"), ("b", 8), ("b", 7)]


def test_the_users_own_store_column_is_kept():
    make("a", {"x": [0.0], "store": ["corner"]}, carry=["store"])
    make("b", {"x": [1.0]})
    with ctstore.open(["a", "b"]) as union:
        carried = union.sample(2).rows.carried
    assert carried == {"ctstore_store": ["a", "b"], "store": ["corner", None]}


def test_a_snapshot_holds_while_the_union_follows():
    make("a", [[0]])
    with ctstore.open("b") as writer, ctstore.open(["a", "b"]) as union, union.snapshot() as old:
        writer.insert([[3]])
        assert (len(old), len(union)) == (1, 2)
        assert (old.query(1).radius, union.query(1).radius) == (0, 3)


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ("xz", {}, "columns: a has x, y, and b has x, z"),
        ("xy", {"metric": "manhattan"}, "metric: a has euclidean, and b has manhattan"),
        ("xy", {"scale": {"x": 2}}, "scale: a has none, and b has x=2"),
    ],
)
def test_stores_that_differ_are_refused_by_name(columns, settings, message):
    make("a", {"x": [0], "y": [0]})
    make("b", {name: [1] for name in columns}, **settings)
    with pytest.raises(ctstore.StoreError, match=message):
        ctstore.open(["a", "b"])


def test_what_needs_one_store_says_so():
    names, _ = spread(np.eye(2), [1])
    with pytest.raises(ctstore.UsageError, match="same store"):
        ctstore.open(["s0", "./s0"])
    with ctstore.open(names) as union:
        with pytest.raises(ctstore.UsageError, match="only answers questions"):
            union.insert([0, 0])
        with pytest.raises(ctstore.UsageError, match="needs a single store"):
            union.query(1, method="coreset")


def test_only_a_sharded_store_imports_dask():
    code = (
        "import ctstore, sys; ctstore.open('a').close(); ctstore.open(['a']).close();"
        "print(sorted({'dask', 'distributed'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
