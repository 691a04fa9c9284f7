"""Inputs that break spatial indexes, through the public API."""

import io
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ctstore
from ctstore.metric.space import EARTH_RADIUS_KM
from tests.store.oracle import Oracle

leaf_sizes = pytest.mark.parametrize("leaf_size", [0, None])


def put(store, **points):
    store.insert([[x] for x in points.values()], list(points))


def answer(store, k, z=0, **options):
    result = store.query(k, z, **options)
    return result.center_ids.tolist(), result.outlier_ids.tolist(), result.radius


def weights(coreset):
    return dict(zip(coreset.ids.tolist(), coreset.weights.tolist(), strict=True))


def assert_holds(store, points, ids=None, k=12):
    """The store is sound, and answers as brute force does on these rows of `points`."""
    oracle = Oracle(False, store.settings.metric)
    ids = range(len(points)) if ids is None else ids
    oracle.points = {int(id): (tuple(points[id].tolist()), None, []) for id in ids}
    store.check()
    oracle.assert_held_by(store)
    oracle.assert_answered_by(store, k, 3)


@leaf_sizes
def test_duplicates_are_points_of_their_own(path, leaf_size):
    with ctstore.open(path, leaf_size=leaf_size) as store:
        put(store, a=0, b=0, c=0, d=5)
        assert store.sample(4).ids.tolist() == ["a", "d", "b", "c"]
        assert weights(store.coreset(size=4)) == {"a": 3, "d": 1}
        assert answer(store, 1, 1)[1:] == (["d"], 0)
        store.delete("a")
        assert weights(store.coreset(size=4)) == {"b": 2, "d": 1}
        level = weights(store.coreset(size=4, level=True))
        assert level in ({"b": 2, "d": 1}, {"c": 2, "d": 1})


def largest_bucket(store):
    with store._state() as state:
        state.settle()
        return state.tree.nodes["rows"][: state.tree.node_top].max()


@leaf_sizes
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_many_copies_make_no_giant_bucket(path, leaf_size, step):
    """A delete may go through its whole bucket, so small buckets keep the work linear."""
    count = 40_000
    with ctstore.open(path, leaf_size=leaf_size) as store:
        ids = store.insert(np.ones((count, 2)))[::step]
        for gone in range(0, count, 5000):
            assert largest_bucket(store) < count / 10
            oldest = int(ids[gone:].min())
            assert weights(store.net(0)) == {oldest: count - gone}
            assert store.nearest([1, 1], 2).ids.tolist() == [[oldest, oldest + 1]]
            assert store.delete(ids[gone : gone + 5000]) == 5000
        assert len(store) == 0


def test_a_stuck_sensor_among_moving_ones(path):
    points = np.random.default_rng(0).normal(size=(12_000, 2))
    points[::2] = 0.25
    with ctstore.open(path, leaf_size=8) as store:
        for part in np.split(points, 6):
            store.insert(part)
            assert largest_bucket(store) < 200
        assert store.delete(points=np.full((5999, 2), 0.25)) == 5999
        assert_holds(store, points, np.setdiff1d(np.arange(12_000), np.arange(0, 11_998, 2)))


@pytest.mark.parametrize("method", ["best", "greedy", "coreset", "ensemble"])
def test_fewer_points_than_asked_for_down_to_none(path, method):
    z = 0 if method == "ensemble" else 5
    with ctstore.open(path) as store:
        put(store, a=1, b=4)
        centers, *rest = answer(store, 5, method=method)
        assert (sorted(centers), rest) == (["a", "b"], [[], 0])
        assert answer(store, 1 if z else 2, z, method=method)[2] == 0
        store.delete(["a", "b"])
        assert answer(store, 5, z, method=method) == ([], [], 0)
    with ctstore.open(path) as store:
        assert len(store.sample(5)) == len(store.net(1)) == len(store.assign([0]).ids) == 0
        assert store.nearest([0], 3).ids.shape == (1, 0)
        put(store, c=7)
        assert answer(store, 5, method=method) == (["c"], [], 0)


