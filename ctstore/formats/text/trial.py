"""The first lines of a text table, split at one possible delimiter, and how well that went."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from ctstore.events import DELETE
from ctstore.formats.names import OURS, folded
from ctstore.formats.options import ReadOptions
from ctstore.formats.text.fields import BLANKS, WIDE_BLANKS, Record, records
from ctstore.formats.words import MISSING, NUMBER_LIKE, OPS

_ROWS, _BYTES = 200, 30_000  # how much is looked at after the first number
_KNOWN = ("id", "op", "__op", "__deleted", OURS + "id")


@lru_cache(4096)
def kind_of(cell: str) -> str:
    text = unicodedata.normalize("NFKC", cell).strip().lower()
    if re.match(MISSING, text):
        return "missing"
    return "number" if re.match(NUMBER_LIKE, text) and not text.endswith(",") else "text"


def is_remark(line: str) -> bool:
    """A comment, a code fence or Excel's sep= line. A spreadsheet's #N/A is none of them."""
    if line.startswith("#"):
        return not re.match(r"#(N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!)", line)
    return line.startswith(("```", "// ", "% ")) or bool(re.fullmatch(r'"?sep=."?', line))


class Trial:
    def __init__(self, data: bytes, delimiter: str, options: ReadOptions, final: bool) -> None:
        self.delimiter = delimiter
        self.blanks = delimiter in (BLANKS, WIDE_BLANKS)
        asked = [*options.columns, *options.exclude, *options.carry, *options.time_column]
        asked += filter(None, (options.id_column, options.op_column, options.offset_column))
        self._known = {folded(name) for name in (*_KNOWN, *asked) if kind_of(name) == "text"}
        self.rows: list[Record] = []
        self.gaps: list[Record] = []  # blank lines and comments
        self._read(data, final, options.header or 0)
        self._counts = {row.line: Counter(map(kind_of, row.fields)) for row in self.rows}
        numeric = [row for row in self.rows if self.count(row, "number")]
        inserts = [row for row in numeric if not self.is_delete(row)]
        deletes = [row for row in self.rows if self.is_delete(row)]
        widths = Counter(len(row.fields) for row in inserts or numeric or deletes or self.rows)
        self.width = max(widths, key=lambda width: (widths[width], width), default=0)
        self.full = [row for row in self.rows if len(row.fields) == self.width]
        self.evidence = sum(self.count(row, "number") for row in self.full) + len(deletes)
        counted = [row for row in self.full if self.count(row, "number")]
        self._plain = [row for row in counted if not row.raw.startswith(b"#")] or counted
        self.numeric = [j for j in range(self.width) if self._is_numeric(j)]

    def _read(self, data: bytes, final: bool, header: int) -> None:
        size = rows = 0
        for record in records(data, self.delimiter, self._is_remark, final):
            (self.rows if record.fields or record.fault else self.gaps).append(record)
            if record.line >= header and record.fields:
                size, rows = size + len(record.raw), rows + 1
            if rows > _ROWS or (size > _BYTES and rows > 5):
                return

    def _is_remark(self, line: str) -> bool:
        """Below a header, #1,2,3 may be a row whose id is #1."""
        if self.rows and re.match(r"#[^\s#].*\d", line):
            return line.count(self.delimiter) != len(self.rows[-1].fields) - 1
        return is_remark(line)

    def _is_numeric(self, column: int) -> bool:
        """Whether a column is mostly numbers, from the first row that has any."""
        kinds = [kind_of(row.fields[column]) for row in self._plain]
        return kinds.count("number") >= max(kinds.count("text"), 1)

    def count(self, row: Record, kind: str) -> int:
        return self._counts[row.line][kind]

    def is_delete(self, row: Record) -> bool:
        """Whether a row is `delete,id...`. A lone `d,t` on the first line may be a header."""
        words = [cell.lower() for cell in row.fields[:2]]
        if len(words) < 2 or DELETE not in map(OPS.get, words):
            return False
        if row is self.rows[0]:
            return OPS.get(words[0]) == DELETE and (words[0] != "d" or self._all_ops())
        return True

    def _all_ops(self) -> bool:
        return all(row.fields and row.fields[0].lower() in OPS for row in self.rows)

    def is_known_header(self, fields: list[str]) -> bool:
        return any(folded(cell) in self._known for cell in fields)

    def is_wordy(self, row: Record) -> bool:
        """Whether a row has mostly text where the others have numbers."""
        if self.is_delete(row) or not row.fields:
            return False
        if len(row.fields) != self.width or not self.numeric:
            return self.count(row, "text") > self.count(row, "number")
        cells = [row.fields[j] for j in self.numeric]
        texts = [cell for cell in cells if kind_of(cell) == "text"]
        typo = len(texts) == 1 and re.match(r"[-+]?\d*\.\d|\d+\w?\.", texts[0])
        return not typo and len(texts) > sum(kind_of(cell) == "number" for cell in cells)

    @property
    def score(self) -> tuple[bool, bool, int, int]:
        """Larger is better: any numbers, a header that fits, many numbers, little text."""
        if not self.evidence:
            return False, not self.blanks and self.width > 1, len(self.full), self.width
        cells = [cell for row in self.full[-3:] for cell in row.fields]
        dangling = any(cell.endswith((",", ";")) or cell == "|" for cell in cells)
        texts = sum(self.count(row, "text") for row in self.full)
        return not (self.blanks and dangling), self._is_headed(), self.evidence, -texts

    def rules_out(self, other: "Trial") -> bool:
        """Splitting at runs of blanks would hide this table's empty cells, and shift the rest."""
        if self.blanks or not other.blanks or not self.evidence or self.width < 2:
            return False
        if self._is_headed():
            return all(self.full[0].fields[1:-1])
        return len(self.full) > len(other.full) and self.delimiter == "\t"

    def _is_headed(self) -> bool:
        for row in self.full[:2]:
            numbered = self.count(row, "number") >= self.count(row, "text")
            if (self.is_wordy(row) and not numbered) or self.is_known_header(row.fields):
                apart = any(gap.line == row.line + 1 for gap in self.gaps)
                return self.width > 1 or not (apart or re.search("[,;|]", row.fields[0]))
        return False
