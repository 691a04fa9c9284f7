"""What runs on a Dask worker: finding its shards, and holding them open for clients."""

import os
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Worker, WorkerPlugin, get_worker
from distributed.core import Status

from ctstore.errors import BusyError, Error, StoreError
from ctstore.shards.manifest import Manifest
from ctstore.shards.part import About, Part
from ctstore.shards.shard import Shard
from ctstore.storage.folder import Folder
from ctstore.store.opening import DEFAULT_CACHE_MB
from ctstore.store.opening import open as open_store

HOME = "CTSTORE_SHARDS"  # the variable that names a worker's folder

_TASKS_A_SHARD = 1024


class Site(NamedTuple):
    """A sharded store, as its client sees it."""

    manifest: Manifest
    path: Path
    host: str
    local: bool  # the cluster is the client's own, so the shards are in `path`

    def resource(self, shard: int) -> str:
        return f"ctstore-{self.manifest.id}-{shard}"

    def folders(self) -> list[Path]:
        """Where this worker may have shards. LMDB must not be reached over a network, so the
        store's own folder counts only on the client's machine."""
        home = None if self.local else os.environ.get(HOME)
        folders = [Folder(home).path / self.manifest.id] if home else []
        with suppress(Error):
            if (
                socket.gethostname() == self.host
                and Manifest.read(self.path).id == self.manifest.id
            ):
                folders.append(self.path)
        return folders

    def find(self, shard: int) -> Path | None:
        paths = (folder / f"shard-{shard}" for folder in self.folders())
        return next((path for path in paths if Folder(path).exists()), None)


class Lease(NamedTuple):
    """A client's hold on one shard. It lasts as long as the Dask task with this key."""

    key: str
    site: Site
    shard: int
    readonly: bool
    cache_mb: float | None  # for all of a worker's shards together
    threads: int | None


class Holdings(NamedTuple):
    host: str
    shards: dict[int, str]  # their folders
    home: str | None  # where it would make a new one


def holdings(site: Site, shards: Sequence[int]) -> Holdings:
    found = {shard: str(path) for shard in shards if (path := site.find(shard))}
    return Holdings(socket.gethostname(), found, next(map(str, site.folders()), None))


async def serve(resources: Sequence[str], dask_worker: Worker) -> None:
    """Offer these shards as resources, so that Dask sends their tasks here."""
    await dask_worker.set_resources(**dict.fromkeys(resources, _TASKS_A_SHARD))
    # The scheduler looks again at the tasks that had no worker only when one starts to run.
    if dask_worker.status == Status.running:
        dask_worker.status = Status.paused
        dask_worker.status = Status.running


class Keeper(WorkerPlugin):
    """Closes what a task holds open when Dask forgets that task, as it does if a client dies."""

    name, idempotent = "ctstore", True

    def setup(self, worker: Worker) -> None:
        self.held: dict[Any, Shard | Part] = {}
        self.writers: dict[Path, str] = {}  # the latest lease to write each shard
        self.ousted: set[str] = set()
        self.locks: dict[str, threading.Lock] = {}

    def transition(self, key: Any, start: str, finish: str, **details: Any) -> None:
        if finish == "forgotten" and key in self.held:
            threading.Thread(target=self.drop, args=(key,)).start()

    def teardown(self, worker: Worker) -> None:
        for key in reversed(list(self.held)):
            self.drop(key)

    def drop(self, key: str) -> None:
        if (held := self.held.get(key)) is not None:
            try:
                held.close()
            finally:
                self.held.pop(key, None)

    def shard(self, lease: Lease) -> Shard:
        """Opened on first use, which after a restart may be in the middle of an ingest."""
        with self.locks.setdefault(lease.site.resource(lease.shard), threading.Lock()):
            if lease.key in self.ousted:
                raise BusyError(f"another writer has taken over {lease.site.path}")
            if lease.key not in self.held:
                self.held[lease.key] = self._open(lease)
            shard = self.held[lease.key]
        assert isinstance(shard, Shard)
        return shard

    def _open(self, lease: Lease) -> Shard:
        site, worker = lease.site, get_worker()
        path, settings = site.find(lease.shard), {}
        if path is None:
            if site.manifest.complete or not site.folders():
                raise StoreError(f"{worker.address} no longer has it")
            path, settings = site.folders()[0] / f"shard-{lease.shard}", site.manifest.settings
        if not lease.readonly:
            # This client holds the store's lock, so an earlier writer is dead, or must stop.
            if (earlier := self.writers.get(path, "")) in self.held:
                self.ousted.add(earlier)
                self.drop(earlier)
            self.writers[path] = lease.key
        served = map(site.resource, range(site.manifest.shards))
        count = sum(name in worker.state.total_resources for name in served)
        cache_mb = max((lease.cache_mb or DEFAULT_CACHE_MB) / count, 1)
        threads = lease.threads or max(worker.state.nthreads // count, 1)
        return Shard(
            open_store(
                path, readonly=lease.readonly, cache_mb=cache_mb, threads=threads, **settings
            )
        )


def _keeper() -> Keeper:
    keeper = get_worker().plugins[Keeper.name]
    assert isinstance(keeper, Keeper)
    return keeper


def hold(lease: Lease) -> None:
    _keeper().shard(lease)


def release(key: str) -> None:
    _keeper().drop(key)


def on_shard(lease: Lease, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(_keeper().shard(lease), *arguments)


def pin(lease: Lease, key: str) -> About:
    """Hold a snapshot for as long as the task with this key."""
    part = _keeper().held[key] = Part(_keeper().shard(lease).store.snapshot())
    return part.about


def on_part(key: str, version: int, method: Callable[..., Any], *arguments: Any) -> Any:
    part = _keeper().held.get(key)
    if not isinstance(part, Part) or part.about.version != version:
        raise StoreError("its worker has restarted since the snapshot was taken: ask again")
    return method(part, *arguments)
