"""The manual's examples run, and it names every command and option."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from ctstore.cli import cli

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = cli.list_commands(None)


def examples(page):
    """The language, first line number and code of each example."""
    text = page.read_text()
    return [
        (match[1], text.count("\n", 0, match.start(2)), match[2])
        for match in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.M | re.S)
        if match[1] in ("python", "sh")
    ]


def options_of(name):
    return {flag for option in cli.get_command(None, name).params for flag in option.opts}


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


@pytest.mark.parametrize("page", [p for p in PAGES if examples(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
    monkeypatch.delenv("CTSTORE_STORE", raising=False)
    names = {"__name__": "__main__"}
    for language, line, code in examples(page):
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), names)
        else:
            shell = ["bash", "-e", "-o", "pipefail", "-c", code]
            done = subprocess.run(shell, input="", capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, f"{page.name}:{line}\n{code}\n{done.stderr}"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_and_its_options_are_documented(name):
    assert re.search(rf"^\| `{name}\b", (ROOT / "docs/cli.md").read_text(), re.M)
    pages = [text for page in PAGES if f"ctstore {name}" in (text := page.read_text())]
    documented = flags_in("\n".join([*pages, (ROOT / "docs/cli.md").read_text()]))
    assert not {flag for flag in options_of(name) if flag[0] == "-"} - documented


def test_the_reference_names_no_option_that_is_gone():
    prose = re.sub(r"```.*?```", "", (ROOT / "docs/cli.md").read_text(), flags=re.S)
    assert not flags_in(prose) - {"--help", "-h", "--version"}.union(*map(options_of, COMMANDS))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert not [target for target in targets if not (page.parent / target).exists()]
