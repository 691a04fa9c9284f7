"""Each question and its options, under every metric, against brute force."""

from contextlib import nullcontext

import numpy as np
import pytest

import ctstore
from ctstore.metric.names import METRICS
from ctstore.metric.space import Space
from tests import naive

NO_KEYS = np.empty(0, np.int64)


def places(seed, count):
    """Points that every metric takes. Half lie on a coarse grid, for ties and copies."""
    points = np.random.default_rng(seed).uniform(-80, 80, (count, 2))
    points[::2] = points[::2] // 20 * 20 + 10
    return points


class Case:
    """A store's live points, oldest first. A key is a row number here."""

    def __init__(self, store, ids, points):
        self.store, self.ids, self.points = store, ids, points
        self.space = Space(store.settings.metric, 2, store.schema.scale)
        self.coords = self.space.embed(points)

    def source(self, skipped=NO_KEYS):
        keys = np.setdiff1d(np.arange(len(self.ids)), skipped)
        return naive.NaiveSource(self.space, self.coords[keys], keys)

    def keys(self, ids):
        return np.array([self.ids.tolist().index(id) for id in ids], np.int64)

    def nearest(self, centers, points=None):
        coords = self.coords if points is None else self.space.embed(points)
        labels, gaps = naive.nearest(self.space, coords, self.space.embed(centers))
        return labels, self.space.reported(gaps)


@pytest.fixture(scope="module", params=[*METRICS, "scaled"])
def case(request, tmp_path_factory):
    """Some rows are in pages and some are fresh, and a fifth of each are deleted."""
    path, points = tmp_path_factory.mktemp("questions"), places(0, 750)
    ids = np.array([f"p{i}" if i % 3 else i for i in range(750)], object)
    settings = {"scale": [3, 0.5]} if request.param == "scaled" else {"metric": request.param}
    with ctstore.open(path, leaf_size=6, **settings) as store:
        store.insert(points[:500], ids[:500])
    with ctstore.open(path) as store:
        store.insert(points[500:], ids[500:])
        store.delete(ids[::5])
        live = np.arange(750) % 5 > 0
        yield Case(store, ids[live], points[live])
        store.check()


def assert_order(case, sample, expected):
    assert sample.ids.tolist() == case.ids[expected.keys].tolist()
    assert sample.points.tolist() == case.points[expected.keys].tolist()
    gaps = expected.distances
    assert np.array_equal(
        sample.distances, np.where(np.isinf(gaps), gaps, case.space.reported(gaps))
    )


def test_sample_from_a_start(case):
    sample = case.store.sample(20, start=case.ids[77])
    rest = case.source().order(case.coords[[77]], [77], 19)
    assert sample.ids.tolist() == case.ids[[77, *rest.keys]].tolist()
    assert sample.distances.tolist() == [np.inf, *case.space.reported(rest.distances)]
    assert case.store.sample(1, start=case.ids[77]).ids.tolist() == [case.ids[77]]


def test_sample_stops_at_k_or_the_radius_whichever_comes_first(case):
    whole = case.store.sample(10_000)
    assert_order(case, whole, case.source().order([], NO_KEYS, 10_000))
    for radius in (0, *whole.distances[1:120:3]):  # each lies exactly on a point
        expected = whole.ids[whole.distances > radius].tolist()
        assert case.store.sample(radius=radius).ids.tolist() == expected
        assert case.store.sample(30, radius=radius).ids.tolist() == expected[:30]
        assert case.store.net(radius).ids.tolist() == expected


def test_sample_continues_from_fixed_points_and_passes_over_skipped_ones(case):
    given, held = places(1, 3), [40, 9]
    skipped = case.source().order([], NO_KEYS, 25).keys
    options = {"fixed": given, "fixed_ids": case.ids[held], "skip_ids": case.ids[skipped]}
    centers = np.r_[case.coords[held], case.space.embed(given)]
    expected = case.source(skipped).order(centers, held, 30)
    assert_order(case, case.store.sample(30, **options), expected)
    assert_order(case, case.store.sample(30, start=case.ids[expected.keys[0]], **options), expected)


