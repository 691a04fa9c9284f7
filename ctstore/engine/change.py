"""What a batch of events came to. Replaying one decides nothing and can refuse nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ctstore.arrays import Array, IntMatrix, Ints
from ctstore.storage.encoding import Piece, decode, encode, encode_ending_with


@dataclass
class Change:
    facts: dict[str, Any] = field(default_factory=dict)  # the Facts that differ, as plain data
    removed: Ints | None = None  # arrival numbers, rising; they go before the new points come
    arrivals: Ints | None = None  # of the new points, rising
    points: Array | None = None
    labels: IntMatrix | None = None  # each new point's two key words and its time
    texts: Sequence[Sequence[Any]] = ()  # text ids if the store has ids, then carried columns

    def encoded(self) -> list[Piece]:
        """Pieces to be laid end to end. The last may be the very memory of `points`."""
        fields = {name: value for name, value in vars(self).items() if value is not None}
        if self.points is None:
            return [encode(fields)]
        return encode_ending_with(fields, "points")


def record_of(count: int, pieces: Sequence[Piece]) -> list[Piece]:
    """One log record of changes that stand or fall together: a msgpack array of them."""
    return [b"\xdd" + count.to_bytes(4), *pieces]


def changes_in(record: bytes) -> list[Change]:
    return [Change(**fields) for fields in decode(record)]
