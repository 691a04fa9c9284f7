"""An input's bytes as they arrive, decompressed. An empty chunk means "nothing yet"."""

import io
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, BinaryIO

from zlib_ng import zlib_ng

from ctstore.errors import DataError, UsageError
from ctstore.formats.options import Path, ReadOptions

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["Given", "Input", "Stopped", "check_inputs", "zstd"]

Given = Path | BinaryIO
_CHUNK = 1 << 20
_TICK = 0.05
_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MAGIC = {
    _GZIP: "gzip",
    _ZSTD: "zstd",
    b"PAR1\x15": "parquet",
    b"\x93NUMPY": "npy",
    b"PK\x03\x04": "a zip archive, an .npz or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x89HDF": "HDF5",
    b"ARROW1\0": "an Arrow file",
}


class Stopped(Exception):
    """Reading was called off."""


class Input:
    """A path, "-" for stdin, or a binary file. Making one checks it and reads nothing."""

    def __init__(self, given: Given) -> None:
        self.path: str | None = None
        self.size: int | None = None  # of a regular file
        self.position = 0
        self.waited = 0.0  # seconds spent waiting on a pipe
        self.piped = False
        self.compressed = False
        self.stopping: Callable[[], bool] = bool
        if isinstance(given, str) and given == "-":
            if sys.stdin is None:
                raise DataError("stdin is closed")
            self.name, self._file = "stdin", sys.stdin.buffer
        elif isinstance(given, str | os.PathLike):
            self.name = self.path = os.fspath(given)
        elif hasattr(given, "read") and not isinstance(given, io.TextIOBase):
            self.name, self._file = str(getattr(given, "name", "the input")), given
        else:
            raise UsageError(f"an input must be a path or a binary file, not {given!r:.60}")
        self.status = self._status()
        if self.status and stat.S_ISREG(self.status.st_mode):
            self.size = self.status.st_size
        elif self.status:
            self.piped = True

    def _status(self) -> os.stat_result | None:
        if self.path is None:
            with suppress(OSError, AttributeError):
                return os.fstat(self._file.fileno())
            return None
        with self._errors():
            status = os.stat(self.path)
            if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
                open(self.path, "rb").close()
        return status

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"cannot read {self.name}: {error.strerror or error}") from None
        except (zlib_ng.error, zstd.ZstdError, EOFError) as error:  # type: ignore[misc]
            raise DataError(f"{self.name}: the compressed data is damaged: {error}") from None

    def open(self) -> tuple[str | None, Iterator[bytes]]:
        """The binary format that the first bytes show, if any, and the content."""
        kind, chunks = _identified(self._raw())
        if kind in ("gzip", "zstd"):
            self.compressed = True
            kind, chunks = _identified(self._unpacked(chunks, kind))
        if kind not in (None, "parquet", "npy"):
            raise DataError(f"{self.name} is {kind}: unpack it, or save it as CSV or Parquet")
        return kind, chunks

    def _raw(self) -> Iterator[bytes]:
        with self._errors():
            if self.path is None:
                yield from self._read(self._file)
            else:
                with open(self.path, "rb", buffering=0) as file:
                    yield from self._read(file)

    def _read(self, file: Any) -> Iterator[bytes]:
        read = getattr(file, "read1", file.read)
        if self.piped:
            _widen(file)
        while not self.stopping():
            if self.piped and not self._ready(file):
                yield b""
            elif chunk := read(_CHUNK):
                self.position += len(chunk)
                yield chunk
            else:
                return
        raise Stopped

    def _ready(self, file: Any) -> bool:
        start = time.monotonic()
        ready = select.select([file], [], [], _TICK)[0]
        self.waited += time.monotonic() - start
        return bool(ready)

    def _unpacked(self, chunks: Iterator[bytes], kind: str) -> Iterator[bytes]:
        """Bounded pieces of each member or frame in turn."""
        unpacker: Any = None
        with self._errors():
            for data in chunks:
                if not data:
                    yield b""
                more = bool(data)
                while more:
                    if unpacker is None:
                        zipped = kind == "gzip"
                        unpacker = zlib_ng.decompressobj(31) if zipped else zstd.ZstdDecompressor()
                    if piece := unpacker.decompress(data, _CHUNK):
                        yield piece
                    if unpacker.eof:
                        data, unpacker = unpacker.unused_data, None
                    else:
                        data = getattr(unpacker, "unconsumed_tail", b"")
                    more = bool(data or (piece and unpacker))
            if unpacker is not None:
                raise EOFError("it is cut off")


def _widen(pipe: Any) -> None:
    """A larger pipe lets its writer run while we parse."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _CHUNK)


def _identified(chunks: Iterator[bytes]) -> tuple[str | None, Iterator[bytes]]:
    head = b""
    for chunk in chunks:
        head += chunk
        if not any(magic.startswith(head) for magic in _MAGIC):
            break
    kind = next((kind for magic, kind in _MAGIC.items() if head.startswith(magic)), None)
    return kind, chain([head], chunks)


def check_inputs(inputs: Given | Iterable[Given], options: ReadOptions) -> list[Input]:
    """The inputs, once each is known to be there."""
    single = isinstance(inputs, str | bytes | os.PathLike) or hasattr(inputs, "read")
    many: Any = [inputs] if single or not isinstance(inputs, Iterable) else inputs
    found = [Input(given) for given in many]
    if options.ids is not None and len(found) > 1:
        raise UsageError("--ids names the rows of one .npy, and there are several inputs")
    read = found if options.ids is None else [*found, Input(options.ids)]
    if options.rejects is not None and os.path.isfile(options.rejects):
        rejects = os.stat(options.rejects)
        if any(input.status and os.path.samestat(input.status, rejects) for input in read):
            raise UsageError(f"--rejects would overwrite the input {os.fspath(options.rejects)}")
    return found
