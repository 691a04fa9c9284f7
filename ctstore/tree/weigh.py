"""Counts the points nearest to each center, a whole subtree at a time where it can."""

import numpy as np

from ctstore.arrays import Ints, Matrix
from ctstore.jit import helper, kernel
from ctstore.metric.distance import distance, padded
from ctstore.tree.areas import Areas, new_area, open_subtree, sync
from ctstore.tree.buckets import Reader, coords_of, list_bucket
from ctstore.tree.layout import NONE, Tree

_WORK_A_CALL = 1 << 27  # coordinates compared between returns to Python


def weigh(tree: Tree, centers: Matrix, slack: float, cap: int) -> Ints:
    weights = np.zeros(len(centers), np.int64)
    if len(tree) and len(centers):
        areas, reader = Areas(tree, centers, 0), Reader(tree)
        while _weigh(areas, reader, weights, slack, cap):
            pass
    return np.minimum(weights, cap)


@helper
def _all_capped(areas: Areas, at: int, weights: Ints, cap: int) -> bool:
    area = areas.areas[at]
    for i in range(area.start, area.start + area.size):
        if weights[areas.listed[i].center] < cap:
            return False
    return True


@helper
def _weigh_bucket(areas: Areas, at: int, reader: Reader, weights: Ints, slack: float) -> None:
    tree, area, norm = areas.tree, areas.areas[at], areas.tree.space.norm
    list_bucket(tree, area.node, reader.spots)
    for i in range(reader.spots.size):
        coords = coords_of(tree, tree.arena.rows[reader.spots.items[i]], reader)
        nearest, best = area.nearest, distance(norm, areas.centers[area.nearest], coords)
        if best >= slack:
            offset = distance(norm, tree.pivots[area.node], coords)
            for j in range(area.start, area.start + area.size):
                center = areas.listed[j].center
                if areas.listed[j].gap <= padded(offset + best) and center != area.nearest:
                    gap = distance(norm, areas.centers[center], coords)
                    if gap < best or (gap == best and center < nearest):
                        nearest, best = center, gap
                        if best < slack:
                            break
        weights[nearest] += 1


@kernel
def _weigh(areas: Areas, reader: Reader, weights: Ints, slack: float, cap: int) -> bool:
    """Go depth first, with the areas as the stack. Say whether there is more to do."""
    tree, work = areas.tree, 0
    if areas.count == 1:
        new_area(areas, 0, tree.root, False)
    while areas.count > 1 and work < _WORK_A_CALL:
        at = areas.count - 1
        area = areas.areas[at]
        if area.opened == NONE:
            parent = areas.areas[area.parent]
            areas.listed_top = parent.start + parent.size
            sync(areas, at)
            node = tree.nodes[area.node]
            if area.size == 1 or padded(area.near + area.bound) <= slack:
                weights[area.nearest] += node.credited if area.is_bucket else node.weight
            elif _all_capped(areas, at, weights, cap):
                pass
            elif area.is_bucket:
                _weigh_bucket(areas, at, reader, weights, slack)
                work += node.credited * area.size * tree.space.rank
            else:
                area.opened = at
                open_subtree(areas, at)
                continue
        areas.count -= 1
    return areas.count > 1
