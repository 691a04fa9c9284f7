"""Pick the reader for an input."""

import re
from collections.abc import Iterator

from ctstore.arrays import Array
from ctstore.errors import DataError, UsageError
from ctstore.formats.binary import NpyReader, ParquetReader
from ctstore.formats.inputs import Input
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Reader
from ctstore.formats.text.delimited import DelimitedReader
from ctstore.formats.text.feed import Feed, Note
from ctstore.formats.text.jsonlines import JsonReader

_BINARY_NAME = re.compile(r"\.(parquet|npy)$", re.IGNORECASE)
_JSON = re.compile(
    rb'(?:\s|(?://|#|```).*\n|null\s)*+(?:\{\s*["}]|\[\s*(?:[\[\]{]|$|[-\d][^\]]*,))'
)


def open_reader(input: Input, options: ReadOptions, note: Note, ids: Array | None = None) -> Reader:
    """The content decides, unless the options name a format."""
    kind, chunks = input.open()
    named = _BINARY_NAME.search(input.name)
    claimed = options.format or (named[1].lower() if named else None)
    if claimed != kind and (claimed in ("parquet", "npy") or (options.format and kind)):
        raise DataError(f"{input.name} is not in the {claimed} format")
    if kind == "npy":
        return NpyReader(input, chunks, ids)
    if ids is not None:
        raise UsageError(f"--ids names the rows of a .npy, and {input.name} is not one")
    if kind == "parquet":
        return ParquetReader(input, chunks)
    return _text_reader(input, chunks, options, note)


def _text_reader(input: Input, chunks: Iterator[bytes], options: ReadOptions, note: Note) -> Reader:
    feed = Feed(input, chunks, options, note)
    is_json = looks_like_json(feed) if options.format is None else "json" in options.format
    return JsonReader(feed, options) if is_json else DelimitedReader(feed, options, note)


def looks_like_json(feed: Feed) -> bool:
    while not re.search(rb"(?m)^(?!//|#|```|null\s|\{\s*\Z)\s*?\S", head := feed.peek()):
        if feed.last:
            return False
        feed.want_more()
    return bool(_JSON.match(head.replace(b"\r", b"\n")))
