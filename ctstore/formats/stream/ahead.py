"""Run an iterator on a thread, a step ahead of its consumer."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Generic, TypeVar

T = TypeVar("T")
_TICK = 0.05


class Ahead(Generic[T]):
    """Yields the items, None whenever it has waited a moment, and at last raises their error."""

    def __init__(self, items: Iterator[T]) -> None:
        self.closed = False
        self._items = items
        self._queue: Queue[T | BaseException] = Queue(1)
        self._thread = threading.Thread(target=self._run, name="ctstore-reader", daemon=True)

    def __iter__(self) -> Iterator[T | None]:
        self._thread.start()
        while True:
            try:
                item = self._queue.get(timeout=_TICK)
            except Empty:
                yield None
                continue
            if isinstance(item, StopIteration):
                return
            if isinstance(item, BaseException):
                raise item
            yield item

    def close(self) -> None:
        """A thread that is stuck opening a named pipe is left behind."""
        self.closed = True
        with suppress(Empty):
            self._queue.get_nowait()
        if self._thread.is_alive():
            self._thread.join(0.5)

    def _run(self) -> None:
        try:
            while not self.closed:
                self._put(next(self._items))
        except BaseException as error:
            self._put(error)

    def _put(self, item: T | BaseException) -> None:
        while not self.closed:
            with suppress(Full):
                return self._queue.put(item, timeout=_TICK)
        return None
