"""Exact farthest-first search.

A max-heap holds unopened areas by their ceilings and opened buckets by their farthest points.
An entry is brought up to date only when it reaches the top, and within a bucket a point only
while it could be the farthest.
"""

import math
from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Flags, Floats, Ints, Layout, Matrix, grown
from ctstore.jit import Struct, callback, helper, inline, kernel
from ctstore.jit.heap import Heap, outranks, pop, push, replace_top
from ctstore.jit.intmap import ABSENT, IntMap, get
from ctstore.jit.memory import prefetch
from ctstore.metric.distance import L2, distance, padded
from ctstore.metric.lanes import UNSURE, WIDTH, lower_lanes
from ctstore.metric.space import AS_GIVEN
from ctstore.source import Found
from ctstore.tree.areas import Areas, new_area, open_subtree, sync
from ctstore.tree.buckets import Reader, coords_of, gap_to_row, list_bucket
from ctstore.tree.layout import NONE, Tree

_BUCKET = np.dtype(
    [
        ("first", "i8"),  # of its points
        ("count", "i8"),
        ("best", "i8"),  # the farthest, or NONE while that is unknown
        ("evictions", "i8"),  # the arena's, when the spots were listed
    ]
)
_POINT = np.dtype([("gap", "f8"), ("seen", "i4"), ("spot", "i4")])

_GONE = -1.0  # the gap of a point that was taken
_UNSURE = -1  # the tie of a heap entry that is only a bound, so that it is opened first
_MARGIN = 0.8  # points this near the floor are about to matter, so they join the groups
_WIDEST = 24  # wider points are not worth laying side by side
_PICKS_A_CALL = 1 << 16


class Search(Struct):
    areas: Areas
    heap: Heap
    reader: Reader
    taken: IntMap
    within: Flags  # empty for the whole tree
    buckets: Annotated[Array, Layout(_BUCKET)]
    bucket_count: int
    points: Annotated[Array, Layout(_POINT)]
    point_count: int
    lanes: Matrix  # the coordinates of points that are shown the centers together
    least: Floats
    floor: float  # some point is known to be this far

    def __init__(self, tree: Tree, centers: Matrix, taken: Ints, more: int) -> None:
        self.areas, self.heap, self.reader = Areas(tree, centers, more), Heap(4096), Reader(tree)
        self.taken, self.within = IntMap(taken), np.empty(0, np.bool_)
        self.buckets, self.points = (
            np.empty(1024, _BUCKET),
            np.empty(min(len(tree), 1 << 22), _POINT),
        )
        self.least = np.empty(WIDTH)
        self.lanes = grown(np.empty((0, WIDTH)), tree.space.rank * (tree.space.rank <= _WIDEST))

    @callback
    def grow_search(self, points: int) -> None:
        self.buckets = grown(self.buckets, self.bucket_count + 1)
        self.points = grown(self.points, points)


