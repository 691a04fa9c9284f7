"""How commands open a store that must exist already."""

import gc
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, TypeVar

import ctstore
from ctstore.cli.common import cache_option, note, quiet_option, store_option, threads_option
from ctstore.errors import StoreError

if TYPE_CHECKING:
    from ctstore.store.store import Store

Command = TypeVar("Command", bound=Callable[..., object])


def store_options(command: Command) -> Command:
    """-s, --cache-mb and --threads, under the names that `open_store` takes, and -q."""
    return store_option(cache_option(threads_option(quiet_option(command))))


@cache
def load_engine() -> None:
    """Import numba and the store, and compile the kernels if this is the first run."""
    gc.disable()  # these imports make many objects, and hardly any garbage
    try:
        import ctstore.store.opening  # noqa: F401
        from ctstore.jit.warmup import ensure_compiled
    finally:
        gc.freeze()
        gc.enable()
    ensure_compiled(note)


def open_store(
    path: str,
    cache_mb: float | None = None,
    threads: int | None = None,
    *,
    readonly: bool = True,
    wait: bool = False,
) -> "Store":
    from ctstore.storage.folder import Folder

    if not Folder(path).exists():
        raise StoreError(f"there is no store at {path}: name one with -s, or make it with ingest")
    load_engine()
    return ctstore.open(path, readonly=readonly, wait=wait, cache_mb=cache_mb, threads=threads)
