# The row arithmetic of a merge between ranks. It is built once, for the baseline instruction set,
# so that ranks on different CPUs round alike and keep equal models.

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastw2v._kernels.rows cimport prefetch_row
from fastw2v._kernels.simd cimport LANES, load, v_fma, v_splat, v_sum, vec


cdef inline float square_of(const float* row, size_t size) noexcept nogil:
    cdef vec sums = v_splat(0)
    cdef size_t at, whole = size - size % LANES
    for at from 0 <= at < whole by LANES:
        sums = v_fma(load(row + at, 0), load(row + at, 0), sums)
    if whole < size:
        sums = v_fma(load(row + whole, size - whole), load(row + whole, size - whole), sums)
    return v_sum(sums)


def find_changes(const float[:, ::1] array, const int64_t[::1] rows, const float[:, ::1] base,
                 float[:, ::1] changes, float[::1] squares):
    """Write how each of `rows` differs from `base`, and that change's squared length."""
    cdef Py_ssize_t i, k, count = rows.shape[0], size = array.shape[1]
    with nogil:
        for i in range(count):
            prefetch_row(&array[rows[min(i + 4, count - 1)], 0], size)
            for k in range(size):
                changes[i, k] = array[rows[i], k] - base[i, k]
            squares[i] = square_of(&changes[i, 0], size)


def drop_unchanged(float[:, ::1] changes, const float[::1] squares):
    """Move the rows whose `squares` are not zero to the front, and return their number."""
    cdef Py_ssize_t i, kept = 0
    for i in range(squares.shape[0]):
        if squares[i] != 0 and kept < i:
            memcpy(&changes[kept, 0], &changes[i, 0], changes.shape[1] * sizeof(float))
        kept += squares[i] != 0
    return kept


def apply_changes(float[:, ::1] array, const int64_t[::1] rows, float[:, ::1] base,
                  const float[:, ::1] totals, const float[::1] squares, const double[::1] gains):
    """Add all ranks' summed changes to `base`, and start again from the result.

    Overshoot comes from ranks that make the same change. So whatever its gain, a row may take the
    mean of changes that are parallel, and the sum of those that are unrelated.
    """
    cdef Py_ssize_t i, k, at = 0, size = array.shape[1]
    cdef float gain
    with nogil:
        for i in range(rows.shape[0]):
            if squares[i] == 0:
                continue
            gain = gains[i]
            if gain < 1:
                gain = max(gain, squares[i] / max(square_of(&totals[at, 0], size), squares[i]))
            for k in range(size):
                base[i, k] += gain * totals[at, k]
            memcpy(&array[rows[i], 0], &base[i, 0], size * sizeof(float))
            at += 1
