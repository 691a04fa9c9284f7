"""The command line. It only translates, and loads numpy, numba and polars inside commands."""

import gc
import os
import signal
import sys
from importlib import import_module
from typing import Any

import click

from ctstore.errors import Error, UsageError
from ctstore.present.text import printable

# Each command's module, in the order of the help.
_HOMES = {
    "ingest": "ingest",
    "query": "query",
    "coreset": "subsets",
    "sample": "subsets",
    "net": "subsets",
    "assign": "lookups",
    "nearest": "lookups",
    "pairs": "pairs",
    "export": "export",
    "info": "upkeep",
    "check": "upkeep",
    "backup": "upkeep",
    "compact": "upkeep",
}


class Failure(click.ClickException):
    """One line on stderr, and an exit status."""

    def format_message(self) -> str:
        return printable(self.message)


class BadUsage(Failure):
    exit_code = 2


class Interrupted(Failure):
    exit_code = 130


class Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(_HOMES)

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in _HOMES:
            return None
        command: click.Command = getattr(import_module(f"ctstore.cli.{_HOMES[name]}"), name)
        return command

    def invoke(self, context: click.Context) -> Any:
        try:
            super().invoke(context)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader has all that it wants
            return
        except KeyboardInterrupt:
            raise Interrupted("interrupted") from None
        except Error as error:
            raise (BadUsage if isinstance(error, UsageError) else Failure)(str(error)) from None
        except MemoryError:
            raise Failure("out of memory: ask for fewer points, or lower --cache-mb") from None
        except OSError as error:
            raise Failure(_explain(error)) from None


def _explain(error: OSError) -> str:
    return f"{error.filename or 'input or output failed'}: {error.strerror or error}"


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ctstore", message="ctstore %(version)s")
def cli() -> None:
    """k-center clustering with outliers, over a stream of inserts and deletes kept on disk.

    \b
    Example:
      ctstore ingest < events.csv
      ctstore query --k 10 --z 20
    """


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Always buffered: under PYTHONUNBUFFERED, a write cut short by a full disk goes unnoticed.
    file = sys.stdout.fileno() if sys.stdout else os.open(os.devnull, os.O_WRONLY)
    encoding = sys.stdout.encoding if sys.stdout else None
    sys.stdout = open(file, "w", -1, encoding, "backslashreplace", closefd=False)  # noqa: SIM115
    try:
        cli(prog_name="ctstore")
    except OSError as error:  # from writing the help
        sys.exit(f"Error: {_explain(error)}")
    finally:
        _leave()


def _leave() -> None:
    """Keep the interpreter's shutdown silent and short."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # what is still buffered has nowhere to go
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
