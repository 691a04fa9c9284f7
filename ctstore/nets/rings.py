"""A 3n-spanner with about n log n edges, made without regard to scale.

Join a group of points to a random pivot, cut the group at an empty ring around the pivot, and go
on with both sides. Points that the ring parts are far enough apart to go by way of the pivot.
"""

from typing import NamedTuple

import numpy as np

from ctstore.arrays import Flags, Floats, Ints, Matrix
from ctstore.nets.edges import Edges
from ctstore.nets.meter import Meter
from ctstore.nets.points import Input, read_points

# A ring may stretch a path by this times n. The rest of 3n is for a shared hub (2) and for arcs
# that are longer than their chords (π/2).
_RING_STRETCH = 0.95


class Links(NamedTuple):
    a: Ints
    b: Ints
    lengths: Floats


def sparse_spanner(points: Input, *, metric: str | None = None, seed: int = 0) -> Edges:
    """A graph in which no shortest path is over 3n times the distance between its ends."""
    read = read_points(points, metric)
    links = ring_spanner(Meter(read.space), read.coords, seed)
    keys = np.minimum(links.a, links.b) * len(read) + np.maximum(links.a, links.b)
    once = np.unique(keys, return_index=True)[1]
    return Edges.between(read, links.a[once], links.b[once], links.lengths[once])


def ring_spanner(meter: Meter, coords: Matrix, seed: int) -> Links:
    """The edges, a few of them twice. A copy has one edge, to the first row that it repeats."""
    n, rng = len(coords), np.random.default_rng(seed)
    rows, copies = _distinct(coords)
    found, sizes = [copies], np.array([len(rows)])
    hub, to_hub = np.full(n, -1), np.zeros(n)  # the pivot that each point was last joined to
    while (sizes > 1).any():
        rows, sizes = rows[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]
        starts = np.cumsum(sizes) - sizes
        pivots = np.repeat(rows[starts + rng.integers(sizes)], sizes)
        lengths = meter.lengths(coords, rows, pivots)
        # Where all distances are much the same, cuts are lopsided and this spares n² edges.
        served = (hub[rows] == hub[pivots]) & (hub[rows] >= 0)
        served &= to_hub[rows] + to_hub[pivots] <= 2 * lengths
        hub[rows[~served]], to_hub[rows[~served]] = pivots[~served], lengths[~served]
        joined = ~served & (rows != pivots)
        found.append(Links(rows[joined], pivots[joined], lengths[joined]))
        order = _by_group_and_length(sizes, lengths)
        rows, inner = rows[order], _inner_sizes(starts, sizes, lengths[order], n)
        sizes = np.column_stack([inner, sizes - inner]).ravel()
    return Links(*map(np.concatenate, zip(*found, strict=True)))


def _distinct(coords: Matrix) -> tuple[Ints, Links]:
    whole_rows = (coords + 0.0).view(f"V{8 * coords.shape[1]}").ravel()  # -0.0 + 0.0 is 0.0
    _, firsts, group = np.unique(whole_rows, return_index=True, return_inverse=True)
    copies = np.flatnonzero(firsts[group] != np.arange(len(coords)))
    return firsts, Links(copies, firsts[group[copies]], np.zeros(len(copies)))


def _by_group_and_length(sizes: Ints, lengths: Floats) -> Ints:
    order = np.argsort(lengths, kind="stable")
    return order[np.argsort(np.repeat(np.arange(len(sizes)), sizes)[order], kind="stable")]


def _inner_sizes(starts: Ints, sizes: Ints, rising: Floats, n: int) -> Ints:
    """For each group, how many points lie inside the wide enough ring that cuts it most evenly.

    There always is one, since the ring just outside the pivot stretches nothing.
    """
    before = np.roll(rising, 1)
    wide: Flags = rising + before <= _RING_STRETCH * n * (rising - before)
    inside = np.arange(len(rising)) - np.repeat(starts, sizes)
    evenness = np.minimum(inside, np.repeat(sizes, sizes) - inside) * wide
    best: Ints = np.maximum.reduceat(evenness * n + inside, starts) % n
    return best
