"""What can be asked of a store or a snapshot. Each answer is about one state."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from ctstore.arrays import Array, Ints, Matrix
from ctstore.cluster import coreset as coresets
from ctstore.cluster.request import Request
from ctstore.cluster.solve import solve
from ctstore.errors import UsageError
from ctstore.formats.objects import id_array, point_array
from ctstore.limits import MAX_K
from ctstore.metric.space import Space
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.settings import Settings, number, whole
from ctstore.store.fixed import Fixed, fixed_centers, live_keys
from ctstore.store.results import Assignment, Coreset, Neighbours, Result, Sample
from ctstore.store.view import View
from ctstore.tree.assign import Assigner
from ctstore.tree.source import joined


class Questions(ABC):
    @abstractmethod
    def _view(self) -> AbstractContextManager[View]: ...

    @abstractmethod
    def _lasting_view(self) -> AbstractContextManager[View]:
        """A view that stays as it is while its user goes on to other calls."""

    @property
    def schema(self) -> Schema | None:
        """The columns, fixed by the first insert."""
        with self._view() as view:
            return view.schema

    @property
    def settings(self) -> Settings:
        with self._view() as view:
            return view.settings

    @property
    def space(self) -> Space:
        with self._view() as view:
            return view.source.space

    def __len__(self) -> int:
        with self._view() as view:
            return len(view)

    def __contains__(self, id: Any) -> bool:
        ids = id_array([id])
        with self._view() as view:
            return bool(view.keys_of(ids)[0] >= 0)

    def __getitem__(self, id: Any) -> Array:
        """The coordinates of a live id, or a row for each of many."""
        points = self.rows(id).points
        return points if np.ndim(id) else points[0]

    def __iter__(self) -> Iterator[Any]:
        """The live ids, oldest first."""
        for block in self.blocks():
            yield from block.ids.tolist()

    def rows(self, ids: Any) -> Rows:
        """Live points by id, with their times and carried values."""
        with self._view() as view:
            keys, places = np.unique(live_keys(view, ids), return_inverse=True)
            return view.rows(keys).take(places)

    def blocks(self) -> Iterator[Rows]:
        """All the live points, oldest first, a block at a time."""
        with self._lasting_view() as view:
            yield from view.blocks()

    @contextmanager
    def _setting(self, fixed: Any, fixed_ids: Any, skip_ids: Any) -> Iterator[tuple[View, Fixed]]:
        with self._view() as view:
            centers = fixed_centers(view, fixed, fixed_ids)
            if skip_ids is not None:
                skipped = np.setdiff1d(view.keys_of(id_array(skip_ids)), [-1])
                if len(skipped):
                    view = view.without(skipped)
                    centers = centers._replace(keys=np.setdiff1d(centers.keys, skipped))
            yield view, centers

    def query(
        self,
        k: int,
        z: int | str = 0,
        *,
        method: str = "best",
        fixed: Any = None,
        fixed_ids: Any = None,
        skip_ids: Any = None,
        sizes: bool = False,
        **tuning: Any,
    ) -> Result:
        """At most `k` centers, leaving out `z` points (a count, or a share such as "1%").

        `fixed` (coordinates) and `fixed_ids` are centers that exist already, on top of k. The
        answer is as if `skip_ids` were not there. `tuning` is the method's: effort and seed for
        "best"; eps or mu for "coreset"; those and trees for "ensemble"; none for "greedy".
        """
        if unknown := tuning.keys() - {"effort", "seed", "eps", "mu", "trees"}:
            raise UsageError(f"query has no option {min(unknown)!r}")
        with self._setting(fixed, fixed_ids, skip_ids) as (view, given):
            source = view.source
            request = Request(k, z, method, fixed=given.coords, fixed_keys=given.keys, **tuning)
            found, space = solve(source, request), source.space
            centers = Rows.joined([given.rows, view.rows(found.centers.keys, found.centers)])
            outliers = view.rows(found.outliers.keys, found.outliers)
            return Result(
                k=int(k),
                z=found.z,
                n=len(view),
                method=method,
                radius=float(space.reported(found.radius)),
                lower_bound=float(space.reported(found.lower_bound)),
                factor=found.factor and found.factor ** (2 if space.metric == "cosine" else 1),
                center_rows=centers,
                fixed=np.arange(len(centers)) < len(given.coords),
                isolated=np.r_[found.fixed_isolated, found.isolated],
                sizes=_sizes(view, np.r_[given.coords, found.centers.coords], outliers)
                if sizes
                else None,
                outlier_rows=outliers,
                outlier_distances=space.reported(found.outliers.distances),
                schema=view.schema,
                space=space,
            )

    def coreset(
        self,
        k: int | None = None,
        z: int | str = 0,
        *,
        eps: float | None = None,
        mu: float | None = None,
        size: int | None = None,
        level: bool = False,
    ) -> Coreset:
        """Weighted points within `eps` times the optimal radius, or `mu`·(k+z) or `size` of them.

        With `level`, they are a level of the cover tree and not a farthest-first prefix.
        """
        with self._view() as view:
            found = coresets.coreset(view.source, k=k, z=z, eps=eps, mu=mu, size=size, level=level)
            return _weighted(view, found)

    def net(self, radius: float) -> Coreset:
        """Weighted points more than `radius` apart, with every point within `radius` of one."""
        radius = number("radius", radius, 0)
        with self._view() as view:
            return _weighted(view, coresets.net(view.source, view.source.space.working(radius)))

    def sample(
        self,
        k: int | None = None,
        *,
        radius: float | None = None,
        start: Any = None,
        fixed: Any = None,
        fixed_ids: Any = None,
        skip_ids: Any = None,
    ) -> Sample:
        """The exact farthest-first order, until `k` points or all lie within `radius` of one.

        It starts at the id `start`, else at the point farthest from the fixed ones, else at the
        oldest. Ties go to the older point.
        """
        if k is None and radius is None:
            raise UsageError("sample needs k or radius, to know when to stop")
        with self._setting(fixed, fixed_ids, skip_ids) as (view, given):
            source, centers, taken, parts = view.source, given.coords, given.keys, []
            count = len(view) if k is None else whole("k", k, 1, MAX_K)
            stop = -1.0 if radius is None else source.space.working(number("radius", radius, 0))
            if start is not None:
                parts.append(given.first(view, start))
                centers, taken = np.r_[centers, parts[0].coords], np.r_[taken, parts[0].keys]
            found = joined(*parts, source.order(centers, taken, count - len(parts), stop))
            distances = np.where(
                np.isinf(found.distances), np.inf, source.space.reported(found.distances)
            )
            return Sample(view.rows(found.keys, found), distances)

    def assign_blocks(self, centers: Any) -> Iterator[Assignment]:
        """`assign`, a block of points at a time."""
        with self._lasting_view() as view:
            if view.schema is None:
                return
            space = view.source.space
            points = (
                centers.centers
                if isinstance(centers, Result)
                else centers.points
                if isinstance(centers, Sample | Coreset | Rows)
                else centers
            )
            coords = space.embed(point_array(points, view.schema, space.metric))
            if not len(coords):
                raise UsageError("there are no centers to assign to")
            assigner = Assigner(space, coords)
            for block in view.blocks():
                labels, gaps = assigner(block.points)
                yield Assignment(block.placeless(), labels, space.reported(gaps))

    def assign(self, centers: Any) -> Assignment:
        """Every point's nearest center. `centers` is coordinates, or an earlier answer."""
        parts = list(self.assign_blocks(centers))
        if not parts:
            return Assignment(self.rows([]).placeless(), np.empty(0, np.int64), np.empty(0))
        return Assignment(
            Rows.joined([part.rows for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.distances for part in parts]),
        )

    def nearest(self, points: Any, k: int = 1) -> Neighbours:
        """The `k` stored points nearest to each point given, or all if there are fewer."""
        with self._view() as view:
            k = min(whole("k", k, 1, MAX_K), len(view))
            if view.schema is None:
                raise UsageError("the store has had no points yet")
            given = point_array(points, view.schema, view.settings.metric)
            if k == 0:
                return Neighbours(_details(view, np.empty(0, np.int64)), np.empty((len(given), 0)))
            keys, gaps = view.nearest(given, k)
            return Neighbours(_details(view, keys.ravel()), view.source.space.reported(gaps))


def _details(view: View, keys: Ints) -> Rows:
    """The ids, times and carried values of live keys, which may repeat."""
    if view.schema and (view.schema.carry or view.schema.time_columns):
        distinct, places = np.unique(keys, return_inverse=True)
        return view.rows(distinct).placeless().take(places)
    return Rows(view.ids_of(keys), np.empty((len(keys), 0)), ())  # reads no bucket


def _weighted(view: View, found: coresets.Coreset) -> Coreset:
    radius = float(view.source.space.reported(found.radius))
    return Coreset(view.rows(found.points.keys, found.points), found.weights, radius)


def _sizes(view: View, centers: Matrix, outliers: Rows) -> Ints:
    sizes = view.source.weigh(centers)
    if len(outliers):
        labels, _ = Assigner(view.source.space, centers)(outliers.points)
        sizes -= np.bincount(labels, minlength=len(sizes))
    return sizes
