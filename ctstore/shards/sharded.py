"""A sharded store: the calls of an ordinary one, carried out on all its shards."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ctstore.arrays import Array
from ctstore.errors import DataError, StoreError, UsageError
from ctstore.events import Counts, Events
from ctstore.formats.objects import id_array, insert_events
from ctstore.formats.options import ReadOptions
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.shards.batches import NO_DELETE_AT, Header, cuts, deal
from ctstore.shards.cluster import Cluster, RemoteParts
from ctstore.shards.dealer import Batch, Dealer, following
from ctstore.shards.feeding import Feed, is_dask
from ctstore.shards.handle import Handle, UnionSnapshot
from ctstore.shards.shard import MARK, Shard
from ctstore.shards.summary import combined

if TYPE_CHECKING:
    from ctstore.formats.ingest import Summary


class ShardedStore(Handle):
    """Get one from `ctstore.open`. Threads may share it, and take turns."""

    def __init__(
        self, cluster: Cluster, readonly: bool, options: ReadOptions, resources: ExitStack
    ) -> None:
        self.path, self.readonly, self.shards = cluster.site.path, readonly, len(cluster.shards)
        self._cluster, self._options, self._resources = cluster, options, resources
        self._dealer = None if readonly else Dealer(cluster)
        self._lock, self._closed = threading.RLock(), False

    def __repr__(self) -> str:
        closed = " closed" * self._closed
        return f"<ctstore.ShardedStore {str(self.path)!r} shards={self.shards}{closed}>"

    @contextmanager
    def _turn(self) -> Iterator[Cluster]:
        with self._lock:
            if self._closed:
                raise StoreError(f"{self.path} is closed")
            if self._dealer is not None:
                self._dealer.last()
            yield self._cluster

    @contextmanager
    def _writing(self) -> Iterator[Dealer]:
        if self._dealer is None:
            raise StoreError(f"{self.path} was opened with readonly=True")
        with self._turn():
            yield self._dealer

    def _all(self, method: Callable[[Shard], Any]) -> list[Any]:
        with self._turn() as cluster:
            return cluster.gather(cluster.start(method))

    def snapshot(self) -> UnionSnapshot:
        with self._turn() as cluster:
            return UnionSnapshot(RemoteParts(cluster), None)

    def _last(self) -> Header:
        if self._dealer is not None:
            with self._writing() as dealer:
                return dealer.last()
        headers: list[Header] = [head[0] for head in self._all(Shard.head)]
        return max(headers, key=lambda header: header.sequence)

    @property
    def schema(self) -> Schema | None:
        return self._last().schema

    @property
    def settings(self) -> Settings:
        settings, schema = Settings(**self._cluster.site.manifest.settings), self.schema
        return replace(settings, dtype=schema.dtype) if schema else settings

    @property
    def sources(self) -> Mapping[str, Mapping[str, Any]]:
        """How far each named input has got."""
        return dict(self._last().sources)

    @property
    def version(self) -> int:
        """A number that rises with every commit on any shard."""
        return sum(self._all(Shard.sequence))

    def __len__(self) -> int:
        return sum(head[1] for head in self._all(Shard.head))

    def insert(self, points: Any, ids: Any = None, *, times: Any = None, **options: Any) -> Array:
        """As for an ordinary store, but a large call is committed in several batches, and
        `points` may be a Dask DataFrame or array."""
        if is_dask(points):
            if ids is not None or times is not None:
                raise UsageError("with a Dask collection, ids and times must be among its columns")
            found = [np.empty(0, np.int64)]
            self._feed(points, self._options.updated(options), found)
            return np.concatenate(found)
        with self._writing() as dealer:
            last, reading = dealer.last(), self._options.updated(options)
            events, schema = insert_events(
                points, last.schema, self.settings, ids=ids, times=times, options=reading
            )
            self.apply(events, schema)
            return events.offered_ids(last.offered, schema)

    def delete(self, ids: Any = None, *, points: Any = None) -> int:
        """Delete by id. Returns how many went."""
        if points is not None or ids is None:
            raise UsageError("delete takes ids" if points is None else NO_DELETE_AT)
        return self.apply(Events.deleting(id_array(ids)), None).deleted

    def ingest(self, *inputs: Any, **options: Any) -> "Summary":
        """Apply the events in files, or in one Dask DataFrame or array."""
        from ctstore.formats.ingest import Summary, ingest

        with self._writing():
            reading = self._options.updated(options)
        if not any(map(is_dask, inputs)):
            return ingest(self, inputs, reading)
        if len(inputs) > 1:
            raise UsageError("ingest takes one Dask collection at a time")
        return Summary(**vars(self._feed(inputs[0], reading, None)), n=len(self))

    def _feed(self, data: Any, options: ReadOptions, ids: list[Array] | None) -> Counts:
        if options.source or options.offset_column or options.rejects or options.bad_rows != "stop":
            raise UsageError(
                "source, offset_column, rejects and bad_rows apply to files, not Dask collections"
            )
        with self._writing() as dealer:
            feed = Feed(self._cluster.client, self.shards, self.settings, options)
            return dealer.send(feed.batches(data, dealer.last(), ids))

    def apply(
        self, events: Events, schema: Schema | None, sources: Mapping[str, Any] | None = None
    ) -> Counts:
        """See `ctstore.events.Sink`."""
        if sources and MARK in sources:
            raise UsageError(f"a sharded store keeps the source name {MARK} for itself")
        with self._writing() as dealer:
            last = dealer.last()
            if schema is not None and last.schema not in (None, schema):
                raise DataError("these events do not have the store's columns")
            if not (len(events) or sources or (schema and not last.schema)):
                return Counts()
            # Progress is true only of the whole, which must then be one batch.
            runs = cuts(events, self.shards, whole=bool(sources))

            def batches(last: Header) -> Iterator[Batch]:
                for cut in runs:
                    first, last = last.offered, following(last, cut, schema, sources)
                    yield last, deal(events, cut, first, last.schema, self.shards)

            return dealer.send(batches(last))

    def idle(self) -> None:
        """See `ctstore.events.Sink`."""
        with self._writing():
            self._cluster.gather(self._cluster.start(Shard.idle), patient=True)

    def info(self) -> dict[str, Any]:
        """As for an ordinary store, with each shard's place and size under "shards"."""
        return combined(self.path, self._all(Shard.info))

    def check(self) -> None:
        """Verify every shard, and that none has fallen behind the rest."""
        self._all(Shard.check)
        self._cluster.refuse_stale()

    def compact(self) -> None:
        with self._writing():
            self._all(Shard.compact)

    def hurry(self) -> None:
        """Wait for no lost shard from now on. A signal handler may call this."""
        self._cluster.patience = 0.0

    def batch(self) -> NoReturn:
        raise UsageError("a sharded store has no batch(): put the points in one insert")

    def backup(self, destination: Any) -> NoReturn:
        raise UsageError(
            "backup does not work across shards: export the store, or stop its writer "
            "and back up each shard that info lists, on its own machine"
        )

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __exit__(self, *error: Any) -> None:
        with self._lock:
            self._closed = True
            self._resources.__exit__(*error)
