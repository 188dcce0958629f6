# FastText's inputs. A word is the mean of its own row and its n-grams' rows, and each of those
# rows takes the word's whole step, so the mean takes it too. The mean can therefore stand in for
# the rows while the word is in the window, and hand them its summed change when it leaves.

from libc.string cimport memcpy

from fastw2v._kernels.matrix cimport Matrix, row_of
from fastw2v._kernels.rows cimport pool, prefetch_row, spread


cdef struct Pooled:
    float* mean   # followed by its value when it was pooled
    int32_t word
    float rows    # 0 for a free place
    float lock    # the mean of those rows' lock factors
    size_t steps


cdef struct Subwords:
    Matrix* table             # a mean for each group of rows; see _weights/groups.py
    const int64_t* starts     # of each word's entries in `groups`; NULL without n-grams
    const uint32_t* groups
    size_t longest            # the most groups of one word
    const float* weights      # of each entry, in the word's mean
    const float* locks        # NULL if every row is free
    # Words in one window may share rows. If they miss too many of each other's steps, they all
    # make the same correction, and overshoot.
    size_t unseen
    size_t most_unseen
    Pooled* ring              # by position in the sentence
    size_t mask
    size_t used
    float* values
    float** rows              # those of the word in hand
    float* row_locks


cdef inline size_t list_rows(Subwords* s, int32_t word) noexcept nogil:
    cdef const uint32_t* groups = s.groups + s.starts[word]
    cdef size_t i, count = s.starts[word + 1] - s.starts[word]
    for i in range(count):
        s.rows[i] = row_of(s.table, groups[i])
    for i in range(count if s.locks else 0):
        s.row_locks[i] = s.locks[groups[i]]
    return count


cdef void pool_word(Subwords* s, size_t place, int32_t word) noexcept nogil:
    cdef size_t i, stride = s.table.stride, count = list_rows(s, word)
    cdef float* mean = s.values + 2 * place * stride
    cdef const float* weights = s.weights + s.starts[word]
    cdef float rows = 0, free = 0
    for i in range(count):
        rows += weights[i]
        free += weights[i] * s.row_locks[i] if s.locks else weights[i]
    pool(mean, s.rows, weights, count, 1 / rows, s.table.size)
    memcpy(mean + stride, mean, s.table.size * sizeof(float))
    s.ring[place] = Pooled(mean, word, rows, free / rows, 0)
    s.used = max(s.used, place + 1)


cdef inline Pooled* use_pooled(
    Subwords* s, size_t position, int32_t word, bint learn
) noexcept nogil:
    """The input for the word at this position, which is about to take a step if `learn` is set."""
    cdef Pooled* pooled = s.ring + (position & s.mask)
    if not pooled.rows:
        pool_word(s, position & s.mask, word)
    pooled.steps += learn
    s.unseen += learn
    return pooled


cdef void release(Subwords* s, size_t position) noexcept nogil:
    """Hand the change in a word's mean to its rows, and free its place."""
    cdef Pooled* pooled = s.ring + (position & s.mask)
    cdef float* change = pooled.mean + s.table.stride
    cdef float* ends[2]
    cdef float signs[2]
    if pooled.steps and pooled.lock:
        ends[:], signs[:] = [pooled.mean, change], [1, -1]
        pool(change, ends, signs, 2, 1 / pooled.lock, s.table.size)
        spread(change, s.rows, s.row_locks, list_rows(s, pooled.word), 1, s.table.size)
    s.unseen -= pooled.steps
    pooled.rows = pooled.steps = 0


cdef void release_all(Subwords* s) noexcept nogil:
    cdef size_t place
    for place in range(s.used):
        if s.ring[place].rows:
            release(s, place)
    s.used = 0


# Inline, because GCC drops a call to a function that only prefetches.
cdef inline void prefetch_groups(Subwords* s, int32_t word, int32_t later) noexcept nogil:
    cdef Py_ssize_t i
    prefetch(s.groups + s.starts[later])
    prefetch(s.groups + s.starts[later + 1])
    for i in range(s.starts[word], s.starts[word + 1]):
        prefetch_row(row_of(s.table, s.groups[i]), s.table.size)
