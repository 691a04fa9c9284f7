"""Deals events to shards. Each insert row keeps its number among all the rows offered."""

from typing import Any, NamedTuple

import numpy as np

from ctstore.arrays import Array, Ints
from ctstore.engine.keys import key_words
from ctstore.errors import DataError
from ctstore.events import DELETE_AT, INSERT, Events
from ctstore.schema import Schema

NO_DELETE_AT = "a sharded store cannot delete by coordinates, since ids place the points: give ids"

_BATCH_BYTES = 1 << 24
_PIECE_BYTES = 1 << 23  # for one shard; Dask warns of messages over 10 MB


class Piece(NamedTuple):
    """One shard's events from a batch."""

    events: Events
    numbers: Ints  # of its insert rows


class Header(NamedTuple):
    """What every shard knows of the whole store once it has applied a batch."""

    sequence: int  # batches so far
    token: str  # tells the batch from one with its number that was never committed
    schema: Schema | None
    offered: int
    clock: int | None
    sources: dict[str, Any]


class Cut(NamedTuple):
    """A run of events that makes one batch."""

    start: int
    stop: int
    offers: int
    clock: int | None


def cuts(events: Events, shards: int, whole: bool = False) -> list[Cut]:
    if (events.kinds == DELETE_AT).any():
        raise DataError(NO_DELETE_AT)
    row_bytes = events.points[:1].nbytes + 16 + 24 * len(events.carried)
    step = 1 + min(_BATCH_BYTES * (1 + shards // 8), _PIECE_BYTES * shards) // row_bytes
    step, found = len(events) + 1 if whole else step, []
    for start in range(0, max(len(events), 1), step):
        part = events.part(start, start + step)
        times = () if part.times is None else part.times[part.kinds == INSERT]
        clock = int(np.max(times)) if len(times) else None
        found.append(Cut(start, start + step, int(part.offers().sum()), clock))
    return found


def placed(words: Ints, shards: int) -> Array:
    """The shard of each id, by SplitMix64's finalizer. Stores on disk depend on this."""
    x = words.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        x ^= x >> np.uint64(shift)
        x *= np.uint64(factor)
    x >>= np.uint64(32)
    x *= np.uint64(shards)
    x >>= np.uint64(32)
    return x.astype(np.uint16)


def deal(events: Events, cut: Cut, first: int, schema: Schema | None, shards: int) -> list[Piece]:
    """A piece for each shard. `first` is the number of the cut's first insert row."""
    events = events.part(cut.start, cut.stop)
    offered = events.offers()
    words = numbers = np.cumsum(offered) + (first - 1)
    if events.ids is not None:
        words = key_words(events.ids)[:, 1]
        words = words if schema and schema.own_ids else np.where(offered, numbers, words)
    homes = placed(words, shards)
    ends = np.bincount(homes, minlength=shards).cumsum()
    return [
        Piece(_taken(events, rows), numbers[rows[offered[rows]]])
        for rows in np.split(homes.argsort(kind="stable"), ends[:-1])
    ]


def _taken(events: Events, rows: Ints) -> Events:
    ids, times = (None if column is None else column[rows] for column in (events.ids, events.times))
    carried = [[column[row] for row in rows.tolist()] for column in events.carried]
    return Events(events.kinds[rows], events.points.take(rows, axis=0), ids, times, carried)
