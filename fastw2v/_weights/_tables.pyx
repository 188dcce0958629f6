# Tables that are built one element after another, which NumPy cannot do quickly.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

import numpy as np


def alias_table(weights):
    """Walker's alias table for drawing by `weights`, by Vose's method.

    Column i yields i if 32 random bits fall below table[i, 0], and else table[i, 1].
    """
    scaled = weights * (len(weights) / weights.sum())
    table = np.zeros((len(weights), 2), np.uint32)
    table[:, 1] = np.arange(len(weights))
    cdef double[::1] mass = scaled
    cdef uint32_t[:, ::1] columns = table
    # Underfull columns come first in `order`. One that gives away too much joins them.
    cdef int64_t[::1] order = np.argsort(~(scaled < 1), kind="stable").astype(np.int64)
    cdef Py_ssize_t small, large, taken = 0, split = np.count_nonzero(scaled < 1)
    while taken < split < order.shape[0]:
        small, large = order[taken], order[split]
        columns[small, 0], columns[small, 1] = <uint32_t>(max(mass[small], 0) * 2.0 ** 32), large
        mass[large] -= 1 - mass[small]
        taken += 1
        split += mass[large] < 1
    return table


def huffman_paths(counts, bint fasttext=False):
    """Each word's path from the root of an optimal tree, whose inner nodes count up to the root.

    Returns where each path starts, and the inner nodes and the branches of all paths. With
    `fasttext`, ties and branches go as in fastText, whose files hold the weights but not the tree.
    """
    cdef Py_ssize_t words = len(counts), root = 2 * words - 2
    if words < 1:
        raise ValueError("a tree needs at least one word")
    if fasttext:
        counts = np.maximum(counts, 1.0)  # its ties would make a chain of unseen words
    order = np.argsort(-counts, kind="stable")[::-1] if fasttext else counts.argsort(kind="stable")
    cdef int64_t[::1] leaves = order.astype(np.int64)
    cdef double[::1] weight = np.concatenate([counts, np.zeros(words)])
    cdef int64_t[::1] parent = np.zeros(root + 1, np.int64)
    cdef uint8_t[::1] branch = np.zeros(root + 1, np.uint8)

    # Inner nodes are made in order of weight, so two queues replace a heap.
    cdef Py_ssize_t node, child, side, leaf = 0, inner = words
    for node in range(words, root + 1):
        for side in range(2):
            if leaf < words and (
                inner == node
                or weight[leaves[leaf]] < weight[inner]
                or (weight[leaves[leaf]] == weight[inner] and not fasttext)
            ):
                child, leaf = leaves[leaf], leaf + 1
            else:
                child, inner = inner, inner + 1
            parent[child], branch[child] = node, side ^ fasttext
            weight[node] += weight[child]
    return paths_from_root(parent, branch)


def paths_from_root(const int64_t[::1] parent, const uint8_t[::1] branch):
    """`huffman_paths` for a tree that lists its words, then each inner node after its children."""
    cdef Py_ssize_t node, leaf, child, root = parent.shape[0] - 1, words = root // 2 + 1
    cdef int64_t[::1] depth = np.zeros(root + 1, np.int64)
    for node in range(root - 1, -1, -1):
        depth[node] = depth[parent[node]] + 1

    starts = np.concatenate([[0], np.cumsum(depth[:words])]).astype(np.int64)
    nodes, codes = np.empty(starts[words], np.int32), np.empty(starts[words], np.uint8)
    cdef int64_t[::1] start_view = starts
    cdef int32_t[::1] node_view = nodes
    cdef uint8_t[::1] code_view = codes
    cdef Py_ssize_t at
    for leaf in range(words):
        child = leaf
        for at in range(start_view[leaf + 1] - 1, start_view[leaf] - 1, -1):
            node_view[at], code_view[at] = parent[child] - words, branch[child]
            child = parent[child]
    return starts, nodes, codes
