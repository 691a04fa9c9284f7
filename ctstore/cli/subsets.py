"""`ctstore coreset`, `net` and `sample`: a few points that stand for all."""

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from ctstore.cli.common import format_option
from ctstore.cli.given import Given, fixed_option, plot_option, skip_option
from ctstore.cli.opening import open_union, take_opening, union_options
from ctstore.cli.output import write_table

if TYPE_CHECKING:
    from ctstore.store.results import Coreset


@click.command()
@click.option("-k", "--k", type=int, help="The centers that it must serve.")
@click.option("-z", "--z", metavar="N|P%", default="0", help="The outliers, as 20 or 1%.")
@click.option("--eps", type=float, help="Its error, as a share of the optimal radius.")
@click.option("--mu", type=float, help="Its size, as a multiple of k + z.")
@click.option("--size", type=int, help="Its size, in place of k.")
@click.option("--level", is_flag=True, help="Take a level of the cover tree.")
@format_option
@union_options
def coreset(output: str, **options: Any) -> None:
    """Summarise the points by a few weighted ones.

    \b
    Examples:
      ctstore coreset --k 10 --z 20 --eps 0.5
      ctstore coreset --size 1000 --format csv > coreset.csv
    """
    with open_union(**take_opening(options)) as store:
        _write_weighted(store.coreset(**options), store.settings.metric, output)


@click.command()
@click.option("--radius", type=float, required=True, help="In the metric's units.")
@format_option
@union_options
def net(radius: float, output: str, **opening: Any) -> None:
    """Thin the points to a given spacing, with weights.

    Those kept are more than the radius apart, and every point is within the radius of one.

    \b
    Example:
      ctstore net --radius 2.5 --format csv > net.csv
    """
    with open_union(**opening) as store:
        _write_weighted(store.net(radius), store.settings.metric, output)


def _write_weighted(core: "Coreset", metric: str, output: str) -> None:
    from ctstore.present import reports

    facts = {"n": int(core.weights.sum()), "size": len(core), "radius": core.radius}
    summary, about = reports.coreset(core, metric).summary, {"columns": core.rows.columns}
    write_table(output, summary, facts | about, "points", [core.sheet()])


@click.command()
@click.option("-k", "--k", type=int, help="Stop after this many points.")
@click.option("--radius", type=float, help="Stop once every point is this near to one picked.")
@click.option("--start", metavar="ID", help="The first point.  [default: the oldest]")
@fixed_option
@skip_option
@plot_option("Draw the radius against k")
@format_option
@union_options
def sample(
    output: str,
    fixed: str | None,
    skip_ids: str | None,
    plot: str | None,
    **options: Any,
) -> None:
    """List points in exact farthest-first order.

    Each comes with its distance from all before it, and from the fixed ones.

    \b
    Examples:
      ctstore sample --k 100 --plot radius.png
      ctstore sample --k 500 --fixed labelled.csv --format csv > next.csv
    """
    with open_union(**take_opening(options)) as store:
        given = Given(fixed, skip_ids)
        with store.snapshot() if fixed else nullcontext(store) as state:
            order = state.sample(**options, **given.keywords(state))
        metric = store.settings.metric
    from ctstore.present import reports

    if plot is not None:
        from ctstore.present import plots

        plots.saved(plots.radius_curve(order.distances, metric), plot)
    facts = {"size": len(order), "columns": order.rows.columns}
    write_table(output, reports.sample(order, metric).summary, facts, "points", [order.sheet()])
