"""The questions that the solvers ask of a set of points: a tree, or a union of trees.

Coordinates and distances are working ones (see `ctstore.metric.space`). A key names a live
point, and a lower key is older. Ties go to the older point, so only `weigh` with slack and the
levels depend on the shape of a tree.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

from ctstore.arrays import Floats, Ints, Matrix

if TYPE_CHECKING:
    from ctstore.metric.space import Space


class Found(NamedTuple):
    keys: Ints
    coords: Matrix
    distances: Floats


class Source(Protocol):
    @property
    def space(self) -> "Space": ...

    def __len__(self) -> int: ...

    def order(self, centers: Matrix, taken: Ints, count: int, radius: float = -1.0) -> Found:
        """Up to `count` more points in farthest-first order, each with its distance when picked.

        The order continues from `centers`, or with none starts at the oldest point, at distance
        infinity. Keys in `taken` are never returned. It stops before a point within `radius`;
        by default duplicates come last, at distance 0.
        """

    def farthest(self, centers: Matrix, taken: Ints, count: int) -> Found:
        """The `count` points farthest from `centers`, farthest first, other than `taken`."""

    def weigh(self, centers: Matrix, slack: float = 0.0, cap: int | None = None) -> Ints:
        """How many points each center is nearest to; ties go to the first.

        With `slack`, a point may go to any center within that distance of it instead. With
        `cap`, counts stop there. Either spares reading most of the points.
        """


class Levels(Source, Protocol):
    """A source that is one (α, β) cover tree, whose level ℓ is separated by β·α^ℓ."""

    @property
    def alpha(self) -> float: ...

    @property
    def beta(self) -> float: ...

    def top_level(self) -> int:
        """ℓ_max, where one point covers all."""

    def level(self, level: int, limit: int) -> Found | None:
        """The points of a level, oldest first, or None if they are more than `limit`."""
