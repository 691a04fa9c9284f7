"""One shard: an ordinary store that takes each batch in two steps.

A batch is first staged on every shard's disk, and only then committed on any. So whoever dies,
a batch that one shard has can be finished on all the rest.
"""

import os
import socket
import threading
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from zlib_ng.zlib_ng import crc32

from ctstore.arrays import Ints
from ctstore.engine.change import Change
from ctstore.engine.facts import Facts
from ctstore.engine.resolve import resolve, trim
from ctstore.engine.state import State
from ctstore.errors import StoreError
from ctstore.events import Counts, Events
from ctstore.shards.batches import Header, Piece
from ctstore.storage.encoding import decode, encode
from ctstore.storage.files import damage, explained, sync, sync_path
from ctstore.store.store import Store

MARK = "ctstore.batches"  # the source that holds the last batch's number, token and counts

_STAGED = "STAGED"


class Shard:
    """Dask may run any call twice, so a second run changes nothing and answers the same."""

    def __init__(self, store: Store) -> None:
        self.store, self._lock = store, threading.Lock()
        self._staged: tuple[Header, Piece] | None = None

    def head(self) -> tuple[Header, int]:
        """The last batch's header, and the number of points."""
        with self._lock, self.store._state() as state:
            facts, sources = state.facts, dict(state.facts.sources)
            mark = sources.pop(MARK, {"sequence": 0, "token": ""})
            known = facts.schema, facts.offered, facts.clock, sources
            return Header(mark["sequence"], mark["token"], *known), state.count

    def advance(
        self, commit: Header | None, stage: Header | None = None, piece: Piece | None = None
    ) -> Counts:
        """Commit the staged batch, and stage the next."""
        with self._lock:
            counts = Counts() if commit is None else self._commit(commit)
            if stage is not None and piece is not None and self.sequence() < stage.sequence:
                self._stage(stage, piece)
            return counts

    def sequence(self) -> int:
        return int(self.store.sources.get(MARK, {}).get("sequence", 0))

    def _stage(self, header: Header, piece: Piece) -> None:
        events, path = piece.events, self.store.path / _STAGED
        texts = events.ids is not None and events.ids.dtype == object
        fields = vars(events) | ({"ids": list(events.ids)} if texts else {})  # type: ignore[arg-type]
        record = encode([header.token, fields, piece.numbers])
        with explained("write", path):
            new = not path.exists()
            with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
                file.write(crc32(record).to_bytes(4))
                file.write(record)
                file.truncate()
                sync(file.fileno())
            if new:
                sync_path(path.parent)
        self._staged = header, piece

    def _piece(self, header: Header) -> Piece:
        staged, self._staged = self._staged, None
        if staged is not None and staged[0].token == header.token:
            return staged[1]
        path = self.store.path / _STAGED
        with explained("read", path):
            data = path.read_bytes()
        if data[:4] == crc32(data[4:]).to_bytes(4):
            token, fields, numbers = decode(data[4:])
            if isinstance(fields["ids"], list):
                fields["ids"] = np.array(fields["ids"], object)
            if token == header.token:
                return Piece(Events(**fields), numbers)
        raise damage(f"{path} does not hold batch {header.sequence}, which other shards have")

    def _commit(self, header: Header) -> Counts:
        if self.sequence() == header.sequence - 1:
            piece = self._piece(header)
            with self.store._state() as state:
                self._apply(state, header, piece)
        mark = self.store.sources.get(MARK, {})
        if mark.get("token") != header.token:
            raise StoreError(
                f"{self.store.path} is at batch {self.sequence()}, and does not match the other "
                f"shards at batch {header.sequence}: is it an old copy, or was it written alone?"
            )
        return Counts(**mark["counts"])

    def _apply(self, state: State, header: Header, piece: Piece) -> None:
        writer, before = self.store._writer, state.facts
        change, counts = resolve(state, _renumbered(piece, before, header), header.schema)
        if change.arrivals is not None:
            change.arrivals = piece.numbers[change.arrivals - before.offered]
        change.facts |= {"offered": header.offered, "clock": header.clock}
        with writer.batch():
            writer.commit(state, change)
            if state.facts.settings.max_age is not None:  # by the whole store's clock
                count = state.count
                writer.commit(state, trim(state, state.facts.settings))
                counts.expired += count - state.count
            mark = {"sequence": header.sequence, "token": header.token, "counts": asdict(counts)}
            writer.commit(state, Change({"sources": header.sources | {MARK: mark}}))

    def info(self) -> dict[str, Any]:
        return self.store.info() | {"host": socket.gethostname()}

    def check(self) -> None:
        self.store.check()

    def compact(self) -> None:
        self.store.compact()
        with self._lock:
            if self._staged is None:
                (self.store.path / _STAGED).unlink(missing_ok=True)

    def idle(self) -> None:
        self.store.idle()

    def unmake(self) -> None:
        """Close it, and take it away if it has just been made and is still blank."""
        with self._lock:
            self.store._close(tidy=False, failed=True)

    def close(self) -> None:
        with self._lock:
            self.store.close()


def _renumbered(piece: Piece, facts: Facts, header: Header) -> Events:
    """`resolve` numbers new rows without gaps, so deletes that name them must do the same."""
    events = piece.events
    if events.ids is None or header.schema is None or header.schema.own_ids:
        return events
    ids: Ints = events.ids
    if ids.dtype == object:
        ids = np.array([id if type(id) is int else -1 for id in ids.tolist()], np.int64)
    at = np.searchsorted(piece.numbers, ids)
    new = np.where(np.r_[piece.numbers, -1][at] == ids, facts.offered + at, -1)
    return replace(events, ids=np.where(ids < facts.offered, ids, new))
