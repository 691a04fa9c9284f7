"""Several handles, threads and processes on one store."""

import gc
import itertools
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ctstore
from ctstore.storage import files, pages
from ctstore.storage.database import Database
from tests.durability.children import Child, contents, in_child, points

ROWS = 2000


def rewrite(store, round):
    """Replace every point. Each state has one round's number in its last column."""
    store.insert(np.c_[points(ROWS, round), np.full(ROWS, round)], np.arange(ROWS))


def round_of(store):
    held = np.array([point for _, point in contents(store)])
    round = int(held[0, -1])
    assert (held == np.c_[points(ROWS, round), np.full(ROWS, round)]).all()
    return round


def churn(path, rounds=range(1, 9)):
    """The size of the data afterwards."""
    with ctstore.open(path, cache_mb=0.1) as store:
        for round in rounds:
            rewrite(store, round)
    return next(path.glob("*/data.mdb")).stat().st_size


@pytest.fixture
def level(path):
    """A store at round 0, and a size that rewriting it does not reach unless pages are pinned."""
    return 1.5 * churn(path, [1, 2, 3, 0])


def until_ready(work):
    """Start a child, which calls its argument once it is ready, and then waits."""
    heard, told = os.pipe()
    child = Child(work, lambda: (os.write(told, b"!"), signal.pause()))
    os.close(told)
    assert os.read(heard, 1), child.result()
    os.close(heard)
    return child


def test_readers_and_backups_see_whole_states_while_another_process_writes(
    path, level, thoroughness
):
    def write():
        with ctstore.open(path, cache_mb=0.3) as store:
            for round in range(1, last + 1):
                rewrite(store, round)
                if round % 5 == 0:
                    store.compact()

    last, seen = 40 * thoroughness, [0]
    with ctstore.open(path, readonly=True) as lasting, lasting.snapshot() as first:
        writer, deadline = Child(write, seconds=600), time.monotonic() + 30 * thoroughness
        for turn in itertools.count():
            with ctstore.open(path, readonly=True) as fresh:
                seen += [round_of(fresh), round_of(lasting)]
            if turn % 4 == 0:
                lasting.check()
                lasting.backup(path.with_name("copy"))
                with ctstore.open(path.with_name("copy")) as copy:
                    seen.append(round_of(copy))
                shutil.rmtree(copy.path)
            if seen[-1] == last:
                break
            assert time.monotonic() < deadline, writer.result()
        assert round_of(first) == 0
    writer.result()
    assert seen == sorted(seen) and len(set(seen)) > 2


@pytest.mark.parametrize("step", ["record written", "log created", "rows rebuilt", None])
def test_readers_do_not_wait_for_a_stalled_writer(path, level, step):
    def write(ready):
        with ctstore.open(path, cache_mb=0.1) as store:
            files.step = lambda name: name == step and ready()
            rewrite(store, 0)
            store.compact()
            with store._state() as state, state.pages.database._environment.begin(write=True):
                ready()

    def read():
        with ctstore.open(path, readonly=True) as store:
            store.check()
            return round_of(store)

    writer = until_ready(write)
    try:
        assert in_child(read, seconds=20) == 0
    finally:
        writer.kill()


def test_an_open_handle_sees_commits_and_pins_nothing(path, level):
    with ctstore.open(path, readonly=True) as store:
        assert round_of(store) == 0
        assert in_child(churn, path) < level
        assert round_of(store) == 8
        with store.snapshot() as snapshot:
            assert in_child(churn, path, range(9, 17)) > level
            assert (round_of(snapshot), round_of(store)) == (8, 16)


def test_check_outlasts_a_compaction(path, level, monkeypatch):
    faults = Database.faults
    with ctstore.open(path) as writer, ctstore.open(path, readonly=True) as reader:
        with monkeypatch.context() as patch:
            patch.setattr(Database, "faults", lambda self: writer.compact() or faults(self))
            reader.check()
        assert not (path / "generation-1").exists()


def test_a_killed_reader_pins_nothing(path, level):
    def read(ready):
        with ctstore.open(path, readonly=True).snapshot():
            ready()

    with ctstore.open(path, readonly=True):  # or the next open would clear the table of readers
        until_ready(read).kill()
        assert churn(path) < level


