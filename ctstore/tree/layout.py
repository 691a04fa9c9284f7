"""The tree's arrays.

A point is a row of 64-bit words: its arrival number, then its coordinates as given. Every point
lies in one bucket, a node's own point included. A bucket is up to EXTENTS runs of stored rows
and a chain of fresh ones. A deleted row stays in place, listed in `dead`, until it is rewritten.
"""

from typing import Annotated

import numpy as np

from ctstore.arrays import Array, Bytes, Floats, Ints, Layout, Matrix, grown
from ctstore.jit import Struct, callback
from ctstore.jit.intmap import IntMap
from ctstore.jit.stack import Stack
from ctstore.limits import MAX_MAGNITUDE
from ctstore.metric.lanes import WIDTH
from ctstore.metric.space import Space
from ctstore.storage.arena import Arena
from ctstore.storage.pages import Pages

NONE = -1
ROOT_LEVEL = 2**30
EXTENTS = 4

FREE = 0
LIVE = 1
GHOST = 2  # its point is deleted, and it serves as a pivot until it is buried
ANNEX = 3  # no node of the cover tree: a sealed part of its parent's bucket, with its own pivot

NODE = np.dtype(
    [
        ("bucket_bound", "f8"),  # no point of its bucket is farther
        ("bound", "f8"),  # nor of its subtree
        ("cover", "f8"),
        ("weight", "i8"),  # live points in the subtree
        ("arrival", "i8"),  # of its own point
        ("oldest", "i8"),  # no point in the bucket is older
        ("kind", "i4"),
        ("level", "i4"),
        ("parent", "i4"),
        ("child", "i4"),
        ("sibling", "i4"),
        ("previous", "i4"),
        ("place", "i4"),  # in the index: block * WIDTH + lane
        ("head", "i4"),  # of its fresh rows
        ("fresh", "i4"),
        ("rows", "i4"),  # fresh and stored, dead or alive
        ("dead", "i4"),
        ("others", "i4"),  # at least the rows that are not twins
        ("limit", "i4"),  # it splits when `others` passes this
        ("credited", "i4"),  # its bucket's share of the weights
        ("queued", "?"),
        ("widened", "?"),  # its ancestors have yet to hear of its bucket's bound
        ("starts", "i8", (EXTENTS,)),
        ("sizes", "i4", (EXTENTS,)),  # 0 for an unused extent
    ],
    align=True,
)

BLOCK = np.dtype(  # of the index
    [
        ("cover", "f8", (WIDTH,)),
        ("member", "i4", (WIDTH,)),
        ("count", "i8"),
        ("place", "i8"),
        ("is_leaf", "i8"),
    ]
)


def level_radii(alpha: float, beta: float) -> tuple[Floats, int]:
    """β·α^ℓ for every level that a distance can need, after a 0; and the index of level 0."""
    with np.errstate(over="ignore", under="ignore"):
        steps = np.full(int(1010 / np.log(alpha)), alpha)
        up = np.multiply.accumulate(np.r_[beta, steps])
        down = np.divide.accumulate(np.r_[beta, steps])
    radii = np.unique(np.r_[0.0, down, up[up < MAX_MAGNITUDE * 1e20]])
    return radii, int(np.searchsorted(radii, beta))


class Tree(Struct):
    space: Space
    arena: Arena
    single: bool  # coordinates are float32
    radii: Floats
    level_zero: int
    leaf_size: int
    largest_limit: int
    twin_run: int  # twins are sealed off in runs of this many

    nodes: Annotated[Array, Layout(NODE)]
    pivots: Matrix
    node_top: int
    free_node: int
    root: int
    blocks: Annotated[Array, Layout(BLOCK)]
    lows: Annotated[Array, Layout(np.float64, 3)]
    highs: Annotated[Array, Layout(np.float64, 3)]
    block_top: int
    scratch: Ints
    entered: int  # nodes added to the index since it was built
    top_block: int  # NONE until the index is needed

    dead: IntMap
    suspects: Bytes  # a bit by arrival number, wrapping round, which spares most looks at `dead`
    queue: Stack  # nodes whose buckets have changed
    moves: Stack  # pairs of arrival number and new host, for the owner's index
    churn: int  # nodes made or buried since the bounds were last recomputed
    random: int

    def __init__(
        self,
        space: Space,
        dtype: str,
        alpha: float,
        beta: float,
        leaf_size: int,
        budget: int = 0,
        pages: Pages | None = None,
    ) -> None:
        self.space, self.dtype, self.single = space, np.dtype(dtype), dtype == "float32"
        self.alpha, self.beta, self.leaf_size = alpha, beta, leaf_size
        self.radii, self.level_zero = level_radii(alpha, beta)
        self.width = 1 + -(-space.dim * self.dtype.itemsize // 8)
        self.largest_limit = max(2 * leaf_size, min(16 * leaf_size, (1 << 18) // self.width))
        self.twin_run = max(2 * leaf_size, 16)
        self.arena = Arena(self.width, budget, self.largest_limit + 2 * self.twin_run, pages)
        self.nodes, self.pivots = np.zeros(0, NODE), np.zeros((0, space.rank))
        self.blocks = np.zeros(0, BLOCK)
        self.lows = self.highs = np.zeros((0, space.rank, WIDTH))
        self.scratch = np.empty(WIDTH, np.int64)
        self.root = self.free_node = self.top_block = NONE
        self.dead, self.queue, self.moves = IntMap(), Stack(), Stack()
        self.suspects = np.zeros(1 << (budget // 256).bit_length(), np.uint8)

    def __len__(self) -> int:
        return 0 if self.root == NONE else int(self.nodes["weight"][self.root])

    @callback
    def grow_nodes(self, count: int) -> None:
        self.nodes, self.pivots = grown(self.nodes, count + 16), grown(self.pivots, count + 16)

    @callback
    def grow_blocks(self, count: int) -> None:
        self.blocks = grown(self.blocks, count + 1)
        self.lows, self.highs = grown(self.lows, count + 1), grown(self.highs, count + 1)

    def pack(self, arrivals: Array, points: Array) -> Array:
        rows = np.empty((len(points), self.width), np.int64)
        rows[:, 0], rows[:, -1] = arrivals, 0
        self.points_of(rows)[:] = points
        return rows

    def points_of(self, rows: Array) -> Array:
        """A view of the coordinates in `rows`."""
        return rows[:, 1:].view(self.dtype)[:, : self.space.dim]
