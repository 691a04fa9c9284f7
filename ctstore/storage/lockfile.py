"""Makes up for two weaknesses of LMDB's table of readers."""

import fcntl
import os
import struct
from pathlib import Path

READERS = 2048
_TABLE_BYTES = 64 * (READERS + 2)
_RANGE = struct.Struct("hhqqi4x")  # Linux's struct flock


class LockFile:
    """Open it before LMDB does, and close it after."""

    def __init__(self, path: Path) -> None:
        self._process = os.getpid()
        self._file = open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", 0)  # noqa: SIM115
        if hasattr(os, "posix_fallocate"):  # on a full disk, touching a hole in it is a signal
            os.posix_fallocate(self._file.fileno(), 0, _TABLE_BYTES)

    def _set(self, kind: int, start: int, length: int = 1) -> None:
        if hasattr(fcntl, "F_OFD_SETLK"):
            request = _RANGE.pack(kind, os.SEEK_SET, start, length, 0)
            fcntl.fcntl(self._file, fcntl.F_OFD_SETLK, request)

    def take_over(self) -> None:
        """LMDB's locks say that this process lives, and vanish when it closes any descriptor of
        the file, as copying the folder does. Swap them for locks that last as long as this one."""
        if hasattr(fcntl, "F_OFD_SETLK"):
            self._set(fcntl.F_RDLCK, 0)
            fcntl.lockf(self._file, fcntl.LOCK_UN)
            self._set(fcntl.F_WRLCK, self._process)

    def close(self) -> None:
        # A child that has just forked still shares the locks.
        if self._process == os.getpid() and not self._file.closed:
            self._set(fcntl.F_UNLCK, 0, 0)
        self._file.close()
