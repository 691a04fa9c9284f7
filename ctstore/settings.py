"""The settings that a store keeps."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np

from ctstore.errors import UsageError
from ctstore.limits import MAX_LEAF_SIZE
from ctstore.metric.names import metric_name

_SECONDS = {"ms": 1e-3, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True)
class Settings:
    metric: str = "euclidean"
    scale: dict[str, float] | str | None = None  # factors by column name, or "auto"
    dtype: str | None = None  # None leaves it to the first input
    alpha: float = 1.3
    beta: float = 1.0
    leaf_size: int = 256
    keep: int | None = None
    max_age: float | None = None  # seconds

    @classmethod
    def given(cls, **keywords: Any) -> dict[str, Any]:
        """The keywords that are not None, checked and in their stored form."""
        return {name: _READERS[name](v) for name, v in keywords.items() if v is not None}

    def require(self, given: Mapping[str, Any]) -> None:
        for name, value in asdict(self).items():
            if given.get(name, value) != value:
                raise UsageError(
                    f"this store was made with {name}={value!r}, "
                    f"which cannot change to {given[name]!r}"
                )


def whole(name: str, value: Any, least: int, most: float = 2**62) -> int:
    """An integer option, checked."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}")
    if int(value) > most:
        raise UsageError(f"{name} must be at most {most:,}, not {value:,}")
    return int(value)


def number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    """A real option, checked."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise UsageError(f"{name} must be a number {bounds}, not {value!r}")
    return float(value)


def _scale(scale: Any) -> dict[str, float] | str:
    if isinstance(scale, str) and scale == "auto":
        return scale
    try:
        if isinstance(scale, str):
            pairs = [part.rsplit("=", 1) for part in scale.split(",")]
        elif isinstance(scale, Mapping):
            pairs = [list(pair) for pair in scale.items()]
        else:
            pairs = [[f"x{j}", factor] for j, factor in enumerate(scale)]
        factors = {str(name).strip(): float(factor) for name, factor in pairs}
    except (TypeError, ValueError):
        raise UsageError(f"scale must be auto or name=factor,..., not {scale!r}") from None
    return {n: number(f"the scale of {n}", f, 1e-150, 1e150) for n, f in factors.items()}


def _dtype(dtype: Any) -> str:
    for name in ("float32", "float64"):
        if dtype in (name, np.dtype(name).type):
            return name
    raise UsageError(f"dtype must be float32 or float64, not {dtype!r}")


def _max_age(age: Any) -> float:
    if isinstance(age, np.timedelta64):
        age = age / np.timedelta64(1, "s")
    elif isinstance(age, timedelta):
        age = age.total_seconds()
    elif isinstance(age, str):
        match = re.fullmatch(r"(\d+\.?\d*) ?([a-z]*)", age.strip())
        if not match or match[2] not in _SECONDS:
            raise UsageError(f"max_age must be like 90s, 15m, 24h, 7d or 2w, not {age!r}")
        age = float(match[1]) * _SECONDS[match[2]]
    return number("max_age in seconds", age, 1e-6, 1e12)


_READERS: dict[str, Any] = {
    "metric": metric_name,
    "scale": _scale,
    "dtype": _dtype,
    "alpha": lambda value: number("alpha", value, 1.01, 1e6),
    "beta": lambda value: number("beta", value, 1e-100, 1e100),
    "leaf_size": lambda value: whole("leaf_size", value, 0, MAX_LEAF_SIZE),
    "keep": lambda value: whole("keep", value, 1),
    "max_age": _max_age,
}