def test_a_second_writer_is_told_who_holds_the_store_or_waits(path):
    def write(ready):
        with ctstore.open(path) as store:
            store.insert([1])
            ready()

    first = until_ready(write)
    with pytest.raises(ctstore.BusyError, match=f"process {first.pid};"):
        ctstore.open(path)
    (path / "LOCK").unlink()
    with pytest.raises(ctstore.BusyError, match="another process"):
        ctstore.open(path)
    threading.Timer(0.1, first.kill).start()
    with ctstore.open(path, wait=True) as store:
        assert len(store) == 1
        with pytest.raises(ctstore.BusyError, match="this process"):
            ctstore.open(path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.filterwarnings("error")
def test_dropped_handles_give_everything_back(path):
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    for i in range(3):
        ctstore.open(path).insert([i])
        assert len(ctstore.open(path, readonly=True).snapshot()) == i + 1
    gc.collect()
    assert len(os.listdir("/proc/self/fd")) == before


def test_threads_share_handles(path, level):
    def write(start):
        for round in range(start, start + 5):
            with store.batch():
                store.delete(np.arange(ROWS))
                rewrite(store, round)

    def read(handle):
        for _ in range(10):
            round_of(handle)
            assert len(handle) == ROWS

    with (
        ctstore.open(path, cache_mb=0.3) as store,
        ctstore.open(path, readonly=True) as reader,
        reader.snapshot() as snapshot,
        ThreadPoolExecutor(7) as pool,
    ):
        jobs = [pool.submit(write, start) for start in (1, 11)]
        jobs += [
            pool.submit(read, handle) for handle in (store, reader, reader, snapshot, snapshot)
        ]
        for job in jobs:
            job.result()
        assert round_of(reader) in (5, 15)


def test_a_fork_leaves_the_parent_whole_and_the_child_able_to_read(path, level):
    def child():
        for call in (lambda: len(store), lambda: len(snapshot)):
            with pytest.raises(ctstore.StoreError, match="fork"):
                call()
        with pytest.raises(ctstore.BusyError):
            ctstore.open(path)
        assert round_of(reader) == round_of(ctstore.open(path, readonly=True)) == 0
        for handle in (snapshot, store, reader):
            handle.close()
        gc.collect()

    with (
        ctstore.open(path, cache_mb=0.1) as store,
        ctstore.open(path, readonly=True) as reader,
        reader.snapshot() as snapshot,
    ):
        in_child(child)
        sleeper = until_ready(lambda ready: ready())
        for round in range(1, 6):
            rewrite(store, round)
        assert round_of(snapshot) == 0
        with pytest.raises(ctstore.StoreError, match="pass its path"):
            pickle.dumps(reader)
    ctstore.open(path).close()  # the sleeping child has not kept the lock
    sleeper.kill()


def test_a_fork_while_another_thread_writes(path, level, monkeypatch, thoroughness):
    monkeypatch.setattr(pages, "_PAGES_A_COMMIT", 8)
    done = threading.Event()

    def write():
        for round in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            rewrite(store, round)

    def read():
        try:
            round_of(ctstore.open(path, readonly=True))
        except ctstore.StoreError as error:
            assert "start processes by spawn" in str(error)

    with ctstore.open(path, cache_mb=0.1) as store, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        try:
            for _ in range(5 * thoroughness):
                in_child(read, seconds=10)
        finally:
            done.set()
        writing.result()
        store.check()


def test_a_fork_in_the_midst_of_a_commit_is_explained(path, level):
    def read():
        with pytest.raises(ctstore.StoreError, match="start processes by spawn"):
            ctstore.open(path, readonly=True)

    with ctstore.open(path) as store:
        with store._state() as state, state.pages.database._environment.begin(write=True):
            in_child(read, seconds=10)
        rewrite(store, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs open file description locks")
def test_copying_the_folder_does_not_unpin_a_snapshot(path, level):
    with ctstore.open(path, readonly=True) as store, store.snapshot() as snapshot:
        shutil.copytree(path, path.with_name("copy"))
        in_child(churn, path)
        assert round_of(snapshot) == 0


def test_a_loop_outlives_its_snapshot(path):
    with ctstore.open(path) as store:
        store.insert(points(70_000, dim=1), np.arange(70_000))
    with ctstore.open(path, readonly=True) as store, store.snapshot() as snapshot:
        ids = iter(snapshot)
        assert next(ids) == 0
    assert list(ids) == list(range(1, 70_000))
    with pytest.raises(ctstore.StoreError, match="closed"):
        len(snapshot)


def test_more_snapshots_than_lmdb_s_default(path):
    with ctstore.open(path) as store:
        snapshots = [store.snapshot() for _ in range(300)]
        assert {len(snapshot) for snapshot in snapshots} == {0}


@pytest.mark.parametrize("kind", [str, int])
def test_compact_leaves_nothing_of_deleted_points(path, kind):
    ids = [f"id-{i:05}-" if kind is str else 0x5EC2E7 * 2**32 + i * 2654435761 for i in range(3000)]
    held, notes = points(3000), [f"note-{i:05}-" for i in range(3000)]

    def traces(rows):
        data = b"".join(file.read_bytes() for file in path.rglob("*") if file.is_file())
        names = [ids[i].encode() if kind is str else ids[i].to_bytes(8, "little") for i in rows]
        marks = [*names, *(notes[i].encode() for i in rows), *(held[i, 0].tobytes() for i in rows)]
        return sum(mark in data for mark in marks), len(data)

    gone = [i for i in range(3000) if i % 10 != 9]
    with ctstore.open(path, leaf_size=8, cache_mb=0.1) as store:
        store.insert({"id": ids, "x": held[:, 0], "y": held[:, 1], "note": notes}, carry="note")
        store.delete([ids[i] for i in gone])
        found, before = traces(gone[:50])
        store.compact()
        assert found and list(store) == ids[9::10]
        found, after = traces(gone)
    assert found == 0 and after < before / 2
