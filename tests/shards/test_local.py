"""A sharded store on its own cluster, in this process."""

import io
import shutil

import numpy as np
import psutil
import pytest

import ctstore
from ctstore.shards.batches import placed
from ctstore.shards.shard import Shard
from tests.shards.answers import check_query, optimum


def contents(store):
    return [
        entry
        for rows in store.blocks()
        for entry in zip(rows.ids.tolist(), rows.points.tolist(), strict=True)
    ]


def events(random, own_ids, start):
    """Inserts, replacements, deletes and rows with no position, at rising times."""
    lines = ["op,id,t,x,y"]
    for time in range(start, start + 300):
        id = random.integers(time + 5)
        id = f"p{id % 150}" if own_ids and id % 2 else id
        x = "NA" if random.random() < 0.05 else random.normal()
        insert = f"insert,{id if own_ids else ''},{1_700_000_000 + time},{x},{random.normal()}"
        lines.append(f"delete,{id}" if time > 5 and random.random() < 0.3 else insert)
    return "\n".join([*lines, ""]).encode()


@pytest.mark.parametrize(("own_ids", "max_age"), [(True, None), (False, None), (False, 400)])
def test_events_leave_what_they_leave_in_one_store(path, own_ids, max_age):
    random, options = np.random.default_rng(0), {"max_age": max_age, "time_column": "t"}
    with ctstore.open(path, **options) as one:
        for start in (0, 300, 600):
            data = events(random, own_ids, start)
            with ctstore.open(path.with_name("many"), shards=3, **options) as many:
                ours, theirs = (store.ingest(io.BytesIO(data)) for store in (many, one))
                assert (ours.n, ours.skipped) == (theirs.n, theirs.skipped)
                assert max_age or ours.counts() == theirs.counts()
                assert contents(many) == contents(one)
                many.compact()
                many.check()


def test_the_lower_bound_is_below_the_optimum_even_with_empty_shards(path):
    points = np.random.default_rng(0).standard_cauchy((12, 2))
    with ctstore.open(path, shards=8) as store:
        assert store.query(2).radius == 0
        store.insert(points)
        assert 0 in [shard["n"] for shard in store.info()["shards"]]
        result = check_query(store, points, range(12), 2, 2)
        assert 0 < result.lower_bound <= optimum(store.space, points, 2, 2)


def test_placement_never_changes():
    assert placed(np.arange(-2, 10), 8).tolist() == [6, 5, 0, 2, 6, 0, 5, 5, 6, 0, 6, 4]


def test_it_listens_on_loopback_only(path):
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}

    before = listening()
    with ctstore.open(path, shards=2):
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}


def test_the_next_writer_finishes_a_batch_that_only_some_shards_committed(path, monkeypatch):
    apply = Shard._apply

    def failing(shard, *arguments):
        if shard.store.path.name == "shard-1":
            raise ctstore.StoreError("no room")
        apply(shard, *arguments)

    with monkeypatch.context() as patch, ctstore.open(path, shards=2) as store:
        patch.setattr(Shard, "_apply", failing)
        with pytest.raises(ctstore.StoreError, match=r"shard 1 of .*no room"):
            store.insert(np.arange(50.0)[:, None])
    with ctstore.open(path) as store:
        assert contents(store) == [(i, [i]) for i in range(50)]


def test_a_task_that_is_run_again_changes_nothing(path, monkeypatch):
    advance = Shard.advance

    def twice(shard, *arguments):
        advance(shard, *arguments)
        return advance(shard, *arguments)

    monkeypatch.setattr(Shard, "advance", twice)
    monkeypatch.setattr("ctstore.shards.batches._PIECE_BYTES", 200)
    with ctstore.open(path, shards=2) as store:
        store.insert(np.arange(50.0)[:, None])
        assert store.delete(range(30)) == 30
        assert contents(store) == [(i, [i]) for i in range(30, 50)]


def test_an_old_or_missing_shard_is_named(path):
    with ctstore.open(path, shards=2) as store:
        store.insert(np.eye(4))
    old = shutil.copytree(path / "shard-1", path.with_name("old"))
    with ctstore.open(path) as store:
        store.insert(np.eye(4))
        store.insert(np.eye(4))
    shutil.rmtree(path / "shard-1")
    with pytest.raises(ctstore.StoreError, match="cannot reach shard 1 of"):
        ctstore.open(path)
    old.rename(path / "shard-1")
    with pytest.raises(ctstore.DamageError, match=r"shard 1 of .* an old copy"):
        ctstore.open(path, readonly=True)


def test_a_refused_first_input_fixes_no_settings(path):
    with pytest.raises(ctstore.DataError), ctstore.open(path, shards=2, metric="cosine") as store:
        store.insert([0, 0])
    with ctstore.open(path, shards=1, metric="manhattan") as store:
        store.insert([[0, 0], [1, 1]])
        assert store.query(1).radius == 2


def test_what_makes_no_sense_across_shards_says_so(path):
    with pytest.raises(ctstore.UsageError, match="--keep does not work across shards"):
        ctstore.open(path, shards=2, keep=5)
    with ctstore.open(path, shards=2) as store:
        store.insert([0, 0])
        with pytest.raises(ctstore.UsageError, match="cannot delete by coordinates"):
            store.delete(points=[0, 0])
        with pytest.raises(ctstore.UsageError, match="no batch"):
            store.batch()
    with pytest.raises(ctstore.UsageError, match="shards=2, which cannot change to 3"):
        ctstore.open(path, shards=3)
