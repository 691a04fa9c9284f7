"""The indexes beside the tree: where each point lives, and its id, time and carried values."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ctstore.arrays import Array, Flags, IntMatrix, Ints
from ctstore.engine.keys import key_words
from ctstore.schema import Schema
from ctstore.storage.files import damage
from ctstore.storage.pages import Pages
from ctstore.storage.table import Table
from ctstore.storage.texts import Texts

NONE = -1
KEY, TIME = slice(0, 2), 2  # the columns of a label


class Ledger:
    def __init__(self, pages: Pages, schema: Schema, cache_bytes: int) -> None:
        self.own_ids, self.timed = schema.own_ids, bool(schema.time_columns)
        self.carries = bool(schema.carry)
        self.hosts = Table(pages, 1, 2, cache_bytes)  # arrival -> node
        self.labels = Table(pages, 1, 4, cache_bytes)  # arrival -> key words, time
        self.by_id = Table(pages, 2, 3, cache_bytes)  # key words -> arrival
        self.by_time = Table(pages, 2, 3, cache_bytes)  # time, arrival -> 0; only under max_age
        self.texts = Texts(pages, schema.own_ids + len(schema.carry))
        self.ages = False
        self._floor = 0  # no live arrival is lower

    @property
    def tables(self) -> dict[str, Table]:
        return {name: getattr(self, name) for name in ("hosts", "labels", "by_id", "by_time")}

    def catalog(self) -> dict[str, Any]:
        tables = {name: table.catalog() for name, table in self.tables.items()}
        return tables | {"texts": self.texts.catalog(), "ages": self.ages}

    def load(self, catalog: dict[str, Any]) -> None:
        for name, table in self.tables.items():
            table.load(catalog[name])
        self.texts.load(catalog["texts"])
        self.ages = catalog["ages"]

    def page_numbers(self) -> Ints:
        numbers = [table.numbers for table in self.tables.values()]
        return np.concatenate([*numbers, self.texts.page_numbers()])

    @property
    def pending_bytes(self) -> int:
        return sum(table.pending_bytes for table in self.tables.values())

    def flush(self) -> None:
        self.texts.flush(self.is_live)
        for table in self.tables.values():
            table.flush()

    def keep_ages(self) -> None:
        """Start to index the points by time."""
        if not self.ages:
            self.ages = True
            for rows in self.labels.scan():
                self.by_time.put(age_rows(rows[:, 0], rows[:, 1:]))

    def _has_text(self, labels: IntMatrix | None) -> Any:
        return slice(None) if self.carries or labels is None else labels[:, 0] != 0

    def add(self, arrivals: Ints, labels: IntMatrix | None, texts: Sequence[Any]) -> None:
        """Enter new points. Their hosts come later, from the tree."""
        if labels is not None:
            self.labels.put(np.column_stack([arrivals, labels]))
            if self.own_ids:
                self.by_id.put(np.column_stack([labels[:, KEY], arrivals]))
            if self.ages:
                self.by_time.put(age_rows(arrivals, labels))
        if texts:
            having = arrivals[self._has_text(labels)]
            if len(having) < len(arrivals):
                texts = [[id for id in texts[0] if id is not None]]
            self.texts.append(having, texts)

    def remove(self, arrivals: Ints) -> None:
        self.hosts.delete(arrivals)
        labels = self.labels_of(arrivals)
        if labels is not None:
            self.labels.delete(arrivals)
            if self.own_ids:
                self.by_id.delete(labels[:, KEY])
            if self.ages:
                self.by_time.delete(age_rows(arrivals, labels)[:, :2])
        if self.texts.width:
            self.texts.forget(arrivals[self._has_text(labels)])

    def is_live(self, arrivals: Ints) -> Flags:
        return self.hosts.get(arrivals)[1]

    def hosts_of(self, arrivals: Ints) -> Ints:
        return _values(self.hosts, arrivals)[:, 0].copy()

    def labels_of(self, arrivals: Ints) -> IntMatrix | None:
        return _values(self.labels, arrivals) if self.own_ids or self.timed else None

    def texts_of(self, arrivals: Ints, labels: IntMatrix | None) -> list[list[Any]]:
        if self.carries:
            return self.texts.get(arrivals)
        if not self.own_ids or not (having := self._has_text(labels)).any():
            return []
        ids = np.full(len(arrivals), None)
        ids[having] = self.texts.get(arrivals[having])[0]
        return [ids.tolist()]

    def arrivals_of(self, ids: Array) -> Ints:
        """The arrival number of each live id, else NONE."""
        return self.arrivals_by_key(key_words(ids))

    def arrivals_by_key(self, keys: IntMatrix) -> Ints:
        if self.own_ids:
            rows, found = self.by_id.get(keys)
            return np.where(found, rows[:, -1], NONE)
        return np.where((keys[:, 0] == 0) & self.is_live(keys[:, 1]), keys[:, 1], NONE)

    def oldest(self, count: int) -> Ints:
        """The arrival numbers of the `count` oldest points."""
        found = _first_column(self.hosts.scan((self._floor,), min(count, 1 << 16)), count)
        self._floor = int(found[0]) if len(found) else self._floor
        return found

    def timed_between(self, start: int, stop: int) -> IntMatrix:
        """The time and arrival number of each point from time `start` up to `stop`."""
        found = [np.empty((0, 2), np.int64)]
        for rows in self.by_time.scan((start, 0), 256):
            found.append(rows[rows[:, 0] < stop, :2])
            if rows[-1, 0] >= stop:
                break
        return np.concatenate(found)


def age_rows(arrivals: Ints, labels: IntMatrix) -> IntMatrix:
    return np.column_stack([labels[:, TIME], arrivals, np.zeros_like(arrivals)])


def _values(table: Table, arrivals: Ints) -> IntMatrix:
    rows, found = table.get(arrivals)
    if not found.all():
        raise damage(f"point number {arrivals[found.argmin()]} is missing from an index")
    return rows[:, 1:]


def _first_column(pieces: Iterator[IntMatrix], count: int) -> Ints:
    found = [np.empty(0, np.int64)]
    for rows in pieces:
        found.append(rows[:count, 0])
        if (count := count - len(rows)) <= 0:
            break
    return np.concatenate(found)
