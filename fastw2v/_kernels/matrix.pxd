# One thread's view of a weight matrix. The rows that threads would fight over most are copied,
# trained in private and merged back, the busiest ones most often.

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from fastw2v._kernels.rows cimport prefetch_row
from fastw2v._kernels.simd cimport LANES, load, store, v_fma, v_splat, v_sub, vec


cdef struct Matrix:
    float* shared
    Py_ssize_t size        # floats in a row
    Py_ssize_t stride      # `size` rounded up to whole cache lines
    const int32_t* slots   # from row `first` on, a row's place among the private rows, or -1
    size_t first
    size_t span            # slots[span] stands for all other rows, so the table stays small
    const int32_t* busy    # the private rows, busiest first
    const float* gains     # the share of its change that each hands back
    Py_ssize_t count       # how many there are
    const int32_t* due     # due[level] of them are merged every 2 ** level ticks
    int levels
    float* copies          # for each slot, the private row and then its value at the last merge


cdef inline float* row_of(const Matrix* matrix, Py_ssize_t row) noexcept nogil:
    cdef float* shared = matrix.shared + row * matrix.size
    if matrix.slots == NULL:
        return shared
    cdef Py_ssize_t slot = matrix.slots[min(<size_t>row - matrix.first, matrix.span)]
    cdef float* either[2]  # an index, because a branch here could not be predicted
    either[0], either[1] = matrix.copies + 2 * slot * matrix.stride, shared
    return either[slot < 0]


cdef inline void copy_busy_rows(Matrix* matrix) noexcept nogil:
    cdef Py_ssize_t slot, size = matrix.size
    cdef float* mine
    for slot in range(matrix.count):
        mine = matrix.copies + 2 * slot * matrix.stride
        memset(mine + size, 0, (matrix.stride - size) * sizeof(float))
        memcpy(mine, matrix.shared + matrix.busy[slot] * size, size * sizeof(float))
        memcpy(mine + matrix.stride, mine, matrix.stride * sizeof(float))


cdef inline void merge_columns(
    float* shared, float* mine, float* base, vec gain, int tail
) noexcept nogil:
    cdef vec merged = v_fma(gain, v_sub(load(mine, 0), load(base, 0)), load(shared, tail))
    store(shared, merged, tail)
    store(mine, merged, 0)
    store(base, merged, 0)


cdef inline void merge_row(
    float* shared, float* mine, float* base, vec gain, size_t size
) noexcept nogil:
    """Add this thread's change to the shared row, and start again from the result."""
    cdef size_t at, whole = size - size % LANES
    for at from 0 <= at < whole by LANES:
        merge_columns(shared + at, mine + at, base + at, gain, 0)
    if whole < size:
        merge_columns(shared + whole, mine + whole, base + whole, gain, size - whole)


cdef inline void merge_busy_rows(Matrix* matrix, size_t tick) noexcept nogil:
    """Merge the rows that are due at this tick. At tick 0, all are."""
    if matrix.slots == NULL:
        return
    cdef int level = 0
    while level < matrix.levels - 1 and not (tick >> level) & 1:
        level += 1
    cdef Py_ssize_t slot, size = matrix.size
    cdef float* mine
    for slot in range(matrix.due[level]):
        if slot + 2 < matrix.due[level]:
            prefetch_row(matrix.shared + matrix.busy[slot + 2] * size, size)
        mine = matrix.copies + 2 * slot * matrix.stride
        merge_row(matrix.shared + matrix.busy[slot] * size, mine, mine + matrix.stride,
                  v_splat(matrix.gains[slot]), size)
