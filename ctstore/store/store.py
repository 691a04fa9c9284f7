"""A store: the calls that change it, copy it and keep it well."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ctstore.arrays import Array
from ctstore.engine.check import check
from ctstore.engine.copying import duplicate
from ctstore.engine.reader import Reader
from ctstore.engine.resolve import resolve, trim
from ctstore.engine.state import Resources, State
from ctstore.engine.writer import Writer
from ctstore.errors import DataError, StoreError, UsageError
from ctstore.events import DELETE, DELETE_AT, Counts, Events
from ctstore.formats.objects import id_array, insert_events, point_array
from ctstore.formats.options import ReadOptions
from ctstore.formats.schemas import check_window
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.storage.folder import Folder, WriterLock
from ctstore.store.info import describe
from ctstore.store.questions import Questions
from ctstore.store.singles import Singles
from ctstore.store.snapshot import Snapshot
from ctstore.store.view import StateView, View

if TYPE_CHECKING:
    from ctstore.formats.ingest import Summary

_WINDOWS = ("keep", "max_age")
_PIECE_BYTES = 1 << 24  # a larger call is applied in pieces, within one batch


class Store(Questions):
    """Get one from `ctstore.open`. Threads may share it, and take turns."""

    def __init__(
        self,
        folder: Folder,
        resources: Resources,
        given: Mapping[str, Any],
        options: ReadOptions,
        readonly: bool,
        wait: bool,
    ) -> None:
        self.path, self.readonly, self._options = folder.path, readonly, options
        self._lock, self._process, self._closed = threading.RLock(), os.getpid(), False
        self._singles: Singles | None = None
        self._handle = (
            Reader(folder, resources)
            if readonly
            else Writer(folder, resources, Settings(**given), wait)
        )
        try:
            self._agree(given)
        except BaseException:
            self._handle.close(tidy=False)
            raise

    def _agree(self, given: Mapping[str, Any]) -> None:
        window = {} if self.readonly else {name: given[name] for name in _WINDOWS if name in given}
        with self._state() as state:
            settings, schema = replace(state.facts.settings, **window), state.facts.schema
            if schema is None and settings.dtype is None:
                settings = replace(settings, dtype=given.get("dtype"))
            settings.require(given)
            if settings != state.facts.settings and not self.readonly:
                if schema is not None:
                    check_window(schema, settings)
                self._writer.commit(state, trim(state, settings))

    def __repr__(self) -> str:
        return f"<ctstore.Store {str(self.path)!r}{' closed' if self._closed else ''}>"

    @property
    def _writer(self) -> Writer:
        if not isinstance(self._handle, Writer):
            raise StoreError(f"{self.path} was opened with readonly=True")
        return self._handle

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self._process != os.getpid():
            if not self.readonly:
                raise StoreError("a writer does not survive a fork: open the store in this process")
            self._process, self._lock = os.getpid(), threading.RLock()
        with self._lock:
            if self._closed:
                raise StoreError(f"{self.path} is closed")
            self._apply_singles()
            yield

    @contextmanager
    def _state(self) -> Iterator[State]:
        with self._turn(), self._handle.use() as state:
            yield state

    @contextmanager
    def _view(self) -> Iterator[View]:
        with self._state() as state:
            yield StateView(state)

    @contextmanager
    def _lasting_view(self) -> Iterator[View]:
        with self._turn():
            state = self._handle.fork()
        try:
            yield StateView(state)
        finally:
            state.pages.close()

    def snapshot(self) -> Snapshot:
        """The present state, for several questions. Close it, or use it in a `with`."""
        with self._turn():
            return Snapshot(self._handle.fork())

    @property
    def version(self) -> int:
        """A number that rises with every commit."""
        with self._state() as state:
            return state.version

    @property
    def sources(self) -> Mapping[str, Mapping[str, Any]]:
        """How far each named input has got."""
        with self._state() as state:
            return dict(state.facts.sources)

    def insert(self, points: Any, ids: Any = None, *, times: Any = None, **options: Any) -> Array:
        """Store one point, an array or a table, all or nothing, and return the ids.

        It is durable on return, or inside a `batch` when that ends. An insert of a live id
        replaces its point. `options` pick a table's columns, as for `ingest`.
        """
        singles = self._singles
        if singles is not None and times is None and not options:
            taken = singles.take(points, ids)
            if taken is not None:
                return taken
        writer = self._writer
        with self._state() as state:
            facts, first = state.facts, state.facts.offered
            events, schema = insert_events(
                points,
                facts.schema,
                facts.settings,
                ids=ids,
                times=times,
                options=self._with(options),
            )
            self._apply(state, events, schema)
            if writer.in_batch and len(events) == 1 and schema and not schema.time_columns:
                self._singles = Singles(schema, facts.settings.metric, facts.offered)
            if schema is None or not schema.own_ids or events.ids is None:
                return np.arange(first, facts.offered)
            return events.ids.compress((events.kinds != DELETE) & (events.kinds != DELETE_AT))

    def _with(self, options: dict[str, Any]) -> ReadOptions:
        if unknown := options.keys() - vars(self._options).keys():
            raise UsageError(f"there is no option {min(unknown)!r}")
        return replace(self._options, **options) if options else self._options

    def _apply_singles(self) -> None:
        singles, self._singles = self._singles, None
        if singles is not None and singles.values:
            with self._handle.use() as state:
                schema, settings = state.facts.schema, state.facts.settings
                points = np.array(singles.values, np.float64).reshape(-1, singles.dim)
                self._apply(
                    state, *insert_events(points, schema, settings, ids=singles.ids or None)
                )

    def delete(self, ids: Any = None, *, points: Any = None) -> int:
        """Delete by id, or the oldest point at exactly each of `points`. Returns how many went."""
        if (ids is None) == (points is None):
            raise UsageError("delete takes either ids or points=")
        with self._state() as state:
            schema, metric = state.facts.schema, state.facts.settings.metric
            if ids is not None:
                ids = id_array(ids)
                events = Events(np.full(len(ids), DELETE, np.uint8), np.empty((len(ids), 0)), ids)
            elif schema is None:
                return 0
            else:
                with np.errstate(over="ignore"):
                    at = np.ascontiguousarray(point_array(points, schema, metric), schema.dtype)
                at = at[np.isfinite(at).all(axis=1)]
                events = Events(np.full(len(at), DELETE_AT, np.uint8), at)
            return self._apply(state, events, schema).deleted

    def ingest(self, *inputs: Any, **options: Any) -> "Summary":
        """Apply the events in files, given by path or open for binary reading.

        `options` are the command line's, such as columns, carry, time_column and source.
        """
        from ctstore.formats.ingest import ingest

        self._writer  # noqa: B018  (refuses a reader before any input is read)
        return ingest(self, inputs, self._with(options))

    def apply(
        self, events: Events, schema: Schema | None, sources: Mapping[str, Any] | None = None
    ) -> Counts:
        """See `ctstore.events.Sink`."""
        with self._state() as state:
            if schema is not None and state.facts.schema not in (None, schema):
                raise DataError("these events do not have the store's columns")
            return self._apply(state, events, schema or state.facts.schema, sources)

    def _apply(
        self,
        state: State,
        events: Events,
        schema: Schema | None,
        sources: Mapping[str, Any] | None = None,
    ) -> Counts:
        writer, step = self._writer, _PIECE_BYTES // (events.points[:1].nbytes + 64)
        if len(events) > step:
            counts = Counts()
            with writer.batch():
                for start in range(0, len(events), step):
                    counts.add(
                        self._apply(state, events.part(start, start + step), schema, sources)
                    )
            return counts
        change, counts = resolve(state, events, schema)
        if sources:
            change.facts["sources"] = dict(sources)
        if change.facts:
            writer.commit(state, change)
        return counts

    def idle(self) -> None:
        """See `ctstore.events.Sink`."""
        with self._turn():
            self._writer.idle()

    @contextmanager
    def batch(self) -> Iterator[Self]:
        """Commit all the calls in the block at once, or none of them if it raises.

        This handle sees them at once, and other threads wait.
        """
        with self._turn(), self._writer.batch():
            try:
                yield self
                with self._turn():  # applies the singles, and refuses a store closed meanwhile
                    pass
            finally:
                self._singles = None

    def info(self) -> dict[str, Any]:
        """Counts, settings, sizes, sources and the tree's shape."""
        with self._state() as state:
            return describe(state, self.path)

    def check(self) -> None:
        """Verify every checksum, invariant, weight, bound and index, or raise DamageError."""
        with self._state() as state:
            check(state)
        if not self.readonly:  # the state in memory is sound; now the one that a crash would leave
            with closing(Reader(self._handle.folder, state.resources)) as reader, reader.use():
                pass

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy the present state to a new store. A writer elsewhere carries on meanwhile."""
        folder = Folder(destination)
        if not folder.exists():
            with closing(WriterLock(folder.path, wait=False)), self._turn():
                if not folder.exists():
                    with closing((state := self._handle.fork()).pages):
                        folder.add_generation(lambda path: duplicate(state, path))
                    return
        raise StoreError(f"{folder.path} is a store already: back up to a new path")

    def compact(self) -> None:
        """Rewrite the store with only its live points, and give the rest of its room back."""
        with self._turn():
            if self._writer.in_batch:
                raise UsageError("a store cannot be compacted inside a batch")
            self._writer.compact()

    def close(self) -> None:
        self._close(tidy=True)

    def _close(self, tidy: bool) -> None:
        if self._process == os.getpid():
            with self._lock:
                if not self._closed:
                    self._closed, self._singles = True, None
                    self._handle.close(tidy)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        self._close(tidy=kind is None or issubclass(kind, DataError))
