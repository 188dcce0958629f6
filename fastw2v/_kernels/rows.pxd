# Arithmetic on whole rows.

from fastw2v._kernels.simd cimport (
    LANES, load, prefetch_to_write, store, v_add, v_fma, v_mul, v_splat, vec,
)

cdef enum:
    LINE = 16  # floats in a cache line
    RUN = 12   # vectors handled in one pass over a list of rows


cdef inline void prefetch_row(const float* row, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at
    size = min(size, 20 * LINE)  # the CPU follows a longer row by itself
    for at from 0 <= at < size by LINE:
        prefetch_to_write(row + at)
    prefetch_to_write(row + size - 1)


cdef inline void pool_columns(
    float* into, float** rows, size_t count, float scale, size_t at, size_t run, int tail
) noexcept nogil:
    cdef vec sums[RUN]
    cdef size_t i, j
    for j in range(run):
        sums[j] = v_splat(0)
    for i in range(count):
        for j in range(run):
            sums[j] = v_add(sums[j], load(rows[i] + at + j * LANES, tail))
    for j in range(run):
        store(into + at + j * LANES, v_mul(sums[j], v_splat(scale)), 0)


cdef inline void spread_columns(
    float* change, float** rows, size_t count, float scale, size_t at, size_t run, int tail
) noexcept nogil:
    cdef vec steps[RUN]
    cdef float* row
    cdef size_t i, j
    for j in range(run):
        steps[j] = v_mul(load(change + at + j * LANES, 0), v_splat(scale))
        store(change + at + j * LANES, v_splat(0), 0)
    for i in range(count):
        row = rows[i] + at
        for j in range(run):
            store(row + j * LANES, v_add(load(row + j * LANES, tail), steps[j]), tail)


ctypedef void (*Columns)(float*, float**, size_t, float, size_t, size_t, int) noexcept nogil


cdef inline void sweep(
    Columns columns, float* scratch, float** rows, size_t count, float scale, size_t size
) noexcept nogil:
    cdef size_t at = 0
    while at + RUN * LANES <= size:
        columns(scratch, rows, count, scale, at, RUN, 0)
        at += RUN * LANES
    while at + 4 * LANES <= size:
        columns(scratch, rows, count, scale, at, 4, 0)
        at += 4 * LANES
    while at + LANES <= size:
        columns(scratch, rows, count, scale, at, 1, 0)
        at += LANES
    if at < size:
        columns(scratch, rows, count, scale, at, 1, size - at)


cdef inline void pool(
    float* into, float** rows, size_t count, float scale, size_t size
) noexcept nogil:
    """into = scale * sum(rows). `into` is scratch, padded to whole vectors."""
    sweep(pool_columns, into, rows, count, scale, size)


cdef inline void spread(
    float* change, float** rows, size_t count, float scale, size_t size
) noexcept nogil:
    """Add scale * change to each row. `change` is padded scratch, and is left at zero."""
    sweep(spread_columns, change, rows, count, scale, size)


cdef inline void add_scaled(
    float* row, const float* change, float scale, Py_ssize_t size
) noexcept nogil:
    """row += scale * change"""
    cdef vec factor = v_splat(scale)
    cdef int tail = size % LANES
    cdef Py_ssize_t at, whole = size - tail
    for at from 0 <= at < whole by LANES:
        store(row + at, v_fma(factor, load(change + at, 0), load(row + at, 0)), 0)
    if tail:
        store(row + whole, v_fma(factor, load(change + whole, tail), load(row + whole, tail)), tail)
