"""A store's folder: the pointer to its current generation, and the writer's lock."""

import fcntl
import os
import re
import shutil
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from zlib_ng.zlib_ng import crc32

from ctstore.errors import BusyError, StoreError
from ctstore.storage import files
from ctstore.storage.files import FORMAT, damage, explained, sync_path

_POINTER, _CREATING, _LOCK = "CURRENT", "CREATING", "LOCK"
_LOCKS: "weakref.WeakSet[WriterLock]" = weakref.WeakSet()


def _pointer_text(generation: int, version: int = FORMAT) -> bytes:
    line = b"ctstore format %d generation %d" % (version, generation)
    return b"%s check %08x\n" % (line, crc32(line))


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
                files.step("generation begun")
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
        self._drop(set(self.path.glob("generation-*")) - {self.current()})

    def _drop(self, generations: set[Path]) -> None:
        with explained("write", self.path):
            for path in generations:
                # Under its own name, a reader that is just opening it would make its files anew.
                doomed = path.rename(path.with_suffix(".old"))
                files.step("generation retired")
                shutil.rmtree(doomed)

    def unmake(self) -> None:
        """Take a store away, by way of the states that making one passes through. Hold the lock."""
        with explained("write", self.path):
            if (self.path / _POINTER).exists():
                (self.path / _POINTER).replace(self.path / _CREATING)
            self._drop(set(self.path.glob("generation-*")))
            for name in (_CREATING, _LOCK):
                (self.path / name).unlink(missing_ok=True)


class WriterLock:
    """Excludes other writers until it is closed or dropped, or its process ends.

    It is on the folder itself, so deleting a file cannot lift it. LOCK only names the holder.
    """

    def __init__(self, path: Path, wait: bool) -> None:
        self.path, self.made_folder = path, not path.exists()
        self._process = os.getpid()
        self._release: weakref.finalize[[int], WriterLock] | None = None
        try:
            with explained("write", path):
                while not self._acquire(wait):
                    self.close()
                    time.sleep(0.05)
                # A full disk may leave the holder unnamed.
                with open(path / _LOCK, "wb", buffering=0) as holder, suppress(OSError):
                    holder.write(b"%d" % os.getpid())
        except BaseException:
            self.close()
            raise

    def _acquire(self, wait: bool) -> bool:
        self.path.mkdir(parents=True, exist_ok=True)
        self._descriptor = descriptor = os.open(self.path, os.O_RDONLY)
        self._release = weakref.finalize(self, os.close, descriptor)
        self._status = os.fstat(descriptor)
        _LOCKS.add(self)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if wait:
                return False
            raise BusyError(
                f"{self.path} is being written by {self._holder()}; "
                "wait for it with --wait (wait=True), or read with readonly=True"
            ) from None
        return self._is_in_place()

    def _holder(self) -> str:
        with suppress(OSError, ValueError):
            holder = int((self.path / _LOCK).read_bytes())
            return "this process" if holder == os.getpid() else f"process {holder}"
        return "another process"

    def _is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.stat(self.path), self._status)
        except FileNotFoundError:
            return False

    def confirm(self) -> None:
        """Writing on would lose the changes, or ruin the store that has taken this one's place."""
        if not self._is_in_place():
            raise StoreError(f"{self.path} has been moved or deleted since it was opened")

    def close(self) -> None:
        if self._release is not None and self._release.alive:
            # Unlock first: a child that has just forked shares the descriptor, and an interrupt
            # can spend the finalizer without running it.
            if self._process == os.getpid():
                fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            self._release()


def _release_in_child() -> None:
    """A forked child shares its parent's locks, and would keep them past the parent's death."""
    for lock in list(_LOCKS):
        lock.close()


os.register_at_fork(after_in_child=_release_in_child)
