"""From inputs to batches that are ready to store. This runs ahead of the store, on a thread."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ctstore.arrays import Flags
from ctstore.errors import DataError
from ctstore.events import INSERT, REJECT, SKIP, Events, Sink
from ctstore.formats.columns.drafting import settled
from ctstore.formats.columns.mapping import Mapper
from ctstore.formats.draft import NO_EVENT, Draft, screen
from ctstore.formats.inputs import Input
from ctstore.formats.names import listed
from ctstore.formats.options import ReadOptions
from ctstore.formats.readers import open_reader
from ctstore.formats.schemas import SCALE_ROWS, auto_scaled, cautions
from ctstore.formats.side import read_ids
from ctstore.formats.stream.resume import Sources, bookmark
from ctstore.formats.table import PATIENCE_SECONDS, Reader, Table, Unsettled
from ctstore.formats.text.feed import Note
from ctstore.schema import Schema

SHOWN = 5  # how many skipped rows a note names


@dataclass
class Batch:
    events: Events
    schema: Schema | None
    sources: Sources | None
    reached: str = ""  # the last row that it covers
    passed: int = 0  # rows that the store had already
    missing: int = 0
    bad: int = 0
    dropped: int = 0  # bad rows that became no event
    missing_at: list[str] = field(default_factory=list)
    bad_at: list[str] = field(default_factory=list)
    rejects: tuple[bytes, bytes] = (b"", b"")  # a heading, and the skipped rows
    failure: DataError | None = None  # the bad row that follows it


class Batcher:
    def __init__(self, sink: Sink, options: ReadOptions, note: Note) -> None:
        self.schema, self.settings = sink.schema, sink.settings
        self.options, self.note = options, note
        self.bookmark = bookmark(options, sink.sources)
        self._new = sink.schema is None
        # Rows that wait for `--scale auto`, and whether they still must.
        self._held: list[tuple[Table, Draft, Mapper]] = []
        self._scaling = self._new and self.settings.scale == "auto"

    def batches(self, inputs: Sequence[Input]) -> Iterator[Batch]:
        for batch in self._all(inputs):
            yield batch
            if batch.failure:
                raise batch.failure
        self.bookmark.finish()

    def _all(self, inputs: Sequence[Input]) -> Iterator[Batch]:
        ids = None if self.options.ids is None else read_ids(self.options.ids)
        for input in inputs:
            reader = open_reader(input, self.options, self.note, ids)
            since = 0.0
            for found in settled(input, reader, partial(self._settle, reader)):
                if not self._held:
                    since = input.waited
                if found is not None:
                    self._held.append((found[0], self._draft(*found), found[1]))
                if not self._scaling or self.schema is None or self._can_scale():
                    yield from self._release()
                elif input.waited - since > PATIENCE_SECONDS:
                    raise Unsettled(
                        f"--scale auto needs {SCALE_ROWS:,} rows or the end of the input, and "
                        f"{input.name} is slow: give the factors, as in --scale x=1,y=0.5"
                    )
        yield from self._release()

    def _settle(self, reader: Reader, sample: Sequence[Table], final: bool) -> Mapper:
        mapper = Mapper(sample, self.schema, self.settings, self.options, reader.numerals, final)
        layout, name = mapper.layout, sample[0].source
        if not mapper.provisional and mapper.schema is not None:
            used = layout.others | set(layout.coordinates)
            left = [column for column in mapper.columns.all if column not in used]
            if self.schema is None:
                self.note(f"coordinates: {listed(layout.labels)}")
            if left:
                self.note(f"left out of {name}: {listed(left)}")
            pairs = zip(mapper.schema.carry, layout.carry, strict=True)
            if absent := [kept for kept, found in pairs if found is None]:
                self.note(f"{name} has no column {listed(absent)}, which is stored as empty")
            self.schema = mapper.schema
        return mapper

    def _draft(self, table: Table, mapper: Mapper) -> Draft:
        draft = mapper.draft(table)
        if self.schema is not None:
            screen(draft, self.schema, self.settings.metric, self.options.missing)
        if self._scaling and not (draft.faults or self.options.rejects or table.unit == "row"):
            table.frame = table.frame.select(mapper.layout.offset or table.frame.columns[0])
        return draft

    def _can_scale(self) -> bool:
        drafts = [draft for _, draft, _ in self._held]
        stopped = self.options.bad_rows == "stop" and any(draft.faults for draft in drafts)
        return stopped or sum(int(_usable(draft).sum()) for draft in drafts) >= SCALE_ROWS

    def _release(self) -> Iterator[Batch]:
        if self._scaling and self.schema is not None:
            self._scale(self.schema)
        while self._held:
            table, draft, mapper = self._held.pop(0)
            if self._new and self.schema is not None and (usable := _usable(draft)).any():
                self._new = False
                for caution in cautions(self.schema, self.settings.metric, draft.points[usable]):
                    self.note(caution)
            yield self._batch(table, draft, mapper)

    def _scale(self, schema: Schema) -> None:
        """A bad row among the first leaves the factors unknown, so nothing can be stored."""
        before = 0
        for table, draft, _ in self._held:
            if draft.faults and self.options.bad_rows == "stop":
                row = min(draft.faults)
                if before + _usable(draft)[:row].sum() < SCALE_ROWS:
                    message = table.explain(row, draft.faults[row])
                    raise DataError(f"{message}; --scale auto has stored nothing")
            before += int(_usable(draft).sum())
        points = np.concatenate([draft.points[_usable(draft)] for _, draft, _ in self._held])
        self.schema, self._scaling = auto_scaled(schema, points), False
        for _, draft, _ in self._held:
            screen(draft, self.schema, self.settings.metric)

    def _batch(self, table: Table, draft: Draft, mapper: Mapper) -> Batch:
        kinds, rows, failure, passed = draft.kinds, len(table), None, 0
        seen = self.bookmark.seen(table, draft, mapper.layout)
        faults = sorted(row for row in draft.faults if seen is None or not seen[row])
        if faults and self.options.bad_rows == "stop":
            failure = DataError(table.explain(faults[0], draft.faults[faults[0]]))
            rows, faults = faults[0], []
            kinds[rows:] = NO_EVENT
        if seen is not None:
            kinds[seen], passed = NO_EVENT, int(seen[:rows].sum())
        kinds[faults] = np.where(np.isin(kinds[faults], (INSERT, SKIP)), REJECT, NO_EVENT)
        sources = self.bookmark.advance(table, mapper.layout, rows)
        batch = Batch(draft.events(), self.schema, sources, passed=passed, failure=failure)
        if rows:
            batch.reached = f"{table.source}, {table.unit} {table.places[rows - 1]}"
        missing = np.flatnonzero(kinds == SKIP).tolist()
        if missing or faults:
            batch = replace(
                batch,
                missing=len(missing),
                bad=len(faults),
                dropped=int((kinds[faults] == NO_EVENT).sum()),
                missing_at=[
                    f"{table.source}, {table.unit} {table.places[r]}" for r in missing[:SHOWN]
                ],
                bad_at=[table.explain(row, draft.faults[row]) for row in faults[:SHOWN]],
            )
            if self.options.rejects is not None:
                records = table.records()
                lines = b"".join(records[row] + b"\n" for row in sorted(missing + faults))
                batch.rejects = table.heading(), lines
        return batch


def _usable(draft: Draft) -> Flags:
    usable: Flags = draft.kinds == INSERT
    usable[list(draft.faults)] = False
    return usable
