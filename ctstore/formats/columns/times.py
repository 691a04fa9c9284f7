"""Event times, as microseconds since 1970 in UTC."""

from collections.abc import Sequence

import polars as pl

from ctstore.arrays import Flags, Ints
from ctstore.errors import UsageError
from ctstore.formats.columns.cells import as_text
from ctstore.formats.epochs import MICROSECONDS, NO_TIME, from_epoch

_CLOCKS = ("%H:%M:%S%.f", "%H:%M:%S%.f%#z", "%H:%M", "%H:%M%#z")
_ISO = [f"%Y-%m-%d{gap}{clock}" for clock in _CLOCKS for gap in "T "] + ["%Y-%m-%d"]
_SPELLED = [
    f"{day}{clock}"
    for day in ("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%Y%m%d")
    for clock in (" %H:%M:%S%.f", " %H:%M", "")
] + ["%Y%m%dT%H%M%S%.f%#z", "%Y%m%dT%H%M%S%.f"]
_COMPACT = r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])[0-3][0-9](?:[0-2][0-9](?:[0-5][0-9]){1,2})?$"


def read_times(columns: Sequence[pl.Series], format: str | None) -> tuple[Ints, Flags]:
    """The times that these columns spell together, and which rows have none that can be read."""
    cells = columns[0]
    if len(columns) > 1:
        parts = pl.DataFrame([as_text(c).alias(str(j)) for j, c in enumerate(columns)])
        cells = parts.select(pl.concat_str(pl.all(), separator=" ")).to_series()
    if cells.dtype in (pl.Datetime, pl.Date):
        times = cells.dt.epoch("us")
    elif cells.dtype.is_numeric() and format in (None, *MICROSECONDS):
        times = _from_epoch(cells, format)
    else:
        times = _from_text(as_text(cells).str.strip_chars(), format)
    return times.fill_null(0).to_numpy(writable=True), times.is_null().to_numpy()


def hidden_dates(cells: pl.Series) -> str | None:
    """The format of a column whose numbers are dates, and not counts since 1970."""
    text = as_text(cells.head(100)).drop_nulls()
    if len(text) and text.str.contains(_COMPACT).all():
        return "%Y%m%d%H%M%S"[: len(text[0]) - 2]
    if len(text) and text.str.contains(r"^4[0-9]{4}(?:\.[0-9]+)?$").all():
        return "excel"
    return None


def _from_epoch(cells: pl.Series, unit: str | None) -> pl.Series:
    counts = cells.cast(pl.Int64 if cells.dtype.is_integer() else pl.Float64, strict=False)
    times = from_epoch(counts.fill_null(NO_TIME).to_numpy(), unit)
    return pl.Series(times).replace(NO_TIME, None)


def _from_text(text: pl.Series, format: str | None) -> pl.Series:
    """What a format leaves unread may still be ISO 8601, as `export` writes."""
    if format == "excel":
        times = _from_epoch((text.cast(pl.Float64, strict=False) - 25_569) * 86_400_000, "ms")
        times = (times + 500) // 1000 * 1000
    elif format is None or format in MICROSECONDS:
        times = _from_epoch(text.cast(pl.Int64, strict=False), format)
        if times.has_nulls():
            times = times.fill_null(_from_epoch(text.cast(pl.Float64, strict=False), format))
    else:
        times = _formatted(text, format)
    if not times.has_nulls():
        return times
    rows = (times.is_null() & text.str.contains(r"(?:^|[ -])[0-9]{4}")).arg_true()
    rest = text.gather(rows).str.replace(r" ?(?:UTC|GMT)$", "Z")
    for known in _ISO if format else _ISO + _SPELLED:
        if rest.is_empty():
            break
        found = _formatted(rest, known)
        if known.startswith("%Y"):  # polars would take 1/2/24 for the year 1
            found = found.set(~rest.str.contains("^[0-9]{4}"), None)
        times = times.scatter(rows, found)
        rows, rest = rows.filter(found.is_null()), rest.filter(found.is_null())
    return times


def _formatted(text: pl.Series, format: str) -> pl.Series:
    pattern = format.replace(".%f", "%.f").replace("%z", "%#z")  # Python's spellings
    if "%H" in pattern and "%M" not in pattern:
        text, pattern = text + " 0", pattern + " %M"
    try:
        times = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"--time-format {format!r}: {str(error).splitlines()[0]}") from None
    return times.dt.epoch("us")
