"""Compiles every kernel ahead of need, so that only the first run after installing waits."""

import hashlib
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import numba
from llvmlite import binding

from ctstore.jit.compiler import KERNELS, cache_folder
from ctstore.jit.threads import core_count

_ROOT = Path(__file__).parent.parent
# Slowest first.
_PACKAGES = ("tree", "cluster", "nets", "shards", "storage", "engine", "metric", "jit")


def _compile(module: str) -> None:
    import_module(module)
    for kernel in KERNELS:
        if kernel.function.__module__ == module:
            kernel.compiled  # noqa: B018


def ensure_compiled(announce: Callable[[str], None]) -> None:
    folder = cache_folder()
    if folder is None:
        announce("Compiling; set NUMBA_CACHE_DIR to a writable folder to do this only once.")
        return
    paths = [path for package in _PACKAGES for path in sorted((_ROOT / package).glob("*.py"))]
    facts = sys.version, numba.__version__, binding.get_host_cpu_name()
    stamps = [(path.name, (status := path.stat()).st_mtime, status.st_size) for path in paths]
    stamp = folder / f"compiled-{hashlib.sha256(repr((facts, stamps)).encode()).hexdigest()[:16]}"
    if stamp.exists():
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    announce("Compiling ctstore for this machine; this happens only once.")
    modules = [f"ctstore.{p.parent.name}.{p.stem}" for p in paths if b"\n@kernel" in p.read_bytes()]
    context, quiet = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_IGN)
    with ProcessPoolExecutor(min(core_count(), 4), context, signal.signal, quiet) as pool:
        try:
            list(pool.map(_compile, modules))
        except BrokenExecutor:  # a worker was killed, so kernels compile as they are needed
            return
        except KeyboardInterrupt:
            for worker in context.active_children():
                worker.kill()
            raise
    with suppress(OSError):
        stamp.touch()
