"""A store written in format 1, by tools/freeze.py, opens whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import ctstore
from ctstore.storage.log import Log

FROZEN = Path(__file__).parent / "format-1"
EXPECTED = list(map(json.loads, (FROZEN / "expected.jsonl").read_text("utf-8").splitlines()))


@pytest.fixture
def copy(path):
    return shutil.copytree(FROZEN / "store", path)


def rows_of(store):
    return [
        {"id": id, "x": x, "y": y, "time": time.isoformat()}
        | {name: column[i] for name, column in block.carried.items()}
        for block in store.blocks()
        for i, (id, (x, y), time) in enumerate(
            zip(block.ids.tolist(), block.points.tolist(), block.times.tolist(), strict=True)
        )
    ]


def insert(store, ids, time):
    n = len(ids)
    carried = {"note": ["new"] * n, "group": ["g0"] * n}
    store.insert(
        {"id": ids, "x": np.arange(n), "y": np.ones(n), "time": np.full(n, time)} | carried
    )


@pytest.mark.parametrize("readonly", [True, False])
def test_it_holds_its_rows_and_answers(copy, readonly):
    with ctstore.open(copy, readonly=readonly) as store:
        store.check()
        assert rows_of(store) == EXPECTED
        result = store.query(5, method="greedy")
    points = np.array([[row["x"], row["y"]] for row in EXPECTED])
    distances = np.linalg.norm(points[:, None] - result.centers, axis=2)
    assert result.radius == pytest.approx(distances.min(axis=1).max()) and result.radius < 8


def test_its_last_changes_are_only_in_the_log(copy):
    (log,) = copy.glob("*/log-*")
    Log.create(log.parent, int(log.name.removeprefix("log-"))).close()
    with ctstore.open(copy, readonly=True) as store:
        stale = {row["id"]: row for row in rows_of(store)}
    expected = {row["id"]: row for row in EXPECTED}
    assert "p489" in expected.keys() - stale.keys()
    assert "p331" in stale.keys() - expected.keys()
    assert stale["p300"] != expected["p300"] and stale["p449"] == expected["p449"]


def test_its_windows_still_slide(copy):
    ids, new = [row["id"] for row in EXPECTED], [f"new{i}" for i in range(30)]
    clock = np.datetime64(EXPECTED[-1]["time"])
    with ctstore.open(copy) as store:
        insert(store, new, clock)
        assert list(store) == (ids + new)[-400:] != ids + new
    with ctstore.open(copy) as store:
        insert(store, ["late"], clock + np.timedelta64(400, "m"))
        cutoff = clock - np.timedelta64(100, "m")
        recent = [row["id"] for row in EXPECTED if np.datetime64(row["time"]) >= cutoff]
        assert list(store) == [*recent, *new, "late"]
        store.compact()
        assert rows_of(store)[: len(recent)] == EXPECTED[-len(recent) :]
