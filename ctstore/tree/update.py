"""Inserts and deletes, in stages: route on all cores, add, then settle the touched buckets."""

from collections.abc import Callable

import numpy as np

from ctstore.arrays import Floats, IntMatrix, Ints
from ctstore.jit import helper, kernel
from ctstore.jit.heap import Heap
from ctstore.jit.stack import take
from ctstore.jit.threads import in_parallel
from ctstore.storage.arena import new_slot, reserve_slots
from ctstore.storage.sorting import in_order
from ctstore.tree.buckets import Reader, coords_of, copy_row, empty_bucket, mark_dead, move_row
from ctstore.tree.bury import bury
from ctstore.tree.index import rebuild
from ctstore.tree.layout import ANNEX, FREE, GHOST, LIVE, NONE, Tree
from ctstore.tree.nodes import crown, detach, enqueue, free_node, new_node, publish, tighten
from ctstore.tree.route import Walk, route
from ctstore.tree.split import Pile, split

_STAGE_WORDS = 1 << 19  # larger stages route against too stale a tree
_GRAIN_WORDS = 1 << 15
_VISITS_A_REBUILD = 32  # for each node
_SETTLE_WORDS = 1 << 20  # rows gone through between returns to Python


class Updater:
    """Changes a tree. A `thrifty` one keeps it searchable without rewriting any stored row:
    dead nodes stay as ghosts, and stored buckets may run over their limits."""

    def __init__(
        self, tree: Tree, threads: int, thrifty: bool, between: Callable[[], None]
    ) -> None:
        self.tree, self.threads, self.thrifty = tree, threads, thrifty
        self.between = between  # called whenever `moves` has grown and memory may be short
        self.pile, self.orphans = Pile(tree), Heap()
        self.stage_rows = max(_STAGE_WORDS // tree.width, 256)
        self._visits = 0

    def insert(self, rows: IntMatrix) -> None:
        done = 0
        while done < len(rows):
            size = min(max(len(self.tree) // 2, 1024), self.stage_rows)
            self._insert_stage(rows[done : done + size])
            done += size

    def _insert_stage(self, rows: IntMatrix) -> None:
        tree, hosts, gaps = self.tree, np.empty(len(rows), np.int64), np.empty(len(rows))
        if tree.root == NONE:
            _plant(tree, rows[0], Reader(tree))
        self._index()

        visits = []

        def route_part(start: int, stop: int) -> None:
            walk = Walk(tree) if start else self.pile.walk
            walk.host = NONE
            route(tree, walk, rows[start:stop], hosts[start:stop], gaps[start:stop])
            visits.append(walk.visits)
            walk.visits = 0

        in_parallel(route_part, len(rows), max(_GRAIN_WORDS // tree.width, 64), self.threads)
        self._visits += sum(visits)
        # Rows that share a host get neighbouring slots, which makes its bucket quick to read.
        _add(tree, rows, in_order(np.column_stack([hosts, np.arange(len(rows))]), 1), gaps)
        self.settle()

    def remove(self, arrivals: Ints, hosts: Ints) -> None:
        """Delete live points, given the nodes that hold them."""
        mark_dead(self.tree, arrivals)
        _strike(self.tree, arrivals, hosts)
        self.settle()

    def catch_up(self) -> None:
        """Do all that thrift has put off."""
        thrifty, self.thrifty = self.thrifty, False
        try:
            _enqueue_all(self.tree)
            self.settle()
        finally:
            self.thrifty = thrifty

    def settle(self) -> None:
        tree = self.tree
        self._index()
        while tree.queue.size:
            _settle(tree, self.pile, self.orphans, self.thrifty, _SETTLE_WORDS // tree.width)
            self.between()
        if tree.churn > tree.node_top // 4 + 16:
            tighten(tree)
            tree.top_block = NONE

    def _index(self) -> None:
        """New nodes wear the index, so rebuild it whenever that costs little beside its use."""
        tree = self.tree
        worn = tree.entered > 16 and self._visits > _VISITS_A_REBUILD * tree.node_top
        if worn or tree.top_block == NONE:
            rebuild(tree)
            self._visits = 0


@kernel
def _plant(tree: Tree, row: Ints, reader: Reader) -> None:
    crown(tree, new_node(tree, LIVE, row[0], coords_of(tree, row, reader)))


@kernel
def _add(tree: Tree, rows: IntMatrix, order: IntMatrix, gaps: Floats) -> None:
    reserve_slots(tree.arena, len(rows))
    for at in range(len(rows)):
        host, i, slot = order[at, 0], order[at, 1], new_slot(tree.arena)
        copy_row(rows[i], tree.arena.rows[slot])
        move_row(tree, host, slot, gaps[i])


@kernel
def _strike(tree: Tree, arrivals: Ints, hosts: Ints) -> None:
    for i in range(len(arrivals)):
        record = tree.nodes[hosts[i]]
        record.dead += 1
        if record.arrival == arrivals[i]:
            record.kind = GHOST
        enqueue(tree, hosts[i])


@kernel
def _enqueue_all(tree: Tree) -> None:
    for node in range(tree.node_top):
        enqueue(tree, node)


@helper
def _is_full(tree: Tree, node: int) -> bool:
    record = tree.nodes[node]
    # Splitting a stored bucket rewrites it, so it waits longer.
    limit = record.limit if record.fresh == record.rows else max(record.limit, 2 * tree.leaf_size)
    return bool(record.others > limit or record.rows - record.others > 2 * tree.twin_run)


@kernel
def _settle(tree: Tree, pile: Pile, orphans: Heap, thrifty: bool, work: int) -> None:
    while tree.queue.size and work >= 0:
        node = take(tree.queue)
        record = tree.nodes[node]
        record.queued = False
        if record.kind == ANNEX:
            if record.rows == record.dead and not thrifty:
                publish(tree, node)
                empty_bucket(tree, node, pile.slots)
                detach(tree, node)
                free_node(tree, node)
        elif record.kind == GHOST and not thrifty:
            work -= record.rows
            bury(tree, pile, orphans, node)
        elif _is_full(tree, node) and (record.fresh == record.rows or not thrifty):
            work -= record.rows
            split(tree, pile, node)
        if tree.nodes[node].kind != FREE:
            publish(tree, node)
