"""Tell a header from titles above it and from data below it."""

import re
from itertools import pairwise, takewhile

from ctstore.errors import DataError
from ctstore.formats.options import ReadOptions
from ctstore.formats.text.fields import Record, split
from ctstore.formats.text.trial import Trial, kind_of
from ctstore.formats.words import OPS


def find_header(trial: Trial, options: ReadOptions) -> tuple[Record | None, list[str], int]:
    """The header if any, a name for each column, and the number of lines before the data."""
    above = _rows_above_data(trial)
    if options.header:
        header: Record | None = _on_line(trial, int(options.header))
    else:
        header = None if options.header is not None else _choose(trial, above)
    if header is not None and header.fault:
        raise DataError(f"line {header.line + 1}: {header.fault}")
    if header is not None:
        return header, _names(trial, header), header.line + header.lines
    titles = list(takewhile(lambda row: _is_title(trial, row), above[: len(trial.rows) - 1]))
    if not any(any(row.fields) for row in titles):
        titles = []  # with no title above it, an empty row is a point with no position
    first = trial.rows[len(titles)].line
    if options.header is None and (header := _commented(trial, first)):
        return header, header.fields, header.line + 1
    hashed = (gap.line for gap in trial.gaps if re.match(rb"#[^\s#]", gap.raw))  # may be data
    return None, [""] * max(trial.width, 1), first if titles else min(first, next(hashed, first))


def _rows_above_data(trial: Trial) -> list[Record]:
    """The rows before the first that has numbers in every numeric column, or deletes."""
    for at, row in enumerate(trial.rows):
        if trial.is_delete(row):
            return trial.rows[:at]
        if len(row.fields) == trial.width and not trial.is_known_header(row.fields):
            kinds = {kind_of(row.fields[j]) for j in trial.numeric}
            if "number" in kinds and "text" not in kinds:
                return trial.rows[:at]
        if trial.is_known_header(row.fields) and len(row.fields) >= trial.width:
            return trial.rows[: at + 1]
    return trial.rows


def _choose(trial: Trial, above: list[Record]) -> Record | None:
    known = [row for row in above if trial.is_known_header(row.fields)]
    if known:
        return max(known, key=lambda row: (len(row.fields), -row.line))
    wordy = [row for row in above if trial.is_wordy(row) and not _is_padded(trial, row)]
    fitting = [row for row in wordy if len(row.fields) == trial.width or _lacks_one(trial, row)]
    if not fitting and not trial.blanks:  # rows that do not fit it will be refused by line
        fitting = [row for row in wordy[-1:] if trial.count(row, "text") == len(row.fields) > 1]
    if not fitting:
        return _numbered(trial, trial.rows[len(above) :])
    gap = max((g.line for g in trial.gaps if g.line < fitting[-1].line), default=-1)
    fitting = [row for row in fitting if row.line > gap]
    return max(fitting, key=lambda row: len(set(filter(None, row.fields))))


def _numbered(trial: Trial, rows: list[Record]) -> Record | None:
    """A header whose names are numbers: pandas's 0, 1, 2 or a run of years."""
    if len(rows) < 2 or len(rows[1].fields) != trial.width:
        return None
    first, second = ([row.fields[j] for j in trial.numeric] for row in rows[:2])
    counting = [str(j) for j in range(trial.width)]
    if rows[0].fields == ["", *counting[:-1]] and rows[1].fields[0]:
        return rows[0]
    pandas = len(first) > 2 and first == counting[: len(first)] and all("." in c for c in second)
    if pandas or (_are_years(first) and not _are_years(second)):
        line = rows[0].line + 1
        raise DataError(
            f"line {line} ({', '.join(first[:3])}...) may be a header or a point: "
            f"give --header {line} or --no-header"
        )
    return None


def _are_years(cells: list[str]) -> bool:
    if len(cells) < 2 or not all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells):
        return False
    return {int(b) - int(a) for a, b in pairwise(cells)} in ({1}, {5}, {10})


def _on_line(trial: Trial, line: int) -> Record:
    for row in (*trial.rows, *trial.gaps):
        if row.line == line - 1 and row.raw.strip():
            return row if row.fields else _uncommented(trial, row)
    raise DataError(f"--header names line {line}, which is empty")


def _uncommented(trial: Trial, row: Record) -> Record:
    text = re.sub(r"^\s*[#%]+ *", "", row.raw.decode(errors="replace")).rstrip("\r\n")
    try:
        return row._replace(fields=split(text, trial.delimiter) or [])
    except ValueError:
        return row


def _commented(trial: Trial, start: int) -> Record | None:
    """The header that numpy.savetxt writes, as a comment just above the data."""
    for gap in trial.gaps:
        if gap.line == start - 1 and gap.raw.startswith(b"#"):
            row = _uncommented(trial, gap)
            words = all(kind_of(cell) == "text" for cell in row.fields[1:] or row.fields)
            if len(row.fields) == trial.width > 1 and words:
                return row
    return None


def _is_title(trial: Trial, row: Record) -> bool:
    if row.fault or row.fields[0].lower() in OPS:
        return False
    odd = len(row.fields) != trial.width
    return not any(row.fields) or (trial.is_wordy(row) and odd) or _is_padded(trial, row)


def _is_padded(trial: Trial, row: Record) -> bool:
    """A title as a spreadsheet saves it, with empty cells over the numbers to its right."""
    worded = bool(row.fields) and kind_of(row.fields[0]) == "text"
    return worded and not any(row.fields[1:]) and 0 in trial.numeric and len(trial.numeric) > 1


def _lacks_one(trial: Trial, header: Record) -> bool:
    return len(header.fields) == trial.width - 1 > 0 and len(_names(trial, header)) == trial.width


def _names(trial: Trial, header: Record) -> list[str]:
    """The header's names, with a blank for R's row names or for a delimiter that ends each row."""
    names = header.fields
    body = [row for row in trial.rows if row.line > header.line]
    if len(names) != trial.width - 1 or not body:
        return names
    if all(not any(row.fields[len(names) :]) for row in body):
        return [*names, ""]
    if any(len(row.fields) == len(names) for row in body):
        return names
    counted = len(body) > 1 and all(r.fields[:1] == [str(i + 1)] for i, r in enumerate(body))
    quoted = all(row.raw.startswith(b'"') for row in (header, *body))
    worded = trial.numeric and 0 not in trial.numeric and len(names) > 1 and not trial.blanks
    known = trial.is_known_header(names)
    return ["", *names] if counted or quoted or (worded and not known) else names
