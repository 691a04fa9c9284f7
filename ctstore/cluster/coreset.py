"""Weighted coresets and nets."""

import math
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Ints
from ctstore.cluster.geometry import NO_KEYS, no_points, take
from ctstore.cluster.levels import (
    Level,
    as_levels,
    covering_radius,
    eps_level,
    separation,
    size_level,
)
from ctstore.cluster.request import check_options, outlier_count
from ctstore.errors import UsageError
from ctstore.limits import MAX_K
from ctstore.settings import number, whole
from ctstore.source import Found, Levels, Source

DEFAULT_EPS = 0.5
DEFAULT_MU = 16
MAX_LEVEL_POINTS = 100_000


class Coreset(NamedTuple):
    """No point is farther than `radius` from the representative that carries its weight."""

    points: Found
    weights: Ints
    radius: float


def coreset(
    source: Source,
    *,
    k: int | None = None,
    z: int | str = 0,
    eps: float | None = None,
    mu: float | None = None,
    size: int | None = None,
    level: bool = False,
) -> Coreset:
    """A coreset within `eps` times the optimal radius, or of `mu`·(k+z) or `size` points."""
    check_options(eps=eps, mu=mu)
    z = outlier_count(z, len(source))
    if size is not None:
        if k is not None or z or eps is not None or mu is not None:
            raise UsageError("size alone sets the coreset: give no k, z, eps or mu with it")
        count, mu = whole("size", size, 1, MAX_K), 1
    elif k is None:
        raise UsageError("a coreset needs k or size")
    else:
        count = whole("k", k, 1, MAX_K) + z
    if level:
        tree = as_levels(source, "a level coreset")
        if len(tree):
            return weighed_level(tree, thesis_level(tree, count, eps, mu, MAX_LEVEL_POINTS))
    if mu is not None:
        return _prefix(source, math.ceil(mu * count))
    first = _order(source, count + 1, 0.0)
    if len(first.keys) <= count:
        return _weighed(source, first, 0.0)
    optimum = source.space.halved(first.distances[-1])  # at least
    return net(source, (DEFAULT_EPS if eps is None else eps) * optimum)


def net(source: Source, radius: float) -> Coreset:
    """Points more than `radius` apart, with every other point within `radius` of one."""
    radius = min(number("radius", radius, 0), np.finfo(np.float64).max.item())
    points = _order(source, len(source), radius)
    return _weighed(source, points, covering_radius(source, points) if len(source) else 0.0)


def thesis_level(
    tree: Levels, count: int, eps: float | None, mu: float | None, limit: int
) -> Level:
    """The level that `eps` or `mu` asks for, to serve `count` centers and outliers."""
    if eps is not None:
        return eps_level(tree, count, eps, limit)
    return size_level(tree, math.ceil((DEFAULT_MU if mu is None else mu) * count), limit)


def weighed_level(tree: Levels, level: Level) -> Coreset:
    radius = covering_radius(tree, level.points)
    slack = min(radius, separation(tree, level.number))  # so that each point carries itself
    return Coreset(level.points, tree.weigh(level.points.coords, slack), radius)


def _order(source: Source, count: int, radius: float) -> Found:
    return source.order(no_points(source.space), NO_KEYS, min(count, len(source)), radius)


def _prefix(source: Source, size: int) -> Coreset:
    order = _order(source, size + 1, 0.0)
    radius = float(order.distances[size:].max(initial=0.0))
    return _weighed(source, take(order, slice(size)), radius)


def _weighed(source: Source, order: Found, radius: float) -> Coreset:
    if not len(order.keys):
        return Coreset(order, np.empty(0, np.int64), 0.0)
    slack = min(radius, math.nextafter(order.distances[-1], 0))  # so that each carries itself
    return Coreset(order, source.weigh(order.coords, slack), radius)
