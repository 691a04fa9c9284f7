"""Ids in a union of ordinary stores, where two stores may use the same one."""

from typing import Any

from ctstore.errors import UsageError


class AmbiguousIdError(UsageError):
    """Several stores of a union have a point with this id."""


def qualified(store: str, id: Any) -> str:
    """The id that means this store's point alone."""
    return f"{store}:{id}"
