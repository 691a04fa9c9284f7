"""`ctstore.open`: an ordinary store, a union of several, or a sharded one."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, overload

from ctstore.errors import UsageError
from ctstore.extras import needs_extra
from ctstore.shards.manifest import is_sharded
from ctstore.storage.folder import Folder
from ctstore.store.opening import open as open_store
from ctstore.store.store import Store

if TYPE_CHECKING:
    from ctstore.shards.sharded import ShardedStore
    from ctstore.shards.union import Union

Path = str | os.PathLike[str]


@overload
def open(path: list[Any] | tuple[Path, ...], **keywords: Any) -> "Union": ...
@overload
def open(path: Path = ..., **keywords: Any) -> "Store | ShardedStore": ...
def open(
    path: Path | Sequence[Path] = "points.ctstore",
    *,
    shards: int | None = None,
    client: Any = None,
    scheduler: str | None = None,
    **keywords: Any,
) -> "Store | ShardedStore | Union":
    """Open the store at `path`. Unless `readonly`, make it if need be and become its one writer;
    with `wait`, wait for another writer to finish. A list of paths gives their read-only union.

    `shards` makes a sharded store. That runs on `client`, a `distributed.Client`, or through the
    Dask `scheduler` at an address, or else in this process.

    Other `keywords` are cache_mb and threads, the settings that the store keeps (metric, scale,
    dtype, alpha, beta, leaf_size, keep, max_age), and defaults for reading tables (columns,
    carry, time_column...).
    """
    on_dask = any(option is not None for option in (shards, client, scheduler))
    if not isinstance(path, str | os.PathLike):
        if on_dask:
            raise UsageError("a union is of ordinary stores, and takes no shards or scheduler")
        return _open_union(path, keywords)
    if not on_dask and not is_sharded(path):
        return open_store(path, **keywords)
    with needs_extra("dask"):
        from ctstore.shards.founding import Wishes, open_sharded
    running = {name: keywords.pop(name) for name in Wishes._field_defaults if name in keywords}
    return open_sharded(Folder(path), Wishes(shards, client, scheduler, **running), keywords)


def _open_union(paths: Sequence[Path], keywords: dict[str, Any]) -> "Union":
    from ctstore.shards.union import Union

    if not keywords.pop("readonly", True):
        raise UsageError("a union of stores is read-only")
    names: dict[str, str] = {}
    for path in (os.fspath(path) for path in paths):
        if is_sharded(path):
            raise UsageError(f"{path} is sharded, and a union is of ordinary stores")
        if (real := os.path.realpath(Folder(path).path)) in names:
            raise UsageError(f"{names[real]} and {path} are the same store")
        names[real] = path
    if not names:
        raise UsageError("a union needs at least one store")
    with ExitStack() as stack:
        stores = {
            name: stack.enter_context(open_store(name, readonly=True, **keywords))
            for name in names.values()
        }
        union = Union(stores, keywords.get("threads"))
        stack.pop_all()
    return union
