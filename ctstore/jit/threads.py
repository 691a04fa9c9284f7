"""Runs kernels on plain threads, which stay safe across fork where numba's own do not."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(core_count(), "ctstore")


class Errand:
    """Work for whichever thread comes to it first. It is due until one has seen it through."""

    def __init__(self, work: Callable[[], None]) -> None:
        self._work: Callable[[], None] | None = work  # dropped once done, with all that it holds
        self._lock = threading.Lock()

    @property
    def due(self) -> bool:
        return self._work is not None

    def start(self) -> None:
        with suppress(RuntimeError):  # with no thread to be had, `finish` does the work
            _pool(os.getpid()).submit(self.finish)

    def finish(self) -> None:
        with self._lock:
            if self._work is not None:
                self._work()
                self._work = None

    def cancel(self) -> None:
        """On return, the work is not running and never will be."""
        with self._lock:
            self._work = None


def in_parallel(work: Callable[[int, int], object], count: int, grain: int, threads: int) -> None:
    """Call `work(start, stop)` for each `grain` items. The cuts do not depend on `threads`."""
    starts = iter(range(0, count, grain))

    def take_turns() -> None:
        for start in starts:
            work(start, min(start + grain, count))

    extra = min(threads, -(-count // grain)) - 1
    others = [_pool(os.getpid()).submit(take_turns) for _ in range(extra)]
    try:
        take_turns()
    finally:
        list(starts)  # after an interrupt, leave nothing for the other threads
        others = [other for other in others if not other.cancel()]
        if others:
            wait(others)
    for other in others:
        other.result()
