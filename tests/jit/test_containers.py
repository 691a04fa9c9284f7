"""The kernels' containers against Python's."""

import heapq

import numba
import numpy as np
import pytest

from ctstore.jit import heap, intmap


@numba.njit
def use_map(table, action, key, value):
    if action == 0:
        intmap.put(table, key, value)
    removed = action == 1 and intmap.discard(table, key)
    return removed, intmap.get(table, key)


@numba.njit
def use_heap(queue, action, key, tie, item):
    if action == 0:
        return heap.pop(queue)
    if action == 1:
        heap.replace_top(queue, key, tie, item)
    else:
        heap.push(queue, key, tie, item)
    return queue.entries[0].item


@pytest.mark.parametrize("count", [11, 24, 2000])  # in small maps, probes wrap round the end
@pytest.mark.parametrize("stride", [1, 2**40, 3**31])
def test_intmap_matches_a_dict(count, stride):
    rng, table, model = np.random.default_rng(count), intmap.IntMap(), {}
    keys = rng.choice(10_000, count, replace=False) * stride
    for action, key, value in zip(
        rng.integers(0, 3, 6000).tolist(),
        rng.choice(keys, 6000).tolist(),
        rng.integers(0, 2**31, 6000).tolist(),
        strict=True,
    ):
        if action == 0:
            model[key] = value
        removed = action == 1 and model.pop(key, None) is not None
        assert use_map(table, action, key, value) == (removed, model.get(key, intmap.ABSENT))
        assert table.size == len(model)
    assert sorted(table.keys()) == sorted(model)


def test_intmap_starts_with_the_last_position_of_each_key():
    table = intmap.IntMap(np.array([7, 0, 7, 2**63 - 1]))
    found = [use_map(table, 2, key, 0)[1] for key in (7, 0, 2**63 - 1, 1)]
    assert (found, table.size) == ([2, 1, 3, intmap.ABSENT], 3)


def test_heap_matches_heapq_as_it_grows_and_drains():
    rng, queue, model = np.random.default_rng(0), heap.Heap(room=1), []
    for item, tie in enumerate((rng.permutation(4000) - 2000).tolist()):
        action = int(rng.integers(4)) if model else 2
        key = float(rng.choice([-np.inf, -1, 0, 0.5, 2, np.inf]))
        if action == 0:
            expected = heapq.heappop(model)
        else:
            (heapq.heapreplace if action == 1 else heapq.heappush)(model, (-key, tie, item))
            expected = model[0]
        assert use_heap(queue, action, key, tie, item) == expected[2]
    drained = [use_heap(queue, 0, 0.0, 0, 0) for _ in range(queue.size)]
    assert drained == [item for *_, item in sorted(model)]
