"""A union, as the questions see it."""

from collections.abc import Iterator
from dataclasses import replace
from uuid import uuid4

import numpy as np

from ctstore.arrays import Array, Floats, IntMatrix, Ints
from ctstore.cluster.geometry import NO_KEYS, take
from ctstore.formats.ids import id_array
from ctstore.metric.space import Space
from ctstore.rows import Rows
from ctstore.schema import Schema
from ctstore.shards.agreement import common_schema, widened
from ctstore.shards.ids import AmbiguousIdError, qualified
from ctstore.shards.members import Members
from ctstore.shards.part import Part
from ctstore.shards.source import UnionSource
from ctstore.source import Found
from ctstore.store.view import View


class UnionView:
    """Implements `ctstore.store.view.View`."""

    def __init__(self, members: Members) -> None:
        self.members, abouts = members, members.parts.about
        self.schema = common_schema(abouts, members.names is not None)
        self.settings = abouts[0].settings
        dim = self.schema.dim if self.schema else 1 + (self.settings.metric == "haversine")
        space = Space(self.settings.metric, dim, self.schema.scale if self.schema else None)
        self.source = UnionSource(members, space)

    def __len__(self) -> int:
        return len(self.source)

    def without(self, keys: Ints) -> View:
        return UnionView(replace(self.members, skipped=np.union1d(self.members.skipped, keys)))

    def keys_of(self, ids: Array) -> Ints:
        members, keys = self.members, np.full(len(ids), -1)
        if not len(ids):
            return keys
        for part, own in members.ask(Part.keys_of, lambda part: (self._spelt(part, ids),)).items():
            if members.names and len(twice := np.flatnonzero((own >= 0) & (keys >= 0))):
                id, first = ids.tolist()[twice[0]], members.names[members.homes(keys)[twice[0]]]
                raise AmbiguousIdError(
                    f"both {first} and {members.names[part]} have the id {id!r}: "
                    f"name one, as in {qualified(first, id)!r}"
                )
            keys[own >= 0] = members.keys(part, own[own >= 0])
        return keys

    def _spelt(self, part: int, ids: Array) -> Array:
        """The ids as this part knows them."""
        if self.members.names is None or ids.dtype != object:
            return ids
        prefix = qualified(self.members.names[part], "")
        return id_array([(id.removeprefix(prefix) or id) if type(id) is str else id for id in ids])

    def _by_part(self, keys: Ints) -> tuple[list[int], Ints]:
        """The parts that hold these keys, and each key's place in their answers end to end."""
        homes = self.members.homes(keys)
        return np.unique(homes).tolist(), homes.argsort(kind="stable").argsort()

    def ids_of(self, keys: Ints) -> Array:
        members, (parts, places) = self.members, self._by_part(keys)
        answers = members.ask(Part.ids_of, lambda part: (members.own(part, keys),), parts)
        return np.concatenate([NO_KEYS, *answers.values()])[places]

    def rows(self, keys: Ints, found: Found | None = None) -> Rows:
        members, (parts, places) = self.members, self._by_part(keys)
        if not parts:
            points = np.empty((0, self.schema.dim if self.schema else 0))
            return self._widened(0, Rows(keys, points, ()))

        def arguments(part: int) -> tuple[Ints, Found | None]:
            return members.own(part, keys), found and take(found, members.homes(keys) == part)

        answers = members.ask(Part.rows, arguments, parts)
        return Rows.joined([self._widened(*answer) for answer in answers.items()]).take(places)

    def _widened(self, part: int, rows: Rows) -> Rows:
        names = self.members.names
        return widened(rows, self.schema or Schema(()), names[part] if names else None)

    def nearest(self, points: Array, k: int) -> tuple[IntMatrix, Floats]:
        answers = self.members.ask(Part.nearest, lambda part: (points, k))
        keys = np.hstack([self.members.keys(part, own) for part, (own, _) in answers.items()])
        gaps = np.hstack([gaps for _, gaps in answers.values()])
        best = np.lexsort((keys, gaps))[:, :k]
        return np.take_along_axis(keys, best, 1), np.take_along_axis(gaps, best, 1)

    def blocks(self) -> Iterator[Rows]:
        """Merges the parts' blocks by key, holding at most one from each."""
        name = uuid4().hex
        held = self._next_blocks(name, True, None)
        while held:
            last = min(keys[-1] for keys, _ in held.values())
            due = {part: np.searchsorted(keys, last, "right") for part, (keys, _) in held.items()}
            order = np.concatenate([held[part][0][:end] for part, end in due.items()]).argsort()
            pieces = [held[part][1].take(np.arange(end)) for part, end in due.items()]
            yield Rows.joined(pieces).take(order)
            for part, end in due.items():
                keys, rows = held.pop(part)
                if end == len(keys):
                    held |= self._next_blocks(name, False, [part])
                else:
                    held[part] = keys[end:], rows.take(np.arange(end, len(keys))) if end else rows

    def _next_blocks(
        self, name: str, first: bool, parts: list[int] | None
    ) -> dict[int, tuple[Ints, Rows]]:
        answers = self.members.ask(Part.scan, lambda part: (name, first), parts)
        return {
            part: (self.members.keys(part, block[0]), self._widened(part, block[1]))
            for part, block in answers.items()
            if block is not None
        }
