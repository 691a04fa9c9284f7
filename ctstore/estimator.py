"""k-center clustering as a scikit-learn estimator."""

from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.cluster.request import METHODS, Request
from ctstore.cluster.solve import solve
from ctstore.errors import UsageError
from ctstore.extras import needs_extra
from ctstore.formats.names import geographic, positional
from ctstore.formats.objects import point_array
from ctstore.metric.space import Space
from ctstore.schema import Schema
from ctstore.settings import whole
from ctstore.tree.assign import Assigner
from ctstore.tree.memory import MemorySource, from_coords, rows_at

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClusterMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data


class KCenter(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Picks rows as centers, so that the farthest row that is no outlier is as near as can be.

    Parameters
    ----------
    n_clusters : int
        The most centers. There are fewer if X has fewer distinct rows.
    n_outliers : int, float or str
        How many rows to leave out, or their share, as 0.01 or "1%".
    metric : str
        euclidean, manhattan, chebyshev, cosine or haversine (degrees in, kilometres out).
    method, effort, eps, mu, trees
        As for `Store.query`.
    random_state : int, RandomState or None
        Seeds the method "best". None takes numpy's global state.

    Attributes
    ----------
    cluster_centers_, center_indices_, outlier_indices_
        The centers, and the row numbers of the centers and the outliers.
    labels_
        Each row's nearest center, or -1 for an outlier.
    radius_, lower_bound_
        The largest distance from a center, outliers aside, and a proved bound on the optimum.

    After `partial_fit`, these are about all the rows seen, in order. The estimator keeps a copy.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        n_outliers: float | str = 0,
        *,
        metric: str = "euclidean",
        method: str = "best",
        effort: float | None = None,
        eps: float | None = None,
        mu: float | None = None,
        trees: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters, self.n_outliers, self.metric = n_clusters, n_outliers, metric
        self.method, self.effort, self.random_state = method, effort, random_state
        self.eps, self.mu, self.trees = eps, mu, trees

    def fit(self, X: Any, y: Any = None) -> Self:
        self._learn(X, reset=True)
        self.labels_  # noqa: B018  (ready now, so that using the estimator never changes it)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows to those seen so far, and cluster them all."""
        self._learn(X, reset=not hasattr(self, "_batches"))
        return self

    def predict(self, X: Any) -> Ints:
        """Each row's nearest center. No new row is called an outlier."""
        check_is_fitted(self, "radius_")
        points = validate_data(self, X, dtype=np.float64, reset=False)
        return self._assigner()(self._measurable(points))[0]

    @cached_property
    def labels_(self) -> Ints:
        check_is_fitted(self, "radius_")
        assigner = self._assigner()
        labels = np.concatenate([assigner(batch[:, self._order])[0] for batch in self._batches])
        labels[self.outlier_indices_] = -1
        return labels

    def __getstate__(self) -> dict[str, Any]:
        """Without the tree, which the next `partial_fit` builds again."""
        return {name: v for name, v in super().__getstate__().items() if name != "_source"}

    def _learn(self, X: Any, reset: bool) -> None:
        request = self._request()
        if reset:
            for name in ("_batches", "_source", "radius_", "labels_"):
                self.__dict__.pop(name, None)
        points = validate_data(self, X, dtype=np.float64, order="C", copy=True, reset=reset)
        space = Space(self.metric, points.shape[1])
        if not reset and space.metric != self._space.metric:
            raise UsageError(f"metric was {self._space.metric} for the earlier rows: call fit")
        self._space: Space = space
        source = self._grown(points)
        found = solve(source, request)
        self.__dict__.pop("labels_", None)
        self.center_indices_, self.outlier_indices_ = found.centers.keys, found.outliers.keys
        self.cluster_centers_ = rows_at(self._batches, found.centers.keys, space.dim)
        self.radius_ = float(space.reported(found.radius))
        self.lower_bound_ = float(space.reported(found.lower_bound))

    def _grown(self, points: Matrix) -> MemorySource:
        """The tree of all the rows seen, these included."""
        space, coords = self._space, self._space.embed(self._measurable(points))
        self._batches: list[Matrix] = [*getattr(self, "_batches", []), points]
        source: MemorySource | None = self.__dict__.pop("_source", None)  # until it is whole again
        if source is None:
            first, *rest = [space.embed(b[:, self._order]) for b in self._batches[:-1]] + [coords]
            source = from_coords(space, first)
        else:
            rest = [coords]
        for part in rest:
            source.extend(part)
        self._source = source
        return source

    def _request(self) -> Request:
        z, seed = self.n_outliers, None
        if isinstance(z, Real) and not isinstance(z, Integral):
            if not 0 <= float(z) < 1:
                raise UsageError(f"n_outliers must be a whole number or a share below 1, not {z}")
            z = f"{100 * float(z):.12f}%"
        count = z if isinstance(z, str) else whole("n_outliers", z, 0)
        if "seed" in METHODS.get(self.method, ()):
            seed = self.random_state
            if not isinstance(seed, Integral):
                seed = check_random_state(seed).randint(2**31)
        k = whole("n_clusters", self.n_clusters, 1)
        return Request(k, count, self.method, self.effort, seed, self.eps, self.mu, self.trees)

    @property
    def _order(self) -> slice:
        """The columns as the metric takes them: on the globe, latitude first."""
        names = list(getattr(self, "feature_names_in_", ()))
        swapped = self._space.metric == "haversine" and geographic(names) == names[::-1]
        return slice(None, None, -1 if swapped else 1)

    def _measurable(self, points: Matrix) -> Matrix:
        space = self._space
        return point_array(points[:, self._order], Schema(positional(space.dim)), space.metric)

    def _assigner(self) -> Assigner:
        return Assigner(self._space, self._space.embed(self.cluster_centers_[:, self._order]))
