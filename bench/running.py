"""Scratch stores, and whole processes with what they used."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import polars as pl

import ctstore
from bench.peers import calls
from ctstore.arrays import Array
from ctstore.jit.warmup import ensure_compiled

CTSTORE = Path(sys.executable).with_name("ctstore")


class Usage(NamedTuple):
    seconds: float
    resident_mb: float
    private_mb: float  # anonymous memory, sampled 50 times a second
    written: int
    notes: str


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder under the current one, so that it is on a real disk. No timing compiles."""
    with TemporaryDirectory(prefix="bench-", dir=".") as name:
        ensure_compiled(print)
        yield Path(name).absolute()


def fresh(path: Path) -> Path:
    """`path`, with nothing there or beside it under the same stem."""
    for old in path.parent.glob(path.name + "*"):
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    return path


def write_csv(path: Path, points: Array, **columns: Any) -> Path:
    table = pl.from_numpy(points, [f"x{j}" for j in range(points.shape[1])], orient="row")
    table.with_columns(pl.Series(name, values) for name, values in columns.items()).write_csv(path)
    return path


def fill(path: Path, points: Array, ids: Array | None = None, **settings: Any) -> None:
    """Make a store by durable calls of 10,000 rows, and close it."""
    with ctstore.open(fresh(path), **settings) as store:
        for i, block in enumerate(blocks := calls(points)):
            store.insert(block, None if ids is None else ids[i * len(blocks[0]) :][: len(block)])


def folder_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def run(*command: object, stdin: Path | None = None, **environment: str) -> Usage:
    """Run a command to its end. Memory is read from /proc, so it is 0 off Linux."""
    peaks, done = {"VmHWM": 0, "RssAnon": 0}, threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                for name, kb in re.findall(r"(VmHWM|RssAnon):\s+(\d+)", status):
                    peaks[name] = max(peaks[name], int(kb))

    with open(stdin or os.devnull, "rb") as source:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=source,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=os.environ | environment,
            text=True,
        )
        threading.Thread(target=watch).start()
        notes = process.stderr.read() if process.stderr else ""
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        done.set()
    if status:
        raise RuntimeError(f"{command} failed: {notes}")
    megabytes = (kb * 1024 / 1e6 for kb in peaks.values())
    return Usage(seconds, *megabytes, used.ru_oublock * 512, notes)
