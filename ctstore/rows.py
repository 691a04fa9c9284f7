"""Stored points as users get them back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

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

    def take(self, places: Array) -> "Rows":
        times = None if self.times is None else self.times[places]
        at = places.tolist()
        carried = {name: [column[i] for i in at] for name, column in self.carried.items()}
        return Rows(self.ids[places], self.points[places], self.columns, times, carried)

    def placeless(self) -> "Rows":
        """The same rows without their coordinates."""
        return Rows(self.ids, np.empty((len(self), 0)), (), self.times, self.carried)

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        """One or more parts with the same columns, end to end."""
        parts = [part for part in parts if len(part)] or parts[-1:]
        if len(parts) == 1:
            return parts[0]
        times = [part.times for part in parts if part.times is not None]
        return Rows(
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.points for part in parts]),
            parts[0].columns,
            np.concatenate(times) if times else None,
            {name: [v for part in parts for v in part.carried[name]] for name in parts[0].carried},
        )
