"""How to read an input. The fields are the command line's words."""

import codecs
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ctstore.errors import UsageError

INPUT_FORMATS = ("csv", "tsv", "jsonl", "json", "parquet", "npy")
OUTPUT_FORMATS = ("csv", "json", "jsonl", "parquet", "npy")
_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_DECIMALS = {"point": ".", "dot": ".", "comma": ","}

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class ReadOptions:
    """Lists of columns may be given as one string, with commas between the names."""

    format: str | None = None
    columns: Sequence[str] = ()
    exclude: Sequence[str] = ()
    carry: Sequence[str] = ()
    id_column: str | None = None
    op_column: str | None = None
    no_id: bool = False
    ids: Path | None = None  # a file that names the rows of a .npy
    time_column: Sequence[str] = ()
    time_format: str | None = None
    missing: str = "skip"
    bad_rows: str = "stop"
    rejects: Path | None = None
    source: str | None = None
    offset_column: str | None = None
    delimiter: str | None = None  # " " stands for any run of blanks
    decimal: str | None = None
    header: int | None = None  # the header's line; 0 or False where there is none
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("columns", "exclude", "carry", "time_column"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        for name, words in (("delimiter", _DELIMITERS), ("decimal", _DECIMALS)):
            object.__setattr__(self, name, words.get(getattr(self, name), getattr(self, name)))
        for name, choices in (
            ("format", (None, *INPUT_FORMATS)),
            ("missing", ("skip", "stop")),
            ("bad_rows", ("skip", "stop")),
            ("decimal", (None, ".", ",")),
        ):
            if getattr(self, name) not in choices:
                words_ = " or ".join(repr(choice) for choice in choices if choice)
                raise UsageError(f"{name} must be {words_}, not {getattr(self, name)!r}")
        self._check()

    def updated(self, options: dict[str, Any]) -> "ReadOptions":
        if unknown := options.keys() - vars(self).keys():
            raise UsageError(f"there is no option {min(unknown)!r}")
        return replace(self, **options) if options else self

    def _check(self) -> None:
        mark = self.delimiter
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
            raise UsageError(f"delimiter must be one character, tab or space, not {mark!r}")
        if self.header is not None and (not isinstance(self.header, int) or self.header < 0):
            raise UsageError(f"header must be a line number, or 0 for none, not {self.header!r}")
        if self.no_id and (self.id_column or self.ids):
            raise UsageError("--no-id contradicts --id-column and --ids")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise UsageError(f"unknown encoding {self.encoding!r}") from None


def _names(option: str, names: str | Sequence[str] | None) -> tuple[str, ...]:
    parts = names.split(",") if isinstance(names, str) else () if names is None else names
    found = tuple(name for part in parts if (name := str(part).strip()))
    if len(set(found)) < len(found):
        raise UsageError(f"{option} names a column twice: {', '.join(found)}")
    return found
