"""`ctstore export`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from ctstore.cli.common import note
from ctstore.cli.opening import open_store, store_options
from ctstore.formats.options import OUTPUT_FORMATS
from ctstore.present.text import counted, printable

_FILE = click.Path(dir_okay=False, allow_dash=True)


@click.command()
@click.option("-o", "--output", "file", type=_FILE, default="-", help="[default: stdout]")
@click.option(
    "--format",
    type=click.Choice([*OUTPUT_FORMATS, "text"]),
    help="text is csv.  [default: by the file's name, else csv]",
)
@click.option("--ids", type=click.Path(dir_okay=False), help="Also write the ids, as for a .npy.")
@store_options
def export(file: str, format: str | None, ids: str | None, path: str, **resources: Any) -> None:
    """Write the live points, oldest first, bit for bit, in a form that ingest reads back.

    \b
    Examples:
      ctstore export | ctstore ingest -s copy.ctstore
      ctstore export -o points.parquet
      ctstore export -o points.npy --ids ids.csv
    """
    from ctstore.formats import export as files
    from ctstore.formats.csvtext import csv_text
    from ctstore.formats.outputs import output

    format = "csv" if format == "text" else format or files.format_of(file)
    if file == "-" and format in ("npy", "parquet") and sys.stdout.isatty():
        raise click.UsageError(f"{format} is not for a terminal: give -o FILE")
    if any(Path(path).resolve() in Path(name).resolve().parents for name in (file, ids) if name):
        raise click.UsageError("an export cannot go inside the store's folder")
    with open_store(path, **resources) as store, store.snapshot() as snapshot, ExitStack() as stack:
        stream = sys.stdout.buffer if file == "-" else stack.enter_context(output(file))
        if ids is not None:
            texts = csv_text({"id": rows.ids} for rows in snapshot.blocks())
            stack.enter_context(output(ids)).writelines(map(str.encode, texts))
        count = len(snapshot)
        files.export(snapshot.blocks(), snapshot.schema, count, stream, format)
    if file != "-":
        note(printable(f"wrote {counted(count, 'point')} to {file}"))
