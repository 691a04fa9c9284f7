"""A store: the calls that change it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ctstore.arrays import Array
from ctstore.engine.airtight import airtight
from ctstore.engine.reader import Reader
from ctstore.engine.resolve import resolve, trim
from ctstore.engine.state import Resources, State
from ctstore.engine.writer import Writer
from ctstore.errors import DataError, UsageError
from ctstore.events import DELETE_AT, Counts, Events
from ctstore.formats.objects import id_array, insert_events, point_array
from ctstore.formats.options import ReadOptions
from ctstore.formats.schemas import check_window
from ctstore.schema import Schema
from ctstore.settings import Settings
from ctstore.storage.folder import Folder
from ctstore.store.handle import Handle
from ctstore.store.singles import Singles

if TYPE_CHECKING:
    from ctstore.formats.ingest import Summary

_WINDOWS = ("keep", "max_age")
_PIECE_BYTES = 1 << 25  # a larger call is applied in pieces, within one batch


class Store(Handle):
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
        self._options = options
        handle = (
            Reader(folder, resources)
            if readonly
            else Writer(folder, resources, Settings(**given), wait)
        )
        try:
            super().__init__(handle)
            self._agree(given)
        except BaseException:
            handle.close(tidy=False)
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
                options=self._options.updated(options),
            )
            self._apply(state, events, schema)
            if writer.in_batch and len(events) == 1 and schema and not schema.time_columns:
                self._singles = Singles(schema, facts.settings.metric, facts.offered)
            return events.offered_ids(first, schema)

    def _apply_singles(self) -> None:
        singles = self._singles
        if singles is not None and singles.values:
            with self._handle.use() as state:
                schema, settings = state.facts.schema, state.facts.settings
                points = np.array(singles.values, np.float64).reshape(-1, singles.dim)
                self._apply(
                    state, *insert_events(points, schema, settings, ids=singles.ids or None)
                )
                self._singles = None  # in here, so that an interrupt undoes the batch or nothing
        self._singles = None

    def delete(self, ids: Any = None, *, points: Any = None) -> int:
        """Delete by id, or the oldest point at exactly each of `points`. Returns how many went."""
        if (ids is None) == (points is None):
            raise UsageError("delete takes either ids or points=")
        with self._state() as state:
            schema, metric = state.facts.schema, state.facts.settings.metric
            if ids is not None:
                events = Events.deleting(id_array(ids))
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
        return ingest(self, inputs, self._options.updated(options))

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

    @airtight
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
