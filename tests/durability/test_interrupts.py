"""Ctrl-C, `hurry`, and exceptions inside a batch."""

import itertools
import os
import random
import shutil
import signal
import sys
from contextlib import ExitStack, suppress

import pytest

import ctstore
from ctstore.jit.threads import Errand
from ctstore.storage import pages
from tests.durability.children import contents, in_child, points

PACKAGE = os.path.dirname(ctstore.__file__)


def ids(start, stop):
    return [f"p{i}" for i in range(start, stop)]


def interrupted(work, moment):
    """Raise KeyboardInterrupt where Python would handle a signal: as a function starts or a
    built-in returns. Gives the exception, if it came, and the places that went by."""
    places = []

    def watch(frame, event, _):
        file = frame.f_code.co_filename
        ours = file.startswith(PACKAGE) or "contextlib" in file
        if event in ("call", "c_return") and ours and frame.f_back:  # a kernel's frame has none
            places.append((file, frame.f_lineno, event, frame.f_back.f_lineno))
            if len(places) == moment:
                raise KeyboardInterrupt

    try:
        sys.setprofile(watch)
        work()
    except KeyboardInterrupt as error:
        return error, places
    finally:
        sys.setprofile(None)
    return None, places


def batch(store):
    with store.batch():
        for i in range(3):
            store.insert([i, 0.5, 0.5], f"single{i}")
        with store.batch():
            store.delete(ids(0, 9))


CALLS = {
    "insert": lambda store: store.insert([1, 2, 3], "p1"),
    "checkpoint": lambda store: store.insert(points(200, 1), ids(50, 250)),
    "batch": batch,
    "query": lambda store: store.sample(3),
    "compact": lambda store: store.compact(),
    "close": lambda store: store.close(),
}


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.usefixtures("either_logging")
def test_an_interrupt_anywhere_leaves_all_or_nothing(tmp_path, call, thoroughness):
    with ctstore.open(tmp_path / "start") as store:
        store.insert(points(100), ids(0, 100))

    def attempt(moment):
        path = shutil.copytree(tmp_path / "start", tmp_path / "store")
        store = ctstore.open(path, cache_mb=0.01)
        store.delete("p99")
        before = contents(store)
        # The exception is kept, as a prompt keeps it, and with it every frame that it left.
        kept, places = interrupted(lambda: CALLS[call](store), moment)
        if call == "close":
            store.close()
            store = ctstore.open(path)
        seen = contents(store)
        store.insert([0, 0, 0], "later")
        with ctstore.open(path, readonly=True) as reader:
            assert contents(reader) == [*seen, ("later", [0, 0, 0])], moment
            del kept
            store.delete("later")
            store.close()
            reader.check()
            assert contents(reader) == seen, moment
        shutil.rmtree(path)
        return before, seen, places

    attempt(0)
    before, after, places = attempt(0)
    distinct = sorted({place: i + 1 for i, place in enumerate(places)}.values())
    for moment in random.Random(0).sample(distinct, min(8 * thoroughness, len(distinct))):
        assert attempt(moment)[1] in (before, after), places[moment - 1]


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_an_interrupt_never_leaves_a_batch_open(path):
    def empty_batch():
        with store.batch():
            pass

    with ctstore.open(path) as store, ctstore.open(path, readonly=True) as reader:
        for moment in range(1, len(interrupted(empty_batch, 0)[1]) + 1):
            _kept = interrupted(empty_batch, moment)
            store.insert([moment])
            assert len(reader) == moment


def test_a_batch_works_in_an_exit_stack(path):
    with ctstore.open(path) as store, ctstore.open(path, readonly=True) as reader:
        with ExitStack() as stack:
            stack.enter_context(store.batch()).insert([1])
            assert len(reader) == 0
        assert len(reader) == 1


def singles(store):
    for i, point in enumerate(points(50, 1)):
        store.insert(point, f"p{i}")


def large(store):
    for round in range(4):
        store.insert(points(3000, round), ids(1000 * round, 1000 * round + 3000))
        store.delete(ids(500 * round, 500 * round + 300))


