"""Both ways to a point's nearest center, against brute force."""

import numpy as np
import pytest

from ctstore.metric.space import Space
from ctstore.tree.assign import Assigner

NORMS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


@pytest.mark.parametrize("metric", NORMS)
@pytest.mark.parametrize("few", [0, 1000], ids=["tree", "lanes"])
@pytest.mark.parametrize("unit", [1.0, 2.0**-600])  # the second's squares vanish
def test_each_point_gets_the_first_of_its_nearest_centers(metric, few, unit, monkeypatch):
    monkeypatch.setattr("ctstore.tree.assign._FEW_CENTERS", few)
    rng = np.random.default_rng(0)
    for rank, k, n in ((1, 1, 1), (2, 90, 333), (9, 17, 47), (40, 5, 16)):
        centers, points = (rng.integers(0, 5, (size, rank)) for size in (k, n))
        table = np.linalg.norm(points[:, None] - centers, NORMS[metric], axis=2)
        labels, gaps = Assigner(Space(metric, rank), centers * unit)(points * unit)
        assert labels.tolist() == table.argmin(axis=1).tolist()
        assert gaps.tolist() == (table.min(axis=1) * unit).tolist()
