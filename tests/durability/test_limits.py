"""The stated limits are the real ones."""

import time

import numpy as np
import pytest

import ctstore
from ctstore import limits


def wide(store, dim):
    store.insert(np.ones((1, dim)))


def named(store, size):
    store.insert([1], "x" * size)


def far(store, coordinate):
    store.insert([[coordinate], [-coordinate]])


def sampled(store, k):
    store.insert([1])
    store.sample(k)


def early(store, seconds):
    store.insert([[1]], times=np.array([time.time() + seconds], "f8").astype("M8[s]"))


@pytest.mark.parametrize(
    ("use", "most", "beyond"),
    [
        (wide, limits.MAX_DIM, limits.MAX_DIM + 1),
        (named, limits.MAX_ID_BYTES, limits.MAX_ID_BYTES + 1),
        (far, limits.MAX_MAGNITUDE, np.nextafter(limits.MAX_MAGNITUDE, np.inf)),
        (sampled, limits.MAX_K, limits.MAX_K + 1),
        (early, limits.MAX_CLOCK_LEAD_SECONDS, limits.MAX_CLOCK_LEAD_SECONDS + 600),
    ],
)
def test_a_limit_can_be_reached_but_not_passed(path, use, most, beyond):
    with ctstore.open(path) as store:
        with pytest.raises((ctstore.DataError, ctstore.UsageError), match=r"most|must|future"):
            use(store, beyond)
        use(store, most)
        assert len(store)
