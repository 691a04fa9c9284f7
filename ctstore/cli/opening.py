"""How commands open a store that must exist already."""

import gc
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import ctstore
from ctstore.cli.common import (
    cache_option,
    note,
    quiet_option,
    scheduler_option,
    store_option,
    stores_option,
    threads_option,
)
from ctstore.errors import StoreError

if TYPE_CHECKING:
    from ctstore.shards.sharded import ShardedStore
    from ctstore.shards.union import Union
    from ctstore.store.store import Store

Command = TypeVar("Command", bound=Callable[..., object])


def _running_options(command: Command) -> Command:
    return scheduler_option(cache_option(threads_option(quiet_option(command))))


def store_options(command: Command) -> Command:
    """The options that `open_store` takes, under its names, and -q."""
    return store_option(_running_options(command))


def union_options(command: Command) -> Command:
    """The same for `open_union`, where -s may be repeated."""
    return stores_option(_running_options(command))


@cache
def load_engine() -> None:
    """Import numba and the store, and compile the kernels if this is the first run."""
    gc.disable()  # these imports make many objects, and hardly any garbage
    try:
        import ctstore.shards.opening  # noqa: F401
        from ctstore.jit.warmup import ensure_compiled
    finally:
        gc.freeze()
        gc.enable()
    ensure_compiled(note)


def store_exists(path: str) -> bool:
    from ctstore.shards.manifest import is_sharded
    from ctstore.storage.folder import Folder

    return is_sharded(path) or Folder(path).exists()


def _prepare(paths: list[str]) -> None:
    for path in paths:
        if not store_exists(path):
            raise StoreError(
                f"there is no store at {path}: name one with -s, or make it with ingest"
            )
    load_engine()


def open_store(path: str, readonly: bool = True, **options: Any) -> "Store | ShardedStore":
    _prepare([path])
    return ctstore.open(path, readonly=readonly, **options)


def open_union(path: list[str], **options: Any) -> "Store | ShardedStore | Union":
    """The one store that -s names, or the union of several."""
    if len(path) == 1:
        return open_store(path[0], **options)
    _prepare(path)
    return ctstore.open(path, **options)


def take_opening(given: dict[str, Any]) -> dict[str, Any]:
    """Remove from a command's options those that say what to open."""
    return {name: given.pop(name) for name in ("path", "scheduler", "cache_mb", "threads")}
