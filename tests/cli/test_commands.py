import json
from pathlib import Path

import numpy as np
import pytest

import ctstore
from ctstore.cli import opening

READERS = [
    ("query", "-k", 1, "-z", 1, "--sizes"),
    ("coreset", "--k", 1),
    ("net", "--radius", 1),
    ("sample", "--k", 2),
    ("assign", "--centers", "given.csv"),
    ("nearest", "given.csv"),
    ("info",),
    ("check",),
]


def ids(entries):
    return [entry["id"] for entry in entries]


@pytest.fixture
def given(run):
    Path("given.csv").write_text("y,x\n0,1.75\n")


def test_query_in_each_format(run, line):
    answer = run.json("query", "--k", 1, "--z", "25%")
    assert 0 < answer.pop("lower_bound") <= 1 <= answer.pop("factor")
    assert answer == {
        "k": 1,
        "z": 1,
        "n": 4,
        "method": "best",
        "radius": 1.0,
        "metric": "euclidean",
        "columns": ["x", "y"],
        "centers": [{"id": "b", "point": [1.0, 0.0], "isolated": False}],
        "outliers": [{"id": 17, "point": [90.0, 0.0], "distance": 89.0}],
    }
    result = run("query", "-k", 1, "-z", 1, "--sizes", "--format", "csv")
    assert result.stdout.splitlines() == [
        "id,role,distance,isolated,size,x,y",
        "b,center,0.0,false,3,1.0,0.0",
        "17,outlier,89.0,false,0,90.0,0.0",
    ]
    assert "lower bound" in result.stderr
    assert not run("query", "-k", 1, "--format", "csv", "-q").stderr


def test_text_says_what_was_proved_and_lists_isolated_centers(run, line):
    text = run("query", "-k", 2, "-z", 1, "--method", "greedy").stdout
    assert "guarantees no factor" in text
    assert text.split("Isolated centers")[1].splitlines()[-1].split() == ["17", "90", "0"]
    text = run("query", "-k", 2, "--method", "greedy").stdout
    assert "at most 2 times the optimum" in text and "a factor of 2" in text
    assert "Isolated" not in text and "Outliers" not in text


@pytest.mark.parametrize(
    "options",
    [
        {"effort": 0.5, "seed": 3, "z": 4},
        {"method": "coreset", "eps": 2.0},
        {"method": "coreset", "mu": 3, "z": 4},
        {"method": "ensemble", "trees": 2},
    ],
)
def test_options_reach_the_solver(run, options):
    run.insert(np.random.default_rng(0).normal(size=(400, 3)))
    answer = run.json("query", "-k", 5, *(f"--{name}={value}" for name, value in options.items()))
    with ctstore.open(run.path, readonly=True) as store:
        result = store.query(5, **options)
    assert (answer["radius"], answer["factor"]) == (result.radius, result.factor)
    assert [center["point"] for center in answer["centers"]] == result.centers.tolist()


def test_subsets(run, line):
    assert run.csv("net", "--radius", 2) == ["id,weight,x,y", "a,3,0.0,0.0", "17,1,90.0,0.0"]
    assert run.csv("coreset", "--size", 2) == run.csv("net", "--radius", 2)
    level = run.json("coreset", "--k", 1, "--mu", 2, "--level")
    assert sum(point["weight"] for point in level["points"]) == level["n"] == 4
    assert run.csv("sample", "--k", 2) == ["id,distance,x,y", "a,inf,0.0,0.0", "17,90.0,90.0,0.0"]
    order = run.json("sample", "--radius", 1, "--start", 17)["points"]
    assert [(p["id"], p["distance"]) for p in order] == [(17, None), ("a", 90), ("c", 2)]


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize("maker", [("query", "-k", 2), ("sample", "-k", 2)])
def test_answers_feed_other_commands(run, line, maker, form):
    Path("made").write_text(run(*maker, "--format", form).stdout)
    near = "b" if maker[0] == "query" else "a"
    assigned = run.json("assign", "--centers", "made")["assignments"]
    assert [entry["center"] for entry in assigned] == [near, near, near, 17]
    centers = run.json("query", "-k", 0, "--fixed", "made")["centers"]
    assert {(center["id"], center["fixed"]) for center in centers} == {(near, True), (17, True)}
    for option in ("--fixed", "--skip-ids"):
        assert set(ids(run.json("sample", "-k", 9, option, "made")["points"])) == {*"abc"} - {near}


