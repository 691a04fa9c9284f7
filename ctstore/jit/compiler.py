"""The decorators that compile kernels, and the cache that keeps them compiled."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_type_hints

import numba
from numba import extending, types
from numba.core import caching
from numba.core.typing import templates

from ctstore.jit.pipeline import Pipeline
from ctstore.jit.struct import numba_type

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True, "pipeline_class": Pipeline}
_NO_WRAPPER = {"no_cpython_wrapper": True}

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


def cache_folder() -> Path | None:
    """Where numba keeps this package's code, if anywhere is writable."""
    try:
        return Path(_Cache(cache_folder).cache_path)
    except RuntimeError:
        return None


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


def _jitable(function: Function, **options: bool) -> Function:
    base = templates.make_overload_template(
        function,
        lambda *args, **keywords: function,
        _OPTIONS | options | _NO_WRAPPER,
        False,
        "never",
    )

    class Template(base):  # type: ignore[misc, valid-type]
        def generic(self, args: Any, keywords: Any) -> Any:
            # One compiled copy serves int32 fields and int64 variables alike.
            wide = tuple(types.int64 if arg == types.int32 else arg for arg in args)
            return super().generic(wide, keywords)

    templates.infer_global(function, types.Function(templates.infer(Template)))
    return function


def helper(function: Function) -> Function:
    """A function that only kernels and other helpers call."""
    return _jitable(function)


def inline(function: Function) -> Function:
    """A small helper on a hot path."""
    return _jitable(function, forceinline=True)


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper written in LLVM's instructions."""
    return cast(Callable[..., Any], extending.intrinsic(function))
