"""Several ordinary stores in this process, read as one."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from typing import Any, NoReturn

from ctstore.errors import UsageError
from ctstore.jit.threads import core_count, in_parallel
from ctstore.shards.agreement import check_agreement
from ctstore.shards.handle import Handle, UnionSnapshot
from ctstore.shards.part import Part
from ctstore.store.store import Store


class LocalParts:
    """Implements `ctstore.shards.part.Parts`."""

    def __init__(self, stores: Mapping[str, Store], threads: int) -> None:
        with ExitStack() as stack:
            self._parts = [
                stack.enter_context(closing(Part(s.snapshot()))) for s in stores.values()
            ]
            self.about, self._threads = [part.about for part in self._parts], threads
            check_agreement(list(stores), self.about)
            self._stack = stack.pop_all()

    def ask(
        self, method: Callable[..., Any], arguments: Mapping[int, tuple[Any, ...]]
    ) -> list[Any]:
        calls = list(arguments.items())
        answers: list[Any] = [None] * len(calls)

        def work(at: int, stop: int) -> None:
            answers[at] = method(self._parts[calls[at][0]], *calls[at][1])

        in_parallel(work, len(calls), 1, self._threads)
        return answers

    def close(self) -> None:
        self._stack.close()


class Union(Handle):
    """Get one from `ctstore.open`, with a list of paths. Every point returned names its store."""

    readonly = True

    def __init__(self, stores: Mapping[str, Store], threads: int | None) -> None:
        self.stores, self._threads = dict(stores), threads or core_count()
        self.snapshot().close()  # refuses stores that disagree

    def __repr__(self) -> str:
        return f"<ctstore.Union of {', '.join(self.stores)}>"

    def snapshot(self) -> UnionSnapshot:
        return UnionSnapshot(LocalParts(self.stores, self._threads), list(self.stores))

    @property
    def version(self) -> int:
        """A number that rises with every commit to any of the stores."""
        return sum(store.version for store in self.stores.values())

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise UsageError("a union of stores only answers questions: open one of them for this")

    insert = delete = ingest = batch = info = check = backup = compact = _refuse

    def close(self) -> None:
        for store in self.stores.values():
            store.close()
