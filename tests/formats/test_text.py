"""Text tables as people save and type them."""

import gzip

import pytest

from ctstore.errors import DataError, UsageError
from ctstore.formats.inputs import zstd
from tests.formats.sink import DictSink, read

POINTS = [[1.5, 2.0], [-3.0, 1234.5], [0.25, 6.0]]
CLEAN = "x,y\n1.5,2\n-3,1234.5\n0.25,6\n"
SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no line end": CLEAN.strip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after": CLEAN.replace(",", ", "),
    "spaces around": CLEAN.replace(",", " , "),
    "aligned": "   x       y\n 1.5       2\n  -3  1234.5 \n0.25       6\n",
    "aligned with dates": "the day           x     y\n2024-01-01 10:00  1.5   2\n"
    "2024-01-01 11:00  -3    1234.5\n2024-01-01 12:00  0.25  6\n",
    "tabs that align": "x\ty\n1.5\t\t2\n-3\t1234.5\n0.25\t6\n",
    "decimal comma": "x;y\n1,5;2\n-3;1234,5\n0,25;6\n",
    "quoted decimal comma": 'x,y\n"1,5",2\n-3,"1234,5"\n"0,25",6\n',
    "decimal comma and spaces": "x y\n1,5 2\n-3 1234,5\n0,25 6\n",
    "thousands points": "x;y\n1,5;2\n-3;1.234,5\n0,25;6\n",
    "thousands commas": 'x,y\n1.5,2\n-3,"1,234.5"\n0.25,6\n',
    "thousands spaces": "x;y\n1,5;2\n−3;1\u00a0234,5\n0,25;6\n",
    "all quoted": '"x","y"\n"1.5","2"\n"-3","1234.5"\n"0.25","6"\n',
    "title": "My readings\n\n" + CLEAN,
    "padded title": "My readings,\n,\n" + CLEAN,
    "details": "Source,lab\nRun,first\n\n" + CLEAN,
    "comments": "# one\nx,y\n1.5,2\n# 9,9\n\n-3,1234.5\n#8,8\n   \n0.25,6\n\n",
    "savetxt": "# " + CLEAN,
    "excel's sep": "sep=;\n" + CLEAN.replace(",", ";"),
    "joined files": "x,y\n1.5,2\nx,y\n-3,1234.5\n0.25,6\n",
    "trailing delimiter": "x,y\n1.5,2,\n-3,1234.5,\n0.25,6,\n",
    "index": ",x,y\n0,1.5,2\n1,-3,1234.5\n2,0.25,6\n",
    "row names": '"x","y"\n"7",1.5,2\n"8",-3,1234.5\n"9",0.25,6\n',
    "text and empty columns": "s,x,e,y\na,1.5,,2\n7,-3,,1234.5\nc,0.25,,6\n",
    "quoted line ends": 's,x,y\n"a\n,b",1.5,2\n"""",-3,1234.5\n5" disk,0.25,6\n',
    "like zlib": "s,x,y\nx^a,1.5,2\nb,-3,1234.5\nc,0.25,6\n",
    "colours": "s,x,y\n#f00,1.5,2\n# a remark\n#0f0,-3,1234.5\n#00f,0.25,6\n",
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip members": gzip.compress(CLEAN[:9].encode()) + gzip.compress(CLEAN[9:].encode()),
    "zstd frames": zstd.compress(CLEAN[:9].encode()) + zstd.compress(CLEAN[9:].encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_every_spelling_gives_the_same_points(name):
    sink = read(SAME[name])
    assert (list(sink.points.values()), sink.schema.columns) == (POINTS, ("x", "y"))


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("1,2\n3,4\n", {0: [1, 2], 1: [3, 4]}),
        ("1,2,cat\n3,4,dog\n", {0: [1, 2], 1: [3, 4]}),
        ("NA,2\n3,4\n", {1: [3, 4]}),
        ("Readings\n1,2,3\n4,5,6\n", {0: [1, 2, 3], 1: [4, 5, 6]}),
        ("Readings,\n,\n1,2\n3,4\n", {0: [1, 2], 1: [3, 4]}),
        ("sep=,\n1,2\n", {0: [1, 2]}),
        ("x,y\n#1,2\n3,4\n", {0: [3, 4]}),
        ("#f00,1\nred,2\n", {0: [1], 1: [2]}),
        ("s,x\n#f00,1\n#0f0,2\n", {0: [1], 1: [2]}),
        ("x\ty\tz\n1\t\t3\n4\t5\t6\n7\t8\t9\t\t\n", {1: [4, 5, 6], 2: [7, 8, 9]}),
        ('id x\n"a  b"  1\n', {"a  b": [1]}),
        ("^a$,*,id\n1, 2,a\n3,NA, b\n", {"a": [1, 2]}),
        ("5\n6\n", {0: [5], 1: [6]}),
        ("r,g,b\n1,2,3\n", {0: [1, 2, 3]}),
        ("id,400,410\na,1,2\n", {"a": [1, 2]}),
        (",0,1\n0,5,6\n1,7,8\n", {0: [5, 6], 1: [7, 8]}),
        ("insert,a,1,2\n+,7,3,4\ndelete,a\n", {7: [3, 4]}),
        ("insert,1.5,2\ninsert,3,4\ndelete,1.5,2\n", {1: [3, 4]}),
        ("X,OP,Id\n1,+I,a\n2,+U,a\n3,c,007\n,-D,007\n", {"a": [2]}),
        ("op,id,x\ninsert,,1\ninsert,,2\ndelete,0\n", {1: [2]}),
        ("op,id,x\ndelete,a\ninsert,a,1\n", {"a": [1]}),
        ("id,x,ts_ms,__deleted\n1,5,9,false\n2,6,9,false\n1,5,9,true\n", {2: [6]}),
        ("id,x\nNA,1\n#2,2\n9007199254740993,3\n", {"NA": [1], "#2": [2], 2**53 + 1: [3]}),
        ("id,x\na,1\nb,2\na,?\n,\n", {"b": [2]}),
        ("x,y,note\n1,2\n3,4,hello\n", {0: [1, 2], 1: [3, 4]}),
        ("x,y\n", {}),
        ("op,id,x\n", {}),
        ("", {}),
    ],
)
def test_headers_operations_and_ids(text, points):
    assert read(text).points == points


