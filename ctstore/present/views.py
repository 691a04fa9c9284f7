"""Flat views of points of any dimension and metric, and of the balls around them."""

from typing import Protocol

import numpy as np

from ctstore.arrays import Array, Matrix
from ctstore.metric.distance import L1, LINF
from ctstore.metric.space import DIRECTION, GLOBE, Space

_TURN = np.linspace(0, 2 * np.pi, 121) + 1e-9  # never square on to a face of a box


class FlatView(Protocol):
    labels: tuple[str, str]
    aspect: float | None  # the height of a unit of y, in units of x

    def place(self, points: Array) -> Matrix:
        """The x and y of points as given."""

    def outline(self, center: Array, radius: float) -> Matrix:
        """The edge of a ball, for a working radius. NaN lifts the pen."""


def view_of(space: Space, columns: tuple[str, ...], points: Array) -> FlatView:
    """The view that suits these points."""
    if space.embedding == GLOBE:
        return Map(points)
    if space.dim == 1:
        return Line(space, columns[0])
    return Plane(space, columns, points)


class Line:
    """One dimension, with the points spread up and down so that they can be seen."""

    aspect: float | None = None

    def __init__(self, space: Space, column: str) -> None:
        self.space, self.labels, self.random = space, (column, ""), np.random.default_rng(0)

    def place(self, points: Array) -> Matrix:
        return np.column_stack([points[:, 0], self.random.uniform(-1, 1, len(points))])

    def outline(self, center: Array, radius: float) -> Matrix:
        reach = 0 if self.space.embedding == DIRECTION else radius / self.space.scale[0]
        box = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)])
        return np.asarray(box * (reach, 1.1) + (center[0], 0))


class Plane:
    """Two dimensions as they are, and more by their first two principal components."""

    def __init__(self, space: Space, columns: tuple[str, ...], points: Array) -> None:
        self.space, self.middle = space, np.zeros(space.rank)
        self.aspect: float | None = 1.0
        if space.dim > 2:
            coords = space.embed(points)
            self.middle = coords.mean(axis=0)
            self.axes, shares = _components(coords - self.middle)
            x, y = (f"component {i + 1} ({shares[i]:.0%} of the variance)" for i in range(2))
        elif space.embedding == DIRECTION:
            self.axes = np.eye(2)
            x, y = (f"{name}, at unit length" for name in columns)
        else:
            self.axes, self.aspect = np.diag(1 / space.scale), space.scale[1] / space.scale[0]
            x, y = columns
        self.labels, self.unit_ball = (x, y), _shadow(space.norm, self.axes)

    def place(self, points: Array) -> Matrix:
        return (self.space.embed(points) - self.middle) @ self.axes

    def outline(self, center: Array, radius: float) -> Matrix:
        return self.place(center[None]) + radius * self.unit_ball


def _components(centered: Matrix) -> tuple[Matrix, Array]:
    """The two leading axes, as columns, and their shares of the variance, by subspace iteration."""
    centered = centered / (np.abs(centered).max() or 1)
    basis = np.random.default_rng(0).normal(size=(centered.shape[1], 8))
    for _ in range(6):
        basis = np.linalg.qr(centered.T @ (centered @ basis))[0]
    reduced = centered @ basis
    variances, turns = np.linalg.eigh(reduced.T @ reduced)
    return basis @ turns[:, :-3:-1], np.abs(variances[:-3:-1]) / (np.square(centered).sum() or 1)


def _shadow(norm: int, axes: Matrix) -> Matrix:
    """The unit ball's outline when projected: its extreme point in each direction of the plane."""
    lengths = np.abs(axes).max(axis=0)
    pulls = np.column_stack([np.cos(_TURN), np.sin(_TURN)]) @ (axes / lengths).T
    if norm == LINF:
        return np.asarray(np.sign(pulls) @ axes)
    if norm == L1:
        strongest = np.abs(pulls).argmax(axis=1)
        return np.asarray(np.sign(pulls[np.arange(len(pulls)), strongest, None]) * axes[strongest])
    return np.asarray(pulls / np.linalg.norm(pulls, axis=1, keepdims=True) @ axes)


class Map:
    """Longitude against latitude. Points on both sides of the antimeridian stay together."""

    def __init__(self, points: Array) -> None:
        self.labels, latitudes = ("longitude", "latitude"), points[:, 0]
        usual, pacific = (np.ptp((points[:, 1] - west) % 360) for west in (-180, 0))
        self.west = 0 if pacific < usual / 2 else -180
        middle = np.radians((latitudes.min() + latitudes.max()) / 2)
        self.aspect: float | None = 1 / max(np.cos(middle), 0.2)

    def place(self, points: Array) -> Matrix:
        return np.column_stack([(points[:, 1] - self.west) % 360 + self.west, points[:, 0]])

    def outline(self, center: Array, radius: float) -> Matrix:
        latitude, arc = np.radians(float(center[0])), 2 * np.arcsin(min(radius / 2, 1))
        north, east = np.sin(arc) * np.cos(_TURN), np.sin(arc) * np.sin(_TURN)
        out = np.cos(latitude) * np.cos(arc) - np.sin(latitude) * north
        up = np.sin(latitude) * np.cos(arc) + np.cos(latitude) * north
        edge = np.column_stack([np.arctan2(up, np.hypot(out, east)), np.arctan2(east, out)])
        edge = self.place(np.degrees(edge) + np.array([0, center[1]]))
        wraps = np.flatnonzero(np.abs(np.diff(edge[:, 0])) > 180) + 1
        return np.insert(edge, wraps, np.nan, axis=0)
