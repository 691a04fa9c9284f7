"""One state of a store, held still."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from ctstore.engine.state import State
from ctstore.errors import StoreError
from ctstore.store.questions import Questions
from ctstore.store.view import StateView, View


class Snapshot(Questions):
    """Until it is closed, the store cannot reuse the room of what has been deleted since."""

    def __init__(self, state: State) -> None:
        self._state, self._process, self._lock = state, os.getpid(), threading.RLock()
        self._closed, self._loops = False, 0

    def _refuse_if_closed(self) -> None:
        if self._process != os.getpid():
            raise StoreError("a snapshot does not survive a fork: take another in this process")
        if self._closed:
            raise StoreError("this snapshot is closed")

    @contextmanager
    def _view(self) -> Iterator[View]:
        self._refuse_if_closed()
        with self._lock:
            self._refuse_if_closed()
            yield StateView(self._state)

    @contextmanager
    def _lasting_view(self) -> Iterator[View]:
        """It has a cache of its own, so that a paused loop holds up no other thread."""
        with self._view():
            state = self._state.fork()
            state.pages.reading = self._state.pages.reading
            self._loops += 1
        try:
            yield StateView(state)
        finally:
            self._release(loops=1)

    def _release(self, loops: int) -> None:
        if self._process == os.getpid():
            with self._lock:
                self._loops -= loops
                if self._closed and not self._loops:
                    self._state.pages.close()

    def close(self) -> None:
        """A loop over its points that has begun may still finish."""
        self._closed = True
        self._release(loops=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
