"""Damage is reported or harmless: never a wrong answer, a signal, a hang or an empty store."""

import random
import shutil
from collections import Counter

import pytest

import ctstore
from tests.durability.children import contents, in_child, leave_log, points

PAGE, DIM = 4096, 48
BRANCH, LEAF, OVERFLOW, META = 1, 2, 4, 8  # LMDB's kinds of page
NEW = [(f"new{i}", point) for i, point in enumerate(points(300, 9, DIM).tolist())]


class Original:
    """A store with a free list, a log tail, and enough pages for LMDB to need a branch."""

    def __init__(self, path):
        self.path, self.copy = path / "original", path / "copy"
        for round in range(3):
            with ctstore.open(self.path) as store:
                ids = [f"p{i}" for i in range(600 * round, 600 * round + 750)]
                store.insert(points(750, round, DIM), ids)
                store.delete(ids[::7])
        store = ctstore.open(self.path)
        for round in range(3):
            store.insert(points(5, round, DIM), [f"tail{round}.{i}" for i in range(5)])
            store.delete([f"p{round + 1}"])
        self.contents, self.sample = contents(store), store.sample(5).ids.tolist()
        leave_log(store)
        self.files = {
            str(file.relative_to(self.path)): file.read_bytes()
            for file in sorted(self.path.rglob("*"))
            if file.is_file()
        }

    def file(self, part):
        return next(name for name in self.files if part in name)

    def with_file(self, name, data):
        """What a reader and then a writer make of a copy with this file, or without it."""
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(self.path, self.copy)
        (self.copy / name).unlink() if data is None else (self.copy / name).write_bytes(data)
        return outcome(self._read), outcome(self._write)

    def _read(self):
        with ctstore.open(self.copy, readonly=True) as store:
            assert store.sample(5).ids.tolist() == self.sample
            assert contents(store) == self.contents
            store.check()

    def _write(self):
        with ctstore.open(self.copy) as store:
            store.insert([point for _, point in NEW], [id for id, _ in NEW])
            store.delete([id for id, _ in self.contents[:300]])
        with ctstore.open(self.copy) as store:
            assert contents(store) == self.contents[300:] + NEW

    def bytes_that_matter(self, aim):
        """A file, and offsets in it."""
        if aim in ("CURRENT", "lock.mdb", "log-"):
            name = self.file(aim)
            return name, range(max(len(self.files[name].rstrip(b"\0")), 12))
        name = self.file("data.mdb")
        data = self.files[name]
        if aim == "anywhere":
            return name, range(len(data))
        offsets = []
        for start in range(0, len(data), PAGE):
            kind, lower = memoryview(data)[start + 10 : start + 14].cast("H")
            if kind == aim:
                offsets += range(start, start + {META: 152, OVERFLOW: 16}.get(kind, lower))
            if kind == aim and kind in (BRANCH, LEAF):
                for node in memoryview(data)[start + 16 : start + lower].cast("H"):
                    offsets += range(start + node, start + min(node + 48, PAGE))
        return name, offsets

    def with_flip(self, name, bit):
        data = bytearray(self.files[name])
        data[bit // 8] ^= 1 << bit % 8
        try:
            return self.with_file(name, data)
        except BaseException as error:
            raise AssertionError(f"bit {bit} of {name}") from error


def outcome(use):
    try:
        use()
    except ctstore.DamageError as error:
        assert "\n" not in str(error)
        return "reported"
    return "harmless"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return Original(tmp_path_factory.mktemp("damage"))


@pytest.mark.parametrize(
    "aim", ["CURRENT", "log-", "lock.mdb", "anywhere", META, BRANCH, LEAF, OVERFLOW]
)
def test_flipped_bits(original, aim, thoroughness):
    name, offsets = original.bytes_that_matter(aim)
    dice, count = (
        random.Random(0),
        (8 if aim in (META, BRANCH, LEAF, "anywhere") else 3) * thoroughness,
    )
    bits = [8 * dice.choice(offsets) + dice.randrange(8) for _ in range(count)]
    seen = in_child(lambda: Counter(original.with_flip(name, bit) for bit in bits), seconds=600)
    if aim in ("CURRENT", "log-"):
        assert set(seen) == {("reported", "reported")}
    if aim == "lock.mdb":
        assert set(seen) == {("harmless", "harmless")}


@pytest.mark.parametrize("part", ["CURRENT", "log-", "data.mdb", "lock.mdb", "LOCK"])
def test_files_that_are_cut_short_or_missing(original, part):
    name = original.file(part)
    data = original.files[name]
    used = len(data.rstrip(b"\0"))
    sizes = {0, 1, 12, PAGE, 2 * PAGE, 3 * PAGE, used // 3, used // 2, used - 1}
    if "lock" in part.lower():
        sizes = {0, 1}
    versions = [None, *(data[:size] for size in sizes if 0 <= size < used), bytes(len(data))]
    seen = in_child(lambda: Counter(original.with_file(name, data) for data in versions))
    if "lock" in part.lower():
        assert set(seen) == {("harmless", "harmless")}
    else:  # the last page of the data may be a free one
        assert seen["reported", "reported"] >= len(versions) - (part == "data.mdb")


@pytest.mark.parametrize("readonly", [True, False])
@pytest.mark.parametrize("pattern", ["*/log-*", "*/data.mdb"])
def test_check_reads_the_disk_and_not_the_cache(tmp_path, readonly, pattern):
    with ctstore.open(tmp_path) as store:
        store.insert(points(1000))
    writer = ctstore.open(tmp_path)
    writer.insert(points(10, 1))
    store = ctstore.open(tmp_path, readonly=True) if readonly else writer
    store.check()
    file = next(tmp_path.glob(pattern))
    point = points(1, int("log" in pattern)).tobytes()
    with file.open("r+b") as opened:  # in every place, since some may be free pages
        opened.write(file.read_bytes().replace(point, point[::-1]))
    with pytest.raises(ctstore.DamageError, match="checksum"):
        store.check()
    leave_log(store)
    leave_log(writer)
