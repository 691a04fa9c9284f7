"""One store's share in a question. It runs where the store is, and speaks in that store's keys."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

import numpy as np

from ctstore.arrays import Array, Floats, IntMatrix, Ints, Matrix
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.shards.challenge import Proposal, challenge
from ctstore.source import Found
from ctstore.store.snapshot import Snapshot
from ctstore.store.view import StateView, View
from ctstore.tree.source import TreeSource


class About(NamedTuple):
    schema: Schema | None
    settings: Settings
    n: int
    version: int


class Part:
    """Each question comes with the keys to `skip`, so that no call depends on an earlier one."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._without: tuple[Ints, View] | None = None
        self._scans: dict[str, Iterator[tuple[Ints, Rows]]] = {}
        with snapshot._view() as view:
            assert isinstance(view, StateView)
            self.about = About(view.schema, view.settings, len(view), view.state.version)

    @contextmanager
    def _view(self, skip: Ints) -> Iterator[View]:
        with self._snapshot._view() as view:
            if len(skip) and not (self._without and np.array_equal(self._without[0], skip)):
                self._without = skip, view.without(skip)
            yield self._without[1] if len(skip) and self._without else view

    def order(self, skip: Ints, centers: Matrix, taken: Ints, count: int, radius: float) -> Found:
        with self._view(skip) as view:
            return view.source.order(centers, taken, count, radius)

    def challenge(self, skip: Ints, taken: Ints, proposal: Proposal) -> tuple[Found, int]:
        with self._view(skip) as view:
            source = view.source
            assert isinstance(source, TreeSource)
            return challenge(source.tree, taken, proposal)

    def farthest(self, skip: Ints, centers: Matrix, taken: Ints, count: int) -> Found:
        with self._view(skip) as view:
            return view.source.farthest(centers, taken, count)

    def weigh(self, skip: Ints, centers: Matrix, slack: float, cap: int | None) -> Ints:
        with self._view(skip) as view:
            return view.source.weigh(centers, slack, cap)

    def keys_of(self, skip: Ints, ids: Array) -> Ints:
        with self._view(skip) as view:
            return view.keys_of(ids)

    def ids_of(self, skip: Ints, keys: Ints) -> Array:
        with self._view(skip) as view:
            return view.ids_of(keys)

    def rows(self, skip: Ints, keys: Ints, found: Found | None) -> Rows:
        with self._view(skip) as view:
            return view.rows(keys, found)

    def nearest(self, skip: Ints, points: Array, k: int) -> tuple[IntMatrix, Floats]:
        with self._view(skip) as view:
            return view.nearest(points, min(k, len(view)))

    def scan(self, skip: Ints, name: str, first: bool) -> tuple[Ints, Rows] | None:
        """The next block of the pass with this name, and its keys. None once it has ended."""
        if first:
            self._scans[name] = self._blocks(skip)
        with self._snapshot._view():
            return next(self._scans[name], None)

    def _blocks(self, skip: Ints) -> Iterator[tuple[Ints, Rows]]:
        with self._snapshot._lasting_view() as view:
            assert isinstance(view, StateView)
            for keys, rows in view.keyed_blocks():
                if len(skip):
                    kept = np.flatnonzero(~np.isin(keys, skip))
                    keys, rows = keys[kept], rows.take(kept)
                if len(keys):
                    yield keys, rows

    def close(self) -> None:
        self._scans.clear()
        self._snapshot.close()


class Parts(Protocol):
    """Parts by number, in this process or on workers."""

    @property
    def about(self) -> Sequence[About]: ...

    def ask(
        self, method: Callable[..., Any], arguments: Mapping[int, tuple[Any, ...]]
    ) -> list[Any]:
        """Call a method of `Part` on some parts at once. The answers are in the order given."""

    def close(self) -> None: ...
