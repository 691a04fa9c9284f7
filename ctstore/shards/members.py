"""The parts of a union, and the keys that name their points in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ctstore.arrays import Ints
from ctstore.shards.part import Parts

_KEYS_A_STORE = 1 << 48


@dataclass(frozen=True, eq=False)
class Members:
    """Shards share one numbering of arrivals, so their keys interleave. Ordinary stores, which
    have `names`, count as if laid end to end."""

    parts: Parts
    names: Sequence[str] | None
    skipped: Ints

    @property
    def _steps(self) -> tuple[int, int]:
        """What a key gains from one point of a part to the next, and from one part to the next."""
        return (len(self.parts.about), 1) if self.names is None else (1, _KEYS_A_STORE)

    def keys(self, part: int, own: Ints) -> Ints:
        return own * self._steps[0] + part * self._steps[1]

    def homes(self, keys: Ints) -> Ints:
        return keys // self._steps[1] % len(self.parts.about)

    def own_from(self, part: int, keys: Ints) -> Ints:
        """The least of a part's own keys that is not before each of these."""
        return -((part * self._steps[1] - keys) // self._steps[0])

    def own(self, part: int, keys: Ints) -> Ints:
        """A part's own keys for those of these points that it holds."""
        return self.own_from(part, keys[self.homes(keys) == part])

    @property
    def sizes(self) -> Ints:
        sizes: Ints = np.array([about.n for about in self.parts.about])
        return sizes - np.bincount(self.homes(self.skipped), minlength=len(sizes))

    def ask(
        self,
        method: Callable[..., Any],
        arguments: Callable[[int], tuple[Any, ...]],
        parts: Iterable[int] | None = None,
    ) -> dict[int, Any]:
        """The answers of these parts, or of all that have points, in one round trip."""
        parts = np.flatnonzero(self.sizes).tolist() if parts is None else parts
        calls = {part: (self.own(part, self.skipped), *arguments(part)) for part in parts}
        return dict(zip(calls, self.parts.ask(method, calls), strict=True))
