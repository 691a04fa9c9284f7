"""The write-ahead log: one file of checksummed records for each checkpoint.

The header says how much of the file is known to be durable. A bad record before that mark is
damage. One after it was being written when the writer stopped, and was never acknowledged.
"""

import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from zlib_ng.zlib_ng import crc32

from ctstore.errors import StoreError
from ctstore.jit.threads import Errand
from ctstore.storage import files
from ctstore.storage.encoding import Piece
from ctstore.storage.files import damage, explained, sync, sync_path

_HEADER = struct.Struct("<QI")  # durable length, checksum
_FRAME = struct.Struct("<QI")  # payload length, checksum
START = _HEADER.size
_ZEROS = 1 << 18  # small records overwrite zeros, which syncs faster than growing the file
_LARGE = 1 << 23  # a shorter record gains less from another thread than the handover costs


def log_path(generation: Path, epoch: int) -> Path:
    return generation / f"log-{epoch}"


class Log:
    """An open log file, positioned after the records read or written so far."""

    def __init__(self, generation: Path, epoch: int, mode: str, end: int = START) -> None:
        self.path, self.epoch, self.end = log_path(generation, epoch), epoch, end
        self._file = open(self.path, mode, buffering=0)  # noqa: SIM115
        self._length = 0
        self._errand: Errand | None = None

    @property
    def _descriptor(self) -> int:
        return self._file.fileno()  # once closed, its number may be another file's

    @classmethod
    def create(cls, generation: Path, epoch: int) -> "Log":
        with explained("write", generation):
            log = cls(generation, epoch, "w+b")
            log._mark()
            sync(log._descriptor)
            sync_path(generation)
        return log

    def close(self) -> None:
        if self._errand is not None:
            self._errand.cancel()
        self._file.close()

    def _checksum(self, position: int, *pieces: Piece) -> int:
        checksum = crc32(b"%d %d %d" % (self.epoch, position, sum(map(len, pieces))))
        for piece in pieces:
            checksum = crc32(piece, checksum)
        return checksum

    def _write(self, data: Piece, position: int) -> int:
        """Returns the position after `data`."""
        done = os.pwrite(self._descriptor, data, position)
        while done < len(data):
            done += os.pwrite(self._descriptor, memoryview(data)[done:], position + done)
        return position + done

    def _mark(self) -> None:
        self._write(_HEADER.pack(self.end, self._checksum(self.end)), 0)

    def _durable(self) -> int:
        for _ in range(20):  # the writer may be rewriting it
            header = os.pread(self._descriptor, START, 0).ljust(START)
            durable, checksum = _HEADER.unpack(header)
            if checksum == self._checksum(durable):
                return int(durable)
        raise damage(f"the header of {self.path} fails its checksum")

    def records(self) -> Iterator[bytes]:
        """The records from here to the end that the file has now."""
        with explained("read", self.path):
            durable = self._durable()
            size = os.fstat(self._descriptor).st_size
            while len(frame := os.pread(self._descriptor, _FRAME.size, self.end)) == _FRAME.size:
                length, checksum = _FRAME.unpack(frame)
                if not 0 < length <= size - self.end - _FRAME.size:
                    break
                payload = os.pread(self._descriptor, length, self.end + _FRAME.size)
                if checksum != self._checksum(self.end, payload):
                    break
                self.end += _FRAME.size + length
                yield payload
        if self.end < durable:
            raise damage(f"{self.path} is cut short or fails its checksum at byte {self.end}")

    def seal(self) -> None:
        """Drop what follows the last whole record, and make the rest durable."""
        with explained("write", self.path):
            if os.fstat(self._descriptor).st_size > START:
                os.ftruncate(self._descriptor, self.end)
                files.step("log trimmed")
                sync(self._descriptor)
                self._mark()

    def begin(self, pieces: Sequence[Piece]) -> Errand:
        """Append a record, which is durable once the errand is finished.

        A large one goes on another thread. A small one is durable already.
        """
        self._errand = errand = Errand(partial(self._put, self.end, pieces))
        if sum(map(len, pieces)) < _LARGE:
            errand.finish()
        else:
            errand.start()
        return errand

    def _put(self, start: int, pieces: Sequence[Piece]) -> None:
        """An interrupted errand may run again, so this must write the same bytes each time."""
        size = sum(map(len, pieces))
        frame = _FRAME.pack(size, self._checksum(start, *pieces))
        with explained("write", self.path):
            end = self._write(b"".join([frame, *pieces[:-1]]), start)
            end = self._write(pieces[-1], end)
            if end > self._length and size < _ZEROS // 16:
                self._length = end + _ZEROS
                with suppress(OSError):  # the record fits, even if the zeros do not
                    self._write(bytes(_ZEROS), end)
        files.step("record written")
        try:
            sync(self._descriptor)
        except OSError as error:  # readers may have seen the record, so it cannot be taken back
            raise StoreError(
                f"cannot sync {self.path}: {error.strerror}; this change may or may not be stored"
            ) from error
        files.step("record synced")
        self.end = end
        with suppress(OSError):  # the record stands without its mark
            self._mark()
