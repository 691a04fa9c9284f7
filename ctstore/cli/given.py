"""The files that several commands take: fixed centers, ids to skip, and where a picture goes."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ctstore.cli.opening import Command
from ctstore.errors import UnknownIdError
from ctstore.shards.ids import AmbiguousIdError

if TYPE_CHECKING:
    from ctstore.arrays import Array, Flags
    from ctstore.formats.side import Centers
    from ctstore.store.questions import Questions

INPUT = click.Path(dir_okay=False, allow_dash=True)

fixed_option = click.option(
    "--fixed",
    type=INPUT,
    help="Centers that exist already, on top of k: ids, or coordinates by name.",
)
skip_option = click.option("--skip-ids", type=INPUT, help="Answer as if these ids were not there.")


def _check_plot(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """Refuse before the work, not after it."""
    if path is not None:
        from ctstore.present.plots import check_path

        check_path(path)
        if not (folder := Path(path).expanduser().parent).is_dir():
            raise click.BadParameter(f"there is no folder {str(folder)!r}")
    return path


def plot_option(what: str) -> Callable[[Command], Command]:
    kind = click.Path(dir_okay=False, writable=True)
    return click.option("--plot", type=kind, callback=_check_plot, help=f"{what} (png, svg, pdf).")


class Given:
    """What --fixed and --skip-ids say. Each file is read once, so either may be stdin."""

    def __init__(self, fixed: str | None, skip_ids: str | None) -> None:
        if fixed == skip_ids == "-":
            raise click.UsageError("--fixed and --skip-ids cannot both read stdin")
        self._file, self.skip_ids = fixed, None
        self._centers: Centers | None = None
        self.names: list[Any] = []  # of the centers that `keywords` last gave by coordinates
        if skip_ids is not None:
            from ctstore.formats.side import read_ids

            self.skip_ids = read_ids(skip_ids)

    def keywords(self, store: "Questions") -> dict[str, Any]:
        """For `query` and `sample`. A center is a stored point if its id and position agree."""
        if self._file is None or store.schema is None:
            return {"skip_ids": self.skip_ids}
        if self._centers is None:
            from ctstore.formats.side import read_centers

            self._centers = read_centers(self._file, store.schema, store.settings.metric)
        ids, points = self._centers
        if ids is not None and points is not None:
            live, same = _matches(store, ids, points)
            self.names = [None if live[i] else id for i, id in enumerate(ids) if not same[i]]
            ids, points = ids[same], points[~same]
        return {"skip_ids": self.skip_ids, "fixed_ids": ids, "fixed": points}


def _matches(store: "Questions", ids: "Array", points: "Array") -> tuple["Flags", "Flags"]:
    """Which ids are live, and which of those are at these very points."""
    import numpy as np

    live = np.array([id is not None for id in ids], np.bool_)
    try:
        stored = store.rows(ids[live]).points
    except (UnknownIdError, AmbiguousIdError):
        live[live] = [_names_one(store, id) for id in ids[live]]
        stored = store.rows(ids[live]).points
    same = live.copy()
    with np.errstate(over="ignore"):
        same[live] = (stored == points[live].astype(stored.dtype)).all(axis=1)
    return live, same


def _names_one(store: "Questions", id: Any) -> bool:
    try:
        store.rows([id])
    except (UnknownIdError, AmbiguousIdError):
        return False
    return True
