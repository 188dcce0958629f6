"""The tree of hierarchical softmax. Each word carries its path as `point` and `code`."""

import heapq
from dataclasses import dataclass

import numpy as np

from fastw2v._arrays import grown, split_rows
from fastw2v._types import Array
from fastw2v._weights._tables import huffman_paths, paths_from_root


@dataclass(frozen=True, eq=False)
class Paths:
    """All paths end to end: word i's runs from starts[i] to starts[i + 1]."""

    starts: Array
    steps: Array  # twice the node, plus the branch taken
    longest: int
    nodes: int  # one more than the highest


def _per_word(starts: Array, nodes: Array, codes: Array) -> tuple[Array, Array]:
    return split_rows(nodes.astype(np.uint32), starts), split_rows(codes, starts)


def build_tree(counts: Array, fasttext: bool = False) -> tuple[Array, Array]:
    """Each word's `point` and `code` in a Huffman tree."""
    if not len(counts):
        return np.empty(0, object), np.empty(0, object)
    return _per_word(*huffman_paths(counts, fasttext))


class _Subtree(int):
    """Compares by its count alone."""

    node: int


def heap_tree(counts: Array) -> tuple[Array, Array]:
    """The Huffman tree whose ties fall as Python's heap leaves them, which is gensim's."""

    def subtree(count: int, node: int) -> _Subtree:
        (made := _Subtree(count)).node = node
        return made

    heap, words = [subtree(n, word) for word, n in enumerate(counts.tolist())], len(counts)
    heapq.heapify(heap)
    parents, branches = np.zeros(2 * words - 1, np.int64), np.zeros(2 * words - 1, np.uint8)
    for node in range(words, 2 * words - 1):
        first, second = heapq.heappop(heap), heapq.heappop(heap)
        parents[first.node] = parents[second.node] = node
        branches[second.node] = 1
        heapq.heappush(heap, subtree(first + second, node))
    return _per_word(*paths_from_root(parents, branches))


def has_path(points: Array) -> Array:
    return np.array([point is not None for point in points], bool)


def same(first: Paths | None, second: Paths | None) -> bool:
    if first is None or second is None:
        return False
    return np.array_equal(first.starts, second.starts) and np.array_equal(first.steps, second.steps)


def graft(points: Array, codes: Array, counts: Array, syn1: Array) -> tuple[Array, Array, Array]:
    """Give the words that have no path a subtree, and return the new points, codes and weights.

    A rebuilt tree would give every node a new meaning, and so discard all that was learnt. The
    subtree hangs under a new root, beside the old tree. A later one joins the earlier ones while
    they are the lighter side, so that repeated updates do not lengthen every path.
    """
    old = has_path(points)
    first = _joined(points[old], codes[old]).nodes
    starts, nodes, branches = huffman_paths(counts[~old])
    fork = first + len(starts) - 2

    # A node's branch 1 is never the lighter one in a Huffman tree, so a first graft stops at once.
    moved, depth, added = np.flatnonzero(old), 0, counts[~old].sum()
    while len(moved) > 1:
        right = np.array([code[depth] for code in codes[moved]], bool)
        if counts[moved[right]].sum() + added >= counts[moved[~right]].sum() or not right.any():
            break
        moved, depth = moved[right], depth + 1

    points, codes = points.copy(), codes.copy()
    above = [*points[moved[0]][:depth], fork]
    kept = _joined(points[moved], codes[moved])
    points[moved], codes[moved] = _inserted(
        kept.starts, kept.steps >> 1, kept.steps & 1, depth, [fork], 0
    )
    points[~old], codes[~old] = _inserted(starts, nodes + first, branches, 0, above, 1)
    return points, codes, grown(syn1[:first], max(fork + 1, len(points)))


def _inserted(
    starts: Array, nodes: Array, codes: Array, depth: int, more: list[int], branch: int
) -> tuple[Array, Array]:
    """The paths, with `more` nodes put in at `depth`."""
    places = np.repeat(starts[:-1] + depth, len(more))
    return _per_word(
        starts + len(more) * np.arange(len(starts)),
        np.insert(nodes, places, np.resize(more, len(places))),
        np.insert(codes, places, branch).astype(np.uint8),
    )


def flatten(points: Array, codes: Array) -> Paths | None:
    """The paths as the kernel reads them; None unless every word has one."""
    return _joined(points, codes) if len(points) and has_path(points).all() else None


def _joined(points: Array, codes: Array) -> Paths:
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
    starts, steps = np.append(0, lengths.cumsum()), nodes.view(np.uint32) * 2 + branches
    return Paths(starts, steps, int(lengths.max()), int(nodes.max(initial=-1)) + 1)
