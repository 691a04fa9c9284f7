"""What is written comes back unchanged."""

import io
import random

import numpy as np
import pytest

from ctstore.formats import csvtext
from ctstore.formats.export import export
from ctstore.formats.ids import id_array
from ctstore.formats.outputs import output
from ctstore.rows import Rows
from ctstore.schema import Schema
from tests.formats.sink import read

TEXTS = ["007", "1.50", "1.5", "1e5", "NA", "true", "=1+1", "'=1", "'", "'tis", "-", "-1.5", "@a"]
TEXTS += [
    "a,b",
    'a"b',
    " a ",
    "a\r\nb",
    "\ta",
    "#a",
    "# a",
    "é",
    "\ufeffa",
    "id",
    "x^",
    "+1",
    "a\0",
]


def awkward(seed, dtype, mixed):
    rng = random.Random(seed)
    noise = ["".join(rng.choices("'-=1.e \"\n,a", k=rng.randint(1, 4))) for _ in range(200)]
    ids = id_array(list(dict.fromkeys(id_array([2**53 + 1, -5, *TEXTS, *noise]).tolist())))
    values = [*TEXTS, *noise, "", "7", None] + [7, -2.5, 1e-7, 1e22, True] * mixed
    numbers = np.random.default_rng(seed)
    points = numbers.normal(size=(len(ids), 2)) * 10.0 ** numbers.integers(-30, 30, (len(ids), 2))
    points[0] = -0.0, 1.0
    times = numbers.integers(-(10**15), 10**15, len(ids)).view("datetime64[us]")
    carried = {"id": [values[-1 - i % len(values)] for i in range(len(ids))]}
    return Rows(ids, points.astype(dtype), ("=x", "400"), times, carried)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("format", ["csv", "big csv", "json", "jsonl", "parquet"])
def test_export_then_ingest_changes_nothing(format, dtype, monkeypatch):
    if format == "big csv":
        monkeypatch.setattr(csvtext, "_WORTH_POLARS", 0)
    rows = awkward(len(format), dtype, mixed=format != "parquet")
    schema = Schema(rows.columns, dtype=dtype, time_columns=("when",), carry=("id",))
    blocks = [rows.take(np.arange(2)), rows.take(np.arange(2, len(rows)))]
    export(blocks, schema, len(rows), file := io.BytesIO(), format.removeprefix("big "))
    sink = read(file.getvalue(), carry="id", time_column="when")
    assert (list(sink.points), sink.schema.columns) == (rows.ids.tolist(), rows.columns)
    assert np.array(list(sink.points.values())).tobytes() == rows.points.astype("f8").tobytes()
    assert list(sink.times.values()) == rows.times.view("i8").tolist()
    assert repr([value for (value,) in sink.carried.values()]) == repr(rows.carried["id"])


@pytest.mark.parametrize("format", ["csv", "json", "jsonl", "parquet", "npy"])
@pytest.mark.parametrize("schema", [None, Schema(("x",), time_columns=("t",), carry=("n",))])
def test_an_empty_store_exports(format, schema):
    export([], schema, 0, file := io.BytesIO(), format)
    assert read(file.getvalue()).summary.n == 0


def test_npy_has_the_points():
    rows = awkward(0, "float32", False)
    export([rows], Schema(rows.columns, dtype="float32"), len(rows), file := io.BytesIO(), "npy")
    assert np.load(io.BytesIO(file.getvalue())).tobytes() == rows.points.tobytes()


def test_formulas_are_guarded_and_numbers_are_not():
    block = {"id": id_array(["=1", "-2+3", -5, "-1.5"]), "@n": ["+a", "-1.50", -1.5, "7"]}
    text = "".join(csvtext.csv_text([block]))
    assert text == "id,'@n\n'=1,'+a\n'-2+3,-1.50\n-5,-1.5\n-1.5,'7\n"


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.csv.zst"])
def test_a_failed_write_leaves_the_old_file(tmp_path, name):
    with output(tmp_path / name) as file:
        file.write(b"x\n1\n")
    with pytest.raises(KeyboardInterrupt), output(tmp_path / name) as file:
        file.write(b"x\n2\n")
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert read((tmp_path / name).read_bytes()).points == {0: [1]}
