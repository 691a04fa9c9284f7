"""A context manager that Ctrl-C cannot leave open.

An interrupt can land just as `__enter__` returns or `__exit__` begins. The generator behind the
manager then stays suspended for as long as the traceback is kept, which at a prompt is long.
"""

import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar, cast

Given = ParamSpec("Given")
T = TypeVar("T")


class _Exit:
    """Gives the `with` statement a callable that nothing else holds, and watches for its end."""

    def __get__(self, block: "_Block | None", owner: type) -> Callable[..., Any]:
        if block is None:
            return _Block.leave
        leave = partial(block.leave)
        if not block.entered:
            block.watch = weakref.ref(leave, block.abandon)
        return leave


class _Block:
    __exit__ = _Exit()

    def __init__(self, manager: Any) -> None:
        self.manager, self.entered = manager, False
        self.watch: object = None

    def __enter__(self) -> Any:
        self.entered = True
        return self.manager.__enter__()

    def leave(self, *error: Any) -> Any:
        try:
            return self.manager.__exit__(*error)
        finally:
            self.abandon(None)
            self.watch = None

    def abandon(self, _: object) -> None:
        if self.entered:
            self.manager.gen.close()


def airtight(function: Callable[Given, Iterator[T]]) -> Callable[Given, AbstractContextManager[T]]:
    """As `contextmanager`, but the generator has ended once the `with` has, whatever happens."""
    manager = contextmanager(function)

    @wraps(function)
    def block(*args: Given.args, **keywords: Given.kwargs) -> AbstractContextManager[T]:
        return cast(AbstractContextManager[T], _Block(manager(*args, **keywords)))

    return block
