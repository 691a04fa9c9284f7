"""JSON, Parquet, .npy, Python objects and the side inputs."""

import gzip
import io
import json
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ctstore.errors import DataError
from ctstore.events import INSERT, SKIP
from ctstore.formats.objects import id_array, insert_events, point_array
from ctstore.formats.side import read_centers, read_ids, read_points
from ctstore.schema import Schema
from ctstore.settings import Settings
from tests.formats.sink import DictSink, read

XY = Schema(("x", "y"))


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def test_json_lines_and_arrays():
    records = [{"id": "a", "x": 1, "p": {"y": 2.5}}, {"p": {"y": "4"}, "x": 3, "id": 7}]
    for text in (lines(*records), json.dumps(records), json.dumps(records, indent=1)):
        assert read(text).points == {"a": [1, 2.5], 7: [3, 4]}
    assert (
        read(lines([1, 2], [3, 4])).points
        == read("[[1, 2], [3, 4]]").points
        == read("1,2\n3,4").points
    )
    sink = read(lines({"v": [1, 2], "n": 9}, {"v": None}, {"v": [3, 4.5]}))
    assert (sink.points, sink.schema.columns) == ({0: [1, 2], 2: [3, 4.5]}, ("v[0]", "v[1]"))


@pytest.mark.parametrize("good", [3, 9_000])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ('{"id":1,"v":[1]}', "1 values"),
        ('{"id":1,"v":[1,"a"]}', "not a list of numbers"),
        ('{"id":1,"v":[1,2]', "not JSON"),
        ('{"id":1,"v":[1,1e200]}', r"v\[1\]"),
    ],
)
def test_a_bad_json_line_is_named(good, bad, message):
    values = np.random.default_rng(0).normal(size=(good, 2)).tolist()
    sink = DictSink()
    with pytest.raises(DataError, match=f"line {good + 1}.*{message}"):
        read(lines(*({"id": i, "v": v} for i, v in enumerate(values))) + bad + "\n", sink)
    assert sink.points == dict(enumerate(values))


def test_debezium():
    def change(op, before, after, lsn):
        return {"before": before, "after": after, "op": op, "ts_ms": 5, "source": {"lsn": lsn}}

    text = lines(
        change("r", None, {"id": 1, "x": 1.0}, 1),
        {"schema": {}, "payload": change("c", None, {"id": 2, "x": 2.0}, 2)},
        change("u", {"id": 2, "x": 2.0}, {"id": 2, "x": 3.0}, 3),
        change("d", {"id": 1}, None, 4),
        None,
    )
    assert read(text).points == {2: [3]}
    assert read(text, offset_column="source.lsn").sources["source.lsn"]["offset"] == 4
    with pytest.raises(DataError, match=r"line 6.*truncate"):
        read(text + lines(change("t", None, None, 5)))


def test_parquet():
    vectors = pl.Series([[1, 2], None, [3, 4]], dtype=pl.List(pl.Float32))
    frame = pl.DataFrame({"id": ["a", "b", "7"], "v": vectors, "t": [datetime(1970, 1, 2)] * 3})
    frame.write_parquet(file := io.BytesIO())
    for data in (file.getvalue(), gzip.compress(file.getvalue())):
        sink = read(data, time_column="t", source="s")
        assert (sink.points, sink.schema.dtype) == ({"a": [1, 2], 7: [3, 4]}, "float32")
        assert sink.times[7] == 86400e6
    with pytest.raises(DataError, match="Parquet"):
        read(file.getvalue()[:-20])


def test_npy(tmp_path):
    matrix = np.arange(6.0).reshape(3, 2)
    for array in (matrix, np.asfortranarray(matrix), matrix.astype(">i2"), matrix.astype("f2")):
        sink = read(npy(array))
        assert list(sink.points.values()) == matrix.tolist() and not sink.schema.named
    assert sink.schema.dtype == "float32"
    assert read(npy(np.array([(5, 1.5)], [("id", "i8"), ("x", "f8")]))).points == {5: [1.5]}
    (tmp_path / "ids").write_text("a,b\n007\n7\n")
    assert list(read(npy(matrix), ids=tmp_path / "ids").points) == ["a,b", "007", 7]
    with pytest.raises(DataError, match="3 ids"):
        read(npy(matrix[:2]), ids=tmp_path / "ids")
    for data in (npy(matrix)[:-1], npy(matrix)[:20], npy(np.array([None])), npy(matrix) * 2):
        with pytest.raises(DataError):
            read(data)


