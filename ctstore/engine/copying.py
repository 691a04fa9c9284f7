"""Reading a whole store in order of arrival, and writing copies of it."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from ctstore.arrays import IntMatrix, Ints
from ctstore.engine import checkpoint
from ctstore.engine.change import Change
from ctstore.engine.state import State
from ctstore.storage import files
from ctstore.storage.database import Database, sealed
from ctstore.storage.files import explained
from ctstore.tree.fetch import all_nodes, scan

_PART_BYTES = 1 << 24
_BLOCK_ROWS = 1 << 16


def _part_starts(state: State, size: int) -> Ints:
    """Every `size`th live arrival number."""
    starts, seen = [], 0
    for rows in state.ledger.hosts.scan():
        starts.append(rows[-seen % size :: size, 0].copy())
        seen += len(rows)
    return np.concatenate(starts)


def rows_by_age(state: State) -> Iterator[IntMatrix]:
    """All live rows, oldest first. One pass deals them into parts of a temporary file."""
    if not state.count:
        return
    state.settle()
    tree, row_bytes = state.tree, 8 * state.tree.width
    size = max(_PART_BYTES // row_bytes, 1)
    starts = _part_starts(state, size)
    filled = np.arange(len(starts)) * size
    with (
        explained("write a temporary file in", Path(tempfile.gettempdir())),
        tempfile.SpooledTemporaryFile(2 * _PART_BYTES) as spool,
    ):
        if state.count * row_bytes > 2 * _PART_BYTES:
            spool.rollover()
        for rows, _ in scan(tree, all_nodes(tree)):
            parts = (np.searchsorted(starts, rows[:, 0], "right") - 1).astype(
                np.min_scalar_type(len(starts))
            )
            rows, counts = rows.take(np.argsort(parts, kind="stable"), axis=0), np.bincount(parts)
            for part, piece in enumerate(np.split(rows, np.cumsum(counts)[:-1])):
                if len(piece):
                    spool.seek(filled[part] * row_bytes)
                    spool.write(piece.data)
                    filled[part] += len(piece)
        spool.seek(0)
        while data := spool.read(size * row_bytes):
            rows = np.frombuffer(data, np.int64).reshape(-1, tree.width)
            order = np.argsort(rows[:, 0])
            for start in range(0, len(rows), _BLOCK_ROWS):
                yield rows.take(order[start : start + _BLOCK_ROWS], axis=0)


def rebuild(state: State, path: Path) -> None:
    """Write the live points alone into a new generation, under the same arrival numbers."""
    new = checkpoint.start(path, state.resources)
    with closing(new.pages.database), ExitStack() as ending:
        ending.callback(new.pages.discard)
        new.apply(Change(state.facts.plain()))
        unsaved = 0
        for rows in rows_by_age(state):
            arrivals = rows[:, 0].copy()
            labels = state.ledger.labels_of(arrivals)
            texts = state.ledger.texts_of(arrivals, labels)
            new.apply(Change({}, None, arrivals, state.tree.points_of(rows), labels, texts))
            files.step("rows rebuilt")
            if (unsaved := unsaved + rows.nbytes) > new.resources.log_bytes or new.crowded:
                checkpoint.save(new).close()
                unsaved = 0
        new.version = state.version
        checkpoint.save(new).close()


def duplicate(state: State, path: Path) -> None:
    """Write a forked state into a new generation page for page, verifying each. The fork moves
    there too, and is good for nothing more."""
    pages = state.pages
    numbers = np.sort(state.page_numbers())
    with closing(Database.open(path, create=True)) as database, ExitStack() as ending:
        ending.callback(pages.discard)
        for start in range(0, len(numbers), 4096):
            part = numbers[start : start + 4096].tolist()
            database.write({number: sealed(number, pages.get(number)) for number in part})
            files.step("pages copied")
        pages.close()
        pages.database, pages.writable, pages.unwritten, pages.written = database, True, {}, []
        state.held = numbers
        if state.facts.schema is not None:
            state.updater.thrifty = False
            state.updater.catch_up()
        checkpoint.save(state).close()
