"""`ctstore assign` and `nearest`. Both stream, so the answer never has to fit in memory."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ctstore.cli.common import format_option, note
from ctstore.cli.given import INPUT
from ctstore.cli.opening import open_union, union_options
from ctstore.cli.output import write_table
from ctstore.cli.reading import table_options, take_read_options
from ctstore.errors import DataError
from ctstore.limits import MAX_K

if TYPE_CHECKING:
    from ctstore.arrays import Array
    from ctstore.formats.side import Points
    from ctstore.present.sheet import Sheet
    from ctstore.store.questions import Questions

_BLOCK_ANSWERS = 1 << 18


@click.command()
@click.option(
    "--centers",
    type=INPUT,
    required=True,
    help="What query or sample wrote as csv or json; or ids, or coordinates by name.",
)
@format_option
@union_options
def assign(centers: str, output: str, **opening: Any) -> None:
    """List every point with its nearest center.

    \b
    Example:
      ctstore query --k 10 --format csv > centers.csv
      ctstore assign --centers centers.csv --format csv > clusters.csv
    """
    with open_union(**opening) as store, store.snapshot() as snapshot:
        sheets = _headed(_assigned(snapshot, centers), snapshot, ["center", "distance"])
        write_table(output, [], {"n": len(snapshot)}, "assignments", sheets)


def _assigned(snapshot: "Questions", file: str) -> Iterator["Sheet"]:
    from ctstore.formats.side import read_centers
    from ctstore.present.sheet import Sheet

    if snapshot.schema is None or not len(snapshot):
        return
    ids, points = read_centers(file, snapshot.schema, snapshot.settings.metric)
    points = snapshot.rows(ids).points if points is None else points
    if not len(points):
        raise DataError(f"{file} has no centers")
    names = _names(ids, 0, len(points))
    for found in snapshot.assign_blocks(points):
        yield Sheet(found.rows, {"center": names[found.labels], "distance": found.distances})


@click.command()
@click.argument("file", type=INPUT, default="-")
@click.option(
    "-k", "--k", type=click.IntRange(1, MAX_K), default=1, help="Points to find.  [default: 1]"
)
@table_options
@format_option
@union_options
def nearest(file: str, k: int, output: str, **given: Any) -> None:
    """Find the stored points nearest to given ones.

    FILE, or stdin, is a table with the store's columns. The answer is exact.

    \b
    Examples:
      ctstore nearest customers.csv --k 3 --format csv
      echo 48.86,2.35 | ctstore nearest
    """
    options = take_read_options(given)
    with open_union(**given) as store, store.snapshot() as snapshot:
        blocks: Iterable[Points] = ()
        if snapshot.schema is not None:
            from ctstore.formats.side import point_blocks

            blocks = point_blocks(file, snapshot.schema, snapshot.settings.metric, options)
        if file == "-" and sys.stdin is not None and sys.stdin.isatty():
            note("reading points from the terminal; end them with Ctrl-D")
        sheets = _headed(_neighbours(snapshot, blocks, k), snapshot, ["distance"], ["query"])
        write_table(output, [], {"k": k, "n": len(snapshot)}, "neighbours", sheets)


def _neighbours(snapshot: "Questions", blocks: Iterable["Points"], k: int) -> Iterator["Sheet"]:
    seen, step = 0, _BLOCK_ANSWERS // k + 1
    for ids, points in blocks:
        names = _names(ids, seen, len(points))
        seen += len(points)
        for start in range(0, len(points), step):
            sheet = snapshot.nearest(points[start : start + step], k).sheet()
            yield replace(sheet, before={"query": names[start + sheet.before["query"]]})
        sys.stdout.flush()  # the next block may be long in coming


def _names(ids: "Array | None", first: int, count: int) -> "Array":
    """Rows' ids, else their positions. Among ids, a bare position could pass for one."""
    import numpy as np

    if ids is None:
        return np.arange(first, first + count)
    if ids.dtype != object:
        return ids
    return np.array([f"row-{i}" if id is None else id for i, id in enumerate(ids, first)], object)


def _headed(
    sheets: Iterable["Sheet"], snapshot: "Questions", after: list[str], before: Iterable[str] = ()
) -> Iterator["Sheet"]:
    """`sheets` and an empty one, so that a csv with no rows still has its headings."""
    from ctstore.present.sheet import Sheet

    yield from sheets
    rows = snapshot.rows([]).placeless()
    yield Sheet(rows, dict.fromkeys(after, rows.ids), dict.fromkeys(before, rows.ids))
