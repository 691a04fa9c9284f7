"""`ingest` and `export` with a real store."""

import json
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import ctstore
from ctstore.cli import cli
from tests.formats.test_streams import until

EVENTS = "op,id,x,t,n\ni,007,0.1,60,NA\ni,=a,2,61,'=1\ni,c,NA,,\ni,7,3,62,\ndelete,7\n"
OPTIONS = ("--carry", "n", "--time-column", "t")


def run(*words, input=None, status=0):
    result = CliRunner().invoke(cli, list(map(str, words)), input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.jsonl.gz", "a.parquet"])
def test_a_store_is_copied_through_a_file(path, tmp_path, name):
    summary = run("ingest", "-s", path, "--format", "json", *OPTIONS, input=EVENTS).stdout
    counts = {"inserted": 3, "replaced": 0, "deleted": 1, "absent": 0, "expired": 0, "skipped": 1}
    assert json.loads(summary) == counts | {"n": 2}
    run("export", "-s", path, "-o", tmp_path / name)
    run("ingest", "-s", tmp_path / "copy", tmp_path / name, *OPTIONS)
    assert run("export", "-s", tmp_path / "copy").stdout == (
        "id,x,t,n\n007,0.1,1970-01-01T00:01:00Z,NA\n'=a,2.0,1970-01-01T00:01:01Z,'=1\n"
    )


def test_npy_travels_with_its_ids(path, tmp_path):
    run("ingest", "-s", path, "--dtype", "float32", input='id,x\n"a\nb",0.1\nid,2\n7,3\n')
    files = tmp_path / "a.npy", "--ids", tmp_path / "ids.csv"
    run("export", "-s", path, "-o", *files)
    run("ingest", "-s", tmp_path / "copy", *files)
    copied = run("export", "-s", tmp_path / "copy").stdout
    assert copied == 'id,x0\n"a\nb",0.10000000149011612\nid,2.0\n7,3.0\n'


def test_no_store_is_made_by_a_dry_run_or_a_missing_file(path, tmp_path):
    assert "inserts 3, deletes 1" in run("ingest", "-s", path, "--dry-run", input=EVENTS).stdout
    assert "none.csv" in run("ingest", "-s", path, tmp_path / "none.csv", status=1).stderr
    (data := tmp_path / "a.csv").write_text(EVENTS)
    run("ingest", "-s", path, data, "--rejects", data, status=2)
    assert not path.exists() and data.read_text() == EVENTS


def test_a_signal_keeps_what_was_read(path):
    run("ingest", "-s", path, input="x\n1\n")
    command = [sys.executable, "-c", "from ctstore.cli import main; main()", "ingest", "-s", path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process, ctstore.open(path, readonly=True) as store:
        process.stdin.write(b"x\n2\n3")
        process.stdin.flush()
        until(lambda: len(store) == 2)
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 130
        assert b"up to stdin, line 2 is stored" in process.stderr.read()
        assert len(store) == 2
