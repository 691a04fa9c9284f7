"""The options and notes that the commands share."""

from contextlib import suppress

import click

store_option = click.option(
    "-s",
    "--store",
    "path",
    metavar="PATH",
    envvar="CTSTORE_STORE",
    default="points.ctstore",
    show_default=True,
    help="The store's folder; also read from $CTSTORE_STORE.",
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
