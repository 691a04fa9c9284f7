import json

import pytest
from click.testing import CliRunner

import ctstore
from ctstore.cli import cli


def refuse(constant):
    raise ValueError(f"{constant} is not json")


class Commands:
    """Runs commands in this process, on one store."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *args, input=None, status=0):
        args = [*map(str, args), "-s", str(self.path)]
        result = CliRunner().invoke(cli, args, input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *args, **keywords):
        return json.loads(self(*args, "--format", "json", **keywords).stdout, parse_constant=refuse)

    def csv(self, *args, **keywords):
        return self(*args, "--format", "csv", **keywords).stdout.splitlines()

    def error(self, *args, status=1, **keywords):
        result = self(*args, status=status, **keywords)
        assert not result.stdout
        return result.stderr

    def insert(self, points, ids=None, **settings):
        with ctstore.open(self.path, **settings) as store:
            store.insert(points, ids)


@pytest.fixture
def run(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    monkeypatch.setattr("ctstore.cli.opening.load_engine", lambda: None)  # compile only on need
    return Commands(path)


@pytest.fixture
def line(run):
    """Three points in a row and a far one."""
    run.insert({"x": [0, 1, 2, 90], "y": [0, 0, 0, 0]}, ["a", "b", "c", 17])
