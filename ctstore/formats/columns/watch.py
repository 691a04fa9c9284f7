"""Signs, in later rows, that an input is not what its first rows suggested."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from ctstore.formats.columns import cells
from ctstore.formats.columns.coordinates import SURE_LEAD
from ctstore.formats.columns.layout import Layout, column, is_feed_field
from ctstore.formats.draft import Draft, Fault
from ctstore.formats.table import Table
from ctstore.formats.words import TOTALS

_TOTALS = [form(word) for word in TOTALS for form in (str, str.capitalize, str.title, str.upper)]
_LEFT_OUT = (
    "this column was left out, as its first rows had no numbers: "
    "leave it out with --exclude, or name it in --columns for a new store"
)


class Watch:
    def __init__(self, layout: Layout, names: Iterable[str], settled_to: int) -> None:
        self._layout, self._known, self._settled_to = layout, set(names), settled_to
        self._sum = 0.0  # of the first coordinate

    def check(self, table: Table, draft: Draft) -> None:
        layout = self._layout
        fresh = set(table.frame.columns) - self._known  # JSON may bring new keys
        self._known |= fresh
        if layout.inferred:
            layout.watched |= {name: 0 for name in fresh if not is_feed_field(name, layout)}
        if table.places[-1] > self._settled_to:
            for name in list(layout.watched):
                self._check_left_out(table, draft, name)
        if table.untyped and not layout.op and table.frame.columns[0] not in layout.coordinates:
            self._check_totals(table, draft)

    def _check_left_out(self, table: Table, draft: Draft, name: str) -> None:
        """Refuse to go on without a column whose numbers catch up with its text."""
        watched = self._layout.watched
        verdicts = cells.numberness(column(table, name)).cast(pl.Int8)
        steps = (1 - 2 * verdicts).fill_null(0).to_numpy() * (table.places > self._settled_to)
        leads = watched[name] + np.cumsum(steps)
        sure = np.maximum.accumulate(leads) >= SURE_LEAD
        draft.blame((steps < 0) & (leads <= 0) & ~sure, _LEFT_OUT, name)
        watched[name] = int(leads[-1])
        if sure[-1]:
            del watched[name]

    def _check_totals(self, table: Table, draft: Draft) -> None:
        """A spreadsheet's last row often sums the others."""
        name, values = table.frame.columns[0], draft.points[:, 0]
        with np.errstate(all="ignore"):
            for row in column(table, name).is_in(_TOTALS).arg_true():
                above = self._sum + np.nansum(values[:row])
                if table.places[row] > 3 and np.isclose(values[row], above, 1e-3):
                    reason = "this row holds the totals of those above: delete it, or skip bad rows"
                    draft.faults.setdefault(row, Fault(reason, name))
            self._sum += float(np.nansum(values))
