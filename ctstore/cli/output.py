"""Answers, to stdout."""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from ctstore.cli.common import note
from ctstore.present.text import printable

if TYPE_CHECKING:
    from ctstore.formats.csvtext import Block
    from ctstore.present.reports import Report
    from ctstore.present.sheet import Sheet

_TERMINAL_ROWS, _PIPE_WIDTH = 200, 160


def write_text(report: "Report") -> None:
    """A terminal gets the top of a long table, so that the summary stays in reach."""
    terminal = sys.stdout.isatty()
    room = shutil.get_terminal_size().columns if terminal else _PIPE_WIDTH
    for lines in report.lines(room, _TERMINAL_ROWS if terminal else None):
        sys.stdout.write(lines + "\n")


def write_json(
    facts: Mapping[str, Any], lists: Mapping[str, Iterable["Sheet"]], newline: str = "\n"
) -> None:
    from ctstore.present.jsontext import document

    sys.stdout.writelines(document(facts, lists, newline))


def _write_csv(blocks: Iterable["Block"]) -> None:
    from ctstore.formats.csvtext import csv_text

    for text in csv_text(blocks):
        if sys.stdout.isatty():
            print(*map(printable, text.split("\n")), sep="\n", end="")
        else:
            sys.stdout.buffer.write(text.encode(errors="backslashreplace"))


def write_table(
    output: str, summary: list[str], facts: Mapping[str, Any], name: str, sheets: Iterable["Sheet"]
) -> None:
    """An answer that is one table, in one or more parts, which json calls `name`."""
    from ctstore.present.reports import Report

    rest = iter(sheets)
    sheets = chain([next(rest)], rest)  # most errors come now, while nothing has been written
    if output == "text":
        write_text(Report(summary, {"": sheets}))
    elif output == "json":
        write_json(facts, {name: sheets})
    else:
        _write_csv(sheet.columns() for sheet in sheets)
        sys.stdout.flush()
        for line in summary:
            note(line)


def write_facts(output: str, lines: list[str], facts: Mapping[str, Any]) -> None:
    """An answer that is no table."""
    if output == "text":
        print(*lines, sep="\n")
    elif output == "json":
        write_json(facts, {})
    else:
        import numpy as np

        values = [json.dumps(v) if isinstance(v, dict | list) else v for v in facts.values()]
        _write_csv([{"name": np.array(list(facts), object), "value": np.array(values, object)}])
