"""The options that say how to read a table. Each is named as its field in `ReadOptions`."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from ctstore.cli.opening import Command
from ctstore.formats.options import INPUT_FORMATS, ReadOptions


def several(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """These options as one decorator, in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _names(flag: str, help: str) -> Callable[[Any], Any]:
    def joined(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str:
        return ",".join(values)

    return click.option(flag, metavar="A,B", multiple=True, callback=joined, help=help)


table_options = several(
    click.option(
        "--from",
        "format",
        type=click.Choice(INPUT_FORMATS),
        help="The input's format.  [default: by its content]",
    ),
    _names("--columns", "The coordinates, by name or number.  [default: the numeric columns]"),
    _names("--exclude", "Columns that are not coordinates."),
    click.option("--id-column", metavar="NAME", help="The ids' column.  [default: id]"),
    click.option("--no-id", is_flag=True, help="The input has no ids; number the points."),
    click.option("--delimiter", metavar="MARK", help="One character, tab or space."),
    click.option("--decimal", metavar="point|comma", help="The decimal mark."),
    click.option("--header", type=int, metavar="LINE", help="The line with the column names."),
    click.option("--no-header", is_flag=True, help="No line has column names."),
    click.option("--encoding", metavar="NAME", help="The text's encoding, such as cp1250."),
)
event_options = several(
    click.option("--op-column", metavar="NAME", help="The operations' column.  [default: op]"),
    click.option("--ids", metavar="FILE", help="Ids for the rows of a .npy, one on each line."),
    _names("--carry", "Columns to keep with each point, such as a name."),
    _names("--time-column", "The column, or columns, of the event time."),
    click.option(
        "--time-format",
        metavar="FORMAT",
        help="As for strptime; or s, ms, us, ns or excel.  [default: ISO 8601 or epoch]",
    ),
    click.option(
        "--missing",
        type=click.Choice(["skip", "stop"]),
        default="skip",
        show_default=True,
        help="What a row with a missing coordinate does.",
    ),
    click.option(
        "--bad-rows",
        type=click.Choice(["stop", "skip"]),
        default="stop",
        show_default=True,
        help="What any other bad row does.",
    ),
    click.option("--rejects", metavar="FILE", help="Keep the skipped rows in this file."),
    click.option("--source", metavar="NAME", help="Apply each row once, however often replayed."),
    click.option("--offset-column", metavar="NAME", help="A rising number; old rows are passed."),
)


def take_read_options(given: dict[str, Any]) -> ReadOptions:
    """Remove the options above from a command's keywords."""
    if given.pop("no_header"):
        if given["header"]:
            raise click.UsageError("--header contradicts --no-header")
        given["header"] = 0
    names = [field.name for field in fields(ReadOptions) if field.name in given]
    return ReadOptions(**{name: given.pop(name) for name in names})