@pytest.mark.parametrize(
    ("settings", "point", "reason"),
    [
        ({}, [math.inf, 0], "within"),
        ({}, [3e200, 4e200], r"within ±1e\+150"),
        ({"dtype": "float32"}, [1e39, 0], "float32|within"),
        ({"scale": [1e100, 1]}, [1e60, 0], "within"),
        ({"metric": "cosine"}, [0, 0], "zero vector"),
        ({"metric": "cosine", "dtype": "float32"}, [1e-60, 0], "zero vector"),
        ({"metric": "haversine"}, [91, 0], "latitude"),
    ],
)
def test_a_point_that_cannot_be_measured_never_reaches_the_log(path, settings, point, reason):
    with ctstore.open(path, **settings) as store:
        store.insert([1, 2])
        logged = [log.read_bytes() for log in path.rglob("log-*")]
        with pytest.raises(ctstore.DataError, match=reason):
            store.insert([[3, 4], point])
        assert [log.read_bytes() for log in path.rglob("log-*")] == logged != []
        with store.batch():  # single points take a shorter way in here
            store.insert([3, 4])
            with pytest.raises(ctstore.DataError, match=reason):
                store.insert(point)
        assert store[list(store)].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize("dim", [1, 40])
def test_float32_neighbours_do_not_cancel(path, dim):
    points = np.full((2, dim), 10_000, np.float32)
    points[1, 0] += 1
    with ctstore.open(path, dtype="float32") as store:
        store.insert(points)
        assert store.query(1).radius == 1


def test_text_keeps_digits_that_float32_would_lose(path):
    with ctstore.open(path) as store:
        store.ingest(io.BytesIO(b"id,x\na,16777216\nb,16777217\n"))
        assert store.query(1).radius == 1


@leaf_sizes
@pytest.mark.parametrize("unit", [5e-324, 1e-200, 1e-160, 1e149])
def test_squares_neither_vanish_nor_overflow(path, leaf_size, unit):
    points = np.r_[[(0, 0), (3, 4)], np.random.default_rng(0).integers(-9, 9, (300, 2))] * unit
    with ctstore.open(path, leaf_size=leaf_size) as store:
        store.insert(points[:2])
        assert store.query(1).radius == pytest.approx(5 * unit, rel=1e-15, abs=0)
        store.insert(points[2:])
        assert_holds(store, points)


def test_one_tiny_value_in_an_ordinary_row(path):
    points = np.array([(1, 1e-300), (1, 0), (4, 4)])
    with ctstore.open(path, leaf_size=0) as store:
        store.insert(points)
        assert store.sample(3).distances.tolist() == [math.inf, 5, 1e-300]


@pytest.mark.parametrize(("inserting", "deleting"), [(1, 1), (1, -1), (-1, 1), (-1, -1)])
def test_a_deep_tree(path, inserting, deleting):
    points = 2.0 ** np.arange(-300, 301)[::inserting, None]
    with ctstore.open(path, leaf_size=0) as store:
        ids = store.insert(points)[::deleting]
    with ctstore.open(path) as store:
        assert_holds(store, points, k=601)
        store.delete(ids[:300])
        assert_holds(store, points, sorted(ids[300:]))
        store.delete(ids[300:])
        assert_holds(store, points, [])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize(("scale", "leaf_size"), [(1, 0), (1, 4), (2**28, 0)])
def test_distances_on_the_edges_of_levels(path, metric, scale, leaf_size):
    points = np.indices((17, 17)).reshape(2, -1).T * float(scale)
    with ctstore.open(path, metric=metric, alpha=2, beta=1, leaf_size=leaf_size) as store:
        ids = store.insert(points)
        assert_holds(store, points)
        store.delete(ids[::2])
        assert_holds(store, points, ids[1::2])


@leaf_sizes
@pytest.mark.parametrize("calls", [1, 3])
@pytest.mark.parametrize("ending", [None, KeyboardInterrupt], ids=["checkpoint", "log"])
def test_the_dead_do_not_return(path, leaf_size, calls, ending):
    store = ctstore.open(path, leaf_size=leaf_size)
    rows = [b"insert,a,100\n", b"delete,a,\n", b"insert,b,0\ninsert,c,1\n"]
    for part in rows if calls == 3 else [b"".join(rows)]:
        store.ingest(io.BytesIO(b"op,id,x\n" + part))
    store.__exit__(ending)
    with ctstore.open(path) as store:
        assert (list(store), store.query(1).radius) == (["b", "c"], 1)
        assert store.nearest([100]).ids.tolist() == [["c"]]
        assert weights(store.coreset(size=5, level=True)) == {"b": 1, "c": 1}


@leaf_sizes
@pytest.mark.parametrize("deleted", [False, True])
def test_the_root_is_replaced(path, leaf_size, deleted):
    with ctstore.open(path, leaf_size=leaf_size) as store:
        put(store, a=0, b=10, c=20)
        store.check()  # plants the tree before its root goes
        if deleted:
            store.delete("a")
        put(store, a=30)
        assert answer(store, 1) == (["c"], [], 10)


