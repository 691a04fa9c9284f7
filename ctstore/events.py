"""A block of validated events: what every reader yields and the store applies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from ctstore.arrays import Array, Bytes, Flags, Ints
from ctstore.schema import Schema
from ctstore.settings import Settings

INSERT = 0
DELETE = 1  # by id
DELETE_AT = 2  # the oldest point at exactly these coordinates
SKIP = 3  # an insert with no position: it uses up a number, and its id's old point goes
REJECT = 4  # a bad insert that was passed over: it uses up a number and changes nothing


@dataclass(frozen=True)
class Events:
    """Each field has one entry an event, and entries that a kind does not use are ignored."""

    kinds: Bytes
    points: Array  # C-ordered, in the schema's dtype and column order
    # int64, or objects that are each an int within int64 or a str that does not spell one.
    ids: Array | None = None
    times: Ints | None = None  # microseconds since 1970, UTC
    # One list for each carried column, of None, bool, int, float or str.
    carried: Sequence[list[Any]] = ()

    @staticmethod
    def deleting(ids: Array) -> "Events":
        return Events(np.full(len(ids), DELETE, np.uint8), np.empty((len(ids), 0)), ids)

    def __len__(self) -> int:
        return len(self.kinds)

    def offers(self) -> Flags:
        """Which events are insert rows. Each of those uses up a number."""
        flags: Flags = (self.kinds != DELETE) & (self.kinds != DELETE_AT)
        return flags

    def offered_ids(self, first: int, schema: Schema | None) -> Array:
        """The ids of the insert rows, as `insert` returns them, if the first has this number."""
        if schema is None or not schema.own_ids or self.ids is None:
            return np.arange(first, first + np.count_nonzero(self.offers()))
        return self.ids.compress(self.offers())

    def part(self, start: int, stop: int) -> "Events":
        at = slice(start, stop)
        ids, times = (None if column is None else column[at] for column in (self.ids, self.times))
        return Events(self.kinds[at], self.points[at], ids, times, [c[at] for c in self.carried])


@dataclass
class Counts:
    """What events did. Each insert row is one of inserted, replaced or skipped."""

    inserted: int = 0
    replaced: int = 0
    deleted: int = 0
    absent: int = 0  # deletes of what was not there
    expired: int = 0  # points that left the window, and rows too old to enter it
    skipped: int = 0

    def add(self, other: "Counts") -> None:
        for name, count in vars(other).items():
            setattr(self, name, getattr(self, name) + count)


class Sink(Protocol):
    """Where an ingest sends its events."""

    @property
    def settings(self) -> Settings: ...

    @property
    def schema(self) -> Schema | None: ...

    @property
    def sources(self) -> Mapping[str, Mapping[str, Any]]:
        """How far each named input has got, as last given to `apply`."""

    def __len__(self) -> int: ...

    def apply(
        self, events: Events, schema: Schema | None, sources: Mapping[str, Any] | None = None
    ) -> Counts:
        """Make the events and the sources' progress durable together.

        `schema` must equal the store's, or becomes it. It may be None when all events are
        deletes by id.
        """

    def idle(self) -> None:
        """The input has gone quiet: a good time for upkeep."""
