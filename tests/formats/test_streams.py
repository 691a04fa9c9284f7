"""Blocks, pipes, stopping and exactly-once."""

import os
import random
import threading
import time
from contextlib import contextmanager

import pytest

from ctstore.errors import DataError
from ctstore.formats.columns import drafting
from ctstore.formats.ingest import ingest
from ctstore.formats.options import ReadOptions
from ctstore.formats.text import delimited, feed
from tests.formats.sink import DictSink, read


def messy_rows(seed, delimiter):
    rng = random.Random(seed)
    texts = [
        "a",
        "7",
        "007",
        '"b,c"',
        '"d\ne"',
        '"f""g"',
        '5"',
        " h ",
        '" i"',
        "é",
        "#1",
        "x^",
        '""',
    ]
    numbers = ["1", "-2.5", " 3 ", "1e3", "", "NA", "nan", '"4"', "oops", "inf", "+.5"]
    rare = 0.02 if seed % 2 else 0.3
    lines = ["op,id,x,y,n", "i,a,1.5,2,b"] + [f"i,{i},1,2,c" for i in range(20)]
    for _ in range(150):
        pools = ["i", "d", "?"], texts, numbers, numbers, texts
        cells = [rng.choice(pool if rng.random() < rare else pool[:2]) for pool in pools]
        odd = [
            "",
            "# note",
            "i,z,1",
            "d,a",
            "i,z,1,2,3,4",
            "i,z,1,2,3,",
            lines[0],
            ",,,,",
            '"j"k,1',
        ]
        lines.append(rng.choice(odd) if rng.random() < rare else ",".join(cells))
    return "".join(line.replace(",", delimiter) + rng.choice(["\n", "\r\n"]) for line in lines)


@pytest.mark.parametrize("seed", range(12))
def test_neither_the_cuts_nor_the_path_taken_change_a_row(seed, monkeypatch, tmp_path):
    text = messy_rows(seed, ",;\t"[seed % 3])

    def outcome():
        rejects = tmp_path / "rejects"
        rejects.unlink(missing_ok=True)
        sink = read(text, carry="n", bad_rows="skip", rejects=rejects, source="s")
        return sink.points, sink.carried, sink.summary.counts(), sink.sources, rejects.read_bytes()

    with monkeypatch.context() as patch:
        patch.setattr(delimited.DelimitedReader, "_by_polars", lambda *_: None)
        expected = outcome()
    for size in (41, 150, 10_000):
        monkeypatch.setattr(feed, "SAMPLE_BYTES", size)
        assert outcome() == expected


@contextmanager
def piped(sink, stop=None, **options):
    """A function that writes to a running ingest, whose outcome ends up on the sink."""
    out, into = os.pipe()

    def run():
        with open(out, "rb") as pipe:
            try:
                sink.outcome = ingest(sink, pipe, ReadOptions(**options), stop=stop)
            except DataError as error:
                sink.outcome = error

    thread = threading.Thread(target=run)
    thread.start()
    try:
        yield lambda text: os.write(into, text.encode())
    finally:
        os.close(into)
        thread.join()


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_slow_pipe_is_applied_row_by_row_and_stops_when_told():
    sink, stop = DictSink(), threading.Event()
    with piped(sink, stop) as write:
        write("op;id;x\r")
        write("\ndelete;a\r")
        time.sleep(0.3)
        write("\ninsert;a;1\r")
        until(lambda: sink.points == {"a": [1]})
        until(lambda: sink.idles == 1)
        write("\ninsert;b;2,5\ninsert;c;3")
        until(lambda: len(sink) == 2)
        stop.set()
        until(lambda: hasattr(sink, "outcome"))
    assert sink.points == {"a": [1], "b": [2.5]}
    assert sink.outcome.interrupted and sink.outcome.reached.endswith("line 4")


@pytest.mark.parametrize(
    ("text", "settings", "advice"),
    [
        ("x,y\n1,\n", {}, "--columns"),
        ("x,y\n1,2.o\n", {}, "--columns"),
        ("1\n2\n", {"scale": "auto"}, "--scale"),
    ],
)
def test_a_slow_pipe_that_cannot_settle_asks(text, settings, advice, monkeypatch):
    monkeypatch.setattr(drafting, "PATIENCE_SECONDS", 0.1)
    monkeypatch.setattr("ctstore.formats.stream.batches.PATIENCE_SECONDS", 0.1)
    sink = DictSink(**settings)
    with piped(sink) as write:
        write(text)
        until(lambda: hasattr(sink, "outcome"))
    assert advice in str(sink.outcome) and sink.schema is None


@pytest.mark.parametrize("rows", [("x,y\n1,oops\n", "2,3\n"), ('{"x":1}\n', '{"x":2,"y":3}\n')])
def test_a_column_left_out_too_soon_stops_the_run(rows):
    sink = DictSink()
    with piped(sink) as write:
        write(rows[0])
        until(lambda: len(sink))
        write(rows[1])
    assert "column 'y'" in str(sink.outcome) and len(sink) == 1


def test_a_source_applies_each_row_once():
    sink = read("x\n1\n2\n", source="s")
    with pytest.raises(DataError, match="line 5"):
        read("x\n1\n2\n3\nfour\n5\n", sink, source="s")
    for _ in range(2):
        read("x\r\n1\r\n2\r\n3\r\n4\r\n5\r\n", sink, source="s")
    for other in ("x\n1\n2\n", "x\n1\n2\n3\n4\n55\n6\n"):
        with pytest.raises(DataError, match="not the input"):
            read(other, sink, source="s")
    with pytest.raises(DataError, match=r"line 3.*cut off"):
        read("x\n6\n7", sink, source="t")
    assert sink.points == {i: [i + 1] for i in range(6)}


def test_offsets_pass_over_what_is_stored():
    sink = read("at,x\n10,1\n20,2\n", offset_column="at")
    read("at,x\n20,2\n30,3\n20,2\n40,4\n", sink, offset_column="at")
    assert sink.points == {i: [i + 1] for i in range(4)}
    assert sink.sources == {"at": {"column": "at", "offset": 40}}
    with pytest.raises(DataError, match="line 2, column 'at'"):
        read("at,x\nsoon,5\n", sink, offset_column="at")


def test_an_endless_line_is_refused():
    with pytest.raises(DataError, match="line 3: a row may have at most 16 MiB"):
        read(b"x\n1\n" + b"1" * (17 << 20))
