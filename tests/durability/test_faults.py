"""Want of disk, address space or permission, and paths that hold something else."""

import errno
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import ctstore
from ctstore.storage import folder, log, pages
from tests.durability.children import Child, contents, in_child, leave_log, points

NOBODY = 65534


@contextmanager
def limited(kind, most):
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (most, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, before)


@contextmanager
def refused(match=None):
    with pytest.raises(ctstore.StoreError, match=match) as caught:
        yield
    assert not isinstance(caught.value, ctstore.DamageError) and "\n" not in str(caught.value)


def fill(path, scarcity, rows, batched):
    """Insert until there is no room. Just the calls that returned must be stored."""
    stored = 0
    with ctstore.open(path, cache_mb=0.1) as store, ctstore.open(path, readonly=True) as reader:
        with scarcity:
            for _ in range(2):  # the second call meets what the first one left
                with refused("cannot write"):
                    while True:
                        if batched:
                            with store.batch():
                                store.insert(points(rows, stored))
                        else:
                            store.insert(points(rows, stored))
                        stored += rows
                assert len(reader) == stored
            reader.check()
        store.insert(points(rows, stored))
        expected = [p for n in range(0, stored + 1, rows) for p in points(rows, n).tolist()]
        assert contents(store) == list(enumerate(expected))
        store.check()


@pytest.mark.parametrize("most", [20_000, 250_000])
@pytest.mark.parametrize(("rows", "batched"), [(300, False), (300, True), (5000, True)])
@pytest.mark.usefixtures("either_logging")
def test_on_a_full_disk_a_call_that_raises_has_stored_nothing(
    path, most, rows, batched, monkeypatch
):
    monkeypatch.setattr(pages, "_PAGES_A_COMMIT", 8)
    in_child(fill, path, limited(resource.RLIMIT_FSIZE, most), rows, batched)


def test_a_full_disk_harms_no_other_call(path):
    def work():
        store = ctstore.open(path)
        store.insert(points(9000))
        with limited(resource.RLIMIT_FSIZE, 150_000):
            store.close()  # its checkpoint does not fit
            with ctstore.open(path) as store:
                with refused("cannot write"):
                    store.backup(path.with_name("copy"))
                with refused("cannot write"):
                    store.compact()
                assert len(store) == 9000
        with limited(resource.RLIMIT_FSIZE, 1000), refused("cannot"):
            ctstore.open(path.with_name("new"))
        with ctstore.open(path) as store, ctstore.open(path.with_name("new")) as new:
            store.backup(path.with_name("copy"))
            assert (len(store), len(new), len(list(path.glob("generation-*")))) == (9000, 0, 1)

    in_child(work)


@pytest.mark.usefixtures("either_logging")
def test_a_failed_sync_says_that_the_outcome_is_unknown(path, monkeypatch):
    def fail(_):
        raise OSError(errno.EIO, "Input/output error")

    with ctstore.open(path) as store:
        with monkeypatch.context() as patch, refused("may or may not be stored"):
            patch.setattr(log, "sync", fail)
            store.insert([1])
        assert store.insert([2]).tolist() == [len(store) - 1]


def address_space():
    return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_address_space_limit(path):
    def work():
        with limited(resource.RLIMIT_AS, 3 * address_space()), ctstore.open(path) as store:
            store.insert(points(1000))
            store.compact()
        with limited(resource.RLIMIT_AS, address_space() + 2**20), refused("address space"):
            ctstore.open(path)
        with ctstore.open(path) as store:
            assert len(store) == 1000

    in_child(work)


@pytest.fixture
def shared():
    """A store with a log tail, where any user can reach it."""
    with tempfile.TemporaryDirectory() as top:
        store = ctstore.open(Path(top) / "store")
        store.insert(points(2000))
        leave_log(store)
        for file in [Path(top), *Path(top).rglob("*")]:
            file.chmod(0o755 if file.is_dir() else 0o644)
        yield store.path


def become_nobody():
    if os.geteuid() == 0:
        os.setgid(NOBODY)
        os.setuid(NOBODY)


@pytest.mark.parametrize("lock_file", [True, False])
def test_a_read_only_folder_can_be_read(shared, lock_file):
    def work():
        become_nobody()
        with ctstore.open(shared, readonly=True) as store:
            store.check()
            assert len(store.sample(3).ids) == 3 and len(store) == 2000
        for path in (shared, shared / "generation-1" / "inner"):
            with refused("Permission denied"):
                ctstore.open(path)

    if not lock_file:
        next(shared.glob("*/lock.mdb")).unlink()
    for file in [shared, *shared.rglob("*")]:
        file.chmod(0o555 if file.is_dir() else 0o444)
    in_child(work)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs two users")
def test_a_reader_that_cannot_register_is_not_told_of_damage(shared):
    def read():
        become_nobody()
        with ctstore.open(shared, readonly=True) as store:
            with store.snapshot() as snapshot:
                os.write(taken[1], b"!")
                os.read(churned[0], 1)
                with refused("changed during this read"):
                    contents(snapshot)
            assert contents(store)[0][0] == 8000

    ctstore.open(shared).close()
    taken, churned = os.pipe(), os.pipe()
    reader = Child(read)
    os.close(taken[1])
    os.read(taken[0], 1)
    for round in range(4):
        with ctstore.open(shared, keep=2000) as store:
            store.insert(points(2000, round + 1))
    os.write(churned[1], b"!")
    reader.result()


@pytest.mark.parametrize("readonly", [True, False])
@pytest.mark.parametrize("name", ["notes.txt", "notes.txt/inner", "."])
def test_a_path_that_is_no_store_is_left_alone(tmp_path, name, readonly):
    (tmp_path / "notes.txt").write_text("mine")
    with refused("not a ctstore store|no store at|Not a directory|File exists"):
        ctstore.open(tmp_path / name, readonly=readonly)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("notes.txt", "mine")]


@pytest.mark.parametrize("readonly", [True, False])
def test_a_newer_format_is_refused(tmp_path, readonly):
    ctstore.open(tmp_path).close()
    (tmp_path / "CURRENT").write_bytes(folder._pointer_text(2, version=folder.FORMAT + 1))
    with refused("upgrade ctstore"):
        ctstore.open(tmp_path, readonly=readonly)
    assert (tmp_path / "generation-1" / "data.mdb").exists()


def test_a_writer_whose_folder_was_replaced_spoils_nothing(path):
    old = ctstore.open(path)
    old.insert([1])
    shutil.rmtree(path)
    with ctstore.open(path) as new:
        new.insert([2, 2])
        with refused("moved or deleted"):
            old.insert([3])
        old.close()
        new.check()


def test_lmdb_s_default_format_is_not_used(path):
    code = f"import ctstore; ctstore.open({str(path)!r}).close()"
    environment = os.environ | {"LMDB_DEFAULT_LIB_VERSION": "1"}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
    with ctstore.open(path, readonly=True) as store:
        assert len(store) == 0
