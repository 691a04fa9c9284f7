"""What a store's points look like. The first insert fixes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schema:
    columns: tuple[str, ...]  # the coordinates; under haversine, latitude then longitude
    named: bool = True  # False where the input had no names and these are x0, x1, ...
    dtype: str = "float64"  # or "float32"
    scale: tuple[float, ...] | None = None  # a positive factor for each column
    own_ids: bool = False  # False where the store numbers the points itself
    time_columns: tuple[str, ...] = ()  # the input columns that make up the event time
    time_format: str | None = None
    carry: tuple[str, ...] = ()

    @property
    def dim(self) -> int:
        return len(self.columns)
