"""The LMDB environment of one generation. No other module imports lmdb.

Keys are page numbers. Each value fits one LMDB page and ends with a CRC32 that covers its key.
"""

import errno
import os
import resource
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import lmdb
from zlib_ng.zlib_ng import crc32

from ctstore.errors import StoreError
from ctstore.storage import skeleton
from ctstore.storage.files import damage, explained
from ctstore.storage.lockfile import READERS, LockFile

_MAP_BYTES = 1 << 40
_OPEN: dict[tuple[int, int], "Database"] = {}  # LMDB allows one handle a process
_opening = threading.RLock()
_NOT_DAMAGE = (lmdb.ReadersFullError, lmdb.PanicError)

_RESIDUE = crc32(crc32(b"").to_bytes(4, "little"))  # of any value with its checksum


def sealed(number: int, payload: bytes | memoryview) -> bytes:
    return b"".join((payload, crc32(payload, number & 0xFFFFFFFF).to_bytes(4, "little")))


@contextmanager
def _translated(doing: str, path: Path) -> Iterator[None]:
    try:
        with explained(doing, path):
            yield
    except skeleton.Broken as error:
        raise damage(f"{path} {error}") from None
    except (lmdb.MemoryError, lmdb.MapFullError, lmdb.MapResizedError) as error:
        raise StoreError(
            f"cannot {doing} {path}: out of address space; open it again, or raise ulimit -v"
        ) from error
    except lmdb.Error as error:
        code = getattr(error, "code", 0)
        if "already open" in str(error):
            raise StoreError(
                f"cannot open {path}: another thread was using it when this process forked; "
                "start processes by spawn"
            ) from error
        if code == errno.EIO and doing == "write":  # how LMDB reports a short write
            raise StoreError(f"cannot write {path}: the disk is full or failing") from error
        if (code > 0 and code != errno.EINVAL) or isinstance(error, _NOT_DAMAGE):
            raise StoreError(f"cannot {doing} {path}: {error}") from error
        raise damage(f"{path}: {error}") from error


