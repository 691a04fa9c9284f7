"""Vets the pages that LMDB follows blindly: meta, branch and leaf pages, and its free list.

They have no checksums. A flipped bit there can send LMDB past the end of the file, which is a
signal, or have it write over live pages. They are about 1% of the file, so this is quick enough
for every open, where lmdb.verify, which visits every page, is not.
"""

import os
import struct
from typing import NamedTuple

import numpy as np

from ctstore.arrays import Array, Ints

_META = struct.Struct("=40xIHH32xq4xHH32xqqQ")
_HEADER = 16
_BRANCH, _LEAF, _INTEGER_KEYS, _OVERFLOWS, _NO_ROOT = 1, 2, 8, 1, -1
_MOST_UNWRITTEN = 1 << 17  # pages that one transaction can take and give back
_PAGES_AT_ONCE = 256


class Broken(Exception):
    pass


def _require(holds: object, fault: str = "has a malformed page") -> None:
    if not np.all(holds):  # type: ignore[call-overload]
        raise Broken(fault)


class _Meta(NamedTuple):
    page_bytes: int
    free_flags: int
    free_depth: int
    free_root: int
    flags: int
    depth: int
    root: int
    last_page: int
    transaction: int


def _meta_at(descriptor: int, position: int) -> _Meta:
    data = os.pread(descriptor, _META.size, position)
    _require(len(data) == _META.size, "is cut short")
    return _Meta(*_META.unpack(data))


def vet_header(descriptor: int) -> tuple[_Meta, _Meta]:
    """What LMDB relies on to open the file."""
    size = (first := _meta_at(descriptor, 0)).page_bytes
    _require(size in (4096, 8192, 16384, 32768), "has a malformed header")
    metas = first, _meta_at(descriptor, size)
    newest = max(metas, key=lambda meta: meta.transaction)
    flags = newest.page_bytes, newest.free_flags, newest.flags
    _require(flags == (size, _INTEGER_KEYS, 0), "has a malformed header")
    pages = os.fstat(descriptor).st_size // size
    _require(pages > 1 and 0 < newest.last_page < pages + _MOST_UNWRITTEN, "is cut short")
    return metas


def vet(descriptor: int, transaction: int) -> None:
    """Raise Broken, unless each page is either free or in use once, and every pointer is sound."""
    meta = vet_header(descriptor)[transaction % 2]
    _require(meta.transaction == transaction, "has a malformed header")
    walk = _Walk(descriptor, meta)
    walk.tree(meta.root, meta.depth, lists_free_pages=False)
    walk.tree(meta.free_root, meta.free_depth, lists_free_pages=True)
    _require(walk.claims == meta.last_page - 1 and walk.claimed[2:].all(), "has lost a page")


class _Walk:
    def __init__(self, descriptor: int, meta: _Meta) -> None:
        self.descriptor, self.size = descriptor, meta.page_bytes
        self.written = os.fstat(descriptor).st_size // self.size
        self.claimed, self.claims = np.zeros(meta.last_page + 1, np.bool_), 0

    def _claim(self, pages: Ints, free: bool = False) -> None:
        _require((pages > 1) & (pages < len(self.claimed)))
        _require(free or pages < self.written, "is cut short")
        self.claimed[pages] = True
        self.claims += len(pages)
        _require(self.claims < len(self.claimed))

    def tree(self, root: int, depth: int, lists_free_pages: bool) -> None:
        _require((root == _NO_ROOT) == (depth == 0), "has a malformed header")
        level = np.array([root])
        for height in reversed(range(depth)):
            self._claim(level)
            below = []
            for start in range(0, len(level), _PAGES_AT_ONCE):
                nodes = _Nodes(self, level[start : start + _PAGES_AT_ONCE], is_leaf=height == 0)
                if height:
                    below.append(nodes.value | nodes.flags << 32)
                elif lists_free_pages:
                    self._free_lists(nodes)
                else:
                    _require(nodes.value <= 4096 - _HEADER)
                    self._claim(nodes.overflow_pages(nodes.at[nodes.flags == _OVERFLOWS]))
            level = np.concatenate(below) if below else level

    def _free_lists(self, nodes: "_Nodes") -> None:
        for at, size, flags in zip(nodes.at, nodes.value, nodes.flags, strict=True):
            _require(size % 8 == 0 and 0 < size <= 8 * len(self.claimed))
            data = nodes.words[at + 8 : at + 8 + size // 2].tobytes()
            if flags == _OVERFLOWS:
                first = nodes.overflow_pages(np.array([at]))
                self._claim(first + np.arange((_HEADER + size - 1) // self.size + 1))
                data = os.pread(self.descriptor, size, first[0] * self.size + _HEADER)
            listed = np.frombuffer(data, np.int64)
            _require(0 <= listed[0] < len(listed))
            self._claim(listed[1 : 1 + listed[0]], free=True)


class _Nodes:
    """The entries of some pages. Each is a value (a size, or a child), flags and a key's size,
    then the key, then in a leaf the data or the number of its first overflow page."""

    def __init__(self, walk: _Walk, numbers: Ints, is_leaf: bool) -> None:
        size = walk.size
        data = b"".join([os.pread(walk.descriptor, size, n * size) for n in numbers.tolist()])
        self.words = words = np.frombuffer(data, np.uint16)
        pages = words.reshape(len(numbers), -1)
        kinds, lower, upper = pages[:, 5:8].astype(np.int64).T
        _require((pages.view(np.int64)[:, 0] == numbers) & (kinds == (_BRANCH, _LEAF)[is_leaf]))
        _require((lower > _HEADER) & (lower <= upper) & (upper < size) & (lower % 2 == 0))
        counts = (lower - _HEADER) // 2
        firsts, starts = np.cumsum(counts) - counts, np.arange(len(numbers)) * (size // 2)
        offsets = words[np.repeat(starts + _HEADER // 2 - firsts, counts) + np.arange(counts.sum())]
        _require((offsets % 2 == 0) & (offsets <= size - 8))
        self.at = np.repeat(starts, counts) + offsets // 2
        low, high, self.flags, keys = (words[self.at + i].astype(np.int64) for i in range(4))
        self.value, lengths = low | high << 16, 8 + keys
        if is_leaf:
            _require(self.flags <= _OVERFLOWS)
            lengths += np.where(self.flags, 8, self.value + self.value % 2)
        else:
            keys[firsts[keys[firsts] == 0]] = 8  # a branch's first key may be left out
        _require((keys == 8) & (offsets + lengths <= size))
        _require(np.minimum.reduceat(offsets, firsts) == upper)
        _require(np.add.reduceat(lengths, firsts) == size - upper)

    def overflow_pages(self, at: Array) -> Ints:
        return self.words[at[:, None] + np.arange(8, 12)].view(np.int64).ravel()
