"""Saving a state, and finding it again.

Page 0 names the checkpoint's catalog and its log. Setting it is the one atomic step: before it
the old checkpoint and log stand, and any newer pages are strays that the next writer drops.
"""

import copy
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np

from ctstore.arrays import Ints
from ctstore.engine.state import Resources, State
from ctstore.errors import StoreError
from ctstore.storage import files
from ctstore.storage.database import Database, Reading
from ctstore.storage.encoding import decode, encode
from ctstore.storage.files import explained
from ctstore.storage.log import Log
from ctstore.storage.pages import Abandoned, Pages, page_count


class Root(NamedTuple):
    epoch: int
    first: int  # the catalog's first page; its large arrays come first,
    names: int  # then, from this page, the msgpack that names them
    size: int

    @property
    def next_page(self) -> int:
        return int(self.names + page_count(self.size))


def read_root(reading: Reading) -> Root:
    return Root(*msgpack.unpackb(reading.get(0)))


def pages_in_use(state: State, root: Root) -> Ints:
    return np.sort(np.r_[state.page_numbers(), root.first : root.next_page])


def start(path: Path, resources: Resources) -> State:
    """An empty state over a new database, which the caller must close."""
    return State(Pages(Database.open(path, create=True), 1, True), resources)


def load(pages: Pages, root: Root, resources: Resources) -> State:
    state = State(pages, resources)
    state.load(decode(pages.read(root.names, root.size), pages))
    state.epoch = root.epoch
    if pages.writable:
        state.held = pages_in_use(state, root)
    return state


def _flush_or_abandon(state: State) -> None:
    """The tree and the tables are whole between runs of pages. The texts are not."""
    pages = state.pages
    state.settle()
    texts = copy.deepcopy(state.ledger.texts, {id(pages): pages})
    pages.abandonable = True
    try:
        state.flush()
    except Abandoned:
        state.ledger.texts = texts
        raise
    finally:
        pages.abandonable = False


def save(state: State, abandonable: bool = False) -> Log:
    """Make `state` the checkpoint, and return its empty log. On an error the old one stands.

    After Abandoned, and only then, the state is still good.
    """
    pages, database = state.pages, state.pages.database
    if abandonable and state.facts.schema is not None:
        _flush_or_abandon(state)
    else:
        state.flush()
    files.step("state flushed")
    first, catalog = pages.next_page, encode(state.catalog(), pages)
    root = Root(state.epoch + 1, first, pages.write(catalog), len(catalog))
    used = pages_in_use(state, root)
    known = np.concatenate([state.held, *(np.arange(r.start, r.stop) for r in pages.written)])
    pages.close()
    log = Log.create(database.path, root.epoch)
    try:
        files.step("log created")
        unused = np.setdiff1d(known, used, assume_unique=True).tolist()
        database.write(pages.unwritten, unused, msgpack.packb(root))
        files.step("checkpoint committed")
        with suppress(StoreError):  # the checkpoint stands, and the rest only frees room
            # LMDB reuses a freed page only after one more commit.
            database.write({}, root=msgpack.packb(root))
            files.step("checkpoint repeated")
            drop_other_logs(log)
    except BaseException:
        log.close()
        raise
    pages.unwritten, pages.written = {}, []
    state.epoch, state.held, state.removed = root.epoch, used, 0
    return log


def drop_other_logs(log: Log) -> None:
    with explained("write", log.path.parent):
        for path in set(log.path.parent.glob("log-*")) - {log.path}:
            path.unlink()
