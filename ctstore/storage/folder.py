"""A store's folder: the pointer to its current generation, and the writer's lock."""

import fcntl
import os
import re
import shutil
import time
import weakref
import zlib
from collections.abc import Callable
from pathlib import Path

from ctstore.errors import BusyError, StoreError
from ctstore.storage import files
from ctstore.storage.files import FORMAT, damage, explained, sync_path

_POINTER, _CREATING, _LOCK = "CURRENT", "CREATING", "LOCK"
_LOCKS: "weakref.WeakSet[WriterLock]" = weakref.WeakSet()


def _pointer_text(generation: int, version: int = FORMAT) -> bytes:
    line = b"ctstore format %d generation %d" % (version, generation)
    return b"%s check %08x\n" % (line, zlib.crc32(line))


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()

    def generation_path(self, generation: int) -> Path:
        return self.path / f"generation-{generation}"

    def exists(self) -> bool:
        """Whether a store is here. False where one could be made, and an error otherwise."""
        with explained("open", self.path):
            if not self.path.exists():
                return False
            names = set(os.listdir(self.path)) - {"lost+found"} if self.path.is_dir() else {""}
            if _POINTER in names or (self.path / _POINTER).exists():
                return True
        if _CREATING in names or names <= {_LOCK}:
            return False
        if any(name.startswith("generation-") for name in names):
            raise damage(f"{self.path / _POINTER} is missing")
        raise StoreError(f"{self.path} is not a ctstore store")

    def generation(self) -> int:
        with explained("read", self.path):
            text = (self.path / _POINTER).read_bytes()
        match = re.match(rb"ctstore format (\d+) generation (\d+)", text)
        if not match or text != _pointer_text(int(match[2]), int(match[1])):
            raise damage(f"{self.path / _POINTER} fails its checksum")
        if int(match[1]) != FORMAT:
            raise StoreError(
                f"{self.path} has format {int(match[1])}, and this ctstore reads format {FORMAT}: "
                "upgrade ctstore"
            )
        return int(match[2])

    def current(self) -> Path:
        return self.generation_path(self.generation())

    def add_generation(self, fill: Callable[[Path], None]) -> None:
        """Have `fill` write the next generation, then switch to it. Hold the lock."""
        generation = self.generation() + 1 if self.exists() else 1
        path = self.generation_path(generation)
        pointer = self.path / (_CREATING if generation == 1 else _POINTER + ".new")
        with explained("write", self.path):
            try:
                pointer.write_bytes(_pointer_text(generation))
                sync_path(pointer)
                sync_path(self.path)
                shutil.rmtree(path, ignore_errors=True)
                path.mkdir()
                fill(path)
            except BaseException:
                shutil.rmtree(path, ignore_errors=True)
                raise
            sync_path(self.path)
            files.step("generation filled")
            pointer.replace(self.path / _POINTER)
            sync_path(self.path)
            sync_path(self.path.parent)
            files.step("generation switched")

    def drop_other_generations(self) -> None:
        current = self.current()
        with explained("write", self.path):
            for path in set(self.path.glob("generation-*")) - {current}:
                shutil.rmtree(path)


class WriterLock:
    """Excludes other writers until it is released or its process ends."""

    def __init__(self, path: Path, wait: bool) -> None:
        with explained("write", path):
            path.mkdir(parents=True, exist_ok=True)
            self._file = open(path / _LOCK, "a+b", buffering=0)  # noqa: SIM115
            try:
                while not self._acquire(path, wait):
                    time.sleep(0.05)
                self._file.truncate(0)
                self._file.write(b"%d" % os.getpid())
            except BaseException:
                self.close()
                raise
        _LOCKS.add(self)

    def _acquire(self, path: Path, wait: bool) -> bool:
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if wait:
                return False
            holder = os.pread(self._file.fileno(), 32, 0).decode(errors="replace")
            who = "this process" if holder == str(os.getpid()) else f"process {holder}"
            raise BusyError(
                f"{path} is being written by {who}; "
                "wait for it with --wait (wait=True), or read with readonly=True"
            ) from None
        return True

    def close(self) -> None:
        self._file.close()


def _release_in_child() -> None:
    """A forked child shares its parent's locks, and would keep them past the parent's close."""
    for lock in list(_LOCKS):
        lock.close()


os.register_at_fork(after_in_child=_release_in_child)
