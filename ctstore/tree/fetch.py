"""Copies rows out of buckets."""

from collections.abc import Iterator

import numpy as np

from ctstore.arrays import IntMatrix, Ints
from ctstore.errors import DamageError
from ctstore.jit import kernel
from ctstore.jit.intmap import ABSENT, IntMap, get
from ctstore.jit.stack import Stack
from ctstore.tree.buckets import copy_row, list_bucket
from ctstore.tree.layout import FREE, Tree

_CHUNK_WORDS = 1 << 20


def fetch(tree: Tree, arrivals: Ints, hosts: Ints) -> IntMatrix:
    """The rows of distinct live points, given the nodes that hold them."""
    rows = np.empty((len(arrivals), tree.width), np.int64)
    if _pick_out(tree, np.unique(hosts), IntMap(arrivals), Stack(), rows) != len(rows):
        raise DamageError("the store is damaged: a point is not in the bucket that its index names")
    return rows


def all_nodes(tree: Tree) -> Ints:
    return np.flatnonzero(tree.nodes["kind"][: tree.node_top] != FREE)


def scan(tree: Tree, nodes: Ints) -> Iterator[tuple[IntMatrix, Ints]]:
    """The live rows of these nodes' buckets and the host of each, a chunk at a time."""
    counts = (tree.nodes["rows"][nodes] - tree.nodes["dead"][nodes]).astype(np.int64)
    chunks = np.cumsum(counts) * tree.width // _CHUNK_WORDS
    cuts = np.flatnonzero(np.diff(chunks)) + 1
    for part, sizes in zip(np.split(nodes, cuts), np.split(counts, cuts), strict=True):
        rows = np.empty((sizes.sum(), tree.width), np.int64)
        if not _copy_out(tree, part, sizes, Stack(), rows):
            raise DamageError("the store is damaged: a bucket's count is wrong")
        yield rows, np.repeat(part, sizes)


@kernel
def _pick_out(tree: Tree, nodes: Ints, wanted: IntMap, spots: Stack, rows: IntMatrix) -> int:
    found = 0
    for n in range(len(nodes)):
        list_bucket(tree, nodes[n], spots)
        for i in range(spots.size):
            row = tree.arena.rows[spots.items[i]]
            at = get(wanted, row[0])
            if at != ABSENT:
                copy_row(row, rows[at])
                found += 1
    return found


@kernel
def _copy_out(tree: Tree, nodes: Ints, sizes: Ints, spots: Stack, rows: IntMatrix) -> bool:
    done = 0
    for n in range(len(nodes)):
        list_bucket(tree, nodes[n], spots)
        if spots.size != sizes[n]:
            return False
        for i in range(spots.size):
            copy_row(tree.arena.rows[spots.items[i]], rows[done + i])
        done += spots.size
    return True
