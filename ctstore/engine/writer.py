"""The one handle that may change a store."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ctstore.engine import checkpoint
from ctstore.engine.airtight import airtight
from ctstore.engine.change import Change, record_of
from ctstore.engine.copying import rebuild
from ctstore.engine.reader import HARMLESS
from ctstore.engine.recovery import recover
from ctstore.engine.state import Resources, State
from ctstore.errors import DamageError, StoreError
from ctstore.settings import Settings
from ctstore.storage.allocator import release_free_memory
from ctstore.storage.encoding import Piece
from ctstore.storage.folder import Folder, WriterLock
from ctstore.storage.log import START, Log
from ctstore.storage.pages import Abandoned

_LEAST_CHURN = 1 << 14  # removals that are worth a checkpoint in any store
_LARGE_STORE = 1 << 22  # points; by then the holes in the heap can outgrow the cache
_IDLE_LOG_BYTES = 1 << 20  # a shorter log costs readers next to nothing


class _Batch:
    def __init__(self) -> None:
        self.changes: list[bytes] = []
        self.size = 0
        self.failed = False


class Writer:
    """After any surprise the state in memory is dropped, and the next call recovers from disk."""

    _log: Log

    def __init__(
        self, folder: Folder, resources: Resources, settings: Settings, wait: bool
    ) -> None:
        """Open a store, or make one with `settings`."""
        self.folder, self.resources = folder, resources
        self._state: State | None = None
        self._batch: _Batch | None = None
        self._in_use = self._hurried = False
        self._behind = False  # upkeep has failed, and must succeed before the log grows
        folder.exists()  # refuses a stranger's folder before a lock file goes in it
        self._lock = WriterLock(folder.path, wait)
        try:
            self._blank = not folder.exists()  # made here, and never written to
            if self._blank:
                folder.add_generation(lambda path: self._create(path, settings))
        except BaseException:
            self._lock.close()
            raise

    def _create(self, path: Path, settings: Settings) -> None:
        state = checkpoint.start(path, self.resources)
        state.facts.settings = settings
        with closing(state.pages.database):
            checkpoint.save(state).close()

    def _forget(self) -> None:
        if self._batch is not None:
            self._batch.failed = True
        if self._state is not None:
            state, self._state = self._state, None
            state.pages.discard()
            self._log.close()
            state.pages.database.close()

    @contextmanager
    def use(self) -> Iterator[State]:
        self._refuse_failed_batch()
        if self._state is None:
            self._lock.confirm()
            self._state, self._log = recover(self.folder, self.resources)
        state, nested, self._in_use = self._state, self._in_use, True
        try:
            yield state
            state.pages.close()
        except GeneratorExit:  # an interrupt fell outside the block, and this may be much later
            raise
        except HARMLESS:
            state.pages.close()
            raise
        except BaseException:
            self._forget()
            raise
        finally:
            self._in_use = nested

    def fork(self) -> State:
        """The present state, for as long as the caller keeps its transaction open."""
        with self.use() as state:
            other = state.fork()
            state.pages.close()
            other.pages.reading = state.pages.database.read()
            return other

    def commit(self, state: State, change: Change) -> None:
        """Make a change durable, unless a batch is open, and apply it. Call this within `use`."""
        batch = self._batch
        if batch is None:
            if self._behind:
                self._tidy(state)
            self._append(state, record_of(1, change.encoded()), change)
            return
        if batch.size <= self.resources.log_bytes:
            batch.changes.append(b"".join(change.encoded()))
            batch.size += len(batch.changes[-1])
        else:  # too large for the log, so a checkpoint will commit it
            batch.changes.clear()
        state.apply(change)
        if state.crowded:
            state.flush()

    def _append(self, state: State, record: list[Piece], unapplied: Change | None = None) -> None:
        """Once the log has the changes they are stored, so want of room is the next call's news."""
        self._lock.confirm()
        self._blank = False
        logging = self._log.begin(record)
        try:
            try:
                if unapplied is not None:
                    state.apply(unapplied)  # any pages that it writes are strays until a checkpoint
            finally:
                logging.finish()
            if self._needs_checkpoint(state):
                self._tidy(state)
            state.pages.close()
        except (StoreError, MemoryError) as error:
            if logging.due:
                raise
            if isinstance(error, DamageError):
                raise DamageError(f"{error} (this change is in its log)") from error
            self._behind = True
            self._forget()

    def _needs_checkpoint(self, state: State) -> bool:
        """A checkpoint bounds the log, the changes in memory and the room that deletes waste."""
        return (
            self._log.end > self.resources.log_bytes
            or state.removed > state.count // 4 + _LEAST_CHURN
            or state.crowded
        )

    def _checkpoint(self, state: State, abandonable: bool = False) -> None:
        self._lock.confirm()
        old, self._log = self._log, checkpoint.save(state, abandonable)
        self._behind = False
        old.close()
        if state.count > _LARGE_STORE:
            release_free_memory()

    def _tidy(self, state: State) -> None:
        """A checkpoint of what the log has already, which `hurry` may call off."""
        if not self._hurried:
            with suppress(Abandoned):
                self._checkpoint(state, abandonable=True)

    def hurry(self) -> None:
        """Stop all upkeep, for good. It takes no lock, so a signal handler may call it."""
        self._hurried, state = True, self._state
        if state is not None and hasattr(state, "ledger"):
            state.pages.writable = False  # new pages stay in memory, as a reader's do

    def idle(self) -> None:
        with self.use() as state:
            if self._batch is None and self._log.end > _IDLE_LOG_BYTES + state.count:
                self._tidy(state)

    @property
    def in_batch(self) -> bool:
        return self._batch is not None

    def _refuse_failed_batch(self) -> None:
        if self._batch is not None and self._batch.failed:
            raise StoreError("an error inside this batch has undone all of it")

    @airtight
    def batch(self) -> Iterator[None]:
        """Changes within commit together at the end of the outermost batch, or not at all."""
        outer = self._batch
        batch = self._batch = outer or _Batch()
        try:
            yield
            self._refuse_failed_batch()
            if outer is None and batch.size:
                with self.use() as state:
                    self._commit_batch(state, batch)
        except BaseException:
            self._forget()
            raise
        finally:
            self._batch = outer

    def _commit_batch(self, state: State, batch: _Batch) -> None:
        if self._behind or self._log.end + batch.size > self.resources.log_bytes:
            self._blank = False
            self._checkpoint(state)
        else:
            self._append(state, record_of(len(batch.changes), batch.changes))

    def compact(self) -> None:
        with self.use() as state:
            self._lock.confirm()
            self.folder.add_generation(lambda path: rebuild(state, path))
            self._behind = False
            self._forget()
        self.folder.drop_other_generations()

    def unmake_if_blank(self) -> None:
        """A first run that stored nothing should not leave a store with its settings fixed."""
        if self._blank:
            self._blank = False
            self._forget()
            with suppress(StoreError, OSError):  # an empty store is no loss
                self._lock.confirm()
                self.folder.unmake()
                if self._lock.made_folder:
                    self.folder.path.rmdir()

    def close(self, tidy: bool = True) -> None:
        """With `tidy`, try to leave an empty log. Everything is durable either way."""
        # A signal handler may close the store while the state is half changed.
        at_rest = self._state is not None and self._batch is None and not self._in_use
        try:
            if tidy and at_rest and self._log.end > START:
                with self.use() as state:
                    self._tidy(state)
        except DamageError:
            raise
        except (StoreError, MemoryError):
            pass
        finally:
            self._blank = False
            try:
                self._forget()
            finally:
                self._lock.close()
