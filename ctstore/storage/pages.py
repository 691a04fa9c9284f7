"""Numbered pages that never change once written.

Since nothing is overwritten, pages can be written at any time and in any number of
transactions. They become part of the store when a checkpoint's catalog names them.
"""

from typing import Any

import numpy as np

from ctstore.arrays import Array, Ints
from ctstore.jit.threads import Errand
from ctstore.storage import files
from ctstore.storage.database import Database, Reading, sealed
from ctstore.storage.files import damage

PAGE_BYTES = 4072
_PAGES_A_COMMIT = 2048  # LMDB holds a transaction's pages in private memory


class Abandoned(Exception):
    """Upkeep has been called off. Pages that it wrote are dropped by the next checkpoint."""


class _Parcel(Errand):
    """Pages on their way to disk."""

    def __init__(self, database: Database, pages: dict[int, bytes]) -> None:
        super().__init__(lambda: database.write(pages))
        self.pages = pages


def spans(firsts: Ints, counts: Array) -> Ints:
    """Each first number and those after it, `count` in all, end to end."""
    ends = np.cumsum(counts, dtype=np.int64)
    offsets: Ints = np.repeat(firsts - ends + counts, counts)
    return offsets + np.arange(len(offsets))


def page_count(size: Any) -> Any:
    return -(-size // PAGE_BYTES)


class Pages:
    """A handle's view of the pages. A reader's own pages stay in memory."""

    def __init__(
        self, database: Database, next_page: int, writable: bool, reading: Reading | None = None
    ) -> None:
        self.database, self.next_page, self.writable = database, next_page, writable
        self.unwritten: dict[int, bytes] = {}
        self._parcel: _Parcel | None = None
        self.abandonable = False  # if so, ceasing to be writable raises Abandoned
        self.written: list[range] = []  # since the last checkpoint
        self.reading = reading  # a writer's opens on demand

    def __deepcopy__(self, memo: object) -> "Pages":
        """A read-only copy, which has yet to be given a transaction."""
        other = Pages(self.database, self.next_page, writable=False)
        other.unwritten = (self._parcel.pages if self._parcel else {}) | self.unwritten
        return other

    def close(self) -> None:
        """End the read transaction, and wait for the pages on their way to disk."""
        reading, self.reading = self.reading, None
        if reading is not None:
            reading.close()
        if self._parcel is not None:
            self._parcel.finish()
            self._parcel = None
            files.step("pages written")

    def discard(self) -> None:
        """Close, and write nothing more."""
        if self._parcel is not None:
            self._parcel.cancel()
        self._parcel, self.writable = None, False
        self.close()

    def transaction(self) -> Reading:
        if self.reading is None:
            self.reading = self.database.read()
        return self.reading

    def get(self, number: int) -> memoryview:
        if page := self.unwritten.get(number) or (self._parcel and self._parcel.pages.get(number)):
            return memoryview(page)[:-4]
        return (self.reading or self.transaction()).get(number)

    def read_into(self, first: int, count: int, target: memoryview) -> None:
        for i in range(count):
            page, start = self.get(first + i), i * PAGE_BYTES
            if start + len(page) > len(target):
                raise damage(f"page {first + i} is too long")
            target[start : start + len(page)] = page

    def read(self, first: int, size: int) -> bytearray:
        data = bytearray(size)
        self.read_into(first, page_count(size), memoryview(data))
        return data

    def _between_runs(self) -> None:
        if self.abandonable and not self.writable:
            raise Abandoned

    def align(self, multiple: int) -> int:
        """Begin a run of writes with counts. Such a run is never abandoned half way."""
        self._between_runs()
        self.next_page = -(-self.next_page // multiple) * multiple
        return self.next_page

    def write(self, data: bytes | memoryview, count: int | None = None) -> int:
        """Store bytes in consecutive pages, `count` if given, and return the first's number."""
        if count is None:
            self._between_runs()
        first, view = self.next_page, memoryview(data)
        self.next_page += page_count(len(view)) if count is None else count
        for i, number in enumerate(range(first, self.next_page)):
            self.unwritten[number] = sealed(number, view[i * PAGE_BYTES : (i + 1) * PAGE_BYTES])
            if len(self.unwritten) >= _PAGES_A_COMMIT and self.writable:
                self._send()
        if self.written and self.written[-1].stop == first:
            self.written[-1] = range(self.written[-1].start, self.next_page)
        else:
            self.written.append(range(first, self.next_page))
        return first

    def _send(self) -> None:
        """Commit the unwritten pages on another thread, while this one makes more."""
        self.close()
        self._parcel, self.unwritten = _Parcel(self.database, self.unwritten), {}
        self._parcel.start()
