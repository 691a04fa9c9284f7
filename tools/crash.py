"""Kills ctstore's commands with SIGKILL, and verifies the store after every kill.

The store must open unaided, pass `check`, and hold exactly a prefix of its events that includes
all those acknowledged. Each stream is ingested again and again under --source or --offset-column
until a run gets through, and by then each event must have been applied once.
"""

import mmap
import os
import random
import shutil
import signal
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import click

import ctstore
from ctstore.cli import cli
from ctstore.cli.opening import load_engine
from ctstore.events import Counts, Events
from ctstore.jit.compiler import KERNELS
from ctstore.storage import files, log, pages
from ctstore.storage.folder import Folder
from ctstore.store.opening import open as open_store

_CHECKPOINT = ("state flushed", "log created", "checkpoint committed", "checkpoint repeated")
_GENERATION = ("generation begun", "generation filled", "generation switched")
STEPS = {
    "creation": (*_GENERATION, "log created", "checkpoint committed"),
    "ingest": ("record written", "record synced", "pages written", *_CHECKPOINT),
    "recovery": ("strays dropped", "log replayed", "log trimmed"),
    "compaction": (*_GENERATION, "rows rebuilt", *_CHECKPOINT[1:3], "generation retired"),
    "backup": (*_GENERATION[1:], "pages copied"),
}
ANYWHERE = "at random"
_TRIM = ("recovery", "log trimmed")
_PARTS, _PART_ROWS = 24, 250  # each part is a file, and so a commit
_NAME = "stream"  # of the source, or of the offset column


class Kill(NamedTuple):
    phase: str
    step: str
    passes: int  # times that the step goes by first
    delay: float  # seconds from the step to the signal


def _progress(sources: Mapping[str, Mapping[str, Any]]) -> int:
    source = sources.get(_NAME, {})
    return int(source.get("offset", source.get("rows", 0)))


class Stream:
    """Inserts, replacements and deletes, under integer and text ids."""

    def __init__(self, dice: random.Random, folder: Path, resume: str) -> None:
        self.events = [self._event(dice, i) for i in range(_PARTS * _PART_ROWS)]
        self.files = [folder / f"part-{part}.csv" for part in range(_PARTS)]
        heading = "op,id,x,y,z,note"
        lines = [
            f"insert,{id},{','.join(map(str, held))}" if held else f"delete,{id}"
            for id, held in self.events
        ]
        if resume == "--offset-column":
            heading = f"{_NAME},{heading}"
            lines = [f"{offset},{line}" for offset, line in enumerate(lines, 1)]
        for part, file in enumerate(self.files):
            file.write_text("\n".join([heading, *lines[part * _PART_ROWS :][:_PART_ROWS], ""]))

    @staticmethod
    def _event(dice: random.Random, i: int) -> tuple[int | str, tuple[object, ...] | None]:
        number = i if dice.random() < 0.6 else dice.randrange(i + 1)
        id = f"p{number}" if number % 3 else number
        if number < i and dice.random() < 0.6:
            return id, None
        return id, (dice.gauss(0, 1), dice.gauss(i % 5, 1), dice.random(), f"row{i}")

    def verify(self, store: ctstore.Store, acknowledged: int) -> int:
        """Returns how many events the store has had."""
        store.check()
        rows = _progress(store.sources)
        assert rows >= acknowledged, f"{acknowledged} events were acknowledged, {rows} are stored"
        expected: dict[int | str, tuple[object, ...]] = {}
        for id, held in self.events[:rows]:
            expected.pop(id, None)
            if held:
                expected[id] = held
        found = [
            (id, (*point, note))
            for block in store.blocks()
            for id, point, note in zip(
                block.ids.tolist(), block.points.tolist(), block.carried["note"], strict=True
            )
        ]
        assert found == list(expected.items()), f"the points are not those of {rows} events"
        inserts = sum(held is not None for _, held in self.events[:rows])
        assert store.info()["offered"] == inserts, "an insert was not applied exactly once"
        return rows


def _be_victim(words: list[str], kill: Kill, alarm: int, acknowledged: memoryview) -> None:
    passes, apply = kill.passes, ctstore.Store.apply

    def step(name: str) -> None:
        nonlocal passes
        if kill.step in (name, ANYWHERE) and (passes := passes - 1) == -1:
            if not kill.delay:
                os.kill(os.getpid(), signal.SIGKILL)
            os.write(alarm, b"!")

    def acknowledging(store: ctstore.Store, events: Events, schema: Any, sources: Any) -> Counts:
        counts = apply(store, events, schema, sources)
        acknowledged[0] = _progress(sources)
        return counts

    files.step = step
    ctstore.Store.apply = acknowledging  # type: ignore[assignment, method-assign]
    pages._PAGES_A_COMMIT = 8  # so that a small store, too, writes pages between checkpoints
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    cli([*words, "-q"], standalone_mode=False)