def farthest_points(
    tree: Tree,
    centers: Matrix,
    taken: Ints,
    count: int,
    radius: float,
    as_centers: bool,
    within: Flags | None = None,
) -> Found:
    """The points farthest from `centers` (at least one), in turn, while beyond `radius`.

    `within` confines the search to the buckets of the nodes that it flags.
    """
    count = min(count, len(tree))
    search = Search(tree, centers, taken, count if as_centers else 0)
    if within is not None:
        search.within = within
    keys, gaps = np.empty(count, np.int64), np.empty(count)
    coords = np.empty((count, tree.space.rank))
    done, step = 0, max(_PICKS_A_CALL // tree.width, 16)
    while done < count:
        part = slice(done, done + step)
        found = _pick(search, keys[part], coords[part], gaps[part], radius, as_centers)
        done += found
        if found < step:
            break
    return Found(keys[:done], coords[:done], gaps[:done])


@helper
def _find_spots(search: Search, at: int) -> None:
    """Make sure that an opened bucket's rows are in the cache, and that its points know where."""
    tree, area = search.areas.tree, search.areas.areas[at]
    bucket, spots = search.buckets[area.opened], search.reader.spots
    if bucket.evictions != tree.arena.evictions:
        list_bucket(tree, area.node, spots)
        for i in range(spots.size):
            search.points[bucket.first + i].spot = spots.items[i]
        bucket.evictions = tree.arena.evictions


@helper
def _open_bucket(search: Search, at: int) -> None:
    tree, area = search.areas.tree, search.areas.areas[at]
    first, count = search.point_count, tree.nodes[area.node].credited
    if first + count > len(search.points) or search.bucket_count == len(search.buckets):
        search.grow_search(first + count)
    area.opened = search.bucket_count
    search.bucket_count += 1
    search.point_count += count
    bucket = search.buckets[area.opened]
    bucket.first, bucket.count, bucket.best, bucket.evictions = first, count, NONE, NONE
    _find_spots(search, at)
    for i in range(first, first + min(count, 256)):
        prefetch(tree.arena.rows[search.points[i].spot])
    center = search.areas.centers[area.nearest]
    # Rows that need embedding would need it again for their group, so they start at the ceiling.
    unmeasured = len(search.lanes) > 0 and tree.space.embedding != AS_GIVEN
    for i in range(first, first + count):
        point = search.points[i]
        row = tree.arena.rows[point.spot]
        point.gap = area.ceiling if unmeasured else gap_to_row(tree, center, row, search.reader)
        point.seen = 0
        if search.taken.size and get(search.taken, row[0]) != ABSENT:
            point.gap = _GONE


@helper
def _update(search: Search, at: int, i: int, floor: float) -> None:
    """Show a point its bucket's new centers, until it has seen all or is nearer than `floor`."""
    areas, point = search.areas, search.points[i]
    tree, area = areas.tree, areas.areas[at]
    coords = coords_of(tree, tree.arena.rows[point.spot], search.reader)
    gap, seen = point.gap, np.int64(point.seen)
    while seen < area.size and gap >= floor and gap > 0:
        entry = areas.listed[area.start + seen]
        if entry.gap <= padded(area.bound + gap):
            gap = min(gap, distance(tree.space.norm, areas.centers[entry.center], coords))
        seen += 1
    point.gap, point.seen = gap, seen


@helper
def _update_group(search: Search, at: int, group: Ints) -> None:
    """`_update` for several points at once, to the end of the list."""
    areas, points, lanes, least = search.areas, search.points, search.lanes, search.least
    tree, area, norm = areas.tree, areas.areas[at], areas.tree.space.norm
    seen, farthest = area.size, 0.0
    for lane in range(len(group)):
        point = points[group[lane]]
        seen, farthest = min(seen, point.seen), max(farthest, point.gap)
        coords = coords_of(tree, tree.arena.rows[point.spot], search.reader)
        for j in range(len(coords)):
            lanes[j, lane] = coords[j]
    for lane in range(WIDTH):
        least[lane] = np.inf
    reach = padded(area.bound + farthest)
    for i in range(area.start + seen, area.start + area.size):
        if areas.listed[i].gap <= reach:
            lower_lanes(norm, lanes, areas.centers[areas.listed[i].center], least)
    for lane in range(len(group)):
        point, gap = (
            points[group[lane]],
            math.sqrt(least[lane]) if norm == L2 else least[lane],
        )
        if gap < UNSURE:
            _update(search, at, group[lane], 0.0)
        else:
            point.gap, point.seen = min(point.gap, gap), area.size


@helper
def _update_in_groups(search: Search, at: int, floor: float) -> None:
    area, points, chosen = search.areas.areas[at], search.points, search.reader.spots
    bucket, rows = search.buckets[area.opened], search.areas.tree.arena.rows
    count, items = 0, chosen.items  # it has held this bucket's spots, so it has the room
    for i in range(bucket.first, bucket.first + bucket.count):
        items[count] = i
        count += (points[i].gap >= floor) & (points[i].seen < area.size)
    for i in range(min(count, 256)):
        prefetch(rows[points[items[i]].spot])
    for start in range(0, count, WIDTH):
        _update_group(search, at, items[start : min(start + WIDTH, count)])


@inline
def _arrival(search: Search, i: int) -> int:
    return int(search.areas.tree.arena.rows[search.points[i].spot, 0])


@helper
def _rank_bucket(search: Search, at: int) -> None:
    """Re-key the top entry, an opened bucket, by its farthest point or a bound under the floor."""
    area, points = search.areas.areas[at], search.points
    bucket = search.buckets[area.opened]
    floor = search.floor
    if len(search.lanes):
        _update_in_groups(search, at, floor * _MARGIN)
    best, tie, rest = NONE, _UNSURE, _GONE
    for i in range(bucket.first, bucket.first + bucket.count):
        if points[i].gap >= floor:
            if points[i].seen < area.size:
                _update(search, at, i, floor)
            gap = points[i].gap
            if gap >= floor and (best == NONE or outranks(gap, _arrival(search, i), floor, tie)):
                floor, best, tie = gap, i, _arrival(search, i)
        rest = max(rest, points[i].gap)
    bucket.best, area.ceiling = best, max(rest, 0.0)
    if best != NONE:
        search.floor = floor
    if rest == _GONE:
        pop(search.heap)
    else:
        replace_top(search.heap, rest, tie, at)


@helper
def _top_is_farthest(search: Search, at: int) -> bool:
    bucket = search.buckets[search.areas.areas[at].opened]
    _find_spots(search, at)
    if bucket.best != NONE:
        gap = search.points[bucket.best].gap
        _update(search, at, bucket.best, gap)
        if search.points[bucket.best].gap == gap:
            return True
    _rank_bucket(search, at)
    return False


@inline
def _tie_of(search: Search, at: int) -> int:
    area = search.areas.areas[at]
    return search.areas.tree.nodes[area.node].oldest if area.is_bucket else _UNSURE


@helper
def find_farthest(search: Search, radius: float) -> int:
    """The bucket area whose best point is the farthest of all, if that is beyond `radius`."""
    areas, heap = search.areas, search.heap
    search.floor = 0.0
    while heap.size and heap.entries[0].key > radius:
        at, key = heap.entries[0].item, heap.entries[0].key
        sync(areas, at)
        area = areas.areas[at]
        if area.opened != NONE:
            if _top_is_farthest(search, at):
                return int(at)
        elif area.ceiling < key:
            replace_top(heap, area.ceiling, _tie_of(search, at), at)
        elif area.is_bucket and len(search.within) and not search.within[area.node]:
            pop(heap)
        elif area.is_bucket:
            _open_bucket(search, at)
        else:
            pop(heap)
            first = areas.count
            open_subtree(areas, at)
            for part in range(first, areas.count):
                sync(areas, part)
                push(heap, areas.areas[part].ceiling, _tie_of(search, part), part)
    return NONE


@inline
def begin(search: Search) -> None:
    """Queue the whole tree, unless the search is under way."""
    areas = search.areas
    if areas.count == 1:
        push(search.heap, np.inf, _UNSURE, new_area(areas, 0, areas.tree.root, False))


@inline
def best_of(search: Search, at: int) -> tuple[int, float]:
    """The key and gap of the point in the area that `find_farthest` gave."""
    best = search.buckets[search.areas.areas[at].opened].best
    return _arrival(search, best), search.points[best].gap


@inline
def add_center(search: Search, coords: Floats) -> None:
    top = search.areas.areas[0]
    for j in range(len(coords)):
        search.areas.centers[top.size, j] = coords[j]
    top.size = top.synced = top.size + 1


@inline
def take_best(search: Search, at: int, coords: Floats, as_center: bool) -> None:
    """Take that point out of the search, and leave its coordinates in `coords`."""
    areas, tree = search.areas, search.areas.tree
    bucket = search.buckets[areas.areas[at].opened]
    point = search.points[bucket.best]
    found = coords_of(tree, tree.arena.rows[point.spot], search.reader)
    for j in range(len(found)):
        coords[j] = found[j]
    if as_center and point.gap > 0:
        add_center(search, coords)
    areas.ceiling, point.gap, bucket.best = point.gap, _GONE, NONE


@kernel
def _pick(
    search: Search, keys: Ints, coords: Matrix, gaps: Floats, radius: float, as_centers: bool
) -> int:
    begin(search)
    for i in range(len(keys)):
        at = find_farthest(search, radius)
        if at == NONE:
            return i
        keys[i], gaps[i] = best_of(search, at)
        take_best(search, at, coords[i], as_centers)
    return len(keys)
