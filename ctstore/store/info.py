"""What `info` reports."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ctstore.engine.state import State
from ctstore.storage.files import FORMAT
from ctstore.tree.fetch import all_nodes
from ctstore.tree.layout import ANNEX, ROOT_LEVEL, Tree


def _bytes_in(folder: Path, pattern: str) -> int:
    total = 0
    for path in folder.glob(pattern):
        with suppress(FileNotFoundError):  # the writer may be replacing it
            total += path.stat().st_size
    return total


def _shape(tree: Tree) -> dict[str, Any]:
    records = tree.nodes[all_nodes(tree)]
    nodes = records[records["kind"] != ANNEX]
    children = nodes[nodes["level"] != ROOT_LEVEL]
    levels, counts = np.unique(children["level"], return_counts=True)
    per_level = dict(zip(levels[::-1].tolist(), counts[::-1].tolist(), strict=True))
    return {
        "nodes": len(nodes),
        "nodes_per_level": ({max(per_level, default=-1) + 1: 1} if len(nodes) else {}) | per_level,
        "mean_degree": len(children) / max(len(np.unique(children["parent"])), 1),
    }


def describe(state: State, path: Path) -> dict[str, Any]:
    facts, schema = state.facts, state.facts.schema
    shape = {"nodes": 0, "nodes_per_level": {}, "mean_degree": 0.0}
    if schema is not None:
        state.settle()
        shape = _shape(state.tree)
    scale = schema and schema.scale and dict(zip(schema.columns, schema.scale, strict=True))
    return {
        "path": str(path),
        "format": FORMAT,
        "n": state.count,
        "dim": schema.dim if schema else 0,
        "columns": list(schema.columns) if schema else [],
        "ids": schema and ("own" if schema.own_ids else "assigned"),
        "carry": list(schema.carry) if schema else [],
        "time_column": list(schema.time_columns) if schema else [],
        **asdict(facts.settings),
        "scale": scale or facts.settings.scale,
        "clock": None if facts.clock is None else f"{np.datetime64(facts.clock, 'us')}Z",
        "offered": facts.offered,
        "sources": {name: dict(progress) for name, progress in facts.sources.items()},
        "bytes": _bytes_in(path, "generation-*/*"),
        "log_bytes": _bytes_in(path, "generation-*/log-*"),
        **shape,
    }
