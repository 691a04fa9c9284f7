"""The output of `ctstore pairs`: streamed tables whose rows are not points."""

import json
import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any

import numpy as np

from ctstore.arrays import Array
from ctstore.cli.common import note
from ctstore.cli.output import write_text
from ctstore.formats import outputs
from ctstore.formats.csvtext import csv_text
from ctstore.nets import NetTree, Pairs, iter_pairs, iter_spanner
from ctstore.present.reports import Report
from ctstore.present.sheet import Sheet
from ctstore.present.text import counted
from ctstore.rows import Rows

Block = dict[str, Array]

_EDGE = ("a", "b", "distance")
_PAIR = ("a", "b", "a_start", "a_stop", "b_start", "b_stop")
_PART_ROWS = 1 << 16


def write_spanner(tree: NetTree, eps: float, output: str) -> None:
    edges = _blocks(_EDGE, ((e.a_ids, e.b_ids, e.distances) for e in iter_spanner(tree, eps)))
    summary = f"the edges of a {1 + eps:.12g}-spanner of {counted(len(tree), 'point')}"
    _write(output, summary, {"n": len(tree), "eps": eps}, {"edges": edges})


def write_pairs(tree: NetTree, eps: float, output: str, order_path: str | None) -> None:
    order = {"position": np.arange(len(tree)), "id": tree.order_ids}
    if order_path is not None:
        with outputs.output(order_path) as file:
            file.writelines(map(str.encode, csv_text([order])))
    summary = f"{1 / eps:g}-separated pairs of {counted(len(tree), 'point')}, as ranges of an order"
    if output == "csv" and order_path is None:
        summary += " that --order FILE writes"
    pairs = _blocks(_PAIR, map(_pair_columns, iter_pairs(tree, eps)))
    _write(output, summary, {"n": len(tree), "eps": eps}, {"order": [order], "pairs": pairs})


def _pair_columns(pairs: Pairs) -> tuple[Array, ...]:
    return pairs.ids[pairs.a[:, 0]], pairs.ids[pairs.b[:, 0]], *pairs.a.T, *pairs.b.T


def _blocks(names: tuple[str, ...], batches: Iterable[tuple[Array, ...]]) -> Iterator[Block]:
    """An empty block comes first, so that a table with no rows still has its headings."""
    for columns in chain([(np.empty(0),) * len(names)], batches):
        yield dict(zip(names, columns, strict=True))


def _write(
    output: str, summary: str, facts: Mapping[str, Any], tables: Mapping[str, Iterable[Block]]
) -> None:
    """csv holds only the last table."""
    if output == "text":
        write_text(Report([summary], {name: map(_sheet, t) for name, t in tables.items()}))
    elif output == "json":
        sys.stdout.writelines(_json_text(facts, tables))
    else:
        sys.stdout.writelines(csv_text([*tables.values()][-1]))
        note(summary)


class _BareSheet(Sheet):
    """A sheet of its `after` columns alone."""

    def ours(self) -> Block:
        return self.after

    def parts(self, size: int) -> Iterator[Sheet]:
        return map(_sheet, _parts(self.after, size))


def _sheet(block: Block) -> Sheet:
    first = next(iter(block.values()))
    return _BareSheet(Rows(first, np.empty((len(first), 0)), ()), block)


def _parts(block: Block, size: int) -> Iterator[Block]:
    for start in range(0, len(next(iter(block.values()))), size):
        yield {name: values[start : start + size] for name, values in block.items()}


def _json_text(facts: Mapping[str, Any], tables: Mapping[str, Iterable[Block]]) -> Iterator[str]:
    yield json.dumps(facts)[:-1]
    for name, blocks in tables.items():
        yield f',\n "{name}": ['
        for number, part in enumerate(p for block in blocks for p in _parts(block, _PART_ROWS)):
            rows = zip(*(values.tolist() for values in part.values()), strict=True)
            yield ",\n" * bool(number)
            yield json.dumps([dict(zip(part, row, strict=True)) for row in rows])[1:-1]
        yield "]"
    yield "}\n"
