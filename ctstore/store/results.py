"""The answers to questions. Points are as they were given, and distances in the metric's units."""

from dataclasses import dataclass
from typing import Any

from ctstore.arrays import Array, Flags, Floats, Ints
from ctstore.errors import UsageError
from ctstore.formats.objects import point_array
from ctstore.metric.space import Space
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.tree.assign import Assigner


@dataclass(frozen=True, eq=False)
class Result:
    """The answer to `query`. Fixed centers come first; one given by coordinates has id None."""

    k: int
    z: int
    n: int
    method: str
    radius: float
    lower_bound: float
    factor: float | None  # the method promises radius <= factor * optimum
    center_rows: Rows
    fixed: Flags
    isolated: Flags
    sizes: Ints | None  # outliers are in no cluster
    outlier_rows: Rows
    outlier_distances: Floats
    schema: Schema | None
    space: Space

    @property
    def centers(self) -> Array:
        return self.center_rows.points

    @property
    def center_ids(self) -> Array:
        return self.center_rows.ids

    @property
    def outliers(self) -> Array:
        return self.outlier_rows.points

    @property
    def outlier_ids(self) -> Array:
        return self.outlier_rows.ids

    def predict(self, points: Any) -> Ints:
        """For each point, the index in `centers` of the nearest."""
        if self.schema is None or not len(self.centers):
            raise UsageError("there are no centers to predict with")
        given = point_array(points, self.schema, self.space.metric)
        return Assigner(self.space, self.space.embed(self.centers))(given)[0]


@dataclass(frozen=True, eq=False)
class _Points:
    rows: Rows

    @property
    def points(self) -> Array:
        return self.rows.points

    @property
    def ids(self) -> Array:
        return self.rows.ids

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True, eq=False)
class Coreset(_Points):
    """Every point is within `radius` of the representative that carries its weight."""

    weights: Ints
    radius: float


@dataclass(frozen=True, eq=False)
class Sample(_Points):
    """Each point with its distance from all before it; infinity for the very first."""

    distances: Floats


@dataclass(frozen=True, eq=False)
class Assignment:
    """Each point's nearest center, oldest point first."""

    ids: Array
    labels: Ints  # indexes into the centers given
    distances: Floats


@dataclass(frozen=True, eq=False)
class Neighbours:
    """A row for each point asked about, nearest first."""

    ids: Array
    distances: Array
