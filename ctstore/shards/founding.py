"""Opens a sharded store, making its folder and its shards if need be."""

import socket
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from ctstore.errors import DataError, StoreError, UsageError
from ctstore.settings import whole
from ctstore.shards.cluster import Cluster
from ctstore.shards.connection import connect
from ctstore.shards.manifest import MAX_SHARDS, Manifest, is_sharded
from ctstore.shards.shard import Shard
from ctstore.shards.sharded import ShardedStore
from ctstore.shards.worker import Site
from ctstore.storage.folder import Folder, WriterLock
from ctstore.store.opening import resources_for, sort_keywords


class Wishes(NamedTuple):
    shards: int | None
    client: Any
    scheduler: str | None
    readonly: bool = False
    wait: bool = False
    cache_mb: float | None = None
    threads: int | None = None


def open_sharded(folder: Folder, wishes: Wishes, keywords: dict[str, Any]) -> ShardedStore:
    given, options = sort_keywords(keywords)
    _check(folder, wishes, given)
    with ExitStack() as stack:
        client = connect(stack, wishes.client, wishes.scheduler, wishes.threads)
        if not wishes.readonly:
            stack.enter_context(closing(WriterLock(folder.path, wishes.wait)))
        manifest = _manifest(folder, wishes, given)
        local = wishes.client is None and wishes.scheduler is None
        site = Site(manifest, folder.path, socket.gethostname(), local)
        cluster = Cluster(client, site, wishes.readonly, wishes.cache_mb, wishes.threads)
        stack.callback(cluster.close)
        if not manifest.complete:
            (manifest := replace(manifest, complete=True)).write(folder.path)
            cluster.completed(manifest)
            stack.push(partial(_unmake_if_refused, cluster))
        cluster.refuse_stale()
        resources = ExitStack()
        store = ShardedStore(cluster, wishes.readonly, options, resources)
        store.settings.require(given)
        resources.push(stack.pop_all())
        return store


def _unmake_if_refused(cluster: Cluster, kind: object, error: object, trace: object) -> None:
    """A first run whose input was refused should not leave a store with its settings fixed."""
    if isinstance(error, DataError | UsageError):
        with suppress(StoreError):  # an empty store is no loss
            if not any(cluster.gather(cluster.start(Shard.sequence))):
                replace(cluster.site.manifest, complete=False).write(cluster.site.path)
                cluster.gather(cluster.start(Shard.unmake))
                Manifest.remove(cluster.site.path)


def _check(folder: Folder, wishes: Wishes, given: dict[str, Any]) -> None:
    """Refuse what can be refused before anything is started or made."""
    if wishes.shards is not None:
        whole("shards", wishes.shards, 1, MAX_SHARDS)
    resources_for(wishes.cache_mb, wishes.threads)
    if wishes.client is not None and wishes.scheduler is not None:
        raise UsageError("give client or scheduler, not both")
    if "keep" in given:
        raise UsageError("--keep does not work across shards: use --max-age, or one store")
    if is_sharded(folder.path):
        return
    if folder.exists():
        raise UsageError(
            f"{folder.path} is an ordinary store, so --shards and --scheduler do not apply: "
            "to shard it, export it into a new store"
        )
    if wishes.readonly:
        raise StoreError(f"there is no store at {folder.path}")
    if wishes.shards is None:
        raise UsageError("a new store on a cluster needs --shards (shards=)")


def _manifest(folder: Folder, wishes: Wishes, given: dict[str, Any]) -> Manifest:
    if not is_sharded(folder.path):
        _check(folder, wishes, given)  # again, now that the lock is held
        assert wishes.shards is not None
        Manifest(uuid4().hex, int(wishes.shards), given).write(folder.path)
    manifest = Manifest.read(folder.path)
    if wishes.shards not in (None, manifest.shards):
        raise UsageError(
            f"this store was made with shards={manifest.shards}, "
            f"which cannot change to {wishes.shards}"
        )
    if wishes.readonly and not manifest.complete:
        raise StoreError(f"{folder.path} is not fully made: run its ingest again")
    return manifest
