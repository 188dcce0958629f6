import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastw2v._training import tree
from fastw2v._training._tables import alias_table

COUNTS = st.lists(st.integers(0, 10**9), min_size=1, max_size=60).map(np.array)


def assert_is_one_tree(points, codes):
    """Each inner node has one place and two children, and each word is a leaf of its own."""
    place_of = {}
    for point, code in zip(points, codes, strict=True):
        for depth, node in enumerate(point):
            assert place_of.setdefault(node, tuple(code[:depth])) == tuple(code[:depth])
    leaves = {tuple(code) for code in codes}
    assert len(set(place_of.values())) == len(place_of) == len(leaves) - 1 == len(codes) - 1
    assert not leaves & set(place_of.values())


@given(COUNTS)
def test_a_fresh_tree_is_optimal(counts):
    points, codes = tree.build_tree(counts)
    assert_is_one_tree(points, codes)
    heap, cheapest = sorted(counts.tolist()), 0
    while len(heap) > 1:
        joined = heapq.heappop(heap) + heapq.heappop(heap)
        heapq.heappush(heap, joined)
        cheapest += joined
    assert counts @ [len(code) for code in codes] == cheapest


@given(COUNTS, COUNTS)
def test_grafting_keeps_old_paths_and_weights(old, new):
    points, codes = tree.build_tree(old)
    absent, weights = np.full(len(new), None), np.ones((len(old), 2), np.float32)
    longer = np.append(points, absent), np.append(codes, absent), np.append(old, new)
    new_points, new_codes, new_weights = tree.graft(*longer, weights)
    assert_is_one_tree(new_points, new_codes)
    for row in range(len(old)):
        assert new_points[row][1:].tolist() == points[row].tolist()
        assert new_codes[row][1:].tolist() == codes[row].tolist()
    assert new_weights[:, 0].tolist() == [1] * (len(old) - 1) + [0] * (len(new) + 1)


@given(COUNTS.filter(np.any))
def test_the_alias_table_gives_each_word_its_share(counts):
    threshold, alias = alias_table(counts.astype(float)).T
    stays = threshold / 2**32
    shares = (stays + np.bincount(alias, 1 - stays, len(counts))) / len(counts)
    np.testing.assert_allclose(shares, counts / counts.sum(), atol=1e-9)
    assert not shares[counts == 0].any()