@pytest.mark.parametrize("work", [singles, large, batch])
@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, ctstore.DataError])
def test_an_exception_in_a_batch_leaves_no_trace(path, work, error, monkeypatch):
    monkeypatch.setattr(pages, "_PAGES_A_COMMIT", 8)

    def facts(store):
        return contents(store), store.version, store.info()["offered"]

    with ctstore.open(path, cache_mb=0.05) as store, ctstore.open(path, readonly=True) as reader:
        store.insert(points(100), ids(0, 100))
        before = facts(store)
        with pytest.raises(error), store.batch():
            work(store)
            assert facts(reader) == before
            raise error
        assert facts(store) == facts(reader) == before
        with store.batch():
            work(store)
        assert facts(store) == facts(reader) != before


def test_a_failed_inner_batch_undoes_the_outer_one(path):
    with ctstore.open(path) as store:
        with pytest.raises(ctstore.StoreError, match="undone all"), store.batch():
            store.insert([1])
            with suppress(KeyError), store.batch():
                store.insert([2])
                raise KeyError
        assert (len(store), store.schema) == (0, None)


def test_a_refused_call_inside_a_batch_spoils_nothing(path):
    with ctstore.open(path) as store:
        with store.batch():
            store.insert([1])
            store.insert([2])
            with pytest.raises(ctstore.DataError):
                store.insert([float("inf")])
            store.insert([3])
        assert contents(store) == [(0, [1]), (1, [2]), (2, [3])]


def test_upkeep_can_be_abandoned_at_any_page(tmp_path, monkeypatch):
    with ctstore.open(tmp_path / "start") as store:
        store.insert(points(1500), ids(0, 1500))
    between_runs, expected = pages.Pages._between_runs, None

    def hurrying(self):
        if self.abandonable and next(clock) == moment:
            store.hurry()
        between_runs(self)

    monkeypatch.setattr(pages.Pages, "_between_runs", hurrying)
    for moment in itertools.count():
        path, clock = shutil.copytree(tmp_path / "start", tmp_path / str(moment)), itertools.count()
        with ctstore.open(path, cache_mb=0.06) as store:
            store.delete([id for i, id in enumerate(ids(0, 1500)) if i % 3])
            store.insert(points(700, 1), ids(1400, 2100))  # enough for a checkpoint
            store.delete(ids(0, 30))
            store.check()
            assert contents(store) == (expected := expected or contents(store))
        if next(clock) <= moment:
            break
        assert next(path.glob("*/log-*")).stat().st_size > 1000  # nor did closing checkpoint
    assert moment > 5


def test_a_signal_handler_may_close_the_store_half_way_through_a_change(path):
    def stop(*_):
        store.close()
        sys.exit()

    def work():
        signal.signal(signal.SIGUSR1, stop)
        store._handle._state.ledger.remove = lambda _: signal.raise_signal(signal.SIGUSR1)
        store.delete([0])

    with ctstore.open(path) as store:
        store.insert([[0], [1]])

    def child():
        nonlocal store
        store = ctstore.open(path)
        with pytest.raises(SystemExit):
            work()

    in_child(child)
    with ctstore.open(path) as store:
        assert contents(store) == [(1, [1])]


def test_only_a_first_run_that_fails_leaves_no_store(path):
    with pytest.raises(ctstore.DataError), ctstore.open(path, metric="cosine") as store:
        store.insert([0, 0])
    assert not path.exists()
    with pytest.raises(KeyboardInterrupt), ctstore.open(path, metric="manhattan"):
        raise KeyboardInterrupt
    with pytest.raises(KeyError), ctstore.open(path):
        raise KeyError
    with ctstore.open(path) as store:
        assert store.settings.metric == "manhattan"


def test_a_record_whose_logging_runs_twice_is_stored_once(path, monkeypatch):
    """As happens if one thread is interrupted on finishing it, and another takes it up."""
    finish = Errand.finish

    def twice(errand):
        if errand.due and not hasattr(errand, "pages"):
            errand._work()
        finish(errand)

    with ctstore.open(path) as store, ctstore.open(path, readonly=True) as reader:
        store.insert(points(3), ids(0, 3))
        monkeypatch.setattr(Errand, "finish", twice)
        store.delete("p0")
        assert contents(reader) == contents(store) and len(reader) == 2
