"""An ingest that is stopped, and then run again."""

import re
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import ctstore

ROWS, PARTS = 200, 100


@pytest.fixture
def parts(tmp_path):
    """Files of the numbers from 0 up. Each is a commit of its own."""
    files = [tmp_path / f"part-{part}.csv" for part in range(PARTS)]
    for part, file in enumerate(files):
        file.write_text("x\n" + "".join(f"{x}\n" for x in range(part * ROWS, (part + 1) * ROWS)))
    return files


def numbers(store):
    return np.concatenate([block.points[:, 0] for block in store.blocks()])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_an_ingest_where_it_says(path, parts, number):
    ctstore.open(path).close()
    command = [sys.executable, "-c", "from ctstore.cli import main; main()", "ingest", *parts]
    command += ["-s", path, "--source", "parts"]
    with (
        ctstore.open(path, readonly=True) as reader,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process,
    ):
        while not len(reader) and process.poll() is None:
            time.sleep(0.002)
        process.send_signal(number)
        assert process.wait(10) == 130
        said = re.search(rb"up to \S*part-(\d+)\.csv, line (\d+) is stored", process.stderr.read())
        stored = int(said[1]) * ROWS + int(said[2]) - 1
        assert stored < ROWS * PARTS and np.array_equal(numbers(reader), np.arange(stored))
    with ctstore.open(path) as store:
        store.ingest(*parts, source="parts")
        assert np.array_equal(numbers(store), np.arange(ROWS * PARTS))


def test_a_source_outlives_compaction_and_refuses_another_input(path, parts):
    with ctstore.open(path) as store:
        store.ingest(parts[0], source="parts")
        store.compact()
    with ctstore.open(path) as store:
        with pytest.raises(ctstore.DataError, match="not the input"):
            store.ingest(parts[1], source="parts")
        store.ingest(*parts[:2], source="parts")
        assert np.array_equal(numbers(store), np.arange(2 * ROWS))
