"""Reaches shards through Dask. A worker offers each shard that it serves as a resource, and a
task asks for that resource, so Dask itself reruns the task where a lost shard comes back."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import wait
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import Client, Future, KilledWorker
from distributed.client import FutureCancelledError

from ctstore.errors import DamageError, Error, StoreError
from ctstore.shards import worker
from ctstore.shards.manifest import Manifest
from ctstore.shards.part import About
from ctstore.shards.shard import Shard
from ctstore.shards.worker import Holdings, Keeper, Lease, Site

PATIENCE_SECONDS = 120.0  # how long a write waits for a lost shard to come back

_LOOK_SECONDS = 0.25


def attempt(task: Callable[..., Any], *arguments: Any) -> Any:
    """An error of ours is an answer, which Dask should not log as a crash."""
    try:
        return task(*arguments)
    except Error as error:
        return error


def new_key(what: str) -> str:
    return f"ctstore_{what}-{uuid4().hex}"


class Cluster:
    """One client's hold on all the shards of a store."""

    def __init__(
        self,
        client: Client,
        site: Site,
        readonly: bool,
        cache_mb: float | None,
        threads: int | None,
    ) -> None:
        self.client, self.site, self.shards = client, site, range(site.manifest.shards)
        self.patience = PATIENCE_SECONDS
        client.register_plugin(Keeper())
        if missing := self._locate(self.shards):
            raise self._out_of_reach(missing)
        self.leases = [
            Lease(new_key("hold"), site, shard, readonly, cache_mb, threads)
            for shard in self.shards
        ]
        self._holds = {
            shard: self.submit(shard, worker.hold, lease, key=lease.key)
            for shard, lease in enumerate(self.leases)
        }
        self.gather(self._holds)

    def completed(self, manifest: Manifest) -> None:
        """All the shards have been made, so none must be made again."""
        self.site = self.site._replace(manifest=manifest)
        self.leases = [lease._replace(site=self.site) for lease in self.leases]

    def _no_scheduler(self) -> StoreError:
        return StoreError(f"cannot reach the scheduler for {self.site.path}")

    def _served(self) -> dict[str, set[int]]:
        """Each worker's shards."""
        if self.client.status != "running":
            raise self._no_scheduler()
        shards = {self.site.resource(shard): shard for shard in self.shards}
        try:
            workers = self.client.scheduler_info(n_workers=-1)["workers"]
        except (OSError, KeyError, TypeError):
            raise self._no_scheduler() from None
        return {
            address: {shards[name] for name in facts["resources"] if name in shards}
            for address, facts in sorted(workers.items())
        }

    def _locate(self, shards: Collection[int]) -> list[int]:
        """Have each shard served by a worker whose folder holds it. Returns those left over."""
        served = self._served()
        missing = sorted(set(shards).difference(*served.values()))
        if not missing:
            return []
        replies = self.client.run(
            worker.holdings, self.site, missing, workers=list(served), on_error="return"
        )
        found = {at: reply for at, reply in replies.items() if not isinstance(reply, OSError)}
        loads = Counter({address: len(shards) for address, shards in served.items()})
        chosen: dict[str, list[str]] = {}
        for shard in list(missing):
            if able := self._able(shard, found):
                address = min(able, key=lambda address: (loads[address], address))
                loads[address] += 1
                chosen.setdefault(address, []).append(self.site.resource(shard))
                missing.remove(shard)
        for address, resources in chosen.items():
            self.client.run(worker.serve, resources, workers=[address], on_error="ignore")
        return missing

    def _able(self, shard: int, found: Mapping[str, Holdings | Exception]) -> list[str]:
        """The workers that have a shard, or that could make it if the store is new."""
        replies = {}
        for address, reply in found.items():
            if isinstance(reply, Exception):
                raise StoreError(f"the worker at {address} cannot look for shards: {reply}")
            replies[address] = reply
        places = {
            at: f"{r.host}:{r.shards[shard]}" for at, r in replies.items() if shard in r.shards
        }
        if len(copies := sorted(set(places.values()))) > 1:
            raise StoreError(f"{self._name([shard])} is in both {copies[0]} and {copies[1]}")
        if places or self.site.manifest.complete:
            return list(places)
        homes = {address: reply.home for address, reply in replies.items() if reply.home}
        return [at for at, home in homes.items() if home != str(self.site.path)] or list(homes)

    def _name(self, shards: Sequence[int]) -> str:
        numbers = ", ".join(map(str, shards[:8])) + ", ..." * (len(shards) > 8)
        return f"shard{'s' * (len(shards) > 1)} {numbers} of {self.site.path}"

    def _out_of_reach(self, shards: Sequence[int]) -> StoreError:
        if self.site.local:
            why = "not in that folder; for shards on workers, give --scheduler (or client=)"
        elif self.site.manifest.complete:
            why = f"not in the folder (${worker.HOME}) of any running worker"
        else:
            why = f"no running worker has a folder for shards: set ${worker.HOME} for each"
        return StoreError(f"cannot reach {self._name(shards)}: {why}")

    def submit(
        self, shard: int, task: Callable[..., Any], *arguments: Any, key: str = ""
    ) -> Future[Any]:
        resources = {self.site.resource(shard): 1}
        try:
            future: Future[Any] = self.client.submit(
                attempt, task, *arguments, key=key or new_key("call"), resources=resources
            )
        except Exception:
            self._served()  # names the cause if the scheduler has gone
            raise
        return future

    def start(self, method: Callable[..., Any], *arguments: Any) -> dict[int, Future[Any]]:
        """Call a method of `Shard` on every shard."""
        return {
            shard: self.submit(shard, worker.on_shard, lease, method, *arguments)
            for shard, lease in enumerate(self.leases)
        }

    def gather(self, futures: Mapping[int, Future[Any]], patient: bool = False) -> list[Any]:
        """The answers of tasks by shard. A lost shard is an error, at once or after a wait."""

        async def fetch() -> Any:
            return await self.client.gather(list(futures.values()), asynchronous=True)

        loop: Any = self.client.loop
        fetching = asyncio.run_coroutine_threadsafe(fetch(), loop.asyncio_loop)
        try:
            reached = time.monotonic()
            while not wait([fetching], _LOOK_SECONDS).done:
                if not (missing := self._locate(futures)):
                    reached = time.monotonic()
                elif not patient or time.monotonic() - reached > self.patience:
                    raise self._out_of_reach(missing)
            answers: list[Any] = fetching.result()
        except KilledWorker as error:
            dead = [shard for shard, future in futures.items() if future.key == error.task]
            raise StoreError(f"workers keep dying on {self._name(dead or [*futures])}") from None
        except FutureCancelledError:
            raise self._no_scheduler() from None
        finally:
            fetching.cancel()
        for shard, answer in zip(futures, answers, strict=True):
            if isinstance(answer, Error):
                raise type(answer)(f"{self._name([shard])}: {answer}")
        return answers

    def refuse_stale(self) -> None:
        """No shard is ever more than one batch behind, unless it is an old copy."""
        # A writer elsewhere may be at work, so the second look is held against the first.
        ahead = max(self.gather(self.start(Shard.sequence)))
        for shard, sequence in enumerate(self.gather(self.start(Shard.sequence))):
            if sequence < ahead - 1:
                raise DamageError(
                    f"{self._name([shard])} is at batch {sequence} and another at {ahead}: "
                    "is it an old copy?"
                )

    def close(self) -> None:
        """Close the shards that are in reach. The rest have lost their hold already."""
        holds, self._holds = self._holds, {}
        with suppress(StoreError):
            served = set().union(*self._served().values()) & holds.keys()
            self.gather({s: self.submit(s, worker.release, self.leases[s].key) for s in served})
        for future in holds.values():
            future.release()


class RemoteParts:
    """Implements `ctstore.shards.part.Parts`, with a snapshot held on each shard's worker."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._keys = cluster, [new_key("pin") for _ in cluster.shards]
        self._pins = {
            shard: cluster.submit(shard, worker.pin, cluster.leases[shard], key, key=key)
            for shard, key in enumerate(self._keys)
        }
        self.about: list[About] = cluster.gather(self._pins)

    def ask(
        self, method: Callable[..., Any], arguments: Mapping[int, tuple[Any, ...]]
    ) -> list[Any]:
        if not self._pins:
            raise StoreError("this snapshot is closed")
        calls = {
            shard: self._cluster.submit(
                shard, worker.on_part, self._keys[shard], self.about[shard].version, method, *given
            )
            for shard, given in arguments.items()
        }
        return self._cluster.gather(calls)

    def close(self) -> None:
        while self._pins:
            self._pins.popitem()[1].release()
