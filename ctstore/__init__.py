"""A persistent streaming engine for k-center clustering.

with ctstore.open("points.ctstore") as store:
    store.insert(points)
    result = store.query(k=10, z=20)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ctstore.errors import (
    BusyError,
    DamageError,
    DataError,
    Error,
    MissingExtraError,
    StoreError,
    UnknownIdError,
    UsageError,
)

if TYPE_CHECKING:
    from ctstore import nets as nets
    from ctstore.estimator import KCenter as KCenter
    from ctstore.shards.opening import open as open
    from ctstore.store.results import Result as Result
    from ctstore.store.snapshot import Snapshot as Snapshot
    from ctstore.store.store import Store as Store

__all__ = [
    "BusyError",
    "DamageError",
    "DataError",
    "Error",
    "MissingExtraError",
    "StoreError",
    "UnknownIdError",
    "UsageError",
]

# Loaded on first use, so that the command line starts without numba.
_HOMES = {
    "open": "shards.opening",
    "Store": "store.store",
    "Snapshot": "store.snapshot",
    "Result": "store.results",
    "KCenter": "estimator",
}


def __getattr__(name: str) -> Any:
    if name == "nets":
        return import_module("ctstore.nets")
    if name in _HOMES:
        return getattr(import_module(f"ctstore.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ctstore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_HOMES, "nets"]
