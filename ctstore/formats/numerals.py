"""Numbers as people write them: decimal commas, thousands marks and words for "missing"."""

import re
from dataclasses import dataclass

import polars as pl

from ctstore.formats.words import ADDRESS, EITHER, GROUPERS, MISSING, NUMBER_LIKE, grouped

_OTHER = {".": ",", ",": "."}


def tidy(cells: pl.Series) -> pl.Series:
    """Cells in the form that the patterns expect, with null where a value is missing."""
    text = pl.first().cast(pl.String).str.normalize("NFKC").str.strip_chars().str.to_lowercase()
    text = text.str.replace("−", "-", literal=True)
    frame = cells.to_frame().select(text)
    return frame.select(pl.when(~pl.first().str.contains(MISSING)).then(pl.first())).to_series()


def number_like(cells: pl.Series) -> pl.Series:
    """True for what was meant as a number, False for text, and null for what is missing."""
    plain = cells.cast(pl.Float64, strict=False).is_not_nan()
    if plain.null_count() == cells.null_count() and plain.all():
        return plain
    text = tidy(cells)
    return text.str.contains(NUMBER_LIKE) & ~text.str.contains(ADDRESS)


@dataclass
class Numerals:
    """One input's way with numbers. The first cells that show it fix it."""

    decimal: str | None = None
    grouping: bool = False  # whether the other mark is known to set off thousands

    def learn(self, cells: pl.Series) -> None:
        text = tidy(cells.filter(cells.str.contains("[.,]")))
        text = text.filter(text.str.contains(NUMBER_LIKE))
        either = text.str.contains(EITHER)
        clear = text.filter(~either)
        thousands = {m: clear.str.contains(grouped(_OTHER[m], m)) for m in _OTHER}
        rest = clear.filter(~thousands["."] & ~thousands[","])
        votes = {
            m: int(thousands[m].sum()) + int(rest.str.contains(f"[{m}]").sum()) for m in _OTHER
        }
        if any(votes.values()):
            self.decimal = max(votes, key=lambda mark: votes[mark])
            self.grouping = bool(thousands[self.decimal].any())
        elif text.str.contains(".", literal=True).any():
            self.decimal = "."

    def read(self, cells: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """The cells as floats, null where missing or bad, and which are bad, if any."""
        if self.decimal != "," and (self.decimal or not cells.str.contains("[.,]").any()):
            values = cells.cast(pl.Float64, strict=False)
            if values.null_count() == cells.null_count():
                return values, None
            odd = (values.is_null() & cells.is_not_null()).arg_true()
            mended, bad = self._read_slowly(cells.gather(odd))
            return values.scatter(odd, mended), values.is_null().scatter(
                odd, bad
            ) & cells.is_not_null()
        if self.decimal is None:
            self.learn(cells)
        return self._read_slowly(cells)

    def _read_slowly(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        text, mark = tidy(cells), self.decimal or "."
        marks = GROUPERS + _OTHER[mark]
        cell = pl.first()
        thousands = cell.str.contains(grouped(marks, mark))
        if not self.grouping:
            thousands &= ~cell.str.contains(EITHER)
        plain = (
            pl.when(thousands)
            .then(cell.str.replace_all(f"[{marks}]", ""))
            .when(~cell.str.contains(_OTHER[mark], literal=True))
            .then(cell)
            .str.replace(",", ".", literal=True)
        )
        values = text.to_frame().select(plain.cast(pl.Float64, strict=False)).to_series()
        return values, values.is_null() & text.is_not_null()

    def objection(self, cell: str) -> str:
        """Why a cell is not a number."""
        if re.match(EITHER, cell.strip()):
            return "this may be a fraction or a thousand: give --decimal point or --decimal comma"
        if re.fullmatch(rf"[-+]?\d*[{_OTHER[self.decimal or '.']}]\d+", cell.strip()):
            return f"not a number, as the decimal mark here is {self.decimal!r} (see --decimal)"
        return "not a number"