@pytest.mark.parametrize(
    ("text", "message", "stored"),
    [
        ("x,y\n1,2\n\n3,4o\n5,6\n", "line 4, column 'y', value '4o': not a number", 1),
        ("x,y\n1,oops\n3,4\n", "line 2, column 'y', value 'oops'", 0),
        ("1.5,oops\n3,4\n5,6\n", "line 1, column 'column2', value 'oops'", 0),
        ("x,y\nm,s\n1,2\n3,4\n", "line 2, column 'x', value 'm'", 0),
        ("x,y\n1,2\n1e999,2\n", "line 3, column 'x', value '1e999'", 1),
        ("x,y\n1,2\n3\n5,6\n", "line 3.*1 fields", 1),
        ("1,2\n3,4,5\n6,7,8\n", "line 1.*2 fields", 0),
        ("x,y\n1,2\n3,4,5\n6,7\n", "line 3: this row has 3 fields", 1),
        ('s,x\n"a\nb",1\nc,z\nd,2\n', "line 4, column 'x'", 1),
        ('s,x\na,1\n"b,2\nc,3\n', "line 3: a quote", 1),
        ("x;y\n1,234;2\n", "line 2, column 'x', value '1,234'.*--decimal", 0),
        ("x;y\n1,5;2\n2,5;2\n3.5;2\n", "line 4.*decimal mark", 2),
        ("x\n1,5\n2,5\n", "--decimal", 0),
        ("x,y\n1,$5\n2,$6\n", "line 2, column 'y'", 0),
        ("s,2019,2020\na,1.5,2.5\n", "--header 1 or --no-header", 0),
        ("op,id,x\ni,a,1\nmove,a,2\n", "line 3, column 'op', value 'move'", 1),
        ("op,id,x\ni,a,1\nt,,\n", "truncate", 1),
        ("op,x,y\ni,1,2\nd,1,\n", "line 3.*a delete needs", 1),
        ("id,x\na,1\n,2\n", "line 3.*has none", 1),
        (f"id,x\n{'é' * 250},1\n{'é' * 256},2\n", "line 3.*500 bytes", 1),
        ("s,x\na,1\nb,2\nTotal,3\n", "line 4.*totals", 2),
        ("a,b\nc,d\n", "no numeric column", 0),
        (gzip.compress(b"x,y\n1,2\n3,4")[:-8], "cut off", 1),
        (b"PK\x03\x04...", "zip", 0),
        ("id,x\nМосква,1\n".encode("cp1251"), "--encoding cp1251", 0),
        ("id,x\né,1\n".encode() + b"\xe9,2\n", "line 3.*--encoding", 1),
    ],
)
def test_a_bad_row_is_named_and_only_earlier_rows_are_stored(text, message, stored):
    sink = DictSink()
    with pytest.raises(DataError, match=message):
        read(text, sink)
    assert len(sink) == stored


@pytest.mark.parametrize(
    ("text", "options", "points"),
    [
        ("x;y\n1,234;2\n", {"decimal": "comma"}, [[1.234, 2]]),
        ("x;y\n1,234;2\n", {"decimal": "point"}, [[1234, 2]]),
        ("x\n1,5\n2,5\n", {"decimal": ","}, [[1.5], [2.5]]),
        ("s,2019,2020\na,1.5,2.5\n", {"header": 1}, [[1.5, 2.5]]),
        ("s,2019,2020\na,1.5,2.5\n", {"header": False}, [[2019, 2020], [1.5, 2.5]]),
        ("1:2\n", {"delimiter": ":"}, [[1, 2]]),
        ("1,2,3\n", {"columns": "3,1"}, [[3, 1]]),
        ("a,b,c\n1,2,3\n", {"exclude": ["B"]}, [[1, 3]]),
        ("insert,1,2\n", {"no_id": True}, [[1, 2]]),
        ("id,x\n5,1\n5,2\n", {"no_id": True}, [[1], [2]]),
        ("do,key,x\nadd,5,1\nadd,5,2\n", {"op_column": "do", "id_column": "key"}, [[2]]),
    ],
)
def test_options_settle_what_is_open(text, options, points):
    assert list(read(text, **options).points.values()) == points


