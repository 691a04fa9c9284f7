"""`ctstore pairs`: well-separated pairs, or the spanner made of them."""

from typing import Any

import click

from ctstore.cli.common import format_option
from ctstore.cli.opening import open_store, store_options
from ctstore.errors import UsageError


@click.command()
@click.option(
    "--eps",
    type=float,
    required=True,
    help="The largest diameter of a set, as a share of its distance from the other.",
)
@click.option("--spanner", is_flag=True, help="List the edges of a (1 + eps)-spanner instead.")
@click.option("--order", metavar="FILE", help="Also write the order of the ids here, as csv.")
@format_option
@store_options
def pairs(eps: float, spanner: bool, order: str | None, output: str, **opening: Any) -> None:
    """List well-separated pairs of sets, or a spanner's edges.

    Every two points are on opposite sides of exactly one pair. A set is a range of one order of
    the ids, which text and json show first. In a spanner, every two points are joined by a path at
    most 1 + eps times their distance.

    \b
    Examples:
      ctstore pairs --eps 0.5 --format csv --order order.csv > pairs.csv
      ctstore pairs --eps 0.5 --spanner --format csv > edges.csv
    """
    if spanner and order is not None:
        raise UsageError("--order goes with pairs of sets: a spanner's edges name their ids")
    with open_store(**opening) as store:
        from ctstore.cli.pair_tables import write_pairs, write_spanner
        from ctstore.nets import NetTree
        from ctstore.nets.points import check_eps

        check_eps(eps)
        tree = NetTree(store)
    if spanner:
        write_spanner(tree, eps, output)
    else:
        write_pairs(tree, eps, output, order)
