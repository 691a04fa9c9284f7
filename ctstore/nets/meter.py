"""Distances, counted."""

import numpy as np

from ctstore.arrays import Floats, Ints, Matrix
from ctstore.jit import Struct, callback, inline, kernel
from ctstore.metric.distance import distance
from ctstore.metric.space import Space

_COORDINATES_PER_PAUSE = 1 << 25


class Meter(Struct):
    norm: int
    evaluations: int
    next_pause: int
    interval: int

    def __init__(self, space: Space) -> None:
        self.norm = space.norm
        self.next_pause = self.interval = _COORDINATES_PER_PAUSE // (space.rank + 8)

    @callback
    def pause_meter(self, evaluations: int) -> None:
        """Running any Python lets Ctrl-C through."""
        self.next_pause = evaluations + self.interval

    def lengths(self, coords: Matrix, a: Ints, b: Ints) -> Floats:
        """The working distance from each row in `a` to its fellow in `b`."""
        lengths = np.empty(len(a))
        _measure_pairs(self.norm, coords, a, b, lengths)
        self.evaluations += len(a)
        return lengths

    def distances_from(self, coords: Matrix, row: int) -> Floats:
        return self.lengths(coords, np.arange(len(coords)), np.full(len(coords), row))


@inline
def measure(meter: Meter, a: Floats, b: Floats) -> float:
    meter.evaluations += 1
    length: float = distance(meter.norm, a, b)
    return length


@inline
def allow_interrupt(meter: Meter) -> None:
    if meter.evaluations > meter.next_pause:
        meter.pause_meter(meter.evaluations)


@kernel
def _measure_pairs(norm: int, coords: Matrix, a: Ints, b: Ints, lengths: Floats) -> None:
    for i in range(len(a)):
        lengths[i] = distance(norm, coords[a[i]], coords[b[i]])
