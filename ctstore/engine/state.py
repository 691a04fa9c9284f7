"""A store's contents in memory: its last checkpoint, with the changes since then applied."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctstore.arrays import IntMatrix, Ints
from ctstore.engine.change import Change
from ctstore.engine.facts import Facts
from ctstore.engine.ledger import Ledger
from ctstore.metric.space import Space
from ctstore.storage.pages import Pages
from ctstore.tree import stored
from ctstore.tree.layout import Tree
from ctstore.tree.update import Updater


@dataclass(frozen=True)
class Resources:
    cache_bytes: int
    threads: int

    @property
    def fresh_bytes(self) -> int:
        """The share of the cache that new rows may fill before some are written."""
        return self.cache_bytes * 7 // 10

    @property
    def log_bytes(self) -> int:
        """The length of log that calls for a checkpoint."""
        return self.cache_bytes * 3 // 5


class State:
    """`tree`, `updater` and `ledger` exist once there is a schema."""

    tree: Tree
    updater: Updater
    ledger: Ledger

    def __init__(self, pages: Pages, resources: Resources) -> None:
        self.pages, self.resources, self.facts = pages, resources, Facts()
        self.epoch = 0  # the number of its checkpoint,
        self.held = np.empty(0, np.int64)  # and for a writer, that checkpoint's pages
        self.count = 0
        self.version = 0  # the changes ever applied
        self.removed = 0  # since the checkpoint
        self._inbox: list[IntMatrix] = []  # new rows wait for a batch worth routing
        self._inbox_rows = 0

    def _learn(self, facts: dict[str, Any]) -> None:
        had_schema = self.facts.schema is not None
        self.facts.update(facts)
        schema, settings = self.facts.schema, self.facts.settings
        if schema is not None and not had_schema:
            space = Space(settings.metric, schema.dim, schema.scale)
            shape = settings.alpha, settings.beta, settings.leaf_size
            self.tree = Tree(space, schema.dtype, *shape, self.resources.cache_bytes, self.pages)
            thrifty = not self.pages.writable
            self.updater = Updater(self.tree, self.resources.threads, thrifty, self._take_stock)
            self.ledger = Ledger(self.pages, schema, self.resources.cache_bytes // 16)
        if schema is not None and settings.max_age is not None:
            self.ledger.keep_ages()

    def apply(self, change: Change) -> None:
        self._learn(change.facts)
        self.version += 1
        if change.removed is not None and len(change.removed):
            self.settle()
            hosts = self.ledger.hosts_of(change.removed)
            self.ledger.remove(change.removed)
            self.updater.remove(change.removed, hosts)
            self.count -= len(hosts)
            self.removed += len(hosts)
        if change.arrivals is not None and len(change.arrivals):
            assert change.points is not None
            self.ledger.add(change.arrivals, change.labels, change.texts)
            self._inbox.append(self.tree.pack(change.arrivals, change.points))
            self._inbox_rows += len(change.arrivals)
            self.count += len(change.arrivals)
            if self._inbox_rows >= self.updater.stage_rows * 3 // 4:
                self.settle()

    def settle(self) -> None:
        """Put the waiting rows in the tree. Do so before reading the tree or the hosts."""
        if self._inbox:
            rows = np.concatenate(self._inbox) if len(self._inbox) > 1 else self._inbox[0]
            self._inbox, self._inbox_rows = [], 0
            self.updater.insert(rows)

    def _take_stock(self) -> None:
        self.ledger.hosts.put(self.tree.moves.take_all().reshape(-1, 2))
        # Merging costs about as much as the index is long, so it waits for that many changes.
        if self.pages.writable and self.ledger.hosts.pending_bytes > max(4 * self.count, 1 << 23):
            self.ledger.hosts.flush()
        arena = self.tree.arena
        most = self.resources.fresh_bytes // arena.rows.strides[0]
        if self.pages.writable and arena.used > most:
            stored.spill_largest(self.tree, arena.used - most * 3 // 4)

    @property
    def crowded(self) -> bool:
        """Whether the indexes' changes have outgrown their share of memory."""
        return (
            bool(self.facts.schema) and self.ledger.pending_bytes > self.resources.cache_bytes // 2
        )

    def flush(self) -> None:
        """Put everything in pages."""
        if self.facts.schema is not None:
            self.settle()
            stored.spill_all(self.tree, most_dead=self.resources.cache_bytes // 512)
            self.ledger.flush()

    def catalog(self) -> dict[str, Any]:
        """All that is not in pages, after a `flush`."""
        catalog: dict[str, Any] = {"facts": self.facts.plain(), "version": self.version}
        if self.facts.schema is not None:
            catalog |= {"tree": stored.catalog(self.tree), "ledger": self.ledger.catalog()}
        return catalog

    def load(self, catalog: dict[str, Any]) -> None:
        self._learn(catalog["facts"])
        self.version = catalog["version"]
        if self.facts.schema is not None:
            stored.load(self.tree, catalog["tree"])
            self.ledger.load(catalog["ledger"])
            self.count = len(self.tree)

    def page_numbers(self) -> Ints:
        if self.facts.schema is None:
            return np.empty(0, np.int64)
        return np.concatenate([stored.page_numbers(self.tree), self.ledger.page_numbers()])

    def fork(self) -> "State":
        """A copy that writes nothing. Its pages need a transaction."""
        self.settle()
        other = copy.deepcopy(self, {id(self.held): self.held})
        if other.facts.schema is not None:
            other.updater.thrifty = True
        return other
