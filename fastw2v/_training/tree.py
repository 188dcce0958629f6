"""The tree of hierarchical softmax. Each word carries its path as `point` and `code`."""

from typing import NamedTuple

import numpy as np

from fastw2v._arrays import grown, split_rows
from fastw2v._training._tables import huffman_paths
from fastw2v._types import Array


class Paths(NamedTuple):
    """All paths end to end: word i's runs from starts[i] to starts[i + 1]."""

    starts: Array
    nodes: Array
    codes: Array
    longest: int


def _per_word(starts: Array, nodes: Array, codes: Array) -> tuple[Array, Array]:
    return split_rows(nodes.astype(np.uint32), starts), split_rows(codes, starts)


def build_tree(counts: Array) -> tuple[Array, Array]:
    """Each word's `point` and `code` in a Huffman tree."""
    if not len(counts):
        return np.empty(0, object), np.empty(0, object)
    return _per_word(*huffman_paths(counts))


def has_path(points: Array) -> Array:
    return np.array([point is not None for point in points], bool)


def same(first: tuple[Array, Array], second: tuple[Array, Array]) -> bool:
    """Whether two pairs of points and codes are one tree."""
    if not has_path(first[0]).all():
        return False
    return all(map(np.array_equal, flatten(*first)[:3], flatten(*second)[:3]))


def graft(points: Array, codes: Array, counts: Array, syn1: Array) -> tuple[Array, Array, Array]:
    """Hang the words that have no path under a new root, beside the old tree.

    A rebuilt tree would give every node a new meaning, and so discard all that was learnt.
    Returns the new points, codes and node weights.
    """
    old = has_path(points)
    kept = flatten(points[old], codes[old])
    first = int(kept.nodes.max(initial=-1)) + 1
    starts, nodes, branches = huffman_paths(counts[~old])
    root = first + len(starts) - 2
    points, codes = points.copy(), codes.copy()
    points[old], codes[old] = _below(root, 0, kept.starts, kept.nodes, kept.codes)
    points[~old], codes[~old] = _below(root, 1, starts, nodes + first, branches)
    return points, codes, grown(syn1[:first], max(root + 1, len(points)))


def _below(root: int, side: int, starts: Array, nodes: Array, codes: Array) -> tuple[Array, Array]:
    return _per_word(
        starts + np.arange(len(starts)),
        np.insert(nodes, starts[:-1], root),
        np.insert(codes, starts[:-1], side),
    )


def flatten(points: Array, codes: Array) -> Paths:
    lengths = np.fromiter(map(len, points), np.int64, len(points))
    nodes = np.concatenate(list(points)).astype(np.int32)
    branches = np.concatenate(list(codes)).astype(np.uint8)
    if (
        not np.array_equal(lengths, list(map(len, codes)))
        or not nodes.shape == branches.shape == (lengths.sum(),)
        or nodes.min(initial=0) < 0
        or branches.max(initial=0) > 1
    ):
        raise ValueError("the words' code and point do not form a tree; call create_binary_tree()")
    return Paths(np.concatenate([[0], lengths.cumsum()]), nodes, branches, int(lengths.max()))
