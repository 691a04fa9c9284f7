"""What `info` reports for a sharded store."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ctstore.shards.shard import MARK


def combined(path: Path, infos: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """The shards' counts added up, with the facts of the one that has got furthest."""
    newest = max(infos, key=lambda info: info["sources"].get(MARK, {}).get("sequence", 0))
    totals = {
        name: sum(info[name] for info in infos) for name in ("n", "bytes", "log_bytes", "nodes")
    }
    levels = sum((Counter(info["nodes_per_level"]) for info in infos), Counter[int]())
    degrees = sum(info["mean_degree"] * info["nodes"] for info in infos)
    return {
        **newest,
        **totals,
        "path": str(path),
        "sources": {name: state for name, state in newest["sources"].items() if name != MARK},
        "nodes_per_level": dict(sorted(levels.items(), reverse=True)),
        "mean_degree": degrees / max(totals["nodes"], 1),
        "shards": [{name: info[name] for name in ("host", "path", "n", "bytes")} for info in infos],
    }
