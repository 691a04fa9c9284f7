import numpy as np
import pytest

from ctstore import nets
from tests.nets.shapes import Case, every_case


@every_case
@pytest.mark.parametrize("b", [11, 6])
def test_is_a_net_tree(metric, shape, b):
    case = Case(metric, shape, 300)
    tree = nets.NetTree(case.points, metric=metric, base=b)
    assert np.array_equal(tree.permutation.indices, case.greedy()[0])
    assert tree.parents[0] == -1 and sorted(tree.members(0)) == list(range(case.n))
    for node, (row, level) in enumerate(zip(tree.representatives, tree.levels, strict=True)):
        members, children = tree.members(node), tree.children(node)
        assert np.array_equal(children, np.flatnonzero(tree.parents == node))
        if level == -np.inf:
            assert not len(children) and (tree.leaves[members] == node).all()
        else:
            assert len(children) >= 2 and row in tree.representatives[children]
            assert (tree.levels[children] < level).all()
            assert sorted(members) == sorted(np.concatenate([tree.members(c) for c in children]))
        assert case.true[row, members].max() <= 2 * b / (b - 1) * b**level
        if node:
            packing = (b - 5) / (2 * (b - 1)) * b ** (tree.levels[tree.parents[node]] - 1)
            assert set(np.flatnonzero(case.true[row] <= packing)) <= set(members)


@every_case
def test_each_level_is_a_net(metric, shape):
    case = Case(metric, shape, 200)
    tree = nets.NetTree(case.points, metric=metric)
    above = np.append(np.inf, tree.levels[tree.parents[1:]])
    levels = np.unique(tree.levels[np.isfinite(tree.levels)])
    for level in {0, *levels, *(levels + 1), *(levels - 1)}:
        net, scale = tree.net(level), 11.0 ** (level - 1)
        crossing = (tree.levels < level) & (level <= above)
        assert sorted(net) == sorted(tree.representatives[crossing])
        assert (case.true[np.ix_(net, net)][~np.eye(len(net), dtype=bool)] > scale).all()
        assert case.true[net].min(axis=0).max() <= scale
