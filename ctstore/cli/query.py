"""`ctstore query`."""

import select
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from ctstore.cli.common import format_option
from ctstore.cli.given import Given, fixed_option, plot_option, skip_option
from ctstore.cli.opening import open_union, take_opening, union_options
from ctstore.cli.output import write_json, write_table, write_text

if TYPE_CHECKING:
    from ctstore.store.questions import Questions
    from ctstore.store.results import Result

_POLL_SECONDS = 0.1


@click.command()
@click.option("-k", "--k", type=int, required=True, help="The most centers to pick.")
@click.option("-z", "--z", metavar="N|P%", default="0", help="Outliers to leave out, as 20 or 1%.")
@click.option(
    "--method",
    type=click.Choice(["best", "greedy", "coreset", "ensemble"]),
    default="best",
    show_default=True,
    help="Local search, Gonzalez on all points, a solver on one tree level, or several trees.",
)
@click.option("--effort", type=float, help="Multiplies the steps of best.  [default: 1]")
@click.option("--seed", type=int, help="Seeds best.  [default: 0]")
@click.option("--eps", type=float, help="The coreset's error, as a share of the optimal radius.")
@click.option("--mu", type=float, help="The coreset's size, as a multiple of k + z.")
@click.option("--trees", type=int, help="Trees in the ensemble.")
@fixed_option
@skip_option
@click.option("--sizes", is_flag=True, help="Count the points of each cluster exactly.")
@plot_option("Draw the points, centers, radius and outliers")
@click.option("--follow", is_flag=True, help="Answer again whenever the store has changed.")
@format_option
@union_options
def query(
    output: str,
    fixed: str | None,
    skip_ids: str | None,
    plot: str | None,
    follow: bool,
    **options: Any,
) -> None:
    """Pick k centers, leaving out z outliers.

    The radius is exact, and the lower bound on the optimal radius is proved.

    \b
    Examples:
      ctstore query --k 10 --z 20
      ctstore query -k 5 -z 1% --fixed depots.csv --format json
    """
    with open_union(**take_opening(options)) as store:
        given = Given(fixed, skip_ids)
        while True:
            version = store.version if follow else None
            with store.snapshot() if plot or fixed else nullcontext(store) as state:
                result = _named(state.query(**options, **given.keywords(state)), given.names)
                if plot is not None:
                    _draw(result, state, given.skip_ids, plot)
            _write(result, output, follow)
            if not follow or not _wait_for_change(lambda: store.version, version):
                return
            if output != "json":
                print()


def _named(result: "Result", names: list[Any]) -> "Result":
    """Fixed centers that are not in the store keep the ids that their file gave them."""
    if not names:
        return result
    ids, end = result.center_ids.copy(), result.fixed.sum()
    ids[end - len(names) : end] = names
    return replace(result, center_rows=replace(result.center_rows, ids=ids))


def _write(result: "Result", output: str, one_line: bool) -> None:
    from ctstore.present import reports
    from ctstore.present.sheet import Sheet

    if output == "text":
        write_text(reports.query(result))
    elif output == "csv":
        write_table(output, reports.proof(result), {}, "", [result.sheet()])
    else:
        names = "k", "z", "n", "method", "radius", "lower_bound", "factor"
        facts = {name: getattr(result, name) for name in names}
        facts |= {"metric": result.space.metric, "columns": result.center_rows.columns}
        marks: dict[str, Any] = {"isolated": result.isolated}
        marks |= {"fixed": result.fixed} if result.fixed.any() else {}
        marks |= {} if result.sizes is None else {"size": result.sizes}
        outliers = Sheet(result.outlier_rows, {"distance": result.outlier_distances})
        lists = {"centers": [Sheet(result.center_rows, marks)], "outliers": [outliers]}
        write_json(facts, lists, "" if one_line else "\n")


def _draw(result: "Result", state: "Questions", skip_ids: Any, path: str) -> None:
    from ctstore.present import plots

    skipped = set(() if skip_ids is None else skip_ids.tolist())
    blocks = (
        rows.points[[id not in skipped for id in rows.ids.tolist()]] if skipped else rows.points
        for rows in state.blocks()
    )
    plots.saved(plots.clusters(result, plots.backdrop(blocks, result.n)), path)


def _wait_for_change(version: Callable[[], object], seen: object) -> bool:
    """False if nobody reads the output any more."""
    sys.stdout.flush()
    closed = select.poll()
    closed.register(sys.stdout, select.POLLERR | select.POLLHUP)
    while True:
        time.sleep(_POLL_SECONDS)
        if any(events & (select.POLLERR | select.POLLHUP) for _, events in closed.poll(0)):
            return False
        if version() != seen:
            return True
