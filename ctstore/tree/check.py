"""Verifies a tree's invariants. Links come first, since the later checks follow them."""

from collections.abc import Iterator

import numpy as np

from ctstore.arrays import Array, Flags, Floats, IntMatrix, Ints, Matrix
from ctstore.jit import kernel
from ctstore.metric.distance import distance, padded
from ctstore.storage.files import damage
from ctstore.tree.fetch import all_nodes, scan
from ctstore.tree.index import rebuild
from ctstore.tree.layout import ANNEX, FREE, LIVE, NONE, ROOT_LEVEL, Tree
from ctstore.tree.route import Walk, nearest_cover


def _require(holds: Flags, nodes: Ints, fault: str) -> None:
    if not holds.all():
        raise damage(f"{fault}, at node {nodes[holds.argmin()]}")


@kernel
def _measure(
    norm: int, pivots: Matrix, nodes: Ints, coords: Matrix, rows: Ints, gaps: Floats
) -> None:
    for i in range(len(nodes)):
        gaps[i] = distance(norm, pivots[nodes[i]], coords[rows[i]])


def _gaps(tree: Tree, nodes: Array, coords: Matrix, rows: Array) -> Floats:
    gaps = np.empty(len(nodes))
    _measure(tree.space.norm, tree.pivots, nodes.astype(np.int64), coords, rows, gaps)
    return gaps


def _check_nesting_and_covering(tree: Tree, nodes: Ints) -> None:
    records = tree.nodes[nodes]
    is_root = (records["level"] == ROOT_LEVEL) & (records["kind"] != ANNEX)
    _require(is_root == (nodes == tree.root), nodes, "nesting: the root is not the top level")
    _require(is_root == (records["parent"] == NONE), nodes, "nesting: a node has no parent")
    nodes, records = nodes[~is_root], records[~is_root]
    parents, annex = tree.nodes[records["parent"]], records["kind"] == ANNEX
    _require(~np.isin(parents["kind"], (FREE, ANNEX)), nodes, "nesting: a parent is no node")
    _require(annex | (parents["level"] > records["level"]), nodes, "nesting: a parent is too low")
    index = records["level"] + tree.level_zero
    covers = tree.radii.take(index, mode="clip"), tree.radii.take(index + 1, mode="clip")
    _require(annex | (records["cover"] == covers[0]), nodes, "a cover does not match its level")
    gaps = _gaps(tree, records["parent"], tree.pivots, nodes)
    _require(annex | (gaps <= covers[1]), nodes, "covering: a node is too far from its parent")


def _check_weights(tree: Tree, nodes: Ints) -> None:
    records, below = tree.nodes[nodes], np.zeros(tree.node_top + 1, np.int64)
    np.add.at(below, records["parent"], records["weight"])
    own = records["rows"] - records["dead"]
    _require(records["weight"] == below[nodes] + own, nodes, "a weight is wrong")
    held = records["sizes"].sum(axis=1) + records["fresh"]
    _require((held == records["rows"]) & (own == records["credited"]), nodes, "a count is wrong")
    if records["dead"].sum() != tree.dead.size:
        raise damage("the list of deleted rows is wrong")


def _check_bounds(tree: Tree, nodes: Ints) -> None:
    records = tree.nodes
    above = nodes
    while len(nodes):
        gaps = _gaps(tree, above, tree.pivots, nodes)
        holds = gaps + records["bucket_bound"][nodes] <= padded(records["bound"][above])
        _require(holds, above, "a bound is too small")
        above = records["parent"][above]
        nodes, above = nodes[above != NONE], above[above != NONE]


@kernel
def _crowded(tree: Tree, nodes: Ints, walk: Walk) -> int:
    """One of `nodes` that has another, of its level or higher, within its cover."""
    for i in range(len(nodes)):
        walk.ignored, record = nodes[i], tree.nodes[nodes[i]]
        lower = tree.radii[record.level + tree.level_zero - 1] if record.cover else -1.0
        nearest_cover(tree, walk, tree.pivots[nodes[i]], lower)
        if walk.gap <= record.cover:
            return int(nodes[i])
    return NONE


def _check_separation(tree: Tree, nodes: Ints) -> None:
    nodes = nodes[(tree.nodes["kind"][nodes] != ANNEX) & (nodes != tree.root)]
    rebuild(tree)
    for start in range(0, len(nodes), 1024):
        if (node := _crowded(tree, nodes[start : start + 1024], Walk(tree))) != NONE:
            raise damage(f"separation: two nodes are too close, at node {node}")


def _check_rows(tree: Tree, rows: IntMatrix, hosts: Ints) -> None:
    records, each = tree.nodes, np.arange(len(rows))
    coords = tree.space.embed(tree.points_of(rows))
    gaps = _gaps(tree, hosts, coords, each)
    _require(gaps <= records["bucket_bound"][hosts], hosts, "a bucket's bound is too small")
    _require(rows[:, 0] >= records["oldest"][hosts], hosts, "a bucket's age is wrong")
    annex = records["kind"][hosts] == ANNEX
    owners = np.where(annex, records["parent"][hosts], hosts)
    reach = _gaps(tree, owners, coords, each) if annex.any() else gaps
    _require(reach <= records["cover"][owners], hosts, "covering: a point is beyond its node")
    own = hosts[(rows[:, 0] == records["arrival"][hosts]) & (gaps == 0)]
    nodes = np.unique(hosts)
    _require(
        np.isin(nodes, own) == (records["kind"][nodes] == LIVE),
        nodes,
        "a node's own point is wrong",
    )


def check(tree: Tree) -> Iterator[tuple[IntMatrix, Ints]]:
    """Raise DamageError at the first fault. Yields all live rows, with their hosts, on the way."""
    nodes = all_nodes(tree)
    _check_nesting_and_covering(tree, nodes)
    _check_weights(tree, nodes)
    _check_bounds(tree, nodes)
    _check_separation(tree, nodes)
    records = tree.nodes[nodes]
    _require((records["kind"] != LIVE) | (records["credited"] > 0), nodes, "a node has no point")
    for rows, hosts in scan(tree, nodes):
        _check_rows(tree, rows, hosts)
        yield rows, hosts
