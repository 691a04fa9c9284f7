"""The commands on a union of stores, and on a sharded one."""

import pytest
from click.testing import CliRunner

import ctstore
from ctstore.cli import cli


@pytest.fixture
def other(run, line):
    with ctstore.open("other") as store:
        store.insert({"x": [3, -50], "y": [0, 0]}, ["a", 17])
    return "-s", "other"


def test_a_union_names_each_points_store(run, other):
    answer = run.json("query", "-k", 1, "-z", 2, *other)
    assert (answer["n"], answer["radius"]) == (6, 2)
    outliers = [(p["id"], p["carried"]["store"]) for p in answer["outliers"]]
    assert outliers == [(17, str(run.path)), (17, "other")]
    assert run.csv("sample", "-k", 1, *other) == ["id,distance,store,x,y", "a,inf,other,3.0,0.0"]
    assert run.json("coreset", "--size", 2, *other)["n"] == 6
    assert run.csv("nearest", *other, input="x,y\n-49,0\n")[1] == "0,17,1.0,other"


def test_a_unions_centers_are_read_back_though_their_ids_repeat(run, other):
    centers = run("sample", "-k", 3, "--format", "csv", *other).stdout
    assert run.json("query", "-k", 0, "--fixed", "-", *other, input=centers)["radius"] == 3
    assert run.csv("assign", "--centers", "-", *other, input=centers)[1] == "a,a,0.0,other"


@pytest.mark.parametrize("command", ["ingest", "export", "info", "check", "compact"])
def test_a_command_for_one_store_says_so(run, command):
    assert f"{command} takes one store" in run.error(command, "-s", "other", status=2)


def test_the_variable_names_one_store_even_with_a_space(run):
    ctstore.open("my points").close()
    result = CliRunner().invoke(cli, ["query", "-k", "1"], env={"CTSTORE_STORE": "my points"})
    assert result.exit_code == 0, result.output


def test_a_sharded_store_opens_like_any_other(run):
    events = "id,x\na,0\nb,1\nc,2\nd,90\n"
    assert run.json("ingest", "--shards", 2, "--source", "feed", input=events)["n"] == 4
    assert run.json("ingest", "--source", "feed", input=events + "e,1\n")["inserted"] == 1
    assert "inserts 1" in run("ingest", "--dry-run", input="id,x\nf,3\n").stdout
    answer = run.json("query", "-k", 1, "-z", 1)
    assert (answer["radius"], answer["outliers"][0]["id"]) == (1, "d")
    assert "shard 1" in run("info").stdout
    assert run("check").stdout == "ok: 5 points\n"
    assert "across shards" in run.error("backup", "copy", status=2)
    assert "single store" in run.error("coreset", "-k", 1, "--level", status=2)


def test_an_ordinary_store_takes_no_shards(run, line):
    assert "is an ordinary store" in run.error("ingest", "--shards", 2, input="", status=2)
