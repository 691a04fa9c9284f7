"""Coresets that are levels of a cover tree: the thesis's Algorithms 4 and 7."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

from ctstore.cluster.geometry import NO_KEYS
from ctstore.errors import UsageError
from ctstore.source import Found, Levels, Source


class Level(NamedTuple):
    number: int
    points: Found


def as_levels(source: Source, what: str) -> Levels:
    if not hasattr(source, "level"):
        raise UsageError(f"{what} reads the levels of one cover tree, so it needs a single store")
    return cast(Levels, source)


def separation(tree: Levels, level: int) -> float:
    """The points of a level are farther apart than this."""
    return math.exp(math.log(tree.beta) + level * math.log(tree.alpha)) * (1 - 1e-9)


def covering_radius(source: Source, points: Found) -> float:
    return float(source.farthest(points.coords, NO_KEYS, 1).distances.max(initial=0.0))


def _descend(tree: Levels, number: int, limit: int) -> Iterator[Level | None]:
    """Levels from `number` down to ℓ_min, or down to a None for one of over `limit` points."""
    size = 0
    while (points := tree.level(number, limit)) is not None:
        yield Level(number, points)
        number -= 1
        if len(points.keys) == len(tree):
            return
        if len(points.keys) <= size:
            radius = covering_radius(tree, points)
            if radius == 0:
                return
            # A level separated by twice that radius cannot be larger, so deep trees skip those.
            skip = (math.log(2 * radius) - math.log(tree.beta)) / math.log(tree.alpha)
            number = min(number, math.ceil(skip) + 1)
        size = len(points.keys)
    yield None


def level_of(tree: Levels, k: int) -> tuple[Level, bool]:
    """ℓ(k), the last level of at most k points on the way down, and whether it is ℓ_min."""
    levels = list(_descend(tree, tree.top_level(), min(k, len(tree))))
    return [level for level in levels if level][-1], levels[-1] is not None


def eps_level(tree: Levels, k: int, eps: float, limit: int) -> Level:
    """Algorithm 4: a level within `eps` times the optimal radius for k of every point."""
    start, complete = level_of(tree, min(k, limit))
    if complete:
        return start
    if k > limit:
        raise too_large(limit)
    loss = 2 * tree.alpha**2 / (tree.alpha - 1)
    depth = max(0, math.ceil(math.log(loss / eps, tree.alpha)))
    if (points := tree.level(start.number - depth, limit)) is not None:
        return Level(start.number - depth, points)
    fitting = start.number
    for level in _descend(tree, start.number, limit):
        if level is None:
            break
        fitting = level.number
    raise UsageError(
        f"eps={eps:g} asks for a coreset of over {limit:,} points, which is too large to solve; "
        f"eps={_rounded_up(loss / tree.alpha ** (start.number - fitting), tree.alpha):g} fits"
    )


def _rounded_up(eps: float, alpha: float) -> float:
    """A short number just above `eps`, which names the same level."""
    unit = 10.0 ** math.floor(math.log10(eps * min(alpha - 1, 1) / 2))
    return (math.floor(eps / unit * (1 + 1e-9)) + 1) * unit


def size_level(tree: Levels, size: int, limit: int) -> Level:
    """Algorithm 7: the first level of at least `size` points, or ℓ_min."""
    for level in _descend(tree, tree.top_level(), min(limit, len(tree))):
        if level is None:
            raise too_large(limit)
        if len(level.points.keys) >= size:
            break
    assert level is not None
    return level


def too_large(limit: int) -> UsageError:
    return UsageError(
        f"this needs a tree level of over {limit:,} points, which is too large to solve: "
        "lower k, z or mu, or use a method that takes no level"
    )
