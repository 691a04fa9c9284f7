"""The part of the tree that a search has opened, and which centers matter where.

An area is a subtree or a single bucket. It lists the centers that could be nearest to one of
its points, and fills that list lazily from its parent's. So the tree is its own index over the
centers, and a center costs nothing in the parts that it is far from.
"""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Layout, Matrix, grown
from ctstore.jit import Struct, callback, helper, inline
from ctstore.jit.stack import Stack, append, take
from ctstore.metric.distance import distance, padded
from ctstore.tree.layout import NONE, Tree

_AREA = np.dtype(
    [
        ("bound", "f8"),
        ("offset", "f8"),  # of its pivot from its parent's
        ("near", "f8"),  # from its pivot to the nearest listed center,
        ("nearest", "i8"),  # which is this one
        ("ceiling", "f8"),  # none of its points is farther than this from the centers
        ("node", "i8"),
        ("parent", "i8"),
        ("is_bucket", "i8"),
        ("start", "i8"),  # of its list in `listed`
        ("size", "i8"),
        ("room", "i8"),
        ("pulled", "i8"),  # entries of the parent's list already looked at
        ("synced", "i8"),  # centers there were when it last looked
        ("opened", "i8"),  # NONE, or what the search keeps for it
    ]
)
_LISTED = np.dtype([("gap", "f8"), ("center", "i4")])
_AREAS = 1 << 13  # to begin with


class Areas(Struct):
    """Area 0 lists every center. The root's subtree is its child."""

    tree: Tree
    centers: Matrix
    areas: Annotated[Array, Layout(_AREA)]
    count: int
    listed: Annotated[Array, Layout(_LISTED)]
    listed_top: int
    ceiling: float
    path: Stack

    def __init__(self, tree: Tree, centers: Matrix, more: int) -> None:
        """Start from `centers`, with room for `more`."""
        self.tree, self.path, self.ceiling = tree, Stack(), np.inf
        room = len(centers) + more
        self.centers = np.empty((room, tree.space.rank))
        self.centers[: len(centers)] = centers
        self.areas, self.listed = (
            np.empty(_AREAS, _AREA),
            np.empty(room + min(256 * room, 1 << 24) + 8 * _AREAS, _LISTED),
        )
        self.listed["gap"][:room], self.listed["center"][:room] = 0.0, np.arange(room)
        self.areas[0] = 0
        top = self.areas[0]
        top["node"], top["ceiling"] = tree.root, np.inf
        top["size"] = top["synced"] = len(centers)
        self.count, self.listed_top = 1, room

    @callback
    def grow_areas(self, room: int) -> None:
        self.areas = grown(self.areas, 2 * room)

    @callback
    def grow_listed(self, room: int) -> None:
        self.listed = grown(self.listed, 2 * room)


@helper
def new_area(areas: Areas, parent: int, node: int, is_bucket: bool) -> int:
    tree, at = areas.tree, areas.count
    if at == len(areas.areas):
        areas.grow_areas(at)
    areas.count += 1
    area, record, above = areas.areas[at], tree.nodes[node], areas.areas[parent].node
    area.node, area.parent, area.opened = node, parent, NONE
    area.is_bucket = is_bucket or record.child == NONE
    area.bound = record.bucket_bound if area.is_bucket else record.bound
    area.offset = (
        0.0 if node == above else distance(tree.space.norm, tree.pivots[node], tree.pivots[above])
    )
    area.near = area.ceiling = np.inf
    area.start = area.size = area.room = area.pulled = area.synced = area.nearest = 0
    return at


@helper
def open_subtree(areas: Areas, at: int) -> None:
    """Add an area for the node's bucket and for each child, unless it is empty."""
    nodes, node = areas.tree.nodes, areas.areas[at].node
    if nodes[node].credited:
        new_area(areas, at, node, True)
    child = nodes[node].child
    while child != NONE:
        if nodes[child].weight:
            new_area(areas, at, child, False)
        child = nodes[child].sibling


@inline
def _extend_list(areas: Areas, at: int, first: int, end: int) -> None:
    """Append entries that lie above the top. A full list moves to the top, with room to grow."""
    area, listed = areas.areas[at], areas.listed
    size = area.size + end - first
    if size > area.room:
        for i in range(area.size):
            listed[areas.listed_top + i] = listed[area.start + i]
        area.start, area.room = areas.listed_top, size + area.size + 2
        areas.listed_top += area.room
    else:
        for i in range(first, end):
            listed[area.start + area.size + i - first] = listed[i]
    area.size = size


@helper
def _pull(areas: Areas, at: int) -> None:
    tree, area = areas.tree, areas.areas[at]
    parent = areas.areas[area.parent]
    first = areas.listed_top + area.size
    end, room = first, first + area.size + parent.size - area.pulled + 2
    if room > len(areas.listed):
        areas.grow_listed(room)
    listed, pivot, norm = areas.listed, tree.pivots[area.node], tree.space.norm
    same_pivot = area.parent > 0 and parent.node == area.node
    ceiling = min(area.ceiling, parent.ceiling, areas.ceiling)
    for i in range(parent.start + area.pulled, parent.start + parent.size):
        gap, center = listed[i].gap, listed[i].center
        reach = area.bound + ceiling
        if gap > padded(reach + area.offset) or area.offset > padded(reach + gap):
            continue
        if not same_pivot:
            gap = distance(norm, areas.centers[center], pivot)
        if gap < area.near:
            area.near, area.nearest = gap, center
            ceiling = min(ceiling, gap if area.bound == 0 else padded(gap + area.bound))
        listed[end].gap, listed[end].center = gap, center
        end += 1
    kept, reach = first, padded(area.bound + ceiling)
    for i in range(first, end):
        listed[kept] = listed[i]
        kept += listed[i].gap <= reach
    _extend_list(areas, at, first, kept)
    area.pulled, area.synced, area.ceiling = parent.size, parent.synced, ceiling


@helper
def sync(areas: Areas, at: int) -> None:
    """Bring an area's list, and its ancestors', up to date with the centers."""
    while areas.areas[at].synced != areas.areas[0].synced:
        append(areas.path, at)
        at = areas.areas[at].parent
    while areas.path.size:
        _pull(areas, take(areas.path))
