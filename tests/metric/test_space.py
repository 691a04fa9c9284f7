"""Cosine and haversine, which are measured as chords, against their textbook formulas."""

import numpy as np
import pytest

from ctstore.metric.space import EARTH_RADIUS_KM, Space
from tests import naive


def cosine(points, to):
    return 1 - points @ to / np.linalg.norm(points, axis=1) / np.linalg.norm(to)


def haversine(points, to):
    points, to = np.radians(points), np.radians(to)
    north, east = (np.sin((points - to) / 2) ** 2).T
    return (
        2
        * EARTH_RADIUS_KM
        * np.arcsin(np.sqrt(north + np.cos(points[:, 0]) * np.cos(to[0]) * east))
    )


@pytest.mark.parametrize("formula", [cosine, haversine])
def test_reported_distances_match_the_formula_and_convert_back(formula):
    points = np.random.default_rng(0).uniform(-1, 1, (500, 2)) * (90, 360)
    space = Space(formula.__name__, 2)
    coords = space.embed(points)
    chords = naive.distances(space, coords[1:], coords[0])
    assert space.reported(chords) == pytest.approx(formula(points[1:], points[0]), 1e-10)
    assert list(map(space.working, space.reported(chords))) == pytest.approx(chords, 1e-12)


@pytest.mark.parametrize(
    ("metric", "spellings"),
    [
        ("haversine", [(90, 0), (90, 77), (90, -180)]),
        ("haversine", [(12, 180), (12, -180)]),
        ("haversine", [(12, -30), (12, 330)]),
        ("cosine", np.outer([1, 2.0**-700, 2.0**400], (3, 4))),
    ],
)
def test_spellings_of_one_place_coincide(metric, spellings):
    coords = Space(metric, 2).embed(np.array(spellings))
    assert (coords == coords[0]).all()
