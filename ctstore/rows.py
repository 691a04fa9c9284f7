"""Stored points as users get them back."""

from dataclasses import dataclass, field
from typing import Any

from ctstore.arrays import Array


@dataclass(frozen=True)
class Rows:
    ids: Array  # int64 when all are integers, else objects (int or str)
    points: Array  # the original values, in the store's dtype
    columns: tuple[str, ...]
    times: Array | None = None  # datetime64[us], UTC
    carried: dict[str, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.ids)
