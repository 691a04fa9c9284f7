"""The oracle: a Source that answers by brute force, in numpy alone."""

import numpy as np

from ctstore.metric.distance import L2, LANES, LINF
from ctstore.source import Found


def _fold(terms, combine):
    """Reduce each row in the product's order, so that distances agree to the last bit."""
    whole = terms.shape[1] // LANES * LANES
    sums = np.zeros((len(terms), LANES if whole else 1))
    for start in range(0, whole, LANES):
        sums = combine(sums, terms[:, start : start + LANES])
    while sums.shape[1] > 1:
        sums = combine(sums[:, 0::2], sums[:, 1::2])
    total = sums[:, 0]
    for column in terms[:, whole:].T:
        total = combine(total, column)
    return total


def distances(space, coords, point):
    """From each row of `coords` to one point, in working units."""
    differences = np.asarray(coords, np.float64) - point
    if space.norm != L2:
        return _fold(np.abs(differences), np.maximum if space.norm == LINF else np.add)
    squares = _fold(np.square(differences), np.add)
    result, tiny = np.sqrt(squares), squares <= 1e-280
    if tiny.any():
        result[tiny] = np.sqrt(_fold(np.square(differences[tiny] * 2.0**600), np.add)) / 2.0**600
    return result


def nearest(space, coords, centers):
    """Each row's nearest center (the first of equals, or -1) and its distance (or infinity)."""
    labels, gaps = np.full(len(coords), -1), np.full(len(coords), np.inf)
    for label, center in enumerate(centers):
        to_center = distances(space, coords, center)
        labels[to_center < gaps] = label
        gaps = np.minimum(gaps, to_center)
    return labels, gaps


class NaiveSource:
    """Points given by their working coordinates. Keys default to row numbers."""

    def __init__(self, space, coords, keys=None):
        keys = np.arange(len(coords)) if keys is None else np.asarray(keys, np.int64)
        by_age = np.argsort(keys)
        self.space, self.keys = space, keys[by_age]
        self.coords = np.asarray(coords, np.float64).reshape(-1, space.rank)[by_age]

    def __len__(self):
        return len(self.keys)

    def _found(self, rows, gaps):
        rows = np.asarray(rows, np.int64)
        return Found(self.keys[rows], self.coords[rows], np.asarray(gaps, np.float64))

    def _gaps(self, centers, taken):
        gaps = nearest(self.space, self.coords, centers)[1]
        gaps[np.isin(self.keys, taken)] = -np.inf
        return gaps

    def order(self, centers, taken, count, radius=-1.0):
        gaps, rows, picked_at = self._gaps(centers, taken), [], []
        while len(rows) < min(count, len(self)) and gaps.max() > radius:
            row = gaps.argmax()
            rows.append(row)
            picked_at.append(gaps[row])
            gaps = np.minimum(gaps, distances(self.space, self.coords, self.coords[row]))
            gaps[row] = -np.inf
        return self._found(rows, picked_at)

    def farthest(self, centers, taken, count):
        gaps = self._gaps(centers, taken)
        rows = np.argsort(-gaps, kind="stable")[:count]
        rows = rows[gaps[rows] >= 0]
        return self._found(rows, gaps[rows])

    def weigh(self, centers, slack=0.0, cap=None):
        labels = nearest(self.space, self.coords, centers)[0]
        counts = np.bincount(labels[labels >= 0], minlength=len(centers))
        return counts if cap is None else np.minimum(counts, cap)