def _map_bytes(path: Path, size: int) -> int:
    """Address space to reserve. It cannot grow under open snapshots, so it starts ample."""
    disk = os.statvfs(path)
    room = max(min(_MAP_BYTES, disk.f_blocks * disk.f_frsize or _MAP_BYTES), 4 * size)
    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
    return room if allowed == resource.RLIM_INFINITY else min(room, allowed // 4)


class Reading:
    """A read transaction. It pins the pages freed after it began, so close it soon."""

    def __init__(self, transaction: "lmdb.Transaction[memoryview]", database: "Database") -> None:
        database.transactions[id(transaction)] = transaction  # so that a fork can drop it
        self._transaction: lmdb.Transaction[memoryview] = weakref.proxy(transaction)
        self._database, self._path = database, database.file
        self._process, self._began = os.getpid(), transaction.id()
        self.close = weakref.finalize(self, _end, id(transaction), database)

    def get(self, number: int) -> memoryview:
        try:
            value = self._transaction.get(number.to_bytes(8))
        except (lmdb.Error, ReferenceError):
            self._rule_out_other_causes()
            with _translated("read", self._path):
                raise
        if value is None or len(value) > 4096 or crc32(value, number & 0xFFFFFFFF) != _RESIDUE:
            self._rule_out_other_causes()
            fault = "is missing" if value is None else "fails its checksum"
            raise damage(f"page {number} of {self._path} {fault}")
        return value[:-4]

    def _rule_out_other_causes(self) -> None:
        if self._process != os.getpid():
            raise StoreError("a read in progress does not survive a fork: start it in this process")
        if not self._database.registers and self._database.last_transaction() != self._began:
            raise StoreError(
                f"the store changed during this read: try again, or get permission to write "
                f"{self._path.with_name('lock.mdb')}, which lets a reader hold its place"
            )

    def numbers(self, start: int) -> list[int]:
        """The numbers of the pages from `start` on."""
        with _translated("read", self._path), self._transaction.cursor() as cursor:
            found = cursor.set_range(start.to_bytes(8))
            return [int.from_bytes(key) for key in cursor.iternext(values=False)] if found else []


def _end(key: int, database: "Database") -> None:
    if (transaction := database.transactions.pop(key, None)) is not None:
        transaction.abort()
        database.close()


class Database:
    """Get one from `open`, and `close` it once for each time."""

    def __init__(self, path: Path, key: tuple[int, int], size: int) -> None:
        self.path, self._key, self._users = path, key, 0
        self.file = path / "data.mdb"
        self.transactions: dict[int, lmdb.Transaction[memoryview]] = {}
        writable = os.access(path, os.W_OK) and os.access(self.file, os.W_OK)
        self.registers = writable or os.access(path / "lock.mdb", os.W_OK)
        self._parts: list[FileIO | LockFile | lmdb.Environment] = []  # in order of opening
        try:
            self._start(writable, size)
            _OPEN[key] = self
        except BaseException:
            self._shut()
            raise

    def _start(self, writable: bool, size: int) -> None:
        self._parts.append(data := FileIO(self.file, "r+" if writable else "r"))
        self._descriptor = data.fileno()
        self._vetted = size == 0
        if not self._vetted:
            skeleton.vet_header(self._descriptor)
        if self.registers:
            self._parts.append(lock_file := LockFile(self.path / "lock.mdb"))
        self._environment = lmdb.open(
            str(self.path),
            map_size=_map_bytes(self.path, size),
            readonly=not writable,
            lock=self.registers,
            create=False,
            mode=0o666,
            max_readers=READERS,
            max_spare_txns=0,
            lib_version=0,
        )
        self._parts.append(self._environment)
        if self.registers:
            self._begin().abort()  # LMDB takes its last lock with the first transaction
            lock_file.take_over()

    def _shut(self) -> None:
        """Safe to repeat, so that the next `open` can finish what an interrupt cut short."""
        for part in reversed(self._parts):
            part.close()
        _OPEN.pop(self._key, None)

    @classmethod
    def open(cls, path: Path, create: bool = False) -> "Database":
        """Raises FileNotFoundError if the generation has gone."""
        if create:
            (path / "data.mdb").touch()
        status = (path / "data.mdb").stat()
        if status.st_size < 8192 and not create:  # LMDB would start an empty file afresh
            raise damage(f"{path / 'data.mdb'} is cut short")
        key = (status.st_dev, status.st_ino)
        with _opening, _translated("open", path / "data.mdb"):
            if key in _OPEN and _OPEN[key]._users == 0:
                _OPEN[key]._shut()
            database = _OPEN.get(key) or cls(path, key, status.st_size)
            database._users += 1
            return database

    def is_at(self, path: Path) -> bool:
        """False once the folder has been compacted, replaced or restored, or after a fork."""
        status = (path / "data.mdb").stat()
        return _OPEN.get((status.st_dev, status.st_ino)) is self

    def retain(self) -> None:
        with _opening:
            self._users += 1

    def close(self) -> None:
        with _opening:
            self._users -= 1
            if self._users == 0 and _OPEN.get(self._key) is self:
                self._shut()

    def disown(self) -> None:
        """In a forked child, drop LMDB's objects. Closing them would unpin the parent's reads."""
        self.transactions.clear()
        self._parts.remove(self._environment)
        del self._environment
        self._shut()

    def _missing_bytes(self) -> int:
        last = self._environment.info()["last_pgno"]
        return (last + 1) * self._environment.stat()["psize"] - os.fstat(self._descriptor).st_size

    def _begin(self) -> "lmdb.Transaction[memoryview]":
        try:
            return self._environment.begin(buffers=True)
        except lmdb.ReadersFullError:
            self._environment.reader_check()
            return self._environment.begin(buffers=True)

    def read(self) -> Reading:
        with _translated("read", self.file):
            # Reading past the end of the file would be a signal, not an error.
            if os.fstat(self._descriptor).st_size < 8192:
                raise damage(f"{self.file} is cut short")
            if not self._vetted or self._missing_bytes() > 0:
                self._vet()
            transaction = self._begin()
        self.retain()
        return Reading(transaction, self)

    def _vet(self) -> None:
        before = self.last_transaction()
        with self._begin() as transaction:
            try:
                skeleton.vet(self._descriptor, transaction.id())
                self._vetted = True
            except skeleton.Broken:
                if self.last_transaction() == before:  # else the header changed under the walk
                    raise

    def succeed_writer(self) -> None:
        """A writer killed as it committed leaves that commit hidden from read transactions, until
        the next write transaction begins. Call this before reading anything to build on."""
        with _translated("write", self.file):
            self._environment.begin(write=True).abort()

    def write(
        self, appended: Mapping[int, bytes], deleted: Iterable[int] = (), root: bytes | None = None
    ) -> None:
        """In one durable transaction, add pages after the last, delete others and set page 0."""
        with _translated("write", self.file):
            self._environment.reader_check()  # a killed reader would pin free pages for ever
            with self._environment.begin(write=True) as transaction:
                if root is not None:
                    transaction.put(bytes(8), sealed(0, root))
                items = [(number.to_bytes(8), value) for number, value in appended.items()]
                if transaction.cursor().putmulti(items, append=True)[1] != len(items):
                    raise damage(f"{self.file} has pages that it should not")
                for number in deleted:
                    transaction.delete(number.to_bytes(8))
            # LMDB leaves its last pages unwritten if they are free, which looks like truncation.
            if (missing := self._missing_bytes()) > 0:
                with suppress(OSError):  # the commit stands, and `read` can tell the two apart
                    os.ftruncate(self._descriptor, os.fstat(self._descriptor).st_size + missing)

    def faults(self) -> list[str]:
        """What is wrong with LMDB's own structure. Trust a fault only if no write intervened."""
        from lmdb import verify

        try:
            return list(verify.verify(str(self.file), subdir=False))  # type: ignore[no-untyped-call]
        except verify.VerifyError as error:
            return [str(error)]

    def last_transaction(self) -> int:
        return self._environment.info()["last_txnid"]


def _close_in_child() -> None:
    """LMDB's handles do not survive a fork, and stand in the way of new ones."""
    global _opening
    _opening = threading.RLock()
    while _OPEN:
        _OPEN.popitem()[1].disown()


os.register_at_fork(after_in_child=_close_in_child)
