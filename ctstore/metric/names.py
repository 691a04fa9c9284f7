"""The metrics' names. Importing this compiles nothing."""

from ctstore.errors import UsageError

METRICS = {
    "euclidean": ("l2", "euclid"),
    "manhattan": ("l1", "cityblock", "taxicab"),
    "chebyshev": ("linf", "l_inf", "infinity", "max", "chessboard"),
    "cosine": ("cos",),
    "haversine": ("greatcircle", "great-circle", "great_circle", "geo"),
}


def metric_name(alias: str) -> str:
    for name, aliases in METRICS.items():
        if str(alias).lower() in (name, *aliases):
            return name
    raise UsageError(f"unknown metric {alias!r}: choose from {', '.join(METRICS)}")
