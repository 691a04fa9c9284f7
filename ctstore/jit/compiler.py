"""The decorators that compile kernels, and the cache that keeps them compiled."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numba
from numba import extending
from numba.core import caching

from ctstore.jit.struct import numba_type

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}

KERNELS: list["Kernel"] = []


@functools.cache
def _source(module: str) -> bytes:
    path = _ROOT.joinpath(*module.split(".")[1:])
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


@functools.cache
def _digest(module: str) -> str:
    """Covers every module that this one imports from: numba's own key misses callees."""
    found, waiting = {module}, [module]
    while waiting:
        names = re.findall(rb"^from (ctstore\.[\w.]+) import", _source(waiting.pop()), re.M)
        new = {name.decode() for name in names} - found
        found |= new
        waiting += new
    return hashlib.sha256(b"".join(map(_source, sorted(found)))).hexdigest()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return codegen.magic_tuple(), self._py_func.__name__, _digest(self._py_func.__module__)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs only the next start
            super().save_overload(signature, compiled)


class Kernel:
    """A function compiled on first use, once, for the types in its annotations."""

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        KERNELS.append(self)

    @functools.cached_property
    def compiled(self) -> Any:
        hints = get_type_hints(self.function, include_extras=True)
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(self.function)
        with contextlib.suppress(RuntimeError):  # raised when no cache folder is writable
            dispatcher._cache = _Cache(self.function)
        dispatcher.compile(tuple(numba_type(hints[name]) for name in hints if name != "return"))
        dispatcher.disable_compile()
        return dispatcher

    def __call__(self, *args: Any) -> Any:
        return self.compiled(*args)


def kernel(function: Function) -> Function:
    """An entry point that Python calls. It runs without the GIL and checks no bounds."""
    return cast(Function, Kernel(function))


def helper(function: Function) -> Function:
    """A function that only kernels and other helpers call."""
    return cast(Function, extending.register_jitable(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """A small helper on a hot path."""
    return cast(Function, extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper written in LLVM's instructions."""
    return cast(Callable[..., Any], extending.intrinsic(function))
