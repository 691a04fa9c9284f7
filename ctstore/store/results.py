"""The answers to questions. Points are as they were given, and distances in the metric's units."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ctstore.arrays import Array, Flags, Floats, Ints
from ctstore.errors import UsageError
from ctstore.formats.objects import point_array
from ctstore.metric.space import Space
from ctstore.present import reports
from ctstore.present.sheet import Sheet
from ctstore.present.text import counted
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.tree.assign import Assigner

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    from matplotlib.figure import Figure


class _Answer(ABC):
    @abstractmethod
    def sheet(self) -> Sheet:
        """The answer as one table."""

    def to_pandas(self) -> "pd.DataFrame":
        """The columns of the command line's csv."""
        return self.sheet().to_pandas()

    def to_polars(self) -> "pl.DataFrame":
        """The columns of the command line's csv."""
        return self.sheet().to_polars()


@dataclass(frozen=True, eq=False)
class Result(_Answer):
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

    def sheet(self) -> Sheet:
        blank = np.zeros(len(self.outliers), np.int64)
        roles = np.array(["center", "fixed", "outlier"], object)[np.r_[self.fixed, blank + 2]]
        columns = {
            "role": roles,
            "distance": np.r_[np.zeros(len(self.centers)), self.outlier_distances],
            "isolated": np.r_[self.isolated, blank > 0],
        }
        if self.sizes is not None:
            columns["size"] = np.r_[self.sizes, blank]
        return Sheet(Rows.joined([self.center_rows, self.outlier_rows]), columns)

    def plot(self, points: Any = None, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the answer over a sample of `points` (a store, a snapshot, an array or a table)."""
        from ctstore.present import plots

        if points is None or self.schema is None:
            dots = np.empty((0, self.space.dim))
        elif hasattr(points, "assign_blocks"):
            dots = plots.backdrop((rows.points for rows in points.blocks()), len(points))
        else:
            given = point_array(points, self.schema, self.space.metric)
            dots = plots.backdrop([given], len(given))
        return plots.saved(plots.clusters(self, dots), path)

    def __repr__(self) -> str:
        return repr(reports.query(self))


@dataclass(frozen=True, eq=False)
class _Points(_Answer):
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

    def sheet(self) -> Sheet:
        return Sheet(self.rows, {"weight": self.weights})

    def __repr__(self) -> str:
        return repr(reports.coreset(self))


@dataclass(frozen=True, eq=False)
class Sample(_Points):
    """Each point with its distance from all before it; infinity for the very first."""

    distances: Floats

    def sheet(self) -> Sheet:
        return Sheet(self.rows, {"distance": self.distances})

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the radius against k, for choosing k."""
        from ctstore.present import plots

        return plots.saved(plots.radius_curve(self.distances), path)

    def __repr__(self) -> str:
        return repr(reports.sample(self))


@dataclass(frozen=True, eq=False)
class Assignment(_Answer):
    """Each point's nearest center, oldest point first."""

    rows: Rows  # without coordinates
    labels: Ints  # indexes into the centers given
    distances: Floats

    @property
    def ids(self) -> Array:
        return self.rows.ids

    def sheet(self) -> Sheet:
        return Sheet(self.rows, {"center": self.labels, "distance": self.distances})

    def __repr__(self) -> str:
        summary = f"{counted(len(self.ids), 'point')}, each with its nearest center"
        return repr(reports.Report([summary], {"": [self.sheet()]}))


@dataclass(frozen=True, eq=False)
class Neighbours(_Answer):
    """A row for each point asked about, nearest first."""

    rows: Rows  # without coordinates, in the order of `ids.ravel()`
    distances: Array

    @property
    def ids(self) -> Array:
        return self.rows.ids.reshape(self.distances.shape)

    def sheet(self) -> Sheet:
        asked = np.repeat(np.arange(len(self.ids)), self.ids.shape[1])
        return Sheet(self.rows, {"distance": self.distances.ravel()}, {"query": asked})

    def __repr__(self) -> str:
        summary = f"The {self.ids.shape[1]:,} nearest to {counted(len(self.ids), 'point')}"
        return repr(reports.Report([summary], {"": [self.sheet()]}))
