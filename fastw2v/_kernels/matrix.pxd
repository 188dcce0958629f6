# One thread's view of a weight matrix. The rows that threads would fight over most are copied and
# trained in private. Now and then the rows in use are merged back, so a row is merged as often as
# it is trained, even in a burst.
#
# A replica never writes the shared matrix. It copies each row when it first needs it, and
# _training/_merging.pyx merges the copies between batches.

from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from fastw2v._kernels.rows cimport copy_row, prefetch_row
from fastw2v._kernels.simd cimport LANES, load, store, v_fma, v_splat, v_sub, vec

cdef extern from *:
    bint unlikely(bint condition) nogil  # Cython's own hint to the compiler

cdef enum:
    MOST_DUE = 64


cdef struct Matrix:
    float* shared
    Py_ssize_t size        # floats in a row
    Py_ssize_t step        # from one shared row to the next
    Py_ssize_t stride      # `size` rounded up to whole cache lines
    size_t first           # of the private rows
    size_t count
    float gain             # the share of its change that each hands back
    float* copies          # for each, the private row and then its value at the last merge
    int32_t due[MOST_DUE]  # those that are on their way into cache, to be merged
    size_t waiting
    int32_t* slots         # for a replica, each row's place in `replica`, or 0; else NULL
    int32_t* owners        # the number of places in use, and then the row in each
    float* replica


cdef inline float* replicas_row(const Matrix* matrix, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t slot = matrix.slots[row]
    if not slot:
        slot = matrix.slots[row] = matrix.owners[0] = matrix.owners[0] + 1
        matrix.owners[slot] = row
        copy_row(matrix.replica + slot * matrix.stride, matrix.shared + row * matrix.step,
                 matrix.size)
    return matrix.replica + slot * matrix.stride


cdef inline float* row_of(const Matrix* matrix, Py_ssize_t row) noexcept nogil:
    if unlikely(matrix.slots != NULL):
        return replicas_row(matrix, row)
    cdef size_t slot = row - matrix.first
    cdef size_t shared = <size_t>(matrix.shared + row * matrix.step)
    cdef size_t mine = <size_t>(matrix.copies + 2 * slot * matrix.stride)
    return <float*>(shared ^ ((shared ^ mine) & -<size_t>(slot < matrix.count)))  # no branch


cdef inline void copy_private_rows(Matrix* matrix) noexcept nogil:
    cdef size_t slot, size = matrix.size
    cdef float* mine
    for slot in range(matrix.count):
        mine = matrix.copies + 2 * slot * matrix.stride
        memset(mine + size, 0, (matrix.stride - size) * sizeof(float))
        memcpy(mine, matrix.shared + (matrix.first + slot) * matrix.step, size * sizeof(float))
        memcpy(mine + matrix.stride, mine, matrix.stride * sizeof(float))


cdef inline void merge_columns(
    float* shared, float* mine, float* base, vec gain, int tail
) noexcept nogil:
    cdef vec merged = v_fma(gain, v_sub(load(mine, 0), load(base, 0)), load(shared, tail))
    store(shared, merged, tail)
    store(mine, merged, 0)
    store(base, merged, 0)


cdef inline void merge_row(Matrix* matrix, size_t slot) noexcept nogil:
    """Add this thread's change to the shared row, and start again from the result."""
    cdef size_t at, size = matrix.size, whole = size - size % LANES
    cdef float* shared = matrix.shared + (matrix.first + slot) * matrix.step
    cdef float* mine = matrix.copies + 2 * slot * matrix.stride
    cdef float* base = mine + matrix.stride
    cdef vec gain = v_splat(matrix.gain)
    for at from 0 <= at < whole by LANES:
        merge_columns(shared + at, mine + at, base + at, gain, 0)
    if whole < size:
        merge_columns(shared + whole, mine + whole, base + whole, gain, size - whole)


cdef inline void merge_due_rows(Matrix* matrix) noexcept nogil:
    cdef size_t i
    for i in range(matrix.waiting):
        merge_row(matrix, matrix.due[i])
    matrix.waiting = 0


cdef inline void make_due(Matrix* matrix, Py_ssize_t row) noexcept nogil:
    cdef size_t slot = row - matrix.first
    if slot < matrix.count:
        if matrix.waiting == MOST_DUE:
            merge_due_rows(matrix)
        matrix.due[matrix.waiting] = slot
        matrix.waiting += 1
        prefetch_row(matrix.shared + row * matrix.step, matrix.size, True)


cdef inline Py_ssize_t number_of(const Matrix* matrix, const float* row) noexcept nogil:
    """The inverse of `row_of`."""
    cdef size_t slot = <size_t>(row - matrix.copies) // (2 * matrix.stride)
    return matrix.first + slot if slot < matrix.count else (row - matrix.shared) // matrix.step


cdef inline void merge_private_rows(Matrix* matrix) noexcept nogil:
    cdef size_t slot
    for slot in range(matrix.count):
        merge_row(matrix, slot)
