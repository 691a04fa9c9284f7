"""`check` names each broken invariant.

Each fault is made in a writer's memory and then checkpointed, so every page's checksum holds.
"""

import shutil

import numpy as np
import pytest

import ctstore
from ctstore.engine import checkpoint
from ctstore.jit.intmap import IntMap
from ctstore.tree.layout import ANNEX, FREE, GHOST, LIVE, NONE, ROOT_LEVEL

COUNT = 400


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A store with every index, and with enough copies of one point to have annexes."""
    path = tmp_path_factory.mktemp("sound")
    points = np.random.default_rng(0).uniform(0, 100, (COUNT, 2))
    points[300:] = points[299]
    with ctstore.open(path, leaf_size=4, max_age=10**6) as store:
        store.insert(points, [f"p{i}" for i in range(COUNT)], times=np.arange(COUNT))
        store.check()
    return path


@pytest.fixture
def store(sound, tmp_path):
    with ctstore.open(shutil.copytree(sound, tmp_path / "copy")) as store:
        yield store


def leaf_number(state):
    """A childless node, not just under the root, that holds more than its own point."""
    nodes = state.tree.nodes[: state.tree.node_top]
    fits = (nodes["kind"] == LIVE) & (nodes["child"] == NONE) & (nodes["bucket_bound"] > 0)
    return np.flatnonzero(fits & (nodes["parent"] != state.tree.root))[0]


def leaf(state):
    return state.tree.nodes[leaf_number(state)]


def root(state):
    return state.tree.nodes[state.tree.root]


def parent(state):
    return state.tree.nodes[leaf(state)["parent"]]


def setting(node, field, value):
    """`value` may be a function of the state."""

    def spoil(state):
        node(state)[field] = value(state) if callable(value) else value

    return spoil


def first_annex(state):
    return np.flatnonzero(state.tree.nodes["kind"] == ANNEX)[0]


def loosen_bounds(state):
    state.tree.nodes["bound"] = 1e9


def crowd(state):
    """Put a node on its parent's very point."""
    loosen_bounds(state)
    state.tree.pivots[leaf_number(state)] = state.tree.pivots[leaf(state)["parent"]]


def stray_annex(state):
    """Hand a part of one node's bucket to a node that does not cover it."""
    loosen_bounds(state)
    nodes, annex = state.tree.nodes, first_annex(state)
    other = leaf_number(state)
    add_weight(state, nodes[nodes[annex]["parent"]], -nodes[annex]["weight"])
    add_weight(state, nodes[other], nodes[annex]["weight"])
    nodes[annex]["parent"] = other


def add_weight(state, node, weight):
    node["weight"] += weight
    if node["parent"] != NONE:
        add_weight(state, state.tree.nodes[node["parent"]], weight)


def empty_leaf(state):
    node = leaf(state)
    add_weight(state, node, -node["weight"])
    node["rows"] = node["credited"] = node["sizes"] = 0


def list_as_dead(state):
    """List as deleted a row that does not exist."""
    state.tree.dead = IntMap(np.array([COUNT]))


def miscount_dead(state):
    """Charge that row to a bucket too, so that the totals agree."""
    list_as_dead(state)
    add_weight(state, leaf(state), -1)
    leaf(state)["dead"] = 1
    leaf(state)["credited"] -= 1


def putting(table, *row):
    return lambda state: state.ledger.tables[table].put(np.array([row]))


def dropping(table):
    def spoil(state):
        index = state.ledger.tables[table]
        index.delete(next(index.scan())[:1, : index.keys])

    return spoil


def rehost(state):
    arrival, host = next(state.ledger.hosts.scan())[0]
    putting("hosts", arrival, host + 1)(state)


def rehash(state):
    label = next(state.ledger.labels.scan())[0]
    putting("labels", *(label ^ [0, 0, 1, 0]))(state)


def lose_texts(state):
    state.ledger.texts.groups["first"] += 1


def lose_page(state):
    state.ledger.by_time.numbers[0] = 10**9


def forget_numbers(state):
    state.facts.offered -= 1


def miscount(state):
    state.count += 1


def skip_the_log(state):
    state.version += 1


STORED = [
    ("the root is not the top level", setting(root, "level", 50)),
    ("the root is not the top level", setting(leaf, "level", ROOT_LEVEL)),
    ("a parent is no node", setting(leaf, "parent", first_annex)),
    ("a parent is too low", setting(leaf, "level", lambda state: parent(state)["level"])),
    ("a node is too far from its parent", setting(leaf, "level", -100)),
    ("a weight is wrong", setting(leaf, "weight", 99)),
    ("a count is wrong", setting(leaf, "sizes", [1, 0, 0, 0])),
    ("a bound is too small", setting(root, "bound", 1)),
    ("a bound is too small", setting(leaf, "bound", 0)),
    ("two nodes are too close", crowd),
    ("a node has no point", empty_leaf),
    ("a bucket's bound is too small", setting(leaf, "bucket_bound", 0)),
    ("a bucket's age is wrong", setting(leaf, "oldest", COUNT)),
    ("a point is beyond its node", stray_annex),
    ("a node's own point is wrong", setting(leaf, "arrival", COUNT)),
    ("a node's own point is wrong", setting(leaf, "kind", GHOST)),
    ("index of buckets", rehost),
    ("index of buckets", dropping("hosts")),
    ("index of labels", putting("labels", COUNT, 0, 7, 0)),
    ("missing from an index", dropping("labels")),
    ("index of ids", putting("by_id", 0, 7, 0)),
    ("index of ids", dropping("by_id")),
    ("index of times", putting("by_time", 5, 0, 0)),
    ("index of times", dropping("by_time")),
    ("an id does not match its hash", rehash),
    ("text is missing", lose_texts),
    ("number has not been given out", forget_numbers),
    ("page 1000000000 .* is missing", lose_page),
    ("a node has no parent", setting(leaf, "parent", NONE)),
    ("a parent is no node", setting(parent, "kind", FREE)),
    ("the list of deleted rows is wrong", list_as_dead),
    ("a bucket's count is wrong", miscount_dead),
]
# Loading works these out afresh, so only an open handle can have them wrong.
DERIVED = [
    ("a cover does not match its level", setting(leaf, "cover", 1e9)),
    ("a count is wrong", setting(leaf, "credited", 99)),
    ("holds 400 points, not 401", miscount),
    ("does not hold the commits", skip_the_log),
]


def faults(cases):
    return pytest.mark.parametrize(("message", "spoil"), cases, ids=[case[0] for case in cases])


@faults(STORED)
def test_a_fault_on_disk_is_named(store, message, spoil):
    with store._state() as state:
        spoil(state)
        checkpoint.save(state).close()
    reader = ctstore.open(store.path, readonly=True)
    with reader, pytest.raises(ctstore.DamageError, match=message):
        reader.check()


@faults(DERIVED)
def test_a_fault_in_memory_is_named(store, message, spoil):
    with store._state() as state:
        spoil(state)
    with pytest.raises(ctstore.DamageError, match=message):
        store.check()
