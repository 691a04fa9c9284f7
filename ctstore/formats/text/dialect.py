"""Work out a text table's delimiter, header and first data line from its first lines."""

import re
from dataclasses import dataclass

from ctstore.errors import DataError
from ctstore.formats.escapes import unguarded_name
from ctstore.formats.names import distinct
from ctstore.formats.options import ReadOptions
from ctstore.formats.text.fields import BLANKS, WIDE_BLANKS, Record, split
from ctstore.formats.text.header import find_header
from ctstore.formats.text.trial import Trial, is_remark, kind_of
from ctstore.formats.words import DATE_LIKE, OPS
from ctstore.limits import MAX_DIM

_DELIMITERS = ("\t", ";", ",", "|", BLANKS, WIDE_BLANKS)  # a tie goes to the first


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: list[str]
    header: Record | None
    start: int  # how many lines come before the data
    hash_is_data: bool  # the first column is text, such as #1 or #ff0000

    def is_comment(self, line: str) -> bool:
        if not is_remark(line):
            return False
        if not self.hash_is_data or not re.match(r"#[^\s#]", line):
            return True
        try:
            return len(split(line, self.delimiter) or ()) != len(self.names)
        except ValueError:
            return True


def sniff(data: bytes, options: ReadOptions, final: bool) -> Dialect | None:
    """The dialect, or None while no line looks like data. `final` says no more will be shown."""
    if b"\0" in data[:4] and b"\0" in data[2:8]:
        raise DataError("this is not text, or is UTF-16 with no byte-order mark (see --encoding)")
    trial = _best_trial(data, options, final)
    if not trial.rows or not (trial.evidence or final):
        return None
    header, names, start = find_header(trial, options)
    if len(names) > 2 * MAX_DIM:
        raise DataError(f"a point may have at most {MAX_DIM:,} coordinates, not {len(names):,}")
    body = [row.fields for row in trial.rows if row.line >= start and row.fields]
    first = next((row[0].lower() for row in body if not row[0].startswith("#")), "#")
    if header is None:
        names = _headerless_names(body, len(names), options)
    names = distinct(unguarded_name(name.strip()) for name in names)
    textual = kind_of(first) == "text" and first not in OPS and not re.match(DATE_LIKE, first)
    keyed = names[0].lower() in ("id", options.id_column)
    return Dialect(trial.delimiter, names, header, start, textual or keyed)


def _best_trial(data: bytes, options: ReadOptions, final: bool) -> Trial:
    declared = re.match(rb'"?sep=(.)"?[\r\n]', data, re.IGNORECASE)
    given = options.delimiter or (declared[1].decode("latin-1") if declared else None)
    if given or options.format == "tsv":
        return Trial(data, given or "\t", options, final)
    head = data[: 1 << 16]
    marks = [m for m in _DELIMITERS if m == BLANKS or m.encode() in head]
    trials = {mark: Trial(data, mark, options, final) for mark in marks}
    rivals = [t for t in trials.values() if not any(o.rules_out(t) for o in trials.values())]
    best = max(rivals, key=lambda trial: trial.score)
    commas = trials.get(",")
    if commas is None:
        return best
    if options.decimal == "," and best is commas and trials[BLANKS].width == 1:
        return trials[BLANKS] if trials[BLANKS].evidence else best
    paired = best.width == 1 and commas.width == 2 and commas.evidence > best.evidence
    if paired and options.decimal is None and options.header != 0:
        raise DataError(
            f"{','.join(commas.rows[-1].fields)!r} may be one number or two: "
            "give --decimal comma or --delimiter comma"
        )
    return commas if paired and options.decimal != "," else best


def _headerless_names(body: list[list[str]], width: int, options: ReadOptions) -> list[str]:
    names = [f"column{j + 1}" for j in range(width)]
    worded = [row for row in body if row[0].lower() in OPS]
    if body and body[0][0].lower() in OPS and 2 * len(worded) >= len(body) and width > 1:
        if options.op_column or options.id_column in ("1", names[0]):
            return names
        names[0] = "op"
        fractions = (re.fullmatch(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?", r[1]) for r in body if r[1:])
        if not (options.no_id or options.id_column or any(fractions)):
            names[1] = "id"
    return names
