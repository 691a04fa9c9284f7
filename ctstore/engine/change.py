"""What a batch of events came to. Replaying one decides nothing and can refuse nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ctstore.arrays import Array, IntMatrix, Ints
from ctstore.storage.encoding import decode, encode


@dataclass
class Change:
    facts: dict[str, Any] = field(default_factory=dict)  # the Facts that differ, as plain data
    removed: Ints | None = None  # arrival numbers, rising; they go before the new points come
    arrivals: Ints | None = None  # of the new points, rising
    points: Array | None = None
    labels: IntMatrix | None = None  # each new point's two key words and its time
    texts: Sequence[Sequence[Any]] = ()  # text ids if the store has ids, then carried columns

    def encoded(self) -> bytes:
        return encode({name: value for name, value in vars(self).items() if value is not None})


def joined(encoded: Sequence[bytes]) -> bytes:
    """One log record of changes that stand or fall together: a msgpack array of them."""
    return b"".join([b"\xdd", len(encoded).to_bytes(4), *encoded])


def changes_in(record: bytes) -> list[Change]:
    return [Change(**fields) for fields in decode(record)]
