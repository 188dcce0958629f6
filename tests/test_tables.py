import heapq

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastw2v._weights import tree
from fastw2v._weights._tables import alias_table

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


def grafted(points, codes, counts, weights):
    absent = np.full(len(counts) - len(points), None)
    return tree.graft(np.append(points, absent), np.append(codes, absent), counts, weights)


@given(COUNTS, st.lists(COUNTS, min_size=1, max_size=4))
def test_grafting_keeps_old_paths_and_weights(counts, updates):
    points, codes = tree.build_tree(counts)
    for number, new in enumerate(updates):
        old, counts = len(counts), np.append(counts, new)
        new_points, new_codes, weights = grafted(points, codes, counts, np.ones((old, 2), "f"))
        assert_is_one_tree(new_points, new_codes)
        for row in range(old):
            learnt = new_points[row] < old - 1
            assert new_points[row][learnt].tolist() == points[row].tolist()
            assert new_codes[row][learnt].tolist() == codes[row].tolist()
            assert number or learnt.tolist() == [False] + [True] * len(points[row])
        assert weights[:, 0].tolist() == [1] * (old - 1) + [0] * (len(new) + 1)
        points, codes = new_points, new_codes


def test_many_grafts_keep_the_paths_short():
    counts = np.full(20, 1000)
    (points, codes), weights = tree.build_tree(counts), np.zeros((20, 1), "f")
    for _ in range(300):
        counts = np.append(counts, 5)
        points, codes, weights = grafted(points, codes, counts, weights)
    assert_is_one_tree(points, codes)
    assert max(map(len, codes)) < 25


@given(COUNTS.filter(np.any))
def test_the_alias_table_gives_each_word_its_share(counts):
    threshold, alias = alias_table(counts.astype(float)).T
    stays = threshold / 2**32
    shares = (stays + np.bincount(alias, 1 - stays, len(counts))) / len(counts)
    np.testing.assert_allclose(shares, counts / counts.sum(), atol=1e-9)
    assert not shares[counts == 0].any()
