"""Keeps glibc's malloc from hoarding freed memory. Other C libraries lack these calls."""

import ctypes
from contextlib import suppress

_M_ARENA_MAX = -8


def _call(name: str, *arguments: int) -> None:
    with suppress(OSError, AttributeError):
        getattr(ctypes.CDLL(None), name)(*arguments)


def share_one_heap() -> None:
    """For the whole process, so only the command line may ask it."""
    _call("mallopt", _M_ARENA_MAX, 1)


def release_free_memory() -> None:
    _call("malloc_trim", 0)
