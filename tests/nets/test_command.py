import csv
import io
import json
import subprocess
import sys
from itertools import combinations, product

import numpy as np
import pytest
from click.testing import CliRunner

import ctstore
from ctstore import nets
from ctstore.cli import cli

IDS = ["a,b", 7, "=1+1", "é"]
FORMATS = ("text", "json", "csv")


def run(path, *args):
    return CliRunner().invoke(cli, ["pairs", "-s", str(path), *map(str, args)])


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def corners(path):
    with ctstore.open(path) as store:
        store.insert([[0, 0], [0, 1], [9, 0], [9, 1]], ids=IDS)
    return path


def test_json_pairs_part_every_two_ids_once(corners):
    answer = json.loads(run(corners, "--eps", 0.5, "--format", "json").stdout)
    order, parted = [entry["id"] for entry in answer["order"]], []
    for pair in answer["pairs"]:
        a, b = order[pair["a_start"] : pair["a_stop"]], order[pair["b_start"] : pair["b_stop"]]
        assert pair["a"] in a and pair["b"] in b
        parted += map(frozenset, product(a, b))
    assert (answer["n"], answer["eps"], len(answer["pairs"]), len(parted)) == (4, 0.5, 3, 6)
    assert set(parted) == set(map(frozenset, combinations(IDS, 2)))


def test_csv_pairs_are_ranges_of_the_order_file(corners, tmp_path):
    result = run(corners, "--eps", 0.5, "--format", "csv", "--order", tmp_path / "order.csv")
    order = [row["id"] for row in table((tmp_path / "order.csv").read_text("utf-8"))]
    assert sorted(order) == ["'=1+1", "7", "a,b", "é"]
    assert [order[int(row["b_start"])] == row["b"] for row in table(result.stdout)] == [True] * 3


def test_text_shows_both_tables(corners):
    lines = [line.split() for line in run(corners, "--eps", 0.5).stdout.splitlines()]
    assert ["position", "id"] in lines
    assert lines[-5] == ["a", "b", "a_start", "a_stop", "b_start", "b_stop"]


def test_the_spanner_is_the_librarys_in_every_format(path):
    with ctstore.open(path) as store:
        store.insert(np.random.default_rng(0).random((1500, 2)) * 80)
        edges = nets.spanner(store, 0.4)
    expected = list(zip(edges.a_ids, edges.b_ids, edges.distances, strict=True))
    assert len(expected) > 1 << 16
    output = {f: run(path, "--eps", 0.4, "--spanner", "--format", f).stdout for f in FORMATS}
    assert output["csv"].startswith("a,b,distance\n")
    for rows in (table(output["csv"]), json.loads(output["json"])["edges"]):
        assert [(int(r["a"]), int(r["b"]), float(r["distance"])) for r in rows] == expected
    assert output["text"].count("\n") == len(expected) + 5


@pytest.mark.parametrize("n", [0, 1])
def test_under_two_points_give_no_rows(path, n):
    with ctstore.open(path) as store:
        store.insert([[1.0], [2.0]])
        store.delete([0, 1][n:])
    assert run(path, "--eps", 1, "--spanner", "--format", "csv").stdout == "a,b,distance\n"
    answer = json.loads(run(path, "--eps", 1, "--format", "json").stdout)
    assert (len(answer["order"]), answer["pairs"]) == (n, [])
    assert run(path, "--eps", 1).exit_code == 0


@pytest.mark.parametrize(
    "args", [[], ["--eps", 0], ["--eps", "nan"], ["--eps", 1, "--spanner", "--order", "x"]]
)
def test_bad_usage(corners, args):
    result = run(corners, *args)
    assert (result.exit_code, result.stdout) == (2, "")


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from ctstore.cli import cli; cli(['pairs', '--help'], standalone_mode=False);"
        " assert not {'numba', 'polars', 'numpy'} & set(sys.modules)"
    )
    assert b"Examples:" in subprocess.check_output([sys.executable, "-c", code])