def test_fixed_centers_that_are_not_stored_points(run, line):
    Path("depots.csv").write_text("id,y,x\nnorth,0,89\na,0,500\nb,0,1\n")
    answer = run.json("query", "-k", 0, "--fixed", "depots.csv")
    places = [(center["id"], center["point"][0]) for center in answer["centers"]]
    assert (places, answer["radius"]) == ([("b", 1), ("north", 89), (None, 500)], 1)
    plan = run.csv("query", "-k", 1, "--fixed", "-", input="x,y\n91,0\n")
    assert plan[1:] == [",fixed,0.0,false,91.0,0.0", "b,center,0.0,false,1.0,0.0"]
    assigned = run.csv("assign", "--centers", "-", input="\n".join(plan))
    assert assigned == ["id,center,distance", "a,b,1.0", "b,b,0.0", "c,b,1.0", "17,row-0,1.0"]


def test_lists_of_ids(run, line):
    assert run.json("query", "-k", 1, "--skip-ids", "-", input="17\ngone\n")["radius"] == 1
    assert run.csv("assign", "--centers", "-", input="c\n")[1] == "a,c,2.0"
    assert "'gone'" in run.error("query", "-k", 1, "--fixed", "-", input="a\ngone\n")


def test_nearest(run, line, monkeypatch):
    monkeypatch.setattr("ctstore.cli.lookups._BLOCK_ANSWERS", 1)
    found = run.csv("nearest", "-k", 2, input="1.75,0\n80,0\n")
    assert found == ["query,id,distance", "0,c,0.25", "0,b,0.75", "1,17,10.0", "1,c,78.0"]
    found = run.json("nearest", "-k", 9, input="y;id;x\n0;me;-1,5\n")["neighbours"]
    assert ids(found) == ["a", "b", "c", 17]
    assert found[0] == {"query": "me", "id": "a", "distance": 1.5}
    assert run.csv("nearest", input="x,y\n") == ["query,id,distance"]
    assert "line 2" in run.error("nearest", "--format", "json", input="x,y\n1,oops\n")


@pytest.mark.parametrize("command", READERS[:6], ids=lambda command: command[0])
def test_times_and_carried_values_come_back(run, given, command):
    table = {"x": [1.0], "y": [0.0], "at": ["2026-01-02T03:04:05Z"], "name": ["Zoë, 1st"]}
    run.insert(table, carry="name", time_column="at")
    entries = next(v for n, v in run.json(*command).items() if type(v) is list and n != "columns")
    assert (entries[0]["time"], entries[0]["carried"]) == (table["at"][0], {"name": "Zoë, 1st"})
    assert '2026-01-02T03:04:05Z,"Zoë, 1st"' in run.csv(*command)[1]
    assert "2026-01-02T03:04:05Z  Zoë, 1st" in run(*command).stdout


def test_a_users_column_named_like_ours_survives(run):
    run.insert({"distance": [1.0, 5.0, 9.0], "role": [0.0, 0.0, 0.0]})
    made = run.csv("query", "-k", 1, "-z", 1)
    assert made[0] == "id,ctstore_role,ctstore_distance,isolated,distance,role"
    assert (
        len(
            {
                row.split(",")[1]
                for row in run.csv("assign", "--centers", "-", input="\n".join(made))[1:]
            }
        )
        == 1
    )


@pytest.mark.parametrize("emptied", [False, True])
def test_a_store_with_no_points(run, given, emptied):
    with ctstore.open(run.path) as store:
        if emptied:
            store.delete(store.insert({"x": [1], "y": [2]}))
    for command in READERS:
        run(*command)
        assert run.json(*command).get("n", 0) == 0
        assert len(run.csv(*command)) == 1 or command[0] in ("info", "check")
    answer = run.json("query", "-k", 3, "--plot", "empty.png", "--fixed", "given.csv")
    assert (len(answer["centers"]), answer["radius"]) == (emptied, 0)


def test_readers_run_beside_a_writer(run, line, given):
    with ctstore.open(run.path):
        for command in [*READERS, ("backup", "copy")]:
            assert run(*command, "--threads", 1, "--cache-mb", 1, "-q").stdout
        assert "--wait" in run.error("compact")


