"""A sharded store on a scheduler and two worker processes."""

from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import ctstore
from ctstore.cli import cli
from ctstore.shards.dealer import Dealer
from tests.shards.answers import check_coreset, check_query, check_sample

POINTS = np.random.default_rng(0).standard_t(3, (3000, 3))


def shards_of(store, workers, name):
    folders = [Path(shard["path"]) for shard in store.info()["shards"]]
    return [n for n, folder in enumerate(folders) if folder.is_relative_to(workers.root / name)]


def test_answers_are_those_of_brute_force(path, workers):
    with ctstore.open(path, shards=4, client=workers.client, leaf_size=16) as store:
        ids = store.insert(POINTS)
        assert store.delete(ids[:500]) == 500
        assert [len(shards_of(store, workers, name)) for name in ("left", "right")] == [2, 2]
        assert not list(path.glob("shard-*"))
        with ctstore.open(path, readonly=True, scheduler=workers.address) as reader:
            check_query(reader, POINTS[500:], ids[500:], 5, 7)
            check_coreset(reader, POINTS[500:], 40)
            with reader.snapshot() as snapshot:
                store.insert([99, 99, 99])
                check_sample(snapshot, POINTS[600:], ids[600:], 300, skip_ids=ids[500:600])
            assert reader.nearest([90, 90, 90]).ids.tolist() == [[3000]]


def test_a_dask_array_keeps_its_row_numbers(path, workers):
    with ctstore.open(path, shards=2, client=workers.client) as store:
        ids = store.insert(da.from_array(POINTS, chunks=(1100, 2)))
        assert ids.tolist() == list(store) == list(range(3000))
        assert (store[ids] == POINTS).all()


def test_a_dask_dataframe_is_applied_in_order(path, workers):
    table = pd.DataFrame(
        {"op": list("iiidii"), "id": list("abcabd"), "x": [0.0, 1, 2, np.nan, 4, 5]}
    )
    with ctstore.open(path, shards=2, client=workers.client) as store:
        summary = store.ingest(dd.from_pandas(table, npartitions=3))
        assert (summary.inserted, summary.replaced, summary.deleted, summary.n) == (4, 1, 1, 3)
        assert {id: store[id][0] for id in store} == {"c": 2, "b": 4, "d": 5}
        bad = pd.DataFrame({"id": ["e", "f"], "x": [6, np.inf]})
        with pytest.raises(ctstore.DataError, match=r"partition 1: .*before it are stored"):
            store.ingest(dd.from_pandas(bad, npartitions=2))
        assert list(store) == list("cbde")


def test_commands_reach_shards_through_the_scheduler(path, workers, monkeypatch):
    def run(*words, **keywords):
        return CliRunner().invoke(cli, [*words, "-s", str(path)], **keywords)

    for module in ("opening", "ingest"):
        monkeypatch.setattr(f"ctstore.cli.{module}.load_engine", lambda: None)
    scheduler = "--scheduler", workers.address
    assert run("ingest", "--shards", "2", *scheduler, input="x\n0\n1\n2\n").exit_code == 0
    assert run("export", *scheduler).stdout == "id,x\n0,0.0\n1,1.0\n2,2.0\n"
    alone = run("query", "-k", "1")
    assert (alone.exit_code, alone.stdout) == (1, "")
    assert "cannot reach shards 0, 1" in alone.stderr
    assert "give --scheduler" in alone.stderr


def test_a_worker_killed_in_mid_ingest_loses_and_repeats_nothing(path, workers, monkeypatch):
    """It dies with one batch staged, and its task to commit that one on the way."""
    advance = Dealer._advance

    def killing(dealer, commit, stage, pieces):
        running = advance(dealer, commit, stage, pieces)
        if stage.sequence == 3:
            workers.kill("right")
            workers.start("right")
        return running

    monkeypatch.setattr(Dealer, "_advance", killing)
    first = workers.processes["right"]
    with ctstore.open(path, shards=2, client=workers.client) as store:
        summary = store.ingest(da.from_array(POINTS, chunks=(500, 3)))
        assert workers.processes["right"] is not first
        assert summary.inserted == summary.n == 3000
        assert (np.concatenate([rows.points for rows in store.blocks()]) == POINTS).all()
        store.check()


def test_a_query_with_a_shard_out_of_reach_fails_and_names_it(path, workers):
    with ctstore.open(path, shards=2, client=workers.client) as store:
        store.insert(POINTS)
        [lost] = shards_of(store, workers, "right")
    message = f"cannot reach shard {lost} of"
    with ctstore.open(path, readonly=True, client=workers.client) as store:
        with store.snapshot() as snapshot:
            workers.kill("right")
            for state in (store, snapshot):
                with pytest.raises(ctstore.StoreError, match=message):
                    state.query(3)
        with pytest.raises(ctstore.StoreError, match=message):
            ctstore.open(path, readonly=True, client=workers.client)
        workers.ensure("right")
        check_query(store, POINTS, range(3000), 3, 0, method="greedy")
