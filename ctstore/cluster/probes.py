"""Finds points in the thick of the data, where a farthest-first order seldom goes.

A source only finds far points. But those farthest from two remote, opposite poles lie in a thin
slab halfway between them, and with more pairs of poles the slabs cross in a small box.
"""

import numpy as np

from ctstore.arrays import Floats, Matrix
from ctstore.cluster.geometry import nearest
from ctstore.cluster.problem import Problem
from ctstore.limits import MAX_MAGNITUDE
from ctstore.metric.distance import L2, LINF
from ctstore.metric.space import Space
from ctstore.source import Found

_REMOTE = 1e6  # times the scale of a cluster
_MIDDLE_STEPS = 64


def probe(
    problem: Problem, at: Floats, slabs: int, count: int, scale: float, random: np.random.Generator
) -> Found:
    """The `count` points nearest to `at`, as seen along so many directions."""
    space = problem.source.space
    if space.norm == LINF or (space.norm == L2 and space.rank <= slabs):
        directions = np.arange(space.rank) == random.permutation(space.rank)[:slabs, None]
    else:
        directions = random.choice([-1, 1], (slabs, space.rank))
    offsets = directions * min(_REMOTE * scale, MAX_MAGNITUDE)
    return problem.source.farthest(np.r_[at + offsets, at - offsets], problem.fixed_keys, count)


def middle(space: Space, coords: Matrix) -> Floats:
    """Near the center of the least ball around `coords`: ever shorter steps to the farthest."""
    if space.norm == LINF:
        return np.asarray((coords.min(axis=0) + coords.max(axis=0)) / 2)
    at = coords.mean(axis=0, keepdims=True)
    for step in range(_MIDDLE_STEPS):
        at += (coords[nearest(space, coords, at)[1].argmax()] - at) / (step + 4)
    return np.asarray(at[0])