def test_churn_leaks_no_room(path):
    sizes = []
    for _ in range(10):
        with ctstore.open(path, cache_mb=0.01, leaf_size=0) as store:
            put(store, anchor=-1)
            for x in range(50):
                put(store, a=x)
                store.delete("a")
        sizes.append(sum(file.stat().st_size for file in path.rglob("*") if file.is_file()))
    assert max(sizes[5:]) <= max(sizes[:5])


@pytest.mark.parametrize(
    ("settings", "calls"),
    [({"threads": 1}, 1), ({"threads": 3, "leaf_size": 0}, 2), ({"cache_mb": 0.01}, 30)],
)
def test_ties_go_to_the_oldest_however_the_store_was_made(path, settings, calls):
    corners = [(0, 0), (0, 40), (40, 0), (40, 40)]
    points = np.r_[corners, np.random.default_rng(0).integers(0, 41, (2996, 2))].astype(float)
    with ctstore.open(path, **settings) as store:
        for part in np.split(points, calls):
            store.insert(part)
        assert_holds(store, points, k=60)
    with ctstore.open(path, readonly=True) as store:
        assert store.sample(4).ids.tolist() == [0, 3, 1, 2]
        assert_holds(store, points, k=60)


def test_odd_ids_name_their_own_points(path):
    ids = [2**53 + 1, 2**53, 2**63 - 1, -(2**63), "007", 7, "=1+1", "a,b", "é" * 250]
    with ctstore.open(path) as store:
        store.insert(np.arange(len(ids))[:, None], ids)
        with pytest.raises(ctstore.DataError, match="500 bytes"):
            store.insert([[0]], ["é" * 256])
    with ctstore.open(path) as store:
        for place, id in enumerate(ids):
            assert list(store) == ids[place:]
            assert store[id].tolist() == [place]
            assert store.nearest([place]).ids.tolist() == [[id]]
            assert store.delete(id) == 1


def test_writers_in_turn_and_a_lasting_reader_see_every_commit(path):
    points, live = np.random.default_rng(0).normal(size=(1200, 2)), []
    ctstore.open(path, leaf_size=8).close()
    with ctstore.open(path, readonly=True) as reader:
        for turn, part in enumerate(np.split(points, 4)):
            with ctstore.open(path) as writer:
                writer.delete(live[::2])
                live = live[1::2] + writer.insert(part).tolist()
                assert_holds(reader, points, live)
                if turn == 2:
                    writer.compact()
            assert_holds(reader, points, live)


def test_kernels_run_with_nowhere_to_cache_them(tmp_path):
    """Files stand where the cache's folders would go, which stops even the superuser."""
    copy, skipped = tmp_path / "ctstore", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(ctstore.__file__).parent, copy, ignore=skipped)
    for package in list(copy.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(copy / "py.typed"))
    script = (
        "from ctstore.jit.warmup import ensure_compiled; from ctstore.metric.space import Space;"
        "ensure_compiled(print); print(Space('cosine', 2).embed([[3, 4]]))"
    )
    made = subprocess.check_output(
        [sys.executable, "-c", script], cwd=tmp_path, env=os.environ | blocked, text=True
    )
    assert "set NUMBA_CACHE_DIR" in made
    assert made.endswith("[[0.6 0.8]]\n")


@leaf_sizes
def test_antipodes(path, leaf_size):
    half_way_round = pytest.approx(math.pi * EARTH_RADIUS_KM)
    with ctstore.open(path, metric="haversine", leaf_size=leaf_size) as store:
        store.insert([(8, 20), (-8, -160)])
        assert store.query(1).radius == half_way_round
        assert store.nearest([8, 20], 2).distances.tolist() == [[0, half_way_round]]
        assert (len(store.net(20_000)), len(store.net(20_016))) == (2, 1)


def test_a_killed_compiler_does_not_hang_the_first_run(tmp_path):
    script = tmp_path / "first.py"
    script.write_text(
        "import os\n"
        "if __name__ != '__main__':\n"  # as it is in the processes that compile
        "    os.kill(os.getpid(), 9)\n"
        "from ctstore.jit.warmup import ensure_compiled\n"
        "ensure_compiled(print)\n"
    )
    empty = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    made = subprocess.check_output([sys.executable, script], env=empty, text=True, timeout=60)
    assert "Compiling" in made and not list(tmp_path.rglob("compiled-*"))
