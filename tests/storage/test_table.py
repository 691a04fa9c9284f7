"""The bit-packed table and its leaves, against a dict."""

from contextlib import closing

import numpy as np
import pytest

from ctstore.storage import leaves
from ctstore.storage.database import Database
from ctstore.storage.pages import PAGE_BYTES, Pages
from ctstore.storage.table import Table

LARGEST = 2**63 - 1


@pytest.fixture
def pages(tmp_path):
    database = Database.open(tmp_path, create=True)
    with closing(database), closing(Pages(database, 1, writable=True)) as pages:
        yield pages


def assert_round_trip(rows):
    packed, sizes = leaves.pack(rows)
    assert sizes.max() <= PAGE_BYTES
    stored = np.full((len(packed), leaves.LEAF_WORDS), -1)  # past its size, a leaf holds junk
    for leaf, words, size in zip(stored, packed, sizes // 8, strict=True):
        leaf[:size] = words[:size]
    assert np.array_equal(leaves.unpack(stored, rows.shape[1]), rows)
    queries = rows * (np.arange(rows.shape[1]) == 0)
    leaves.look_up(stored, np.repeat(np.arange(len(stored)), stored[:, 0]), 1, queries)
    assert np.array_equal(queries, rows)


def test_leaves_hold_columns_of_every_width():
    rng = np.random.default_rng(0)
    for bits in range(65):
        values = rng.integers(-(2**bits // 2), (2**bits - 1) // 2, (5000, 2), endpoint=True)
        assert_round_trip(np.column_stack([np.arange(5000) - 9, values]))


@pytest.mark.parametrize("wild", [2, -(2**20), LARGEST, -LARGEST])
def test_a_column_may_widen_at_any_row(wild):
    plain = np.column_stack([np.arange(3000), np.arange(3000) % 2])
    full = leaves.pack(plain)[0][0, 0]
    for at in (0, 1, *range(410, 470), *range(full - 2, full + 2), len(plain) - 1):
        rows = plain.copy()
        rows[at, 1] = wild
        assert_round_trip(rows)


def scanned(table, *args):
    return [row for rows in table.scan(*args) for row in rows.tolist()]


@pytest.mark.parametrize(("keys", "columns"), [(1, 2), (1, 4), (2, 3)])
@pytest.mark.parametrize("cache_bytes", [0, 1 << 20])
@pytest.mark.parametrize("piece", [200, 1 << 17])
def test_table_matches_a_dict(pages, keys, columns, cache_bytes, piece, monkeypatch):
    monkeypatch.setattr("ctstore.storage.table._FLUSH_ROWS", piece)
    monkeypatch.setattr("ctstore.storage.table._MERGED_BYTES", piece)
    rng, table, model = np.random.default_rng(columns), Table(pages, keys, columns, cache_bytes), {}
    universe = np.column_stack([rng.integers(-3, 3, 6000), rng.integers(-LARGEST, LARGEST, 6000)])
    universe = np.unique(universe[:, -keys:], axis=0)

    def some_keys():
        start, span = rng.integers(len(universe)), rng.choice([3, 700, len(universe)])
        return universe.take(start + rng.integers(0, span, span), axis=0, mode="wrap")

    for turn in range(30):
        chosen = some_keys()
        if turn % 3 == 2:
            table.delete(chosen)
            for key in chosen.tolist():
                model.pop(tuple(key), None)
        else:
            most = 4**turn  # so the leaves already written must widen
            rows = np.c_[chosen, rng.integers(-most, most, (len(chosen), columns - keys))]
            model |= {tuple(row[:keys]): row for row in rows.tolist()}
            table.put(rows)
        if rng.random() < 0.4:
            table.flush()
            saved, table = table.catalog(), Table(pages, keys, columns, cache_bytes)
            table.load(saved)

        asked = some_keys()
        rows, found = table.get(asked)
        expected = [model.get(tuple(key)) for key in asked.tolist()]
        assert found.tolist() == [row is not None for row in expected]
        assert rows[found].tolist() == [row for row in expected if row]
        start = asked[0].tolist()
        assert scanned(table, tuple(start), 50) == sorted(r for r in model.values() if r >= start)
    assert scanned(table) == sorted(model.values())


def test_a_flush_rewrites_only_touched_leaves_and_drops_emptied_ones(pages):
    table, rows = Table(pages, 1, 2, 1 << 20), np.arange(40_000).reshape(-1, 2)
    table.put(rows.copy())
    table.flush()
    before = table.numbers
    assert table.get(rows[:, 0])[1].all()  # fills the cache, which must not outlast the leaf
    table.put(np.array([[20_000, 20_003]]))
    table.flush()
    assert len(np.setdiff1d(before, table.numbers)) == 1 < len(before)
    assert table.get(np.array([20_000]))[0].tolist() == [[20_000, 20_003]]
    table.delete(rows[:, 0])
    table.flush()
    assert (len(table.numbers), scanned(table)) == (0, [])
