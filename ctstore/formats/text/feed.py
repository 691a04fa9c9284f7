"""Text from an input, as UTF-8 in blocks of whole lines."""

import codecs
import time
from collections.abc import Callable, Generator, Iterator
from itertools import chain

import numpy as np

from ctstore.errors import DataError
from ctstore.formats.inputs import Input, Stopped
from ctstore.formats.options import ReadOptions
from ctstore.limits import MAX_LINE_BYTES

SAMPLE_BYTES = 1 << 20  # how much of an input settles how it is read
_BLOCK_ROWS, _BLOCK_BYTES = 80_000, 8 << 20
_GATHER_SECONDS = 0.15  # how long a line on a pipe waits for company
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]
_CODE_PAGES = ["cp1252", "cp1250", "cp1251", "cp1253", "cp932", "cp949", "gb18030"]

Note = Callable[[str], None]


def line_count(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    count = np.count_nonzero(codes == 10)
    if b"\r" in data:
        count += np.count_nonzero((codes[:-1] == 13) & (codes[1:] != 10)) + data.endswith(b"\r")
    return int(count)


class Feed:
    """`peek` shows the next lines, and `consume` passes as many of them as were used."""

    def __init__(self, input: Input, chunks: Iterator[bytes], options: ReadOptions, note: Note):
        self.input = input
        self.line = 1  # the number of the next line
        self.size = SAMPLE_BYTES
        self.last = False  # the latest block ends the input
        self.hurried = False  # the latest block was cut short by a quiet pipe
        self._chunks = as_utf8(chunks, options.encoding, input.name, note)
        self._whole_lines = input.size is None and bool(options.source or options.offset_column)
        self._buffer = bytearray()
        self._ended = False
        self._failure: Exception | None = None
        self._after_cr = False

    @property
    def done(self) -> bool:
        return self._ended and not self._buffer and not self._failure

    def peek(self) -> bytes:
        """Up to `size` bytes of whole lines; none if a pipe has none yet."""
        buffer = self._buffer
        while True:
            self._fill()
            end = max(buffer.rfind(b"\n", 0, self.size), buffer.rfind(b"\r", 0, self.size)) + 1
            self.last = self._ended and len(buffer) <= self.size
            if self.last and not self._failure and not self._whole_lines:
                return bytes(buffer) + b"\n" * (end < len(buffer))
            if end or self.hurried:
                self.last = self.last and end == len(buffer) and not self._failure
                return bytes(memoryview(buffer)[:end])
            if self.last and not buffer and not self._failure:
                return b""
            self.want_more()

    def want_more(self) -> None:
        """The lines shown held no whole record."""
        where = f"{self.input.name}, line {self.line}"
        if self._ended and len(self._buffer) <= self.size:
            raise self._failure or DataError(f"{where}: the last line has no end, so it is cut off")
        if self.hurried:
            return
        if self.size >= MAX_LINE_BYTES:
            raise DataError(
                f"{where}: a row may have at most {MAX_LINE_BYTES >> 20} MiB (is a quote open?)"
            )
        self.size = min(4 * self.size, MAX_LINE_BYTES)

    def consume(self, used: bytes, lines: int) -> None:
        del self._buffer[: len(used)]
        self.line += lines
        self._after_cr = used.endswith(b"\r") if used else self._after_cr
        if lines and len(used) > SAMPLE_BYTES // 16:
            self.size = min(max(len(used) * _BLOCK_ROWS // lines, SAMPLE_BYTES), _BLOCK_BYTES)

    def _fill(self) -> None:
        deadline = time.monotonic() + _GATHER_SECONDS
        self.hurried = False
        while not self._ended and len(self._buffer) <= self.size and not self.hurried:
            try:
                self._buffer += next(self._chunks)
            except StopIteration:
                self._ended = True
            except (DataError, Stopped) as error:  # raised once the lines before it are used
                self._ended, self._failure = True, error
            else:
                late = self.input.piped and time.monotonic() > deadline
                self.hurried = late and len(self._buffer) <= self.size
        if self._after_cr and self._buffer:
            del self._buffer[: self._buffer.startswith(b"\n")]
            self._after_cr = False


def as_utf8(
    chunks: Iterator[bytes], encoding: str | None, name: str, note: Note
) -> Iterator[bytes]:
    """Bytes that do not decode are kept as they are, for the reader to refuse by line."""
    held = b""
    if encoding is None:
        encoding, held = yield from _until_not_ascii(chunks, name, note)
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    try:
        for chunk in chain([held], chunks):
            yield decoder.decode(chunk).encode("utf-8", "surrogateescape")
        yield decoder.decode(b"", True).encode("utf-8", "surrogateescape")
    except UnicodeError as error:
        raise DataError(f"{name} is not valid {encoding} ({error}): give --encoding") from None


def _until_not_ascii(
    chunks: Iterator[bytes], name: str, note: Note
) -> Generator[bytes, None, tuple[str, bytes]]:
    """Pass ASCII through. The first line that is not ASCII then settles the encoding."""
    held = b""
    for chunk in chunks:
        held += chunk
        plain = len(held) if held.isascii() else int((np.frombuffer(held, "u1") > 127).argmax())
        start = max(held.rfind(b"\n", 0, plain), held.rfind(b"\r", 0, plain)) + 1
        start = plain if plain - start > SAMPLE_BYTES else start
        yield held[:start]
        held = held[start:]
        if b"\n" in held or b"\r" in held or len(held) > 2 * SAMPLE_BYTES:
            break
    return "utf-8" if held.isascii() else _encoding_of(held.splitlines()[0], name, note), held


def _encoding_of(line: bytes, name: str, note: Note) -> str:
    import chardet

    found = chardet.detect(line, max_bytes=len(line), include_encodings=_UNICODE + _CODE_PAGES)
    guess = codecs.lookup(found["encoding"] or "utf-8").name
    if guess in _UNICODE:
        return guess
    western, guessed = line.decode("cp1252", "replace"), line.decode(guess, "replace")
    if western != guessed:
        raise DataError(
            f"{name} is not UTF-8: give --encoding {guess} if a line reads {guessed[:60]!r}, "
            f"or --encoding cp1252 if it reads {western[:60]!r}"
        )
    note(f"{name} is read as Windows-1252, as in {western[:60]!r}; --encoding names another")
    return "cp1252"
