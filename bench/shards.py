"""Sharded stores: ingest on one worker and two, the radius, and the bytes that a query moves."""

import logging
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
from distributed import Client, LocalCluster

import ctstore
from bench import data
from bench.harness import medians, report, seconds
from bench.running import folder_bytes, fresh, scratch, write_csv
from ctstore.arrays import Array
from ctstore.shards.cluster import RemoteParts

_QUERIES = ((10, 0), (100, 0), (20, 200))


@contextmanager
def _two_workers() -> Iterator[Client]:
    """They have no folders of their own, so the shards go in the store's."""
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def _fill(path: Path, points: Array, **options: Any) -> Path:
    with ctstore.open(fresh(path), **options) as store:
        store.insert(points)
    return path


def ingest(points: Array, folder: Path, client: Client) -> None:
    """From the call to the end of `close`, with the workers running already."""
    csv, n = write_csv(folder / "points.csv", points), len(points)

    def trial(fill: Any, **options: Any) -> float:
        store = ctstore.open(fresh(folder / "a"), threads=1, **options)
        return seconds(lambda: (fill(store), store.close()))

    _fill(folder / "a", points[:50_000], shards=2, client=client)  # loads the workers' kernels
    for what, fill in (("array", lambda s: s.insert(points)), ("csv", lambda s: s.ingest(csv))):
        plain, one, two = medians(
            partial(trial, fill), *(partial(trial, fill, shards=s, client=client) for s in (1, 2))
        )
        detail = f"{n / two:,.0f}/s against {n / one:,.0f}/s; unsharded {n / plain:,.0f}/s"
        report(f"ingest {what}, two shards ÷ one", one / two, detail, least=1.5)


def radius(points: Array, folder: Path, client: Client) -> None:
    with ctstore.open(_fill(folder / "a", points)) as store:
        singles = [store.query(k, z).radius for k, z in _QUERIES]
    for shards in (2, 8, 32):
        path = _fill(folder / "a", points, shards=shards, client=client)
        report(f"{shards} shards, bytes on disk a point", folder_bytes(path) / len(points))
        with ctstore.open(path, readonly=True, client=client) as store:
            for (k, z), single in zip(_QUERIES, singles, strict=True):
                ours = store.query(k, z).radius
                what = f"{shards} shards, k={k}, z={z}: radius ÷ one store's"
                report(what, ours / single, f"{ours:.6g} against {single:.6g}", most=1.03)


def _moved(store: Any, k: int, z: int) -> tuple[int, int]:
    """The pickled bytes of a query's questions and replies, and its round trips."""
    ask, sizes = RemoteParts.ask, []

    def counting(parts: RemoteParts, method: Any, arguments: Any) -> list[Any]:
        replies = ask(parts, method, arguments)
        sizes.append(sum(len(pickle.dumps(item)) for item in (*arguments.values(), *replies)))
        return replies

    with patch.object(RemoteParts, "ask", counting):
        store.query(k, z)
    return sum(sizes), len(sizes)


def traffic(points: Array, folder: Path, client: Client, shards: int = 8) -> None:
    moved = {}
    for step in (16, 4, 1):
        path = _fill(folder / "a", points[::step], shards=shards, client=client)
        with ctstore.open(path, readonly=True, client=client) as store:
            for k, z in _QUERIES:
                moved[step, k, z], trips = _moved(store, k, z)
                what = f"{shards} shards, n={len(store):,}, k={k}, z={z}: MB moved"
                report(what, moved[step, k, z] / 1e6, f"in {trips} round trips")
    for k, z in _QUERIES:
        growth = moved[1, k, z] / moved[16, k, z]
        report(f"k={k}, z={z}: bytes moved at n ÷ at n/16", growth, most=1.25)


PARTS = {part.__name__: part for part in (ingest, radius, traffic)}


@click.command(help=f"{__doc__} SOURCE is {data.HELP}.")
@click.argument("source")
@click.option("--only", multiple=True, type=click.Choice(list(PARTS)))
def main(source: str, only: tuple[str, ...]) -> None:
    points = data.load(source)
    with scratch() as folder, _two_workers() as client:
        for name in only or PARTS:
            PARTS[name](points, folder, client)


if __name__ == "__main__":
    main()
