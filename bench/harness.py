"""Timing, and one line of output for each figure and its target."""

import statistics
import time
from collections.abc import Callable


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(*trials: Callable[[], float], repeats: int = 3) -> list[float]:
    """The median of each trial's figure. The trials take turns, so noise falls on all alike."""
    figures = [[trial() for trial in trials] for _ in range(repeats)]
    return [statistics.median(column) for column in zip(*figures, strict=True)]


def race(*works: Callable[[], object], repeats: int = 3) -> list[float]:
    """The median seconds of each piece of work."""
    return medians(*(lambda work=work: seconds(work) for work in works), repeats=repeats)


def report(
    what: str,
    figure: float,
    detail: str = "",
    *,
    least: float | None = None,
    most: float | None = None,
) -> None:
    """Print a figure, and whether it reaches `least` or stays within `most`."""
    target = ""
    if least is not None:
        target = f"≥ {least:g} {'met' if figure >= least else 'MISSED'}"
    elif most is not None:
        target = f"≤ {most:g} {'met' if figure <= most else 'MISSED'}"
    print(f"{what:<58} {figure:>9.4g}  {target:<15} {detail}", flush=True)
