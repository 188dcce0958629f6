# fastText's character n-grams.

from libc.stdint cimport int8_t, int64_t, uint8_t, uint32_t

import numpy as np


cdef Py_ssize_t hash_word(
    const uint8_t* word, Py_ssize_t size, Py_ssize_t min_n, Py_ssize_t max_n, uint32_t* hashes
) noexcept:
    cdef Py_ssize_t start, end, n, count = 0
    cdef uint32_t state
    for start in range(size):
        if word[start] & 0xC0 == 0x80:  # inside a character
            continue
        state, n = 2166136261U, 0
        for end in range(start + 1, size + 1):
            state = (state ^ <uint32_t><int8_t>word[end - 1]) * 16777619U  # FNV-1a, sign-extended
            if end < size and word[end] & 0xC0 == 0x80:
                continue
            n += 1
            if n > max_n:
                break
            if n >= min_n and not (n == 1 and (start == 0 or end == size)):
                hashes[count] = state
                count += 1
    return count


def hash_ngrams(list words not None, Py_ssize_t min_n, Py_ssize_t max_n, bytes line_end):
    """Hash the n-grams of each `<word>`. Returns where each word's hashes start, and the hashes."""
    starts, hashes = np.zeros(len(words) + 1, np.int64), np.empty(64, np.uint32)
    cdef int64_t[::1] start_view = starts
    cdef uint32_t[::1] view = hashes
    cdef Py_ssize_t i, size, most, count = 0
    cdef bytes word
    for i, word in enumerate(words[: start_view.shape[0] - 1]):
        if word != line_end:  # fastText's end of a line has none
            word = b"<" + word + b">"
            size = len(word)
            most = count + size * max(min(max_n, size) - max(min_n, 1) + 1, 0)
            if most >= view.shape[0]:
                view = hashes = np.resize(hashes, 2 * most)
            count += hash_word(word, size, min_n, max_n, &view[count])
        start_view[i + 1] = count
    return starts, hashes[:count]