@pytest.mark.parametrize("command", [*READERS, ("backup", "copy"), ("compact",)], ids=str)
def test_only_ingest_makes_a_store(run, given, command):
    assert "there is no store" in run.error(*command)
    assert [path.name for path in Path().iterdir()] == ["given.csv"]


def test_upkeep(run):
    run.insert(np.random.default_rng(0).normal(size=(20_000, 2)))
    with ctstore.open(run.path) as store:
        store.delete(range(19_000))
    assert run.json("backup", "copy") == {"path": "copy", "n": 1000}
    assert "a store already" in run.error("backup", "copy")
    sizes = run.json("compact", "--wait")
    assert sizes["bytes"] < sizes["bytes_before"] / 2
    facts = run.json("info")
    assert (facts["n"], facts["dim"], facts["columns"]) == (1000, 2, ["x0", "x1"])
    assert "n,1000" in run.csv("info") and "1,000 live, of 20,000" in run("info").stdout
    assert run("check").stdout == "ok: 1,000 points\n"
    Path("copy/CURRENT").write_text("torn")
    run.path = "copy"
    assert "checksum" in run.error("check")


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("query", 2, "--k"),
        ("query -k 0", 2, "at least 1"),
        ("query -k 1 -z lots", 2, "'lots'"),
        ("query -k 1 --method greedy --eps 1", 2, "eps applies"),
        ("query -k 1 --threads 0", 2, "threads"),
        ("query -k 1 --plot picture", 2, ".png"),
        ("query -k 1 --plot nowhere/picture.png", 2, "nowhere"),
        ("query -k 1 --fixed - --skip-ids -", 2, "both"),
        ("query -k 1 --fixed missing.csv", 1, "missing.csv"),
        ("sample", 2, "k or radius"),
        ("sample -k 1 --start \x1b[2J", 1, r"'\x1b[2J'"),
        ("coreset", 2, "k or size"),
        ("net --radius nan", 2, "radius"),
        ("assign --centers -", 1, "no centers"),
    ],
)
def test_mistakes_get_a_message_and_a_status(run, line, command, status, words):
    assert words in run.error(*command.split(), status=status, input="x,y\n")


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (MemoryError(), 1, "out of memory"),
        (KeyboardInterrupt(), 130, "interrupted"),
        (PermissionError(13, "Permission denied", "a\nb"), 1, r"a\nb: Permission denied"),
    ],
)
def test_failures_beyond_ctstore(run, line, monkeypatch, error, status, message):
    def fail():
        raise error

    monkeypatch.setattr(opening, "load_engine", fail)
    assert message in run.error("info", status=status)


@pytest.mark.parametrize("big", [False, True])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floats_round_trip(run, big, dtype, monkeypatch):
    if big:
        monkeypatch.setattr("ctstore.formats.csvtext._WORTH_POLARS", 0)
        monkeypatch.setattr("ctstore.present.jsontext._PART_VALUES", 500)
    count, random = 300, np.random.default_rng(0)
    points = (random.normal(size=(count, 2)) * 10.0 ** random.integers(-9, 18, (count, 1))).astype(
        dtype
    )
    run.insert(points)
    entries = run.json("sample", "-k", count)["points"]
    assert [entry["point"] for entry in entries] == points[ids(entries)].tolist()
    rows = np.loadtxt(run.csv("sample", "-k", count), delimiter=",", skiprows=1)
    assert rows[:, 2:].tolist() == points[ids(entries)].tolist()
    assert rows[1:, 1].tolist() == [entry["distance"] for entry in entries[1:]]


def test_odd_ids_come_back_exactly(run):
    odd = [9007199254740993, "007", "=1+1", "a,b", 'say "%s"', "é" * 250, "two\nlines", "\x1b[2J"]
    run.insert(np.arange(len(odd))[:, None] ** 2, odd)
    made = run("sample", "-k", 99, "--format", "json").stdout
    assert set(ids(json.loads(made)["points"])) == set(odd)
    for text in (made, run("sample", "-k", 99, "--format", "csv").stdout):
        assigned = run.json("assign", "--centers", "-", input=text)["assignments"]
        assert [entry["center"] for entry in assigned] == odd
    lines = run("sample", "-k", 99).stdout.split("\n")
    assert len(lines) == len(odd) + 5 and all(map(str.isprintable, lines))
