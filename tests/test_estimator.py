import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ctstore
from ctstore import KCenter
from ctstore.metric.names import METRICS
from ctstore.metric.space import Space
from tests import naive

STRAYS = [7, 150, 299]


@pytest.fixture
def X():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 2)) + np.array([(10, 10), (40, -20), (-30, 5)]).repeat(100, 0)
    X[STRAYS] = (80, 80), (-80, -80), (5, -85)
    return X


def assert_fits(model, X, z):
    """Everything that was learnt agrees with brute force from the centers."""
    space = Space(model.metric, X.shape[1])
    assert np.array_equal(model.cluster_centers_, X[model.center_indices_])
    labels, gaps = naive.nearest(space, space.embed(X), space.embed(model.cluster_centers_))
    assert np.array_equal(model.predict(X), labels)
    farthest = np.argsort(-gaps, kind="stable")
    assert model.outlier_indices_.tolist() == farthest[:z].tolist()
    labels[farthest[:z]] = -1
    assert np.array_equal(model.labels_, labels)
    assert 0 < model.lower_bound_ <= model.radius_ == space.reported(gaps[farthest[z]])


def test_scikit_learns_checks():
    results = check_estimator(KCenter(effort=0.1), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize("metric", METRICS)
def test_fit_agrees_with_brute_force(X, metric):
    assert_fits(KCenter(3, 3, metric=metric).fit(X), X, 3)


@pytest.mark.parametrize("outliers", [3, 0.01, "1%", np.int64(3)])
def test_strays_are_outliers_in_a_pipeline(X, outliers):
    labels = make_pipeline(StandardScaler(), KCenter(3, outliers)).fit_predict(X)
    assert np.flatnonzero(labels == -1).tolist() == STRAYS


@pytest.mark.parametrize("method", ["greedy", "coreset", "ensemble"])
def test_other_methods(X, method):
    assert_fits(KCenter(6, method=method).fit(X), X, 0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_partial_fit_covers_all_rows_seen_across_pickling(X, metric):
    model = KCenter(3, 3, metric=metric)
    for stop in range(50, 301, 50):
        batch = X[stop - 50 : stop].copy()
        model.partial_fit(batch)
        batch[:] = 1  # callers reuse their buffers
        if stop % 100 == 0:
            model = pickle.loads(pickle.dumps(model))
        assert_fits(model, X[:stop], 3)
    assert_fits(model.fit(X[:70]), X[:70], 3)


def test_a_refused_batch_changes_nothing(X):
    model = KCenter(3, 3, metric="cosine").partial_fit(X[:100])
    with pytest.raises(ctstore.DataError, match="zero vector"):
        model.partial_fit([[1, 1], [0, 0]])
    with pytest.raises(ctstore.UsageError, match="call fit"):
        model.set_params(metric="l1").partial_fit(X)
    assert_fits(model.set_params(metric="cosine").partial_fit(X[100:]), X, 3)


def test_longitude_may_come_first_in_a_table():
    places = pd.DataFrame({"lon": [0.0, 90.0], "lat": [60.0, 60.0]})
    model = KCenter(1, metric="haversine").fit(places)
    assert model.radius_ == pytest.approx(6371.0088 * np.arccos(0.75))
    assert model.cluster_centers_.tolist() == places.to_numpy()[model.center_indices_].tolist()


@pytest.mark.parametrize(
    "options", [{"n_clusters": 0}, {"n_outliers": 1.5}, {"n_outliers": -1}, {"metric": "miles"}]
)
def test_bad_parameters_are_named(X, options):
    with pytest.raises(ctstore.UsageError, match=next(iter(options))):
        KCenter(**options).fit(X)