def test_skipping_changes_nothing_and_ignores_unknown_ids(case):
    store, version = case.store, case.store.version
    sample = store.sample(9, skip_ids=[*case.ids[:400], case.ids[0], "unknown", 0])
    assert_order(case, sample, case.source(np.arange(400)).order([], NO_KEYS, 9))
    assert store.query(3, skip_ids=case.ids).n == 0
    assert (store.version, list(store)) == (version, case.ids.tolist())


@pytest.mark.parametrize("method", ["best", "greedy", "coreset"])
@pytest.mark.parametrize("constrained", [False, True])
def test_a_result_is_true_of_its_centers(case, method, constrained):
    given, held = places(1, 2 * constrained), [40, 9][: 2 * constrained]
    skipped = np.arange(0, 600 * constrained, 7)
    options = {"fixed": given, "fixed_ids": case.ids[held], "skip_ids": case.ids[skipped]}
    result = case.store.query(4, 6, method=method, sizes=True, **options if constrained else {})

    count = len(held) + len(given)
    chosen = case.keys(result.center_ids[count:])
    assert result.center_ids[:count].tolist() == [*case.ids[held], *[None] * len(given)]
    assert result.centers.tolist() == np.r_[case.points[held], given, case.points[chosen]].tolist()
    assert result.fixed.tolist() == [True] * count + [False] * len(chosen)
    assert len(chosen) <= 4 and not np.isin(chosen, skipped).any()

    source, centers = case.source(skipped), case.space.embed(result.centers)
    far = source.farthest(centers, [*held, *chosen], 7)
    assert result.n == len(source)
    assert result.outlier_ids.tolist() == case.ids[far.keys[:6]].tolist()
    assert [*result.outlier_distances, result.radius] == case.space.reported(far.distances).tolist()
    assert 0 <= result.lower_bound <= result.radius
    assert result.sizes.tolist() == case.source([*skipped, *far.keys[:6]]).weigh(centers).tolist()
    probes = places(2, 100)
    assert result.predict(probes).tolist() == case.nearest(result.centers, probes)[0].tolist()


@pytest.mark.parametrize("count", [1, 7, 400])  # many centers get a tree of their own
def test_assign(case, count):
    centers = places(3, count)
    found, (labels, gaps) = case.store.assign(centers), case.nearest(centers)
    assert found.ids.tolist() == case.ids.tolist()
    assert (found.labels.tolist(), found.distances.tolist()) == (labels.tolist(), gaps.tolist())


def test_assign_takes_earlier_answers(case):
    result, sample = case.store.query(3, method="greedy"), case.store.sample(5)
    for answer, centers in ((result, result.centers), (sample, sample.points)):
        assert case.store.assign(answer).labels.tolist() == case.nearest(centers)[0].tolist()


@pytest.mark.parametrize("k", [1, 9, 10_000])
def test_nearest(case, k):
    probes = places(4, 30)
    gaps = np.array([naive.distances(case.space, case.coords, p) for p in case.space.embed(probes)])
    keys, found = gaps.argsort(kind="stable")[:, :k], case.store.nearest(probes, k)
    assert found.ids.tolist() == case.ids[keys].tolist()
    assert found.distances.tolist() == case.space.reported(np.sort(gaps)[:, :k]).tolist()


def assert_represents(case, coreset):
    assert coreset.points.tolist() == case.points[case.keys(coreset.ids)].tolist()
    assert coreset.radius == case.nearest(coreset.points)[1].max()
    assert coreset.weights.sum() == len(case.ids) and coreset.weights.min() >= 1
    reach = [(case.nearest(point[None])[1] <= coreset.radius).sum() for point in coreset.points]
    assert (coreset.weights <= reach).all()


def test_a_net_covers_and_is_separated(case):
    radius = case.store.sample(25).distances[-1] * 0.99
    net = case.store.net(radius)
    assert_represents(case, net)
    assert net.radius <= radius
    for i in range(1, len(net)):
        assert case.nearest(net.points[:i], net.points[i:])[1].min() > radius


@pytest.mark.parametrize("level", [False, True])
def test_coresets_are_nested_and_as_large_or_as_close_as_asked(case, level):
    ids = set()
    for size in (1, 10, 60):
        coreset = case.store.coreset(size=size, level=level)
        assert_represents(case, coreset)
        assert len(coreset) >= size if level else len(coreset) == size
        assert ids <= set(coreset.ids)
        ids = set(coreset.ids)
    assert set(case.store.coreset(4, 2, mu=10, level=level).ids) == ids
    close = case.store.coreset(4, 2, eps=0.5, level=level)
    assert_represents(case, close)
    optimum_at_most = case.store.query(4, 2).radius
    assert case.space.working(close.radius) <= 0.5 * case.space.working(optimum_at_most)


