"""The one handle that may change a store."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from ctstore.engine import checkpoint
from ctstore.engine.change import Change, joined
from ctstore.engine.copying import rebuild
from ctstore.engine.reader import HARMLESS, replay
from ctstore.engine.state import Resources, State
from ctstore.errors import StoreError
from ctstore.settings import Settings
from ctstore.storage import files
from ctstore.storage.database import Database
from ctstore.storage.files import damage, explained
from ctstore.storage.folder import Folder, WriterLock
from ctstore.storage.log import START, Log
from ctstore.storage.pages import Pages

_LEAST_CHURN = 1 << 14  # removals that are worth a checkpoint in any store
_IDLE_LOG_BYTES = 1 << 20  # a shorter log costs readers next to nothing


class _Batch:
    def __init__(self) -> None:
        self.changes: list[bytes] = []
        self.size = 0
        self.failed = False


class Writer:
    """After any surprise the state in memory is dropped, and the next call recovers from disk."""

    _database: Database
    _log: Log

    def __init__(
        self, folder: Folder, resources: Resources, settings: Settings, wait: bool
    ) -> None:
        """Open a store, or make one with `settings`."""
        self.folder, self.resources = folder, resources
        self._state: State | None = None
        self._batch: _Batch | None = None
        folder.exists()  # refuses a stranger's folder before a lock file goes in it
        self._lock = WriterLock(folder.path, wait)
        try:
            self.created = not folder.exists()
            if self.created:
                folder.add_generation(lambda path: self._create(path, settings))
            folder.drop_other_generations()
        except BaseException:
            self._lock.close()
            raise

    def _create(self, path: Path, settings: Settings) -> None:
        state = checkpoint.start(path, self.resources)
        state.facts.settings = settings
        with closing(state.pages.database):
            checkpoint.save(state).close()

    def _recover(self) -> State:
        with ExitStack() as undo, explained("open", self.folder.path):
            try:
                database = undo.enter_context(closing(Database.open(self.folder.current())))
                with closing(database.read()) as reading:
                    root = checkpoint.read_root(reading)
                    strays = reading.numbers(root.next_page)
                log = undo.enter_context(closing(Log(database.path, root.epoch, "r+b")))
            except FileNotFoundError as error:
                raise damage(f"{error.filename} is missing") from None
            if strays:
                database.write({}, strays)
            files.step("strays dropped")
            pages = Pages(database, root.next_page, True)
            undo.callback(pages.close)
            state = checkpoint.load(pages, root, self.resources)
            replay(log, state)
            files.step("log replayed")
            log.seal()
            checkpoint.drop_other_logs(log)
            undo.pop_all()
        self._database, self._log = database, log
        return state

    def _forget(self) -> None:
        if self._batch is not None:
            self._batch.failed = True
        if self._state is not None:
            state, self._state = self._state, None
            with closing(self._database), closing(self._log):
                state.pages.close()

    @contextmanager
    def use(self) -> Iterator[State]:
        self._refuse_failed_batch()
        if self._state is None:
            self._state = self._recover()
        state = self._state
        try:
            with closing(state.pages):
                yield state
        except HARMLESS:
            raise
        except BaseException:
            self._forget()
            raise

    def fork(self) -> State:
        """The present state, for as long as the caller keeps its transaction open."""
        with self.use() as state:
            other = state.fork()
            other.pages.reading = self._database.read()
            return other

    def commit(self, state: State, change: Change) -> None:
        """Make a change durable, unless a batch is open, and apply it. Call this within `use`."""
        batch = self._batch
        if batch is None:
            self._log.append(joined([change.encoded()]))
        elif batch.size <= self.resources.log_bytes:
            batch.changes.append(change.encoded())
            batch.size += len(batch.changes[-1])
        else:  # too large for the log, so a checkpoint will commit it
            batch.changes.clear()
        state.apply(change)
        if batch is None:
            self._keep_up(state)
        elif state.crowded:
            state.flush()

    def _keep_up(self, state: State) -> None:
        """A checkpoint bounds the log, the changes in memory and the room that deletes waste."""
        if (
            self._log.end > self.resources.log_bytes
            or state.removed > state.count // 4 + _LEAST_CHURN
            or state.crowded
        ):
            self._checkpoint(state)

    def _checkpoint(self, state: State) -> None:
        log = checkpoint.save(state)
        self._log.close()
        self._log = log

    def idle(self) -> None:
        with self.use() as state:
            if self._batch is None and self._log.end > _IDLE_LOG_BYTES + state.count:
                self._checkpoint(state)

    @property
    def in_batch(self) -> bool:
        return self._batch is not None

    def _refuse_failed_batch(self) -> None:
        if self._batch is not None and self._batch.failed:
            raise StoreError("an error inside this batch has undone all of it")

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Changes within commit together at the end of the outermost batch, or not at all."""
        outer = self._batch
        batch = self._batch = outer or _Batch()
        try:
            yield
            self._refuse_failed_batch()
        except BaseException:
            self._forget()
            raise
        finally:
            self._batch = outer
        if outer is None and batch.size:
            with self.use() as state:
                if self._log.end + batch.size > self.resources.log_bytes:
                    self._checkpoint(state)
                else:
                    self._log.append(joined(batch.changes))
                    self._keep_up(state)

    def compact(self) -> None:
        with self.use() as state:
            try:
                self.folder.add_generation(lambda path: rebuild(state, path))
            finally:
                self._forget()
        self.folder.drop_other_generations()

    def close(self, tidy: bool = True) -> None:
        """With `tidy`, leave an empty log. Everything is durable either way."""
        try:
            if tidy and self._state is not None and self._batch is None and self._log.end > START:
                with self.use() as state:
                    self._checkpoint(state)
        finally:
            self._forget()
            self._lock.close()
