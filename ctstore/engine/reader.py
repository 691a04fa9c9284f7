"""A handle that follows another's commits, without ever waiting for it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ctstore.engine import checkpoint
from ctstore.engine.change import changes_in
from ctstore.engine.state import Resources, State
from ctstore.errors import DataError, StoreError, UnknownIdError, UsageError
from ctstore.storage.database import Database
from ctstore.storage.files import damage, explained
from ctstore.storage.folder import Folder
from ctstore.storage.log import START, Log
from ctstore.storage.pages import Pages

HARMLESS = (UsageError, DataError, UnknownIdError)  # raised before anything has changed


class Reader:
    def __init__(self, folder: Folder, resources: Resources) -> None:
        self.folder, self.resources = folder, resources
        self._database: Database | None = None
        self._state: State | None = None
        self._replayed = START

    def _open(self, path: Path) -> Database:
        if self._database is None or not self._database.is_at(path):
            self.close()
            self._database = Database.open(path)
        return self._database

    def _catch_up(self) -> State:
        """The newest state, with a transaction open on its pages."""
        gone = None
        while True:
            if not self.folder.exists():
                raise StoreError(f"there is no store at {self.folder.path}")
            path = self.folder.current()
            with explained("read", self.folder.path):
                try:
                    return self._read(self._open(path))
                except FileNotFoundError as error:  # a checkpoint or compaction has just passed
                    if gone == error.filename:
                        raise damage(f"{gone} is missing") from None
                    gone = error.filename
                except StoreError:
                    if self.folder.current() == path:
                        raise

    def _read(self, database: Database) -> State:
        reading = database.read()
        try:
            root = checkpoint.read_root(reading)
            with closing(Log(database.path, root.epoch, "rb")) as log:
                state, self._state = self._state, None  # unless this ends well
                if state is None or state.epoch != root.epoch:
                    del state
                    pages = Pages(database, root.next_page, False, reading)
                    state = checkpoint.load(pages, root, self.resources)
                else:
                    state.pages.reading, log.end = reading, self._replayed
                replay(log, state)
        except BaseException:
            reading.close()
            raise
        self._state, self._replayed = state, log.end
        return state

    @contextmanager
    def use(self) -> Iterator[State]:
        state = self._catch_up()
        try:
            yield state
        except GeneratorExit:  # see Writer.use
            raise
        except BaseException as error:
            if not isinstance(error, HARMLESS):
                self._state = None
            state.pages.close()
            raise
        state.pages.close()

    def fork(self) -> State:
        """The newest state, for as long as the caller keeps its transaction open."""
        with self.use() as state:
            other = state.fork()
            other.pages.reading, state.pages.reading = state.pages.reading, None
            return other

    def close(self, tidy: bool = True) -> None:
        database, self._database, self._state = self._database, None, None
        if database is not None:
            database.close()


def replay(log: Log, state: State) -> None:
    for record in log.records():
        for change in changes_in(record):
            state.apply(change)
