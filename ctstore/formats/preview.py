"""A sink that stores nothing, to show how an input would be read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ctstore.events import DELETE, DELETE_AT, INSERT, Counts, Events
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.settings import Settings

_SHOWN = 5


class Preview:
    """It counts every insert as inserted and every delete as deleted."""

    def __init__(
        self,
        settings: Settings,
        schema: Schema | None = None,
        sources: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.settings, self.schema, self.sources = settings, schema, sources or {}
        self.first: Rows | None = None  # the first few inserts
        self._offered = 0

    def __len__(self) -> int:
        return 0

    def apply(
        self, events: Events, schema: Schema | None, sources: Mapping[str, Any] | None = None
    ) -> Counts:
        self.schema = schema
        inserts, deletes = events.kinds == INSERT, np.isin(events.kinds, (DELETE, DELETE_AT))
        if self.first is None and schema is not None and inserts.any():
            rows = np.flatnonzero(inserts)[:_SHOWN]
            ids = events.ids if schema.own_ids else None
            carried = zip(schema.carry, events.carried, strict=True)
            self.first = Rows(
                (self._offered + np.cumsum(~deletes) - 1 if ids is None else ids)[rows],
                events.points[rows],
                schema.columns,
                None if events.times is None else events.times[rows].view("datetime64[us]"),
                {name: [values[row] for row in rows] for name, values in carried},
            )
        inserted, deleted = int(inserts.sum()), int(deletes.sum())
        self._offered += len(events) - deleted
        return Counts(inserted, deleted=deleted, skipped=len(events) - inserted - deleted)

    def idle(self) -> None:
        pass
