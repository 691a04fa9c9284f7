"""One state of a store, as the questions see it."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from ctstore.arrays import Array, Floats, IntMatrix, Ints
from ctstore.engine.change import Change
from ctstore.engine.copying import rows_by_age
from ctstore.engine.state import State
from ctstore.metric.space import AS_GIVEN, Space
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.source import Found, Source
from ctstore.store.ordering import StateSource
from ctstore.tree.fetch import fetch
from ctstore.tree.memory import from_coords
from ctstore.tree.nearest import nearest


class View(Protocol):
    """A source of points, with the way from its keys to users' ids and values, and back."""

    @property
    def schema(self) -> Schema | None: ...

    @property
    def settings(self) -> Settings: ...

    @property
    def source(self) -> Source: ...

    def __len__(self) -> int: ...

    def keys_of(self, ids: Array) -> Ints:
        """The key of each live id, else -1."""

    def ids_of(self, keys: Ints) -> Array:
        """The ids of live keys, which may repeat."""

    def rows(self, keys: Ints, found: Found | None = None) -> Rows:
        """The points under distinct live keys. `found`, if given, holds those very keys."""

    def blocks(self) -> Iterator[Rows]:
        """All the points, oldest first."""

    def nearest(self, points: Array, k: int) -> tuple[IntMatrix, Floats]:
        """The keys and working distances of each point's k nearest, where k is at most n."""

    def without(self, keys: Ints) -> "View":
        """This view less some distinct live points. It lasts as long as this one."""


class StateView:
    def __init__(self, state: State) -> None:
        self.state, self.schema, self.settings = state, state.facts.schema, state.facts.settings

    def __len__(self) -> int:
        return self.state.count

    @property
    def source(self) -> Source:
        if self.schema is None:
            space = Space(self.settings.metric, 2 if self.settings.metric == "haversine" else 1)
            return from_coords(space, np.empty((0, space.rank)))
        self.state.settle()
        return StateSource(self.state, self._oldest)

    def _oldest(self, taken: Ints) -> IntMatrix:
        oldest = self.state.ledger.oldest(len(taken) + 1)
        return self._fetch(oldest[~np.isin(oldest, taken)][:1])

    def _fetch(self, keys: Ints) -> IntMatrix:
        if not len(keys):
            return np.empty((0, self.state.tree.width), np.int64)
        self.state.settle()
        return fetch(self.state.tree, keys, self.state.ledger.hosts_of(keys))

    def keys_of(self, ids: Array) -> Ints:
        if self.schema is None:
            return np.full(len(ids), -1)
        if not self.schema.own_ids:
            self.state.settle()
        return self.state.ledger.arrivals_of(ids)

    def _described(self, keys: Ints, points: Array) -> Rows:
        assert self.schema is not None
        ledger, ids, times = self.state.ledger, keys, None
        labels = ledger.labels_of(keys)
        texts = ledger.texts_of(keys, labels)
        if labels is not None and ledger.timed:
            times = labels[:, -1].astype("datetime64[us]")
        if labels is not None and ledger.own_ids:
            ids, is_text = labels[:, 1].copy(), labels[:, 0] != 0
            if is_text.any():
                ids = np.where(is_text, np.array(texts[0], object), ids)
        carried = dict(zip(self.schema.carry, texts[ledger.own_ids :], strict=True))
        return Rows(ids, points, self.schema.columns, times, carried)

    def ids_of(self, keys: Ints) -> Array:
        if self.schema is None or not self.schema.own_ids:
            return keys
        return self._described(keys, keys).ids

    def rows(self, keys: Ints, found: Found | None = None) -> Rows:
        if self.schema is None:
            return Rows(keys, np.empty((0, 0)), ())
        tree = self.state.tree
        as_given = found is not None and tree.space.embedding == AS_GIVEN
        points = found.coords if found and as_given else tree.points_of(self._fetch(keys))
        return self._described(keys, np.array(points, tree.dtype, order="C"))

    def keyed_blocks(self) -> Iterator[tuple[Ints, Rows]]:
        for rows in rows_by_age(self.state):
            keys = rows[:, 0].copy()
            yield keys, self._described(keys, self.state.tree.points_of(rows).copy())

    def blocks(self) -> Iterator[Rows]:
        return (rows for _, rows in self.keyed_blocks())

    def nearest(self, points: Array, k: int) -> tuple[IntMatrix, Floats]:
        self.state.settle()
        tree = self.state.tree
        keys, gaps = nearest(tree, tree.space.embed(points), np.full(len(points), k))
        return keys.reshape(-1, k), gaps.reshape(-1, k)

    def without(self, keys: Ints) -> View:
        other = self.state.fork()
        other.pages.reading = self.state.pages.transaction()  # borrowed, so never closed
        other.apply(Change(removed=np.sort(keys)))
        return StateView(other)
