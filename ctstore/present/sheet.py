"""The one tabular form of an answer, from which every output is made."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ctstore.arrays import Array
from ctstore.formats.names import our_name
from ctstore.rows import Rows

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


@dataclass(frozen=True, eq=False)
class Sheet:
    """Points, with the columns that an answer adds after their ids, and any before."""

    rows: Rows
    after: dict[str, Array]
    before: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    def parts(self, size: int) -> Iterator["Sheet"]:
        for start in range(0, len(self), size):
            places = np.arange(start, min(start + size, len(self)))
            after, before = (
                {n: v[places] for n, v in d.items()} for d in (self.after, self.before)
            )
            yield Sheet(self.rows.take(places), after, before)

    def ours(self) -> dict[str, Array]:
        times = {} if self.rows.times is None else {"time": self.rows.times}
        return {**self.before, "id": self.rows.ids, **self.after, **times}

    def columns(self) -> dict[str, Any]:
        """Every column by its heading. Ours give way to the user's where names clash."""
        theirs = self.rows.carried | dict(zip(self.rows.columns, self.rows.points.T, strict=True))
        return {our_name(name, theirs): values for name, values in self.ours().items()} | theirs

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        frame = pd.DataFrame(self.columns())
        for name in frame.select_dtypes("datetime"):
            frame[name] = frame[name].dt.tz_localize("UTC")
        return frame

    def to_polars(self) -> "pl.DataFrame":
        """A column of both numbers and text, as ids can be, becomes text."""
        import polars as pl

        frame = pl.DataFrame(
            pl.Series(name, list(v) if getattr(v, "dtype", None) == "O" else v, strict=False)
            for name, v in self.columns().items()
        )
        return frame.with_columns(pl.col(pl.Datetime).dt.replace_time_zone("UTC"))
