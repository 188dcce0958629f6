# The arithmetic of a merge between replicas. It is built once, for the baseline instruction set, so
# that ranks on different CPUs round alike and keep equal models.
#
# Each row has a base, which all replicas agree on. A merge adds their changes to it, times a gain.

from libc.stdint cimport int8_t, int16_t, int32_t, int64_t
from libc.string cimport memcpy, memset

from fastw2v._kernels.rows cimport dot, prefetch_row

import numpy as np

cdef enum:
    AHEAD = 6  # rows between a prefetch and its use


cdef inline float find_change(
    float* change, const float* row, const float* base, Py_ssize_t size
) noexcept nogil:
    """Returns its squared length."""
    cdef Py_ssize_t k
    for k in range(size):
        change[k] = row[k] - base[k]
    return dot(change, change, size)


cdef inline void add_total(
    float* base, const float* total, float squares, float gain, Py_ssize_t size
) noexcept nogil:
    """`total` is the sum of the changes, and `squares` that of their squared lengths.

    Overshoot comes from replicas that make the same change. So whatever its gain, a row may take
    the mean of changes that are parallel, and the sum of those that are unrelated.
    """
    cdef Py_ssize_t k
    if gain < 1:
        gain = max(gain, squares / max(dot(total, total, size), squares))
    for k in range(size):
        base[k] += gain * total[k]


# Between threads, the base is the model's matrix. Each has copies of the rows that it has used.

def merge_copies(float[:, ::1] array, const int32_t[:, ::1] slots, float[:, :, ::1] copies,
                 const int64_t[::1] rows, const double[::1] gains, bint refresh):
    """Merge these rows in the threads' order. With `refresh`, the copies start from the result."""
    cdef Py_ssize_t i, k, thread, slot, later, count = rows.shape[0], size = array.shape[1]
    cdef float[:, ::1] scratch = np.empty((2, size), np.float32)
    cdef float* total = &scratch[0, 0]
    cdef float* change = &scratch[1, 0]
    cdef float* base
    cdef float squares
    with nogil:
        for i in range(count):
            base, later, squares = &array[rows[i], 0], rows[min(i + AHEAD, count - 1)], 0
            prefetch_row(&array[later, 0], size, True)
            memset(total, 0, size * sizeof(float))
            for thread in range(slots.shape[0]):
                prefetch_row(&copies[thread, slots[thread, later], 0], size, False)
                slot = slots[thread, rows[i]]
                if slot:
                    squares += find_change(change, &copies[thread, slot, 0], base, size)
                    for k in range(size):
                        total[k] += change[k]
            if squares == 0:
                continue
            add_total(base, total, squares, gains[i], size)
            for thread in range(slots.shape[0] if refresh else 0):
                slot = slots[thread, rows[i]]
                if slot:
                    memcpy(&copies[thread, slot, 0], base, size * sizeof(float))


# Between ranks, each keeps the base beside its own matrix. Changes travel as small integers, in a
# unit that all ranks derive from the row's `squares`. Their sum is exact, in any order.

ctypedef fused level:
    int8_t
    int16_t


def measure_changes(const float[:, ::1] array, const int64_t[::1] rows, const float[:, ::1] base):
    """The squared length by which each of `rows` differs from `base`."""
    cdef Py_ssize_t i, count = rows.shape[0], size = base.shape[1]
    cdef float[::1] squares = np.empty(count, np.float32), change = np.empty(size, np.float32)
    with nogil:
        for i in range(count):
            prefetch_row(&array[rows[min(i + AHEAD, count - 1)], 0], size, False)
            squares[i] = find_change(&change[0], &array[rows[i], 0], &base[i, 0], size)
    return np.asarray(squares)


def quantise(float[:, ::1] array, const int64_t[::1] rows, const float[:, ::1] base,
             const int64_t[::1] changed, const float[::1] units, const float[::1] limits,
             level[:, ::1] levels):
    """Write the change of each of `rows[changed]` in its unit, and round the row to that."""
    cdef Py_ssize_t i, k, count = changed.shape[0], size = base.shape[1]
    cdef float* row
    cdef const float* start
    cdef level* out
    cdef float value, unit, per_unit, limit
    with nogil:
        for i in range(count):
            prefetch_row(&array[rows[changed[min(i + AHEAD, count - 1)]], 0], size, True)
            row, start, out = &array[rows[changed[i]], 0], &base[changed[i], 0], &levels[i, 0]
            unit, per_unit, limit = units[i], 1 / units[i], limits[i]
            for k in range(size):
                value = min(max((row[k] - start[k]) * per_unit, -limit), limit)
                out[k] = <level>(<int32_t>(value + <float>32768.5) - 32768)
            for k in range(size):
                row[k] = start[k] + unit * out[k]


def apply_totals(float[:, ::1] array, const int64_t[::1] rows, float[:, ::1] base,
                 const int64_t[::1] changed, const float[::1] units, const level[:, ::1] own,
                 const level[:, ::1] totals, const float[::1] squares, const double[::1] gains):
    """Merge what `quantise` wrote. Each row keeps what it has learnt since then."""
    cdef Py_ssize_t i, k, count = changed.shape[0], size = base.shape[1]
    cdef float[::1] scratch = np.empty(size, np.float32)
    cdef float* total = &scratch[0]
    cdef float* row
    cdef float* start
    cdef const level* mine
    cdef const level* summed
    cdef float unit
    with nogil:
        for i in range(count):
            prefetch_row(&array[rows[changed[min(i + AHEAD, count - 1)]], 0], size, True)
            row, start = &array[rows[changed[i]], 0], &base[changed[i], 0]
            unit, mine, summed = units[i], &own[i, 0], &totals[i, 0]
            for k in range(size):
                row[k] -= start[k] + unit * mine[k]
                total[k] = unit * summed[k]
            add_total(start, total, squares[i], gains[i], size)
            for k in range(size):
                row[k] += start[k]
