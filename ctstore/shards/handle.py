"""What a union and a sharded store share: each question is put to a snapshot of every part."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Self

from ctstore.cluster.geometry import NO_KEYS
from ctstore.errors import StoreError
from ctstore.shards.ids import AmbiguousIdError
from ctstore.shards.members import Members
from ctstore.shards.part import Parts
from ctstore.shards.view import UnionView
from ctstore.store.questions import Questions
from ctstore.store.view import View


class _Joint(Questions):
    @abstractmethod
    def close(self) -> None: ...

    def _lasting_view(self) -> AbstractContextManager[View]:
        return self._view()

    def __contains__(self, id: Any) -> bool:
        try:
            return super().__contains__(id)
        except AmbiguousIdError:
            return True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


class UnionSnapshot(_Joint):
    """One state of each part, held still until it is closed."""

    def __init__(self, parts: Parts, names: Sequence[str] | None) -> None:
        self._parts = parts
        self._union: UnionView | None = UnionView(Members(parts, names, NO_KEYS))

    def _view(self) -> AbstractContextManager[View]:
        if self._union is None:
            raise StoreError("this snapshot is closed")
        return nullcontext(self._union)

    def close(self) -> None:
        self._union = None
        self._parts.close()


class Handle(_Joint):
    @abstractmethod
    def snapshot(self) -> UnionSnapshot:
        """Every part's present state, for several questions. Close it, or use it in a `with`."""

    @contextmanager
    def _view(self) -> Iterator[View]:
        with self.snapshot() as snapshot, snapshot._view() as view:
            yield view
