"""Which points a metric can measure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Array
from ctstore.limits import MAX_MAGNITUDE


class Refusal(NamedTuple):
    row: int
    column: int  # -1 where the row as a whole is at fault
    reason: str


def refusals(points: Array, metric: str, scale: Sequence[float] | None = None) -> list[Refusal]:
    """One refusal for each row that cannot be measured, in order. NaN is the caller's concern."""
    limits = np.full(points.shape[1], MAX_MAGNITUDE)
    if scale is not None:
        limits /= np.maximum(scale, 1)
    if metric == "haversine":
        limits[:] = 90, 360
    found = {}
    if metric == "cosine":
        with np.errstate(all="ignore"):
            scaled = points if scale is None else points * np.asarray(scale)
        for row in np.flatnonzero(~scaled.any(axis=1)).tolist():
            found[row] = Refusal(row, -1, "a zero vector has no direction under the cosine metric")
    if points.size and not max(-float(points.min()), float(points.max())) <= limits.min():
        beyond = np.abs(points) > limits
        for row in np.flatnonzero(beyond.any(axis=1)).tolist():
            column = int(beyond[row].argmax())
            what = ("latitude", "longitude")[column] if metric == "haversine" else "coordinate"
            found[row] = Refusal(row, column, f"a {what} must lie within ±{limits[column]:g}")
    return sorted(found.values())