def run(words: list[str], kill: Kill, acknowledged: memoryview) -> bool:
    """Run a command in a forked child. False if it ended before it could be killed."""
    heard, alarm = os.pipe()
    if (child := os.fork()) == 0:
        try:
            _be_victim(words, kill, alarm, acknowledged)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(alarm)
    if os.read(heard, 1):
        time.sleep(kill.delay)
        os.kill(child, signal.SIGKILL)
    os.close(heard)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, -signal.SIGKILL), f"ctstore {words[0]} ended with status {status}"
    return status != 0


def _places(path: Path, stored: int) -> list[tuple[str, str]]:
    """The steps that a command could reach in the store as it is."""
    phases = ["ingest", "recovery"] if Folder(path).exists() else ["creation"]
    phases += ["compaction", "backup"] if stored else []
    places = [(phase, step) for phase in phases for step in STEPS[phase]]
    logged = all(file.stat().st_size > log.START for file in path.glob("*/log-*"))
    return [place for place in places if logged or place != _TRIM]


class Tester:
    def __init__(self, seed: int, kills: int) -> None:
        self.dice, self.wanted = random.Random(seed), kills
        self.tally: Counter[tuple[str, str]] = Counter()
        self.streams = 0

    def _choose(self, path: Path, stored: int) -> Kill:
        """The step with fewest kills so far or, once each has had one, sometimes any moment."""
        dice = self.dice
        if self.tally.total() >= self.wanted:
            return Kill("ingest", "never", 0, 0)
        places = _places(path, stored)
        place = min(places, key=lambda place: (self.tally[place], place != _TRIM, dice.random()))
        if place[0] != "creation" and self.tally[place] and dice.random() < 0.35:
            phase = dice.choice(["ingest", "ingest", "ingest", "compaction"])
            return Kill(phase, ANYWHERE, 0, dice.uniform(0, 0.1 if phase == "ingest" else 0.03))
        # A short delay lands inside what follows the step, such as one of LMDB's commits.
        delay = dice.uniform(0, 0.002) if dice.random() < 0.3 and self.tally[place] else 0
        return Kill(*place, dice.randrange(2) if place[0] == "ingest" else 0, delay)

    def one_stream(self, folder: Path) -> None:
        resume = ("--source", "--offset-column")[self.streams % 2]
        stream, path, copy = Stream(self.dice, folder, resume), folder / "store", folder / "copy"
        acknowledged = memoryview(mmap.mmap(-1, 8)).cast("q")
        options = ["-s", str(path), "--cache-mb", ("0.08", "0.08", "0.02")[self.streams % 3]]
        ingest = ["ingest", *map(str, stream.files), resume, _NAME, "--carry", "note"]
        ingest += ["--leaf-size", str(self.dice.choice([8, 64]))]
        log._LARGE = self.dice.choice([0, 1 << 23])  # at 0, records are applied while being logged
        commands = {"compaction": ["compact"], "backup": ["backup", str(copy)]}
        # A reader that stays open keeps LMDB's lock table, with all that a kill leaves in it.
        watched, watcher, finished = self.dice.random() < 0.6, None, False
        with ExitStack() as stack:
            while not finished:
                kill = self._choose(path, acknowledged[0])
                try:
                    words = commands.get(kill.phase, ingest)
                    killed = run([*words, *options], kill, acknowledged)
                    finished = words is ingest and not killed
                    least = len(stream.events) if finished else acknowledged[0]
                    acknowledged[0] = _verify(stream, path, least)  # what was seen must stay
                    if watcher is not None:
                        stream.verify(watcher, acknowledged[0])
                    elif watched and Folder(path).exists():
                        watcher = stack.enter_context(open_store(path, readonly=True))
                    if Folder(copy).exists():
                        _verify(stream, copy, acknowledged[0])
                        shutil.rmtree(copy)
                except (AssertionError, ctstore.Error) as error:
                    raise click.ClickException(f"after {kill}: {error}") from error
                self.tally[kill.phase, kill.step] += killed
        self.streams += 1


def _verify(stream: Stream, path: Path, acknowledged: int) -> int:
    if not Folder(path).exists():
        assert not acknowledged, "the store has gone"
        return 0
    with open_store(path, readonly=True) as store:
        return stream.verify(store, acknowledged)


def _warm_up() -> None:
    """Load all that a child needs. Polars must not run here, as its threads would not fork."""
    load_engine()
    import ctstore.cli.ingest
    import ctstore.cli.upkeep
    import ctstore.formats.ingest
    import ctstore.formats.text.delimited  # noqa: F401

    for kernel in KERNELS:
        if kernel.function.__module__.split(".")[1] not in ("cluster", "nets"):
            kernel.compiled  # noqa: B018


@click.command(help=__doc__)
@click.option("--kills", type=click.IntRange(1), default=1000, show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
def main(kills: int, seed: int) -> None:
    _warm_up()
    tester = Tester(seed, kills)
    while tester.tally.total() < kills:
        with tempfile.TemporaryDirectory() as folder:
            tester.one_stream(Path(folder))
    for (phase, step), count in sorted((+tester.tally).items()):
        click.echo(f"{count:5}  {phase}: {step}")
    click.echo(f"{tester.tally.total():5}  kills in {tester.streams} streams, and no fault")


if __name__ == "__main__":
    main()
