"""Apply the events in files and pipes to a store."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from threading import Event
from typing import BinaryIO

from ctstore.errors import DataError
from ctstore.events import Counts, Sink
from ctstore.formats.inputs import Given, Input, Stopped, check_inputs
from ctstore.formats.options import ReadOptions
from ctstore.formats.stream.ahead import Ahead
from ctstore.formats.stream.batches import SHOWN, Batch, Batcher

_QUIET_SECONDS = 1.0
_GRACE_SECONDS = 0.4  # how long a stopped run waits for a reader that has nothing to show


@dataclass
class Summary(Counts):
    n: int = 0  # live points afterwards
    notes: list[str] = field(default_factory=list, repr=False)
    reached: str = field(default="", repr=False)  # the last row dealt with
    interrupted: bool = field(default=False, repr=False)

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in (*vars(Counts()), "n")}


def ingest(
    sink: Sink,
    inputs: Given | Iterable[Given],
    options: ReadOptions | None = None,
    *,
    progress: Callable[[int, float | None], None] | None = None,
    note: Callable[[str], None] | None = None,
    stop: Event | None = None,
) -> Summary:
    """Read the inputs in turn, on a second thread, and apply their events on this one.

    `progress` gets the events so far and, if known, the share of the input that has been read.
    Once `stop` is set, what a pipe has given is stored and the summary says `interrupted`.
    """
    options = options or ReadOptions()
    run = _Run(sink, check_inputs(inputs, options), options, progress, note)
    with ExitStack() as stack:
        if options.rejects is not None:
            resumes = options.source or options.offset_column
            run.rejects = stack.enter_context(open(options.rejects, "ab" if resumes else "wb"))
        try:
            run.drain(stop or Event())
        except DataError as error:
            if not run.events:
                raise
            raise DataError(f"{error} (everything up to {run.summary.reached} is stored)") from None
        finally:
            run.report()
    run.summary.n = len(sink)
    return run.summary


class _Run:
    def __init__(
        self,
        sink: Sink,
        inputs: Sequence[Input],
        options: ReadOptions,
        progress: Callable[[int, float | None], None] | None,
        note: Callable[[str], None] | None,
    ) -> None:
        self.sink, self.inputs, self.options = sink, inputs, options
        self.progress, self.note = progress, note
        self.summary = Summary()
        self.rejects: BinaryIO | None = None
        self.events = self._told = self._passed = self._missing = self._bad = 0
        self._missing_at: list[str] = []
        self._bad_at: list[str] = []
        self._heading = b""

    def drain(self, stop: Event) -> None:
        batcher = Batcher(self.sink, self.options, self.summary.notes.append)
        ahead = Ahead(batcher.batches(self.inputs))
        for input in self.inputs:
            input.stopping = lambda: ahead.closed or stop.is_set()
        piped = any(input.piped for input in self.inputs)
        active, rested = time.monotonic(), True
        with closing(ahead), suppress(Stopped):
            for batch in ahead:
                self._tell()
                quiet = time.monotonic() - active
                if stop.is_set() and not piped:  # a file can be read again
                    break
                if batch is not None:
                    self._apply(batch)
                    active, rested = time.monotonic(), False
                elif stop.is_set():
                    if rested:
                        active, rested = time.monotonic(), False
                    elif quiet > _GRACE_SECONDS:
                        break
                elif not rested and quiet > _QUIET_SECONDS:
                    self.sink.idle()
                    rested = True
        self.summary.interrupted = stop.is_set()

    def _apply(self, batch: Batch) -> None:
        if len(batch.events) or batch.sources:
            self.summary.add(self.sink.apply(batch.events, batch.schema, batch.sources))
        self.summary.skipped += batch.dropped
        self.summary.reached = batch.reached or self.summary.reached
        self.events += len(batch.events)
        self._passed += batch.passed
        self._missing += batch.missing
        self._bad += batch.bad
        self._missing_at = (self._missing_at + batch.missing_at)[:SHOWN]
        self._bad_at = (self._bad_at + batch.bad_at)[:SHOWN]
        heading, lines = batch.rejects
        if self.rejects is not None and lines:
            self.rejects.write(lines if heading == self._heading else heading + lines)
            self.rejects.flush()
            self._heading = heading
        if self.progress is not None:
            sizes = [input.size or 0 for input in self.inputs]
            share = (
                sum(input.position for input in self.inputs) / sum(sizes) if all(sizes) else None
            )
            self.progress(self.events, share)

    def report(self) -> None:
        notes = self.summary.notes
        if self._passed:
            notes.append(f"passed over {self._passed:,} row(s) that the store has had already")
        if self._missing:
            notes.append(
                f"skipped {self._missing:,} row(s) with a missing coordinate: "
                + _places(self._missing_at)
                + ", ..." * (self._missing > SHOWN)
            )
        if self._bad:
            notes.append(
                f"skipped {self._bad:,} bad row(s)"
                + ", of which the first" * (self._bad > SHOWN)
                + ":"
            )
            notes.extend(f"  {message}" for message in self._bad_at)
        self._tell()

    def _tell(self) -> None:
        """Pass on the reader's notes from this thread."""
        while self.note is not None and self._told < len(self.summary.notes):
            self.note(self.summary.notes[self._told])
            self._told += 1


def _places(places: list[str]) -> str:
    """As in "a.csv, line 3, 7, 9"."""
    text, last = "", None
    for place in places:
        where, _, number = place.rpartition(" ")
        text += f", {number}" if where == last else "; " * bool(text) + place
        last = where
    return text
