"""The true metric in which guarantees hold: the chord under cosine, kilometres under haversine."""

from typing import Any

from ctstore.metric.space import GLOBE, Space


def to_true(space: Space, working: Any) -> Any:
    return space.reported(working) if space.embedding == GLOBE else working


def to_working(space: Space, true: float) -> float:
    return space.working(true) if space.embedding == GLOBE else true
