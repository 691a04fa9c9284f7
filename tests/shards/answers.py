"""Holds a store's answers against brute force on its points, oldest first."""

from itertools import combinations

import numpy as np

from tests.naive import NaiveSource, distances, nearest


def _rows_of(labels, found):
    places = {label: row for row, label in enumerate(labels)}
    return np.array([places[label] for label in found], np.int64)


def ids(rows):
    return rows.ids.tolist()


def check_query(store, points, labels, k, z, label=ids, **options):
    result, space = store.query(k, z, **options), store.space
    centers = _rows_of(labels, label(result.center_rows))
    assert len(set(centers)) == len(centers) <= k
    assert (points[centers] == result.centers).all()
    coords = space.embed(points)
    gaps = space.reported(nearest(space, coords, coords[centers])[1])
    farthest = np.sort(gaps)[::-1]
    assert (result.n, result.radius) == (len(points), farthest[z])
    outliers = _rows_of(labels, label(result.outlier_rows))
    assert gaps[outliers].tolist() == result.outlier_distances.tolist() == farthest[:z].tolist()
    assert not set(outliers) & set(centers)
    assert 0 <= result.lower_bound <= result.radius
    return result


def optimum(space, points, k, z):
    table = np.array([distances(space, points, point) for point in points])
    choices = np.array(list(combinations(range(len(points)), k)))
    return np.sort(table[choices].min(axis=1))[:, -1 - z].min()


def check_sample(store, points, labels, k, label=ids, **options):
    space = store.space
    expected = NaiveSource(space, space.embed(points)).order(np.empty((0, space.rank)), [], k)
    sample = store.sample(k, **options)
    assert label(sample.rows) == [labels[row] for row in expected.keys]
    assert (sample.distances[1:] == space.reported(expected.distances[1:])).all()


def check_coreset(store, points, size):
    """A point's weight may go to any representative within the radius."""
    core, space = store.coreset(size=size), store.space
    coords = space.embed(points)
    gaps = space.reported(np.array([distances(space, coords, c) for c in space.embed(core.points)]))
    assert (len(core), core.weights.sum()) == (size, len(points))
    assert core.radius == gaps.min(axis=0).max()
    near = gaps <= core.radius
    assert (near[:, near.sum(axis=0) == 1].sum(axis=1) <= core.weights).all()
    assert (core.weights <= near.sum(axis=1)).all()
