"""Centers that the user brings, by id or by coordinates."""

from typing import Any, NamedTuple

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.errors import UnknownIdError, UsageError
from ctstore.formats.objects import id_array, point_array
from ctstore.rows import Rows
from ctstore.source import Found
from ctstore.store.view import View
from ctstore.tree.assign import Assigner


class Fixed(NamedTuple):
    rows: Rows
    coords: Matrix
    keys: Ints  # of those that are stored points

    def first(self, view: View, start: Any) -> Found:
        """The point that a sample starts from."""
        keys, space = live_keys(view, [start]), view.source.space
        if keys[0] in self.keys:
            raise UsageError(f"start {start!r} is one of the fixed points")
        points = view.rows(keys).points
        gaps = Assigner(space, self.coords)(points)[1] if len(self.coords) else np.full(1, np.inf)
        return Found(keys, space.embed(points), gaps)


def live_keys(view: View, ids: Any) -> Ints:
    ids = id_array(ids)
    keys = view.keys_of(ids)
    if (keys < 0).any():
        raise UnknownIdError(f"no point has the id {ids.tolist()[keys.argmin()]!r}")
    return keys


def fixed_centers(view: View, points: Any, ids: Any) -> Fixed:
    space, keys = view.source.space, np.empty(0, np.int64)
    if ids is not None:
        keys = np.array(list(dict.fromkeys(live_keys(view, ids).tolist())), np.int64)
    rows = view.rows(keys)
    if points is not None and view.schema is not None:
        given = point_array(points, view.schema, space.metric)
        times = None if rows.times is None else np.full(len(given), "NaT", rows.times.dtype)
        carried = {name: [None] * len(given) for name in rows.carried}
        rows = Rows.joined(
            [rows, Rows(np.full(len(given), None), given, rows.columns, times, carried)]
        )
    return Fixed(rows, space.embed(rows.points) if len(rows) else np.empty((0, space.rank)), keys)
