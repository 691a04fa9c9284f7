"""An open store apart from its writes: taking turns, reading, checking, copying and closing."""

import os
import threading
import weakref
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Self

from ctstore.engine.check import check
from ctstore.engine.copying import duplicate
from ctstore.engine.reader import Reader
from ctstore.engine.state import State
from ctstore.engine.writer import Writer
from ctstore.errors import DataError, StoreError, UsageError
from ctstore.storage.files import damage
from ctstore.storage.folder import Folder, WriterLock
from ctstore.store.info import describe
from ctstore.store.questions import Questions
from ctstore.store.singles import Singles
from ctstore.store.snapshot import Snapshot
from ctstore.store.view import StateView, View


def _close_dropped(handle: Reader | Writer, process: int) -> None:
    if process == os.getpid():
        handle.close(tidy=False)


class Handle(Questions):
    def __init__(self, handle: Reader | Writer) -> None:
        self._handle, self.path = handle, handle.folder.path
        self.readonly = isinstance(handle, Reader)
        self._lock, self._process, self._closed = threading.RLock(), os.getpid(), False
        self._singles: Singles | None = None
        self._on_drop = weakref.finalize(self, _close_dropped, handle, self._process)
        self._on_drop.atexit = False  # another thread may be using it still

    @abstractmethod
    def _apply_singles(self) -> None: ...

    def __repr__(self) -> str:
        return f"<ctstore.Store {str(self.path)!r}{' closed' if self._closed else ''}>"

    @property
    def _writer(self) -> Writer:
        if not isinstance(self._handle, Writer):
            raise StoreError(f"{self.path} was opened with readonly=True")
        return self._handle

    @contextmanager
    def _turn(self) -> Iterator[None]:
        if self._process != os.getpid():
            if not self.readonly:
                raise StoreError("a writer does not survive a fork: open the store in this process")
            self._process, self._lock = os.getpid(), threading.RLock()
        with self._lock:
            if self._closed:
                raise StoreError(f"{self.path} is closed")
            self._apply_singles()
            yield

    @contextmanager
    def _state(self) -> Iterator[State]:
        with self._turn(), self._handle.use() as state:
            yield state

    @contextmanager
    def _view(self) -> Iterator[View]:
        with self._state() as state:
            yield StateView(state)

    @contextmanager
    def _lasting_view(self) -> Iterator[View]:
        with self._turn():
            state = self._handle.fork()
        try:
            yield StateView(state)
        finally:
            state.pages.close()

    def snapshot(self) -> Snapshot:
        """The present state, for several questions. Close it, or use it in a `with`."""
        with self._turn():
            return Snapshot(self._handle.fork())

    @property
    def version(self) -> int:
        """A number that rises with every commit."""
        with self._state() as state:
            return state.version

    @property
    def sources(self) -> Mapping[str, Mapping[str, Any]]:
        """How far each named input has got."""
        with self._state() as state:
            return dict(state.facts.sources)

    def info(self) -> dict[str, Any]:
        """Counts, settings, sizes, sources and the tree's shape."""
        with self._state() as state:
            return describe(state, self.path)

    def check(self) -> None:
        """Verify every checksum, invariant, weight, bound and index, or raise DamageError."""
        with self._turn():
            if isinstance(self._handle, Reader):
                self._handle.close()  # what it has read already may have changed on disk since
            with self._handle.use() as state:
                check(state)
            if isinstance(self._handle, Writer):  # and now the state that a crash would leave
                reader = Reader(self._handle.folder, state.resources)
                with closing(reader), reader.use() as stored:
                    if stored.version != state.version and not self._handle.in_batch:
                        raise damage(f"{self.path} does not hold the commits that were made")
                    check(stored)

    def backup(self, destination: str | os.PathLike[str]) -> None:
        """Copy the present state to a new store. The writer carries on meanwhile."""
        folder = Folder(destination)
        if not folder.exists():
            with self._turn():
                state = self._handle.fork()
            with closing(state.pages), closing(WriterLock(folder.path, wait=False)):
                if not folder.exists():
                    folder.add_generation(lambda path: duplicate(state, path))
                    return
        raise StoreError(f"{folder.path} is a store already: back up to a new path")

    def compact(self) -> None:
        """Rewrite the store with only its live points, and give the rest of its room back."""
        with self._turn():
            if self._writer.in_batch:
                raise UsageError("a store cannot be compacted inside a batch")
            self._writer.compact()

    def hurry(self) -> None:
        """Abandon upkeep, now and at `close`, so that the program can stop soon. Nothing is lost.

        A signal handler or another thread may call this. Writes still work, but memory and the
        log grow without limit until the store is opened again.
        """
        if isinstance(self._handle, Writer):
            self._handle.hurry()

    def close(self) -> None:
        self._close(tidy=True)

    def _close(self, tidy: bool, failed: bool = False) -> None:
        if self._process == os.getpid():
            with self._lock:
                self._closed, self._singles = True, None
                if failed and isinstance(self._handle, Writer):
                    self._handle.unmake_if_blank()
                self._handle.close(tidy)
                self._on_drop.detach()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *error: object) -> None:
        failed = kind is not None and issubclass(kind, Exception)  # Ctrl-C faults no setting
        self._close(tidy=kind is None or issubclass(kind, DataError), failed=failed)

    def __reduce__(self) -> Any:
        raise StoreError("an open store cannot be pickled: pass its path, and open it there")
