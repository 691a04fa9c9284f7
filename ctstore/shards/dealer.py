"""The writer's side of a sharded store: it numbers batches and sees them through both steps."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

from distributed import Future

from ctstore.events import Counts
from ctstore.schema import Schema
from ctstore.shards import worker
from ctstore.shards.batches import Cut, Header, Piece
from ctstore.shards.cluster import Cluster
from ctstore.shards.shard import Shard

Batch = tuple[Header, Sequence[Piece | Future[Any]]]


def following(
    last: Header, cut: Cut, schema: Schema | None, sources: Mapping[str, Any] | None = None
) -> Header:
    """The header of the batch after `last`."""
    clock = max((time for time in (last.clock, cut.clock) if time is not None), default=None)
    return Header(
        last.sequence + 1,
        uuid4().hex,
        schema or last.schema,
        last.offered + cut.offers,
        clock,
        last.sources | dict(sources or {}),
    )


class Dealer:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self._last: Header | None = None  # while every shard is known to have it

    def last(self) -> Header:
        """The last batch. If some shards have it only staged, they commit it now."""
        if self._last is None:
            cluster = self.cluster
            heads = cluster.gather(cluster.start(Shard.head))
            last: Header = max((head[0] for head in heads), key=lambda header: header.sequence)
            if last.sequence:
                cluster.gather(cluster.start(Shard.advance, last), patient=True)
            self._last = last
        return self._last

    def send(self, batches: Iterable[Batch]) -> Counts:
        """Make batches durable in turn. Each is made ready while the shards work on the one before,
        and one task both commits that one and stages it."""
        last, counts = self.last(), Counts()
        self._last, staged = None, None
        running: dict[int, Future[Any]] = {}
        try:
            for header, pieces in batches:
                running, before = {}, running
                self._count(before, counts)
                running, staged = self._advance(staged, header, pieces), header
        finally:  # what came before a bad partition is kept
            if running and staged is not None:
                self._count(running, counts)
                self._count(self.cluster.start(Shard.advance, staged), counts)
        self._last = staged or last
        return counts

    def _advance(
        self, commit: Header | None, stage: Header, pieces: Sequence[Piece | Future[Any]]
    ) -> dict[int, Future[Any]]:
        return {
            lease.shard: self.cluster.submit(
                lease.shard, worker.on_shard, lease, Shard.advance, commit, stage, piece
            )
            for lease, piece in zip(self.cluster.leases, pieces, strict=True)
        }

    def _count(self, running: dict[int, Future[Any]], counts: Counts) -> None:
        for share in self.cluster.gather(running, patient=True):
            counts.add(share)
