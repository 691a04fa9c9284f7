"""The grammar of delimited text, for sniffing and for the blocks that polars cannot take."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

BLANKS, WIDE_BLANKS = " ", "  "  # as delimiters: any run of blanks; two or more, or a tab
_RUNS = {BLANKS: r"[ \t]+", WIDE_BLANKS: r"[ \t]*(?:\t|  )[ \t]*"}


class Record(NamedTuple):
    line: int  # counted from 0 within the block
    lines: int
    raw: bytes  # with its line end
    fields: list[str]  # none for a blank line or a comment
    fault: str | None = None


@cache
def _grammar(delimiter: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A field with the delimiter after it, and a quoted field that is still open."""
    mark = _RUNS.get(delimiter) or re.escape(delimiter)
    pad = "" if delimiter in _RUNS else " *+" if delimiter == "\t" else r"[ \t]*+"
    inside = r'((?:[^"]++|"")*+)'
    field = rf'{pad}(?:"{inside}"{pad}|(?!")([^\r\n]*?))({mark}|\Z)'
    return re.compile(field), re.compile(rf'{pad}"{inside}\Z')


def split(text: str, delimiter: str) -> list[str] | None:
    """A record's fields, or None if a quote is open. Only quotes keep blanks around a field."""
    if delimiter in _RUNS:
        text = text.strip()
    if '"' not in text:
        parts = re.split(_RUNS[delimiter], text) if delimiter in _RUNS else text.split(delimiter)
        return [part.strip() for part in parts]
    field, unclosed = _grammar(delimiter)
    fields, at = [], 0
    while match := field.match(text, at):
        fields.append(match[2].strip() if match[1] is None else match[1].replace('""', '"'))
        if not match[3]:
            return fields
        at = match.end()
    if unclosed.match(text, at):
        return None
    raise ValueError("text follows a closing quote")


def records(
    data: bytes, delimiter: str, is_comment: Callable[[str], bool], last: bool
) -> Iterator[Record]:
    """The records in whole lines. Unless these are the last, it stops before an open quote."""
    lines = data.splitlines(keepends=True)
    at = 0
    while at < len(lines):
        record = _record(lines, at, delimiter, is_comment)
        if record is None and not last:
            return
        record = record or Record(at, 1, lines[at], [], "a quote is opened and never closed")
        yield record
        at += record.lines


def _record(
    lines: list[bytes], at: int, delimiter: str, is_comment: Callable[[str], bool]
) -> Record | None:
    raw, end = lines[at], at + 1
    text = raw.decode(errors="replace")
    bare = text.strip(" \r\n\x1a\0\ufeff" if delimiter == "\t" else " \t\r\n\x1a\0\ufeff")
    if not bare or is_comment(bare):
        return Record(at, 1, raw, [])
    try:
        while (fields := split(text.rstrip("\r\n").lstrip("\ufeff"), delimiter)) is None:
            # An odd number of quotes closes the field.
            closing = (i for i in range(end, len(lines)) if lines[i].count(b'"') % 2)
            if not (end := next(closing, -1) + 1):
                return None
            raw = b"".join(lines[at:end])
            text = raw.decode(errors="replace")
    except ValueError as error:
        return Record(at, 1, lines[at], [], f"a quote is out of place: {error}")
    garbled = "\ufffd" in text and text.encode() != raw
    fault = "this line's bytes are not text in the file's encoding (see --encoding)"
    return Record(at, end - at, raw, fields, fault if garbled else None)
