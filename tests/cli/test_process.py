"""What only a real process shows: imports, signals, pipes and terminals."""

import json
import os
import pty
import signal
import subprocess
import sys
from subprocess import PIPE

import numpy as np
import pytest

from ctstore.cli import cli

pytestmark = pytest.mark.filterwarnings("error")


def script(path, *args, first=""):
    code = f"import sys\n{first}\nfrom ctstore.cli import main\nmain()"
    return [sys.executable, "-c", code, *map(str, args), "-q", "-s", str(path)]


def without(*modules):
    return f"sys.modules.update(dict.fromkeys({modules}))"


def test_every_help_has_an_example_and_needs_no_heavy_import():
    code = f"""import sys
{without("numba", "polars", "numpy")}
from ctstore.cli import cli
for name in [[], *([name] for name in cli.list_commands(None))]:
    cli([*name, "--help"], standalone_mode=False)
cli(["--version"])
"""
    text = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    helps = text.stdout.split("Usage: ")[1:]
    for name, help in zip(["query", *cli.list_commands(None)], helps, strict=True):
        assert f"ctstore {name}" in help.partition("Example")[2]
    assert helps[-1].splitlines()[-1].startswith("ctstore 1.")


def test_a_small_answer_needs_no_polars_and_an_extra_is_named(run, line):
    blocked = without("polars", "pandas", "matplotlib")
    command = script(run.path, "query", "-k", 1, "--format", "csv", first=blocked)
    assert subprocess.check_output(command).startswith(b"id,role")
    done = subprocess.run([*command, "--plot", "a.png"], capture_output=True, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1
    assert 'pip install ".[plot]"' in done.stderr


@pytest.mark.parametrize("form", ["text", "csv"])
def test_a_closed_pipe_is_quiet(run, form):
    run.insert(np.random.default_rng(0).normal(size=(10_000, 2)))
    command = script(run.path, "sample", "-k", 10_000, "--format", form)
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("args", [["info"], ["info", "--help"]])
def test_a_full_disk_is_one_line(run, line, args):
    with open("/dev/full", "w") as full:
        done = subprocess.run(script(run.path, *args), stdout=full, stderr=PIPE, text=True)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "No space" in done.stderr


def test_output_that_is_cut_short_is_an_error(run, monkeypatch):
    run.insert(np.random.default_rng(0).normal(size=(1000, 2)))
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    small_disk = """import resource, ctstore.cli.opening
ctstore.cli.opening.load_engine()
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"""
    command = script(run.path, "sample", "-k", 1000, "--format", "csv", first=small_disk)
    with open("sample.csv", "w") as file:
        done = subprocess.run(command, stdout=file, stderr=PIPE, text=True)
    assert done.returncode == 1 and "too large" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, None])
def test_follow_answers_each_change_until_it_is_stopped(run, line, ending):
    ctrl_c = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = script(run.path, "query", "-k", 2, "--follow", "--format", "json", first=ctrl_c)
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            assert json.loads(process.stdout.readline())["n"] == 4
            run.insert([5, 5], "new")
            assert json.loads(process.stdout.readline())["n"] == 5
            process.send_signal(ending) if ending else process.stdout.close()
            assert process.wait(30) == (130 if ending else 0)
            assert process.stderr.read() == ("Error: interrupted\n" if ending else "")
        finally:
            process.kill()


@pytest.mark.parametrize("form", ["text", "csv"])
def test_a_terminal_gets_no_control_characters_and_a_table_that_fits(run, form, monkeypatch):
    run.insert(np.random.default_rng(0).normal(size=(210, 9)), [f"\x1b[{i}m" for i in range(210)])
    monkeypatch.setenv("COLUMNS", "70")
    ours, theirs = pty.openpty()
    command = script(run.path, "sample", "-k", 210, "--format", form)
    with subprocess.Popen(command, stdout=theirs), open(ours, encoding="utf-8") as screen:
        lines = [screen.readline()[:-1] for _ in range(205 if form == "text" else 211)]
    os.close(theirs)
    assert all(map(str.isprintable, lines)) and lines[-2].startswith(r"\x1b[")
    assert form == "csv" or (max(map(len, lines)) <= 70 and lines[-1] == "… 10 more")
