"""The options and notes that the commands share."""

import os
from contextlib import suppress
from functools import partial

import click


def _stores(context: click.Context, option: click.Parameter, paths: tuple[str, ...]) -> list[str]:
    # Read here, because click would split the variable of a repeatable option at its spaces.
    return list(paths) or [os.environ.get("CTSTORE_STORE") or "points.ctstore"]


def _one_store(context: click.Context, option: click.Parameter, paths: tuple[str, ...]) -> str:
    if len(paths) > 1:
        raise click.UsageError(f"{context.info_name} takes one store, so give -s once")
    return _stores(context, option, paths)[0]


_store_option = partial(click.option, "-s", "--store", "path", metavar="PATH", multiple=True)
_DEFAULT = "  [default: $CTSTORE_STORE, else points.ctstore]"
store_option = _store_option(callback=_one_store, help=f"The store's folder.{_DEFAULT}")
stores_option = _store_option(
    callback=_stores, help=f"The store's folder; repeat it for a union of stores.{_DEFAULT}"
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="The Dask scheduler whose workers hold the shards."
)
format_option = click.option(
    "--format",
    "output",
    type=click.Choice(["text", "json", "csv"]),
    default="text",
    show_default=True,
    help="The form of the output.",
)
cache_option = click.option("--cache-mb", type=float, help="Megabytes of cache.  [default: 256]")
threads_option = click.option("--threads", type=int, help="Threads to use.  [default: all cores]")
wait_option = click.option("--wait", is_flag=True, help="Wait for another writer to finish.")


def _set_quiet(context: click.Context, option: click.Parameter, quiet: bool) -> None:
    context.meta["quiet"] = quiet


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_set_quiet,
    help="No notes and no progress bar.",
)


def is_quiet() -> bool:
    context = click.get_current_context(silent=True)
    return bool(context and context.meta.get("quiet"))


def note(text: str) -> None:
    if not is_quiet():
        with suppress(OSError):  # a note that nobody reads must not stop the work
            click.echo(text, err=True)