@pytest.mark.parametrize(
    "data",
    [
        [[1, 2], [None, 0], [3, 4]],
        np.ma.masked_equal([[1, 2], [9, 0], [3, 4]], 9),
        {"y": [2, 0, 4], "x": np.array([1, np.nan, 3])},
        [{"x": 1, "y": 2.0}, {"y": 0}, {"y": 4, "x": 3, "note": "a"}],
        pd.DataFrame({"y": [2, 0, 4], "x": pd.array([1, None, 3]), "note": list("abc")}),
        pd.DataFrame([[1, 2], [np.nan, 0], [3, 4]]),
        pd.DataFrame({"v": [np.array([1, 2]), None, np.array([3, 4])]}),
        pl.DataFrame({"Y": [2, 0, 4], "X": [1, None, 3]}),
    ],
)
def test_python_tables(data):
    events, schema = insert_events(data, XY, Settings())
    assert events.kinds.tolist() == [INSERT, SKIP, INSERT] and schema == XY
    assert events.points[[0, 2]].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "data", [[1, 2], (1.0, 2.0), {"y": 2, "x": 1}, pd.Series({"y": 2, "x": 1})]
)
def test_one_point(data):
    assert point_array(data, XY, "euclidean").tolist() == [[1, 2]]
    assert insert_events(data, None, Settings(), ids="a")[0].ids.tolist() == ["a"]


@pytest.mark.parametrize(
    "data", [[[1, 2], [3]], [1, 2, 3], [1, np.inf], [1, np.nan], "ab", [1j, 2], {"x": 1}, None]
)
def test_bad_points(data):
    with pytest.raises(DataError):
        point_array(data, XY, "euclidean")


def test_ids_and_times_from_python():
    assert (
        id_array("7").tolist() == id_array(7.0).tolist() == id_array(np.uint64(7)).tolist() == [7]
    )
    assert id_array(["007", "-0", 2**63, "-5"]).tolist() == ["007", "-0", str(2**63), -5]
    for bad in (1.5, None, True, "", "é" * 251, [[1]], b"a"):
        with pytest.raises(DataError):
            id_array(bad)
    frame = pd.DataFrame({"x": [1, 2]}, index=["a", "8"], dtype="f4")
    events, schema = insert_events(frame, None, Settings())
    assert (events.ids.tolist(), schema.dtype) == (["a", 8], "float32")
    moment = datetime(1970, 1, 1, 0, 1, tzinfo=UTC)
    stamp = pd.Series([moment]).dt.tz_convert("Asia/Tokyo")
    for times in (moment, [60], "1970-01-01T00:01", np.datetime64(60, "s"), stamp):
        for data in ([1], {"x": 1}):
            assert insert_events(data, None, Settings(), times=times)[0].times.tolist() == [60e6]


def test_arrays_need_no_table_library():
    code = (
        "import sys; from ctstore.formats.objects import *; from ctstore.settings import Settings;"
        "insert_events([[1, 2]], None, Settings(), ids=['a'], times=[5]);"
        "assert not {'polars', 'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def given(text):
    return io.BytesIO(text.encode() if isinstance(text, str) else text)


def test_points_to_ask_about():
    ids, points = read_points(given("y,id,x,op\n2,q,1,delete\n"), XY, "euclidean")
    assert (ids.tolist(), points.tolist()) == (["q"], [[1, 2]])
    assert read_points(given(npy(np.ones((2, 2)))), XY, "euclidean").ids is None
    with pytest.raises(DataError, match="line 3, column 'y'"):
        read_points(given("x,y\n1,2\n3,NA\n"), XY, "euclidean")


@pytest.mark.parametrize(
    ("text", "ids", "points"),
    [
        ("a\n7\n", ["a", 7], None),
        ("id\n'=a\n7\n", ["=a", 7], None),
        ("id,weight\na,3\n7,1\n", ["a", 7], None),
        ('["a", 7]', ["a", 7], None),
        ("# Exported today\nid,weight\na,3\n7,1\n", ["a", 7], None),
        ("Depots\n\nid;weight\na;3\n7;1\n", ["a", 7], None),
        ("```csv\nid\na\n7\n```\n", ["a", 7], None),
        ('Depots\n""\nid\na\n7\n', ["a", 7], None),
        ("Depots\nx,y\n1,2\n", None, [[1, 2]]),
        ("id,x,y\na,1,2\n,,\n,,\n", ["a"], [[1, 2]]),
        ("y,x\n2,1\n", None, [[1, 2]]),
        ("1,2\n", None, [[1, 2]]),
        (
            "role,id,distance,x,y\nfixed,,,1,2\ncenter,a,,3,4\noutlier,b,9,5,6\n",
            [None, "a"],
            [[1, 2], [3, 4]],
        ),
        ("id,distance,x,y\na,inf,1,2\n", ["a"], [[1, 2]]),
        (
            '{"centers": [\n{"id": "a", "point": [1, 2]}],\n"outliers": [{"id": 3}]}',
            ["a"],
            [[1, 2]],
        ),
        ('{"points": [{"id": 7, "point": [1, 2], "distance": null}]}', [7], [[1, 2]]),
    ],
)
def test_centers(text, ids, points):
    found = read_centers(given(text), XY, "euclidean")
    assert [None if part is None else part.tolist() for part in found] == [ids, points]
    if ids == ["a", 7]:
        assert read_ids(given(text)).tolist() == ids
