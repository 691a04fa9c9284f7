"""`ctstore.open`."""

import os
from dataclasses import fields
from typing import Any

from ctstore.engine.state import Resources
from ctstore.errors import UsageError
from ctstore.formats.options import ReadOptions
from ctstore.jit.threads import core_count
from ctstore.settings import Settings, number, whole
from ctstore.storage.folder import Folder
from ctstore.store.store import Store

DEFAULT_CACHE_MB = 256


def open(
    path: str | os.PathLike[str] = "points.ctstore",
    *,
    readonly: bool = False,
    wait: bool = False,
    cache_mb: float | None = None,
    threads: int | None = None,
    **keywords: Any,
) -> Store:
    """Open the store at `path`. Unless `readonly`, make it if need be and become its one writer;
    with `wait`, wait for another writer to finish.

    `keywords` are the settings that the store keeps (metric, scale, dtype, alpha, beta,
    leaf_size, keep, max_age), and defaults for reading tables (columns, carry, time_column...).
    """
    given, options = sort_keywords(keywords)
    return Store(Folder(path), resources_for(cache_mb, threads), given, options, readonly, wait)


def sort_keywords(keywords: dict[str, Any]) -> tuple[dict[str, Any], ReadOptions]:
    """The settings given, and the defaults for reading tables."""
    settings = {f.name: keywords.pop(f.name, None) for f in fields(Settings)}
    if unknown := keywords.keys() - {f.name for f in fields(ReadOptions)}:
        raise UsageError(f"there is no setting {min(unknown)!r}")
    return Settings.given(**settings), ReadOptions(**keywords)


def resources_for(cache_mb: float | None, threads: int | None) -> Resources:
    cache_mb = number("cache_mb", DEFAULT_CACHE_MB if cache_mb is None else cache_mb, 0.01, 2**17)
    threads = core_count() if threads is None else whole("threads", threads, 1)
    return Resources(int(cache_mb * 2**20), threads)