@pytest.mark.parametrize(
    ("ask", "error"),
    [
        (lambda store: store.sample(), ctstore.UsageError),
        (lambda store: store.sample(2, start="b", fixed_ids=["b"]), ctstore.UsageError),
        (lambda store: store.sample(2, start="c"), ctstore.UnknownIdError),
        (lambda store: store.sample(2, start="b", skip_ids=["b"]), ctstore.UnknownIdError),
        (lambda store: store.query(1, fixed_ids=["c"]), ctstore.UnknownIdError),
        (lambda store: store.query(1, fixed=[1, 2, 3]), ctstore.DataError),
        (lambda store: store.query(1).predict([np.inf, 0]), ctstore.DataError),
        (lambda store: store.assign(np.empty((0, 2))), ctstore.UsageError),
        (lambda store: store.nearest([0, 0], 0), ctstore.UsageError),
        (lambda store: store.net(-1), ctstore.UsageError),
    ],
)
def test_a_refused_question_leaves_the_store_usable(path, ask, error):
    with ctstore.open(path) as store:
        store.insert([[0, 0], [3, 4]], ["a", "b"])
        with pytest.raises(error):
            ask(store)
        assert store.query(1).radius == 5


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("own_ids", [False, True])
@pytest.mark.parametrize("batched", [False, True])
def test_single_point_calls(path, metric, own_ids, batched):
    rng, model = np.random.default_rng(5), {}
    with ctstore.open(path, metric=metric, leaf_size=2) as store:
        with store.batch() if batched else nullcontext():
            for i, point in enumerate(places(6, 60)):
                id = [7, "7", "007", "é", f"p{i % 9}", -i][rng.integers(6)] if own_ids else None
                spelling = (list, tuple, np.array)[i % 3](point.tolist())
                (made,) = store.insert(spelling, id).tolist()
                assert made == (i if id is None else 7 if id == "7" else id)
                model.pop(made, None)
                model[made] = point.tolist()
                if i % 11 == 10:
                    assert store[made].tolist() == model[made] and len(store) == len(model)
                elif i % 13 == 12:
                    assert (store.delete(made), store.delete(made), made in store) == (1, 0, False)
                    del model[made]
                elif i % 17 == 16:
                    assert store.delete(points=spelling) == 1
                    del model[next(id for id in model if model[id] == model[made])]
        case = Case(store, np.array(list(model), object), np.array(list(model.values())))
        assert list(store) == list(model)
        assert_order(case, store.sample(99), case.source().order([], NO_KEYS, 99))


def test_single_points_of_a_failed_batch_are_dropped_with_their_numbers(path):
    with ctstore.open(path) as store:
        store.insert([0, 0])
        with pytest.raises(KeyError), store.batch():
            assert [store.insert([x, 0])[0] for x in (1, 2, 3)] == [1, 2, 3]
            raise KeyError
        assert store.insert([9, 9]).tolist() == [1]
        assert store[list(store)].tolist() == [[0, 0], [9, 9]]


def test_assign_and_nearest_give_times_and_carried_values(path):
    table = {"x": [0.0, 10.0, 11.0], "name": ["p", None, "r"]}
    times = np.array(["2026-01-01", "2026-01-02", "2026-01-03"], "datetime64[us]")
    with ctstore.open(path) as store:
        store.insert(table, ["a", "b", 3], times=times, carry="name")
        assigned, near = store.assign([[0]]), store.nearest([[12], [1]], 2)
        assert near.ids.tolist() == [[3, "b"], ["a", "b"]]
        for found, order in ((assigned, [0, 1, 2]), (near, [2, 1, 0, 1])):
            assert found.rows.times.tolist() == times[order].tolist()
            assert found.to_polars()["name"].to_list() == [table["name"][i] for i in order]
        store.delete(list(store))
        for found in (assigned, store.assign([[0]])):
            assert found.to_polars().columns == ["id", "center", "distance", "time", "name"]
        for found in (near, store.nearest([[0]])):
            assert found.to_polars().columns == ["query", "id", "distance", "time", "name"]
