"""`ctstore ingest`."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from threading import Event
from typing import TYPE_CHECKING, Any

import click

import ctstore
from ctstore.cli.common import format_option, is_quiet, note, wait_option
from ctstore.cli.opening import load_engine, open_store, store_exists, store_options
from ctstore.cli.output import write_facts, write_text
from ctstore.cli.reading import event_options, several, table_options, take_read_options
from ctstore.formats.options import ReadOptions
from ctstore.present.text import printable
from ctstore.storage.allocator import share_one_heap

if TYPE_CHECKING:
    from ctstore.events import Sink
    from ctstore.formats.ingest import Summary

_settings_options = several(
    click.option("--metric", help="euclidean (default), manhattan, chebyshev, cosine, haversine."),
    click.option("--scale", metavar="A=F,B=F|auto", help="Multiply columns before measuring."),
    click.option("--dtype", type=click.Choice(["float32", "float64"]), help="How to store points."),
    click.option("--alpha", type=float, help="The ratio of one tree level's radius to the next."),
    click.option("--beta", type=float, help="The radius of the tree's level 0."),
    click.option("--leaf-size", type=int, help="The size at which a bucket splits."),
    click.option("--keep", type=int, metavar="N", help="Keep only the newest N points."),
    click.option("--max-age", metavar="AGE", help="Keep only points this recent, such as 24h."),
)


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@table_options
@event_options
@_settings_options
@click.option("--shards", type=int, metavar="N", help="Make the store in N shards, run by Dask.")
@click.option("--dry-run", is_flag=True, help="Show how the input would be read; store nothing.")
@wait_option
@format_option
@store_options
def ingest(files: Sequence[str], path: str, output: str, dry_run: bool, **given: Any) -> None:
    """Apply inserts and deletes from files or stdin, making the store if need be.

    It reads CSV and its kin, JSON Lines, Parquet and .npy, plain or in gzip or zstd.

    \b
    Examples:
      ctstore ingest < events.csv
      ctstore ingest places.csv --metric haversine --carry name
      tail -F log.csv | ctstore ingest --time-column time --max-age 24h
    """
    from ctstore.formats.inputs import check_inputs

    options = take_read_options(given)
    if not files and sys.stdin is not None and sys.stdin.isatty():
        note("reading events from the terminal; end them with Ctrl-D")
    files = files or ["-"]
    check_inputs(files, options)
    _keep_memory_small()
    if dry_run:
        return _dry_run(path, files, replace(options, rejects=None), output, given)
    load_engine()
    with ctstore.open(path, **given) as store:
        summary = _run(store, files, options, store.hurry)
    counts = summary.counts()
    done = [f"{name} {n:,}" for name, n in counts.items() if n and name != "n"] or ["no events"]
    write_facts(output, [f"{', '.join(done)}; the store holds {summary.n:,}"], counts)
    return _exit_if_interrupted(summary, "is stored")


def _keep_memory_small() -> None:
    """Each thread's allocator hoards what it frees. One parser keeps ahead of the tree."""
    share_one_heap()
    if "polars" not in sys.modules:
        os.environ.setdefault("POLARS_MAX_THREADS", "1")
        os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")


def _run(
    sink: "Sink",
    files: Sequence[str],
    options: ReadOptions,
    hurry: Callable[[], None] = lambda: None,
) -> "Summary":
    from ctstore.formats.ingest import ingest

    bar = _Bar()
    try:
        with _signals_caught(hurry) as stop:
            return ingest(sink, files, options, progress=bar.show, note=bar.note, stop=stop)
    finally:
        bar.clear()


def _exit_if_interrupted(summary: "Summary", outcome: str) -> None:
    if summary.interrupted:
        how_far = f"everything up to {summary.reached}" if summary.reached else "nothing"
        click.echo(printable(f"interrupted: {how_far} {outcome}"), err=True)
        sys.exit(130)


def _dry_run(
    path: str, files: Sequence[str], options: ReadOptions, output: str, given: dict[str, Any]
) -> None:
    from ctstore.formats.preview import Preview
    from ctstore.present.reports import Report
    from ctstore.present.sheet import Sheet
    from ctstore.settings import Settings

    settings = Settings.given(**{name: given[name] for name in vars(Settings())})
    preview = Preview(Settings(**settings))
    if store_exists(path):
        with open_store(path, scheduler=given["scheduler"]) as store:
            store.settings.require(
                {n: v for n, v in settings.items() if n not in ("keep", "max_age")}
            )
            preview = Preview(replace(store.settings, **settings), store.schema, store.sources)
    summary = _run(preview, files, options)
    counts = {"inserts": summary.inserted, "deletes": summary.deleted, "skipped": summary.skipped}
    line = ", ".join(f"{name} {count:,}" for name, count in counts.items()) + "; nothing was stored"
    if output == "text" and preview.first is not None:
        write_text(Report([line], {"": [Sheet(preview.first, {})]}))
    else:
        columns = list(preview.schema.columns) if preview.schema else []
        write_facts(output, [line], counts | ({"columns": columns} if output == "json" else {}))
    _exit_if_interrupted(summary, "was read")


@contextmanager
def _signals_caught(hurry: Callable[[], None]) -> Iterator[Event]:
    """Ctrl-C and SIGTERM only set flags, so that no commit is cut short."""
    stop = Event()

    def caught(*_: object) -> None:
        stop.set()
        hurry()

    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(number, caught) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


class _Bar:
    """One line on a terminal, drawn over and over."""

    def __init__(self) -> None:
        self._wanted = sys.stderr is not None and sys.stderr.isatty() and not is_quiet()
        self._start = time.monotonic()

    def show(self, events: int, share: float | None) -> None:
        text = f"{events:,} events, {events / (time.monotonic() - self._start):,.0f}/s"
        if share is not None:
            text = f"[{'#' * round(24 * share):-<24}] {share:4.0%}  {text}"
        self._draw(text)

    def note(self, text: str) -> None:
        self.clear()
        note(printable(text))

    def clear(self) -> None:
        self._draw("")

    def _draw(self, text: str) -> None:
        if self._wanted:
            click.echo(f"\r{text}\x1b[K", nl=False, err=True)
