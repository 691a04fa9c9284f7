"""What each answer says in words, for the command line and for `repr` alike."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctstore.formats.names import listed
from ctstore.present.sheet import Sheet
from ctstore.present.table import aligned, table
from ctstore.present.text import counted, length, size

if TYPE_CHECKING:
    from ctstore.store.results import Coreset, Result, Sample


class Report(NamedTuple):
    summary: list[str]
    tables: Mapping[str, Iterable[Sheet]]  # by title; an empty one is left out

    def lines(self, room: int, most_rows: int | None) -> Iterator[str]:
        yield from self.summary
        for title, sheets in self.tables.items():
            for number, text in enumerate(table(sheets, room, most_rows)):
                if not number and self.summary:
                    yield title and f"\n{title}"
                yield text

    def __repr__(self) -> str:
        return "\n".join(self.lines(room=100, most_rows=10))


def _at_most(ratio: float) -> str:
    """Rounded up, as a bound must be, but not for the last bits of a division."""
    return f"{float(Context(3, ROUND_CEILING).create_decimal(f'{ratio:.12g}')):g}"


def proof(result: "Result") -> list[str]:
    """The size of the answer, and what is known of its worth."""
    metric, radius, bound = result.space.metric, result.radius, result.lower_bound
    if radius <= bound:
        proved = "the radius is optimal"
    elif bound > 0:
        proved = f"the radius is at most {_at_most(radius / bound)} times the optimum"
    else:
        proved = "no lower bound above 0"
    promise = "no factor" if result.factor is None else f"a factor of {_at_most(result.factor)}"
    fixed = f" ({result.fixed.sum():,} fixed)" if result.fixed.any() else ""
    return [
        f"{counted(len(result.centers), 'center')}{fixed} and "
        f"{counted(len(result.outliers), 'outlier')} of {counted(result.n, 'point')}",
        *aligned(
            [
                ("radius", length(radius, metric)),
                ("lower bound", length(bound, metric)),
                ("proved", proved),
                ("method", f"{result.method}, which guarantees {promise} here"),
            ]
        ),
    ]


def query(result: "Result") -> Report:
    sizes = {} if result.sizes is None else {"size": result.sizes}
    words = np.array(["", "fixed", "isolated", "fixed, isolated"], object)
    marks = words[result.fixed + 2 * result.isolated]
    alone = np.flatnonzero(result.isolated)
    isolated = Sheet(result.center_rows.take(alone), {n: v[alone] for n, v in sizes.items()})
    centers = Sheet(result.center_rows, sizes | ({"note": marks} if any(marks) else {}))
    outliers = Sheet(result.outlier_rows, {"distance": result.outlier_distances})
    return Report(
        proof(result),
        {
            "Centers": [centers],
            "Outliers, farthest first": [outliers],
            f"Isolated centers, each nearest to at most {counted(result.z, 'point')}": [isolated],
        },
    )


def coreset(core: "Coreset", metric: str = "") -> Report:
    summary = (
        f"{counted(len(core), 'weighted point')} for {counted(int(core.weights.sum()), 'point')}, "
        f"each within {length(core.radius, metric)} of the one that carries it"
    )
    return Report([summary], {"": [core.sheet()]})


def sample(order: "Sample", metric: str = "") -> Report:
    summary = f"{counted(len(order), 'point')} in farthest-first order"
    if len(order) > 1:
        summary += f", at least {length(order.distances[1:].min(), metric)} apart"
    return Report([summary], {"": [order.sheet()]})


def info(facts: Mapping[str, Any]) -> list[str]:
    """`Store.info`, less what is not set."""
    scale = facts["scale"]
    if isinstance(scale, Mapping):
        scale = listed([f"{name}={factor:.6g}" for name, factor in scale.items()], 8)
    levels = [f"{level}: {count:,}" for level, count in facts["nodes_per_level"].items()]
    pairs = [
        ("store", facts["path"]),
        ("points", f"{facts['n']:,} live, of {facts['offered']:,} offered"),
        ("dimensions", facts["dim"] and f"{facts['dim']:,}"),
        ("columns", listed(facts["columns"])),
        ("ids", facts["ids"]),
        ("carried", listed(facts["carry"])),
        ("time column", listed(facts["time_column"])),
        ("metric", facts["metric"]),
        ("scale", scale),
        ("dtype", facts["dtype"]),
        ("keep", facts["keep"] and counted(facts["keep"], "point")),
        ("max age", facts["max_age"] and f"{facts['max_age']:,.12g} s"),
        ("clock", facts["clock"]),
        *((f"source {name}", _progress(state)) for name, state in facts["sources"].items()),
        ("on disk", f"{size(facts['bytes'])}, of which {size(facts['log_bytes'])} is log"),
        ("format", str(facts["format"])),
        ("tree", "alpha {alpha:g}, beta {beta:g}, leaf size {leaf_size}".format_map(facts)),
        ("nodes", f"{facts['nodes']:,}, mean degree {facts['mean_degree']:.2f}"),
        *(
            ("" if start else "per level", ", ".join(levels[start : start + 6]))
            for start in range(0, len(levels), 6)
        ),
    ]
    return aligned((name, value) for name, value in pairs if value)


def _progress(state: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in state.items() if value is not None)
