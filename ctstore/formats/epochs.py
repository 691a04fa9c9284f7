"""Counts since 1970 as microseconds."""

import numpy as np

from ctstore.arrays import Array, Ints

NO_TIME = np.iinfo(np.int64).min  # as NaT
MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3}
_LIMITS = np.array([1e11, 1e14, 1e17])  # from each of these on, a count is of the next finer unit
_FACTORS = np.array(list(MICROSECONDS.values()))


def from_epoch(counts: Array, unit: str | None = None) -> Ints:
    """Integers are converted exactly. With no unit, the size of each count tells it."""
    sizes = np.abs(counts, dtype=np.float64)
    factor = _FACTORS[_LIMITS.searchsorted(sizes, "right")]
    if unit is not None:
        factor[:] = MICROSECONDS[unit]
    with np.errstate(all="ignore"):
        whole = counts.astype(np.int64)
        times = np.where(factor < 1, whole // 1000, whole * factor.astype(np.int64))
        if counts.dtype.kind == "f":
            times += np.rint((counts - whole) * factor).astype(np.int64)
        return np.where((sizes * factor < 2**62) & (sizes < 2**63), times, NO_TIME)
