"""The cache: one array of rows, shared by fresh points and by frames that hold stored pages.

Fresh rows take slots from the bottom up, and push frames out as they grow. A `spot` is a row's
index in the array. A stored row keeps its spot only until the next eviction.
"""

from typing import Any

import numpy as np

from ctstore.arrays import Int32s, IntMatrix, Ints, grown
from ctstore.jit import Struct, callback, helper, inline, kernel
from ctstore.jit.intmap import ABSENT, IntMap, discard, get, put
from ctstore.jit.stack import Stack, append, take
from ctstore.storage.pages import PAGE_BYTES, Pages

NONE = -1


def _page_shape(row_bytes: int) -> tuple[int, int]:
    """The rows in a page and the LMDB values that it spans, wasting under a tenth."""
    span = -(-row_bytes // PAGE_BYTES)
    while span * PAGE_BYTES % row_bytes > span * PAGE_BYTES / 10:
        span += 1
    return span * PAGE_BYTES // row_bytes, span


class Arena(Struct):
    rows: IntMatrix
    links: Int32s  # chains fresh slots, both a bucket's and the free ones
    free: int
    top: int  # slots below this have been handed out
    room: int  # frames start at or above this row
    used: int

    page_rows: int
    frames: IntMap  # page -> frame
    frame_pages: Ints
    frame_ticks: Ints  # when each was last wanted
    tick: int
    spare: Stack
    missing: Stack  # pairs of page and frame
    evictions: int

    def __init__(self, width: int, budget: int, largest_bucket: int, pages: Pages | None) -> None:
        self.pages = pages
        self.page_rows, self.span = _page_shape(8 * width)
        self.least_frames = 4 * (largest_bucket // self.page_rows + 16) if pages else 0
        self.frames, self.spare, self.missing = IntMap(), Stack(), Stack()
        self.free = NONE
        self.rows, self.links = np.empty((0, width), np.int64), np.empty(0, np.int32)
        self.frame_pages = self.frame_ticks = np.empty(0, np.int64)
        self._resize(max(budget // (8 * width + 4) // self.page_rows, 2 * self.least_frames))

    def _resize(self, frames: int) -> None:
        self._evict(np.arange(len(self.frame_pages)))
        rows = np.empty((frames * self.page_rows, self.rows.shape[1]), np.int64)
        rows[: self.top] = self.rows[: self.top]
        self.rows, self.links = rows, grown(self.links[: self.top], len(rows))
        self.frame_pages = np.full(frames, NONE)
        self.frame_ticks = np.zeros(frames, np.int64)

    def __getstate__(self) -> dict[str, Any]:
        """A copy has the fresh rows, and starts with no frames."""
        state = super().__getstate__()
        state.update(rows=self.rows[: self.top], links=self.links[: self.top], frames=IntMap())
        return state | {"frame_pages": np.full(len(self.frame_pages), NONE)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._resize(len(self.frame_pages))

    def _evict(self, frames: Ints) -> None:
        held = frames[self.frame_pages[frames] != NONE]
        if len(held):
            _forget(self.frames, self.frame_pages[held])
            self.frame_pages[held] = NONE
            self.evictions += 1
        self.spare.size = 0

    def reclaim(self) -> None:
        """Give the fresh slots back to the frames, once none is in use."""
        if self.used == 0:
            self.free, self.top, self.room = NONE, 0, 0

    @callback
    def claim_rows(self, count: int) -> None:
        first = -(-(self.top + count) // self.page_rows)
        if first + self.least_frames > len(self.frame_pages):
            self._resize((first + self.least_frames) * 5 // 4)
        total = len(self.frame_pages)
        first = min(first + total // 32, total - self.least_frames)
        self._evict(np.arange(self.room // self.page_rows, first))
        self.room = first * self.page_rows

    @callback
    def find_frames(self, _: int) -> None:
        """Make an eighth of the frames spare: empty ones first, then the least recently used."""
        frames = np.arange(len(self.frame_pages) - 1, self.room // self.page_rows - 1, -1)
        count = max(len(frames) // 8, 1)
        ticks = self.frame_ticks[frames]
        empty = frames[(self.frame_pages[frames] == NONE) & (ticks != self.tick)]
        chosen = empty[:count] if len(empty) else frames[np.argpartition(ticks, count - 1)[:count]]
        self._evict(chosen)
        self.spare.items, self.spare.size = chosen[::-1].copy(), len(chosen)

    @callback
    def load_missing(self, _: int) -> None:
        assert self.pages is not None
        memory, size = self.rows.data.cast("B"), self.page_rows * self.rows.strides[0]
        pairs = iter(self.missing.items[: self.missing.size].tolist())
        for page, frame in zip(pairs, pairs, strict=True):
            self.pages.read_into(page * self.span, self.span, memory[frame * size :][:size])


@kernel
def _forget(frames: IntMap, pages: Ints) -> None:
    for i in range(len(pages)):
        discard(frames, pages[i])


@inline
def reserve_slots(arena: Arena, count: int) -> None:
    """Make room for `count` more fresh rows. This may evict, and may move `rows`."""
    if arena.used + count > arena.room:
        arena.claim_rows(arena.used + count - arena.top)


@inline
def new_slot(arena: Arena) -> int:
    slot = arena.free
    if slot == NONE:
        slot = arena.top
        arena.top += 1
    else:
        arena.free = arena.links[slot]
    arena.used += 1
    return slot


@inline
def free_slot(arena: Arena, slot: int) -> None:
    arena.links[slot] = arena.free
    arena.free = slot
    arena.used -= 1


@helper
def list_stored(arena: Arena, start: int, count: int, spots: Stack) -> None:
    """Load a run of stored rows and append their spots."""
    first, last = start // arena.page_rows, (start + count - 1) // arena.page_rows
    missing = arena.missing
    missing.size = 0
    arena.tick += 1
    for page in range(first, last + 1):
        frame = get(arena.frames, page)
        if frame == ABSENT:
            if arena.spare.size == 0:
                arena.find_frames(0)
            frame = take(arena.spare)
            append(missing, page)
            append(missing, frame)
        arena.frame_ticks[frame] = arena.tick
        low = page * arena.page_rows
        for row in range(max(start, low), min(start + count, low + arena.page_rows)):
            append(spots, frame * arena.page_rows + row - low)
    if missing.size:
        arena.load_missing(0)  # a page is registered only once it has passed its checksum
        for i in range(0, missing.size, 2):
            put(arena.frames, missing.items[i], missing.items[i + 1])
            arena.frame_pages[missing.items[i + 1]] = missing.items[i]
