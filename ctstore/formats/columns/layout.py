"""Give each of an input's columns its role, from the options, the store and the first rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from ctstore.arrays import Bytes
from ctstore.errors import DataError, UsageError
from ctstore.events import DELETE, INSERT
from ctstore.formats.columns import cells
from ctstore.formats.names import Names, listed
from ctstore.formats.options import ReadOptions
from ctstore.formats.table import Table
from ctstore.schema import Schema


@dataclass
class Layout:
    """The input's column for each role."""

    op: str | None = None
    deleted: str | None = None  # Debezium's __deleted
    id: str | None = None
    offset: str | None = None
    time: list[str] = field(default_factory=list)
    carry: list[str | None] = field(default_factory=list)  # None where the input lacks one
    # Each coordinate column, with the length of its vectors or None for plain numbers.
    coordinates: dict[str, int | None] = field(default_factory=dict)
    inferred: bool = False  # the coordinates were picked for being numeric
    # Columns left out as text or empty, with how far their text leads their numbers.
    watched: dict[str, int] = field(default_factory=dict)

    @property
    def others(self) -> set[str]:
        """The columns whose role is not to be coordinates."""
        roles = (self.op, self.deleted, self.id, self.offset, *self.time, *self.carry)
        return {name for name in roles if name is not None}

    @property
    def labels(self) -> list[str]:
        """A name for each coordinate."""
        return [
            label
            for name, width in self.coordinates.items()
            for label in ([name] if width is None else (f"{name}[{j}]" for j in range(width)))
        ]

    def kinds(self, table: Table) -> Bytes:
        kinds: Bytes = np.full(len(table), INSERT, np.uint8)
        if self.op is not None:
            kinds = cells.operations(column(table, self.op))
        if self.deleted is not None:
            kinds[cells.truths(column(table, self.deleted))] = DELETE
        return kinds


def column(table: Table, name: str) -> pl.Series:
    """A column, which a block of JSON may lack."""
    found = table.frame.get_column(name, default=None)
    # polars would take a name such as ^a$ or * for a pattern.
    return (pl.repeat(None, len(table), eager=True) if found is None else found).alias("cells")


class Columns(Names):
    """The columns of an input's first tables."""

    def __init__(self, sample: Sequence[Table]) -> None:
        super().__init__({name: None for table in sample for name in table.frame.columns})
        self.source = sample[0].source or "the data"

    def asked(self, name: str, option: str) -> str:
        """The column that an option names, or numbers from 1."""
        found = self.find(name)
        if found is None and name.isdecimal() and 0 < int(name) <= len(self.all):
            found = self.all[int(name) - 1]
        if found is None:
            raise UsageError(
                f"{option} names {name!r}, but the columns of {self.source} are {listed(self.all)}"
            )
        return found

    def all_asked(self, names: Sequence[str], option: str) -> list[str]:
        return [self.asked(name, option) for name in names]


def roles(columns: Columns, options: ReadOptions, schema: Schema | None) -> Layout:
    """Every role but the coordinates'."""
    layout = Layout(
        time=columns.all_asked(options.time_column, "--time-column"),
        carry=list(columns.all_asked(options.carry, "--carry")),
    )
    for role in ("id", "op", "offset"):
        if name := getattr(options, f"{role}_column"):
            setattr(layout, role, columns.asked(name, f"--{role}-column"))
    if schema is not None:
        _follow(layout, columns, schema, options)
    taken = {*layout.time, *layout.carry, *(schema.columns if schema else ())}
    taken |= {columns.find(name) for name in (*options.columns, *options.exclude)}
    free = Names(name for name in columns.all if name not in (*taken, layout.id, layout.op))
    layout.op = layout.op or free.find("__op") or free.ours("op")
    layout.deleted = free.find("__deleted")
    if not options.no_id:
        layout.id = layout.id or free.ours("id")
    return layout


def _follow(layout: Layout, columns: Columns, schema: Schema, options: ReadOptions) -> None:
    """Take the carried and time columns that the store was made with."""
    if unknown := [name for name in layout.carry if not Names(schema.carry).find(name or "")]:
        kept = listed(schema.carry) or "no columns"
        raise UsageError(f"this store carries {kept}, and cannot begin to carry {unknown[0]!r}")
    layout.carry = [columns.find(name) for name in schema.carry]
    if layout.time and not schema.time_columns:
        raise UsageError("this store was made without --time-column, and cannot take times now")
    if not layout.time and schema.time_columns:
        found = [columns.find(name) for name in schema.time_columns]
        exported = columns.ours("time")
        layout.time = [n for n in found if n] if all(found) else [exported] if exported else []


def is_bookkeeping(name: str, layout: Layout, columns: Columns) -> bool:
    """Whether a column is an index or a change feed's own, and no coordinate unless named."""
    if re.fullmatch(r"Unnamed: \d+(\.\d+)?|#", name):
        before = columns.all[: columns.all.index(name)]
        return name.startswith(("Unnamed: 0", "#")) or all(n.startswith("Unnamed") for n in before)
    return is_feed_field(name, layout)


def is_feed_field(name: str, layout: Layout) -> bool:
    feed = layout.op is not None or layout.deleted is not None
    return name.startswith("__") or (feed and bool(re.fullmatch(r"(source\.)?ts_[mun]s", name)))


def lacking(columns: Columns, names: Sequence[str]) -> DataError:
    return DataError(
        f"{columns.source} lacks the store's column {listed(names)}; it has {listed(columns.all)}"
    )
