"""What a query asks for. Importing this compiles nothing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.errors import UsageError
from ctstore.limits import MAX_K
from ctstore.settings import number, whole

METHODS = {
    "best": ("effort", "seed"),
    "greedy": (),
    "coreset": ("eps", "mu"),
    "ensemble": ("eps", "mu", "trees"),
}

MAX_TREES = 1000

_CHECKS: dict[str, Callable[[object], float]] = {
    "effort": lambda value: number("effort", value, 0, 1e6),
    "seed": lambda value: whole("seed", value, 0, 2**64 - 1),
    "eps": lambda value: number("eps", value, 1e-9, 1e6),
    "mu": lambda value: number("mu", value, 1, 1e9),
    "trees": lambda value: whole("trees", value, 1, MAX_TREES),
}


def check_options(**options: float | None) -> None:
    """Refuse values out of range, and two sizes for one coreset."""
    for name, value in options.items():
        if value is not None:
            _CHECKS[name](value)
    if options.get("eps") is not None and options.get("mu") is not None:
        raise UsageError("eps and mu both size the coreset: give one of them")


def outlier_count(z: int | str, n: int) -> int:
    """`z` as a count. A percentage of `n` is rounded down."""
    if not isinstance(z, str):
        return whole("z", z, 0)
    if re.fullmatch(r"[0-9]{1,18}", z.strip()):
        return int(z)
    share = re.fullmatch(r"([0-9]{1,3}\.?[0-9]{0,18}|\.[0-9]{1,18}) ?%", z.strip())
    if not share or Fraction(share[1]) > 100:
        raise UsageError(f"z must be a whole number or a percentage from 0% to 100%, not {z!r}")
    return int(Fraction(share[1]) * n / 100)


@dataclass(frozen=True, eq=False)
class Request:
    """An option left at None takes its method's default."""

    k: int
    z: int | str = 0
    method: str = "best"
    effort: float | None = None
    seed: int | None = None
    eps: float | None = None
    mu: float | None = None
    trees: int | None = None
    fixed: Matrix = field(default_factory=lambda: np.empty((0, 0)))  # working coordinates
    fixed_keys: Ints = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise UsageError(f"unknown method {self.method!r}: choose from {', '.join(METHODS)}")
        whole("k", self.k, 0 if len(self.fixed) else 1, MAX_K)
        outlier_count(self.z, 0)
        options = {name: getattr(self, name) for name in _CHECKS}
        for name, value in options.items():
            if value is not None and name not in METHODS[self.method]:
                takers = " or ".join(method for method in METHODS if name in METHODS[method])
                raise UsageError(f"{name} applies to method {takers}, not {self.method}")
        check_options(**options)
        if self.method == "ensemble" and (len(self.fixed) or outlier_count(self.z, 2**62)):
            raise UsageError("method ensemble takes no outliers or fixed centers: use coreset")
