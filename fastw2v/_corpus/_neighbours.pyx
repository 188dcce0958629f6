# Counting which words occur near which, one row of the matrix at a time. A row is summed in a dense
# array that stays in cache, so there is no hash table and no sorting.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from fastw2v._kernels.simd cimport prefetch

import numpy as np


cdef class Concordance:
    """Sentences of known words, and where each word occurs in them."""

    cdef int32_t[::1] text        # with -1 before and after each sentence
    cdef uint32_t[::1] positions  # word by word
    cdef int64_t[::1] starts
    cdef Py_ssize_t longest       # sentence
    cdef readonly Py_ssize_t tokens
    cdef public bint stopped      # makes every count return at once, unfinished

    def __init__(self, const int32_t[::1] ids, const int64_t[::1] ends, Py_ssize_t words):
        if ids.shape[0] + ends.shape[0] >= 0xFFFFFFFFU:
            raise ValueError("a sentence has more than four billion tokens")
        cdef int32_t[::1] text = np.full(ids.shape[0] + ends.shape[0] + 1, -1, np.int32)
        cdef int64_t[::1] starts = np.zeros(words + 2, np.int64)
        cdef Py_ssize_t sentence, at = 0, length = 1
        with nogil:
            for sentence in range(ends.shape[0]):
                while at < min(ends[sentence], ids.shape[0]):
                    if ids[at] >= words:
                        raise ValueError("wv.key_to_index points past the rows of wv.vectors")
                    if ids[at] >= 0:
                        text[length] = ids[at]
                        starts[ids[at] + 2] += 1
                        length += 1
                    at += 1
                length += 1
        starts = np.cumsum(starts)
        self.tokens, self.longest = starts[words + 1], np.diff(ends, prepend=0).max(initial=0)
        cdef uint32_t[::1] positions = np.zeros(self.tokens + 8, np.uint32)  # and room to prefetch
        with nogil:
            for at in range(length):
                if text[at] >= 0:
                    positions[starts[text[at] + 1]] = at
                    starts[text[at] + 1] += 1
        self.text, self.positions, self.starts = text, positions, starts[: words + 1]

    def count(self, Py_ssize_t band, Py_ssize_t bands, Py_ssize_t window):
        """The rows `band::bands` in CSR form, without the columns of earlier bands.

        A pair counts 1 / distance. Returns the counts, their columns, and where each row starts.
        """
        cdef Py_ssize_t words = self.starts.shape[0] - 1
        cdef Py_ssize_t i, row, found, size = 0, rows = len(range(band, words, bands))
        cdef const double[::1] weights = 1 / np.arange(1.0, min(window, self.longest) + 2)
        cdef const uint8_t[::1] wanted = np.resize(np.arange(bands) >= band, words).view(np.uint8)
        cdef double[::1] sums = np.zeros(words)
        cdef int32_t[::1] touched = np.empty(words + 1, np.int32)
        occurrences = np.diff(self.starts)[band::bands]
        most = int(np.minimum(occurrences * 2.0 * min(window, self.longest), words).sum()) + 1
        cdef float[::1] counts = np.empty(most, np.float32)
        cdef int32_t[::1] columns = np.empty(most, np.int32)
        cdef int64_t[::1] row_starts = np.zeros(rows + 1, np.int64)
        with nogil:
            for row in range(rows):
                found = self.sum_row(band + row * bands, window, &weights[0], &sums[0], &touched[0])
                for i in range(found):
                    counts[size], columns[size] = sums[touched[i]], touched[i]
                    size += wanted[touched[i]]
                    sums[touched[i]] = 0
                row_starts[row + 1] = size
        return np.array(counts[:size]), np.array(columns[:size]), np.asarray(row_starts)

    cdef Py_ssize_t sum_row(
        self, Py_ssize_t word, Py_ssize_t window, const double* weights, double* sums,
        int32_t* touched,
    ) noexcept nogil:
        cdef const int32_t* centre
        cdef Py_ssize_t at, side, gap, found = 0
        cdef int32_t other
        for at in range(self.starts[word], self.starts[word + 1]):
            if (<volatile bint*>&self.stopped)[0]:
                break
            centre = &self.text[self.positions[at + 8]]
            prefetch(centre - 8)
            prefetch(centre + 8)
            centre = &self.text[self.positions[at]]
            for side in range(-1, 2, 2):
                for gap in range(window):
                    other = centre[side * (gap + 1)]
                    if other < 0:
                        break
                    touched[found] = other
                    found += sums[other] == 0
                    sums[other] += weights[gap]
        return found
