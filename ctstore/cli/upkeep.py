"""`ctstore info`, `check`, `backup` and `compact`."""

from typing import Any

import click

from ctstore.cli.common import format_option, wait_option
from ctstore.cli.opening import open_store, store_options
from ctstore.cli.output import write_facts
from ctstore.present.text import counted, printable, size


@click.command()
@format_option
@store_options
def info(output: str, **opening: Any) -> None:
    """Show a store's counts, settings and sizes.

    \b
    Example:
      ctstore info -s points.ctstore --format json
    """
    with open_store(**opening) as store:
        facts = store.info()
    from ctstore.present import reports
    from ctstore.present.table import aligned

    shards = [
        (
            f"shard {number}",
            f"{counted(s['n'], 'point')}, {size(s['bytes'])}, at {s['host']}:{s['path']}",
        )
        for number, s in enumerate(facts.get("shards", ()))
    ]
    write_facts(output, reports.info(facts) + (aligned(shards) if shards else []), facts)


@click.command()
@format_option
@store_options
def check(output: str, **opening: Any) -> None:
    """Verify a whole store.

    It covers checksums, the tree's invariants, weights, bounds and indexes, and exits with
    status 1 at the first fault.

    \b
    Example:
      ctstore check -s points.ctstore
    """
    with open_store(**opening) as store:
        store.check()
        n = len(store)
    write_facts(output, [f"ok: {counted(n, 'point')}"], {"ok": True, "n": n})


@click.command()
@click.argument("dest", type=click.Path())
@format_option
@store_options
def backup(dest: str, output: str, **opening: Any) -> None:
    """Copy a store to DEST, even while ingest runs.

    DEST must be a new or empty folder.

    \b
    Example:
      ctstore backup monday.ctstore
    """
    with open_store(**opening) as store:
        store.backup(dest)
    with open_store(dest) as copy:
        n = len(copy)
    line = f"copied {counted(n, 'point')} to {printable(dest)}"
    write_facts(output, [line], {"path": dest, "n": n})


@click.command()
@wait_option
@format_option
@store_options
def compact(output: str, **opening: Any) -> None:
    """Give the room of deleted points back.

    It rewrites the store, so it needs room for a copy of the live points. Readers carry on.

    \b
    Example:
      ctstore compact --wait
    """
    with open_store(readonly=False, **opening) as store:
        before = store.info()["bytes"]
        store.compact()
        facts = store.info()
    line = f"{counted(facts['n'], 'point')}: {size(before)} before, {size(facts['bytes'])} now"
    write_facts(output, [line], {"n": facts["n"], "bytes_before": before, "bytes": facts["bytes"]})
