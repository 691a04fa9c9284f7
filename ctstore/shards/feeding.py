"""Batches from a Dask DataFrame or array. The rows go from worker to worker, past the client."""

from collections.abc import Iterator
from operator import getitem
from typing import Any

from distributed import Client, Future

from ctstore.arrays import Array
from ctstore.errors import DataError, Error
from ctstore.events import Events
from ctstore.formats.objects import insert_events
from ctstore.formats.options import ReadOptions
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.shards.batches import Cut, Header, Piece, cuts, deal
from ctstore.shards.cluster import attempt
from ctstore.shards.dealer import Batch, following

Converted = tuple[Events, Schema | None]


def is_dask(data: Any) -> bool:
    return hasattr(data, "__dask_graph__") and hasattr(data, "to_delayed")


def _partitions(client: Client, data: Any) -> Iterator[Future[Any]]:
    """Computed a few at a time, so that the whole need not fit in the cluster's memory."""
    if hasattr(data, "rechunk"):
        if data.ndim != 2:
            raise DataError(f"a Dask array must have a row for each point, not {data.ndim} axes")
        parts = data.rechunk({1: -1}).to_delayed().ravel().tolist()
    else:
        parts = data.to_delayed()
    step = max(sum(client.nthreads().values()), 2)
    for start in range(0, len(parts), step):
        yield from client.compute(parts[start : start + step])


def _convert(data: Any, schema: Schema | None, settings: Settings, options: ReadOptions) -> Any:
    return insert_events(data, schema, settings, options=options)


def _survey(converted: Converted | Error, shards: int) -> tuple[list[Cut], Schema | None]:
    if isinstance(converted, Error):
        raise converted
    return cuts(converted[0], shards), converted[1]


def _deal(converted: Converted, cut: Cut, first: int, shards: int) -> list[Piece]:
    return deal(converted[0], cut, first, converted[1], shards)


def _ids(converted: Converted, first: int) -> Array:
    return converted[0].offered_ids(first, converted[1])


class Feed:
    def __init__(
        self, client: Client, shards: int, settings: Settings, options: ReadOptions
    ) -> None:
        self.client, self.shards, self.settings, self.options = client, shards, settings, options

    def _submit(self, *task: Any) -> Future[Any]:
        future: Future[Any] = self.client.submit(attempt, *task, pure=False)
        return future

    def batches(self, data: Any, last: Header, ids: list[Array] | None) -> Iterator[Batch]:
        """The partitions in order. Their ids are added to `ids`, if that is given."""
        for number, partition in enumerate(_partitions(self.client, data)):
            converted = self._submit(_convert, partition, last.schema, self.settings, self.options)
            survey = self._submit(_survey, converted, self.shards).result()
            if isinstance(survey, Error):
                stored = " (the partitions before it are stored)" * (number > 0)
                raise type(survey)(f"partition {number}: {survey}{stored}")
            if ids is not None:
                ids.append(self._submit(_ids, converted, last.offered).result())
            for cut in survey[0]:
                dealt = self._submit(_deal, converted, cut, last.offered, self.shards)
                last = following(last, cut, survey[1])
                yield last, [self._submit(getitem, dealt, shard) for shard in range(self.shards)]
