# Counting the candidates for phrases: two words with only connector words between them.
#
# A candidate is `head << 32 | last word`. A head is a word's id, or from FIRST_HEAD up the number
# of a link, `shorter head << 32 | connector`.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free

from fastw2v._corpus.table cimport FREE, INTEGER, Entry, Table, find, number, resize

import numpy as np

FIRST_HEAD = 1 << 31


cdef class Heads:
    cdef Table table

    def __cinit__(self, links=()):
        resize(&self.table, 8)
        cdef uint64_t link
        for link in links:
            number(&self.table, link, INTEGER, <const uint8_t*>NULL, 0)

    def __dealloc__(self):
        free(self.table.entries)

    def links(self):
        """Every link, in the order of their numbers."""
        cdef uint64_t[::1] links = np.empty(self.table.count, np.uint64)
        cdef size_t at
        for at in range(<size_t>1 << self.table.bits):
            if self.table.entries[at].form != FREE:
                links[self.table.entries[at].id] = self.table.entries[at].key
        return np.asarray(links)

    def get(self, uint64_t link, default):
        cdef Entry* entry = find(&self.table, link, INTEGER, <const uint8_t*>NULL, 0)
        return default if entry.form == FREE else FIRST_HEAD + entry.id

    def list_pairs(self, const int32_t[::1] ids, const int64_t[::1] ends,
                   const uint8_t[::1] connects):
        """The candidates in some sentences."""
        cdef uint64_t[::1] pairs = np.empty(ids.shape[0] + 1, np.uint64)
        cdef Py_ssize_t sentence, at = 0, count = 0
        cdef int64_t head, first_head = FIRST_HEAD
        cdef uint64_t pair
        for sentence in range(ends.shape[0]):
            head = -1
            while at < min(ends[sentence], ids.shape[0]):
                if <size_t>ids[at] >= <size_t>connects.shape[0]:
                    raise ValueError("a token has no entry in `connects`")
                pair = <uint64_t>head << 32 | <uint32_t>ids[at]
                if not connects[ids[at]]:
                    pairs[count] = pair
                    count += head >= 0
                    head = ids[at]
                elif head >= 0:
                    head = first_head + number(&self.table, pair, INTEGER, <const uint8_t*>NULL, 0)
                at += 1
        return np.asarray(pairs[:count])


def merge_counts(const uint64_t[::1] pairs, const int64_t[::1] counts, const uint64_t[::1] more):
    """Sorted, distinct pairs and their counts, after adding each of the sorted `more` once."""
    if counts.shape[0] != pairs.shape[0]:
        raise ValueError("each pair needs one count")
    cdef Py_ssize_t old = 0, new = 0, size = 0, most = pairs.shape[0] + more.shape[0]
    merged, summed = np.empty(most, np.uint64), np.empty(most, np.int64)
    cdef uint64_t[::1] keys = merged
    cdef int64_t[::1] totals = summed
    cdef uint64_t key, latest = 0
    cdef int64_t count, total = 0
    with nogil:
        while old + new < most:
            if new == more.shape[0] or (old < pairs.shape[0] and pairs[old] <= more[new]):
                key, count, old = pairs[old], counts[old], old + 1
            else:
                key, count, new = more[new], 1, new + 1
            total = count + (total if key == latest else 0)
            size += (key != latest) | (size == 0)
            keys[size - 1], totals[size - 1], latest = key, total, key
    return merged[:size], summed[:size]  # the rest was never written, so it takes no memory
