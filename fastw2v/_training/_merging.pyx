# The row arithmetic of a merge between ranks. It is built once, for the baseline instruction set,
# so that ranks on different CPUs round alike and keep equal models.

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from fastw2v._kernels.rows cimport dot, prefetch_row


def find_changes(const float[:, ::1] array, const int64_t[::1] rows, const float[:, ::1] base,
                 float[:, ::1] changes, float[::1] squares):
    """Write how each of `rows` differs from `base`, and that change's squared length."""
    cdef Py_ssize_t i, k, count = rows.shape[0], size = array.shape[1]
    with nogil:
        for i in range(count):
            prefetch_row(&array[rows[min(i + 4, count - 1)], 0], size)
            for k in range(size):
                changes[i, k] = array[rows[i], k] - base[i, k]
            squares[i] = dot(&changes[i, 0], &changes[i, 0], size)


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
    cdef float gain, square
    with nogil:
        for i in range(rows.shape[0]):
            if squares[i] == 0:
                continue
            gain = gains[i]
            if gain < 1:
                square = dot(&totals[at, 0], &totals[at, 0], size)
                gain = max(gain, squares[i] / max(square, squares[i]))
            for k in range(size):
                base[i, k] += gain * totals[at, k]
            memcpy(&array[rows[i], 0], &base[i, 0], size * sizeof(float))
            at += 1
