"""A growing list of integers for kernels."""

import numpy as np

from ctstore.arrays import Ints, grown
from ctstore.jit.compiler import inline
from ctstore.jit.struct import Struct, callback


class Stack(Struct):
    items: Ints
    size: int

    def __init__(self) -> None:
        self.items = np.empty(512, np.int64)

    @callback
    def grow_stack(self, room: int) -> None:
        self.items = grown(self.items, 2 * room)

    def take_all(self) -> Ints:
        items, self.size = self.items[: self.size].copy(), 0
        return items


@inline
def append(stack: Stack, item: int) -> None:
    size = stack.size
    if size == len(stack.items):
        stack.grow_stack(size)
    stack.items[size] = item
    stack.size = size + 1


@inline
def take(stack: Stack) -> int:
    stack.size -= 1
    return int(stack.items[stack.size])