def test_code_pages():
    sink = read("id,Temp °C\nZürich,1\n".encode("cp1252"))
    assert (sink.schema.columns, list(sink.points)) == (("Temp °C",), ["Zürich"])
    assert any("Windows-1252" in note for note in sink.summary.notes)
    assert list(read("id,x\nŁódź,1\n".encode("cp1250"), encoding="cp1250").points) == ["Łódź"]


def test_skipped_rows_keep_their_numbers_and_go_to_the_rejects(tmp_path):
    text = "x,y\n1,2\nNA,2\n3,oops\n4,5,6\n7,8\n"
    sink = read(text, bad_rows="skip", rejects=tmp_path / "rejects.csv")
    assert (sink.points, sink.summary.skipped) == ({0: [1, 2], 4: [7, 8]}, 3)
    assert (tmp_path / "rejects.csv").read_text() == "x,y\nNA,2\n3,oops\n4,5,6\n"
    assert any("line 3" in note for note in sink.summary.notes)
    with pytest.raises(DataError, match="line 3, column 'x', value 'NA'"):
        read(text, missing="stop")


def test_a_column_that_starts_empty_is_kept():
    sink = read("x,y\n" + "1.2345678,\n" * 150_000 + "1,2\n")
    assert sink.points == {150_000: [1, 2]}


def test_later_inputs_match_by_name_or_by_position():
    sink = read("x,y\n1,2\n")
    read("Y,extra,x\n4,0,3\n", read("5,6\n", sink))
    assert list(sink.points.values()) == [[1, 2], [5, 6], [3, 4]]
    assert read("op,id\ndelete,1\n", read("delete,0\n", sink)).points == {2: [3, 4]}
    for text, message in [
        ("x,z\n1,2\n", "column y"),
        ("1,2,3\n", "3 coo"),
        ("id,x,y\n1,1,1", "id"),
    ]:
        with pytest.raises(DataError, match=message):
            read(text, sink)
    assert read("a,b\n3,4\n", read("1,2\n")).points == {0: [1, 2], 1: [3, 4]}


def test_settings_shape_the_schema():
    assert read("lng,n,Lat\n1,2,3\n", DictSink(metric="haversine")).points == {0: [3, 1]}
    with pytest.raises(UsageError, match="--columns"):
        read("a,b\n1,2\n", DictSink(metric="haversine"))
    with pytest.raises(DataError, match="line 3: a zero vector"):
        read("a,b\n1,2\n0,0\n", DictSink(metric="cosine"))
    with pytest.raises(DataError, match="float32"):
        read("a\n1e39\n", DictSink(dtype="float32"))
    assert read("a,b\n1,2\n", DictSink(scale="b=3")).schema.scale == (1, 3)
    assert read("a,b\n0,2\nNA,9\n4,2\n", DictSink(scale="auto")).schema.scale == (0.5, 1)
    with pytest.raises(UsageError, match="--time-column"):
        read("a\n1\n", DictSink(max_age="1h"))
    notes = read("lat,lon\n" + "".join(f"{i % 2},{9 * i}\n" for i in range(20))).summary.notes
    assert "haversine" in notes[1] and notes[2].startswith("lon holds")


@pytest.mark.parametrize(
    ("cell", "format"),
    [
        ("2024-03-01T10:00:00Z", None),
        ("2024-03-01 12:00:00.000+02:00", None),
        ("2024-03-01 10:00", None),
        ("1 Mar 2024 10:00", None),
        ("1709287200", None),
        ("1709287200.0", None),
        ("1709287200000", None),
        ("1709287200000000999", None),
        ("01/03/2024 10", "%d/%m/%Y %H"),
        ("2024-03-01T10:00:00Z", "%d/%m/%Y %H"),
        ("20240301100000", "%Y%m%d%H%M%S"),
        ("45352.41666666667", "excel"),
    ],
)
def test_times(cell, format):
    sink = read(f"t,x\n{cell},1\n", time_column="t", time_format=format)
    assert sink.times == {0: 1709287200 * 10**6}


@pytest.mark.parametrize("cell", ["01/03/2024", "1/2/24", "20240301", "45352", "2999-01-01", ""])
def test_doubtful_times_are_refused(cell):
    with pytest.raises(DataError, match="line 2, column 't'"):
        read(f"t,x\n{cell},1\n", time_column="t")


def test_the_store_remembers_its_time_and_carried_columns():
    options = {"time_column": "d,h", "time_format": "%d/%m/%Y %H:%M", "carry": "n"}
    sink = read("d,h,n,x\n1/1/1970,00:01,007,1\n", **options)
    read("x,n,h,d\n2,7,00:00,2/1/1970\n", sink)
    assert (sink.times, sink.carried) == ({0: 60e6, 1: 86400e6}, {0: ["007"], 1: [7]})
