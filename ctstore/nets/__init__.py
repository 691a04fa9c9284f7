"""Static structures over a set of points, after Har-Peled and Mendel's "Fast Construction of
Nets in Low-Dimensional Metrics and Their Applications"."""

from ctstore.nets.edges import Edge, Edges
from ctstore.nets.extremes import closest_pair, diameter
from ctstore.nets.hst import HST, guided_permutation
from ctstore.nets.nettree import NetTree
from ctstore.nets.pairs import Pairs, iter_pairs, iter_spanner, spanner, well_separated_pairs
from ctstore.nets.permutation import Permutation, greedy_permutation
from ctstore.nets.rings import sparse_spanner

__all__ = [
    "HST",
    "Edge",
    "Edges",
    "NetTree",
    "Pairs",
    "Permutation",
    "closest_pair",
    "diameter",
    "greedy_permutation",
    "guided_permutation",
    "iter_pairs",
    "iter_spanner",
    "spanner",
    "sparse_spanner",
    "well_separated_pairs",
]
