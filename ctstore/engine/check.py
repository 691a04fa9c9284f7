"""Verifies a whole store: every page, the tree, and that each index agrees with it."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from ctstore.arrays import IntMatrix
from ctstore.engine.keys import key_words
from ctstore.engine.ledger import KEY, age_rows
from ctstore.engine.state import State
from ctstore.storage.files import damage
from ctstore.tree import check as tree_check


class _Digest:
    """Equal for equal collections of rows, in any order."""

    def __init__(self, pieces: Iterable[IntMatrix] = ()) -> None:
        self.count = self.total = 0
        for rows in pieces:
            self.add(rows)

    def add(self, rows: IntMatrix) -> None:
        mixed = np.zeros(len(rows), np.uint64)
        for column in rows.T:
            mixed = (mixed + column.view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        self.count += len(rows)
        self.total = (self.total + int(mixed.sum())) % 2**64

    def require(self, pieces: Iterable[IntMatrix], name: str) -> None:
        if vars(_Digest(pieces)) != vars(self):
            raise damage(f"the index of {name} does not match the points")


def check(state: State) -> None:
    """Raise DamageError at the first fault."""
    database = state.pages.database
    before = database.last_transaction()
    with suppress(FileNotFoundError):  # a compaction has just retired the file
        if (faults := database.faults()) and database.last_transaction() == before:
            raise damage(f"{database.file}: {faults[0]}")
    if state.facts.schema is None:
        return
    state.settle()
    for number in state.page_numbers().tolist():
        state.pages.get(number)
    hosts = _Digest()
    for rows, nodes in tree_check.check(state.tree):
        hosts.add(np.column_stack([rows[:, 0], nodes]))
    if hosts.count != state.count:
        raise damage(f"the tree holds {hosts.count:,} points, not {state.count:,}")
    hosts.require(state.ledger.hosts.scan(), "buckets")
    _check_labels(state)


def _check_labels(state: State) -> None:
    ledger = state.ledger
    labelled, ids, ages = _Digest(), _Digest(), _Digest()
    for rows in ledger.hosts.scan():
        arrivals = rows[:, 0].copy()
        labels = ledger.labels_of(arrivals)
        texts = ledger.texts_of(arrivals, labels)
        if arrivals[-1] >= state.facts.offered:
            raise damage("a point's number has not been given out")
        if labels is None:
            continue
        labelled.add(np.column_stack([arrivals, labels]))
        if ledger.ages:
            ages.add(age_rows(arrivals, labels))
        if ledger.own_ids:
            ids.add(np.column_stack([labels[:, KEY], arrivals]))
            is_text = labels[:, 0] != 0
            if (
                is_text.any()
                and (key_words(np.array(texts[0], object)[is_text]) != labels[is_text, KEY]).any()
            ):
                raise damage("an id does not match its hash")
    labelled.require(ledger.labels.scan(), "labels")
    ids.require(ledger.by_id.scan(), "ids")
    ages.require(ledger.by_time.scan(), "times")
