# Arithmetic on whole rows.

from fastw2v._kernels.simd cimport (
    LANES, load, prefetch_to_write, store, v_add, v_fma, v_mul, v_splat, v_sum, vec,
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


cdef inline float dot(const float* a, const float* b, size_t size) noexcept nogil:
    cdef vec even = v_splat(0), odd = v_splat(0)  # two sums halve the wait for each addition
    cdef size_t at, whole = size - size % LANES
    for at from 0 <= at < whole by LANES:
        even, odd = odd, v_fma(load(a + at, 0), load(b + at, 0), even)
    if whole < size:
        even = v_fma(load(a + whole, size - whole), load(b + whole, size - whole), even)
    return v_sum(v_add(even, odd))


cdef struct Rows:
    float** rows
    const float* weights  # NULL for all ones
    size_t count
    float scale


cdef inline void pool_columns(float* into, Rows r, size_t at, size_t run, int tail) noexcept nogil:
    cdef vec sums[RUN]
    cdef vec weight
    cdef size_t i, j
    for j in range(run):
        sums[j] = v_splat(0)
    for i in range(r.count):
        weight = v_splat(r.weights[i] if r.weights else 1)
        for j in range(run):
            sums[j] = v_fma(load(r.rows[i] + at + j * LANES, tail), weight, sums[j])
    for j in range(run):
        store(into + at + j * LANES, v_mul(sums[j], v_splat(r.scale)), 0)


cdef inline void spread_columns(
    float* change, Rows r, size_t at, size_t run, int tail
) noexcept nogil:
    cdef vec steps[RUN]
    cdef vec weight
    cdef float* row
    cdef size_t i, j
    for j in range(run):
        steps[j] = v_mul(load(change + at + j * LANES, 0), v_splat(r.scale))
        store(change + at + j * LANES, v_splat(0), 0)
    for i in range(r.count):
        if r.weights and r.weights[i] == 0:
            continue
        row, weight = r.rows[i] + at, v_splat(r.weights[i] if r.weights else 1)
        for j in range(run):
            store(row + j * LANES, v_fma(steps[j], weight, load(row + j * LANES, tail)), tail)


ctypedef void (*Columns)(float*, Rows, size_t, size_t, int) noexcept nogil


cdef inline void sweep(Columns columns, float* scratch, Rows rows, size_t size) noexcept nogil:
    cdef size_t at = 0
    while at + RUN * LANES <= size:
        columns(scratch, rows, at, RUN, 0)
        at += RUN * LANES
    while at + 4 * LANES <= size:
        columns(scratch, rows, at, 4, 0)
        at += 4 * LANES
    while at + LANES <= size:
        columns(scratch, rows, at, 1, 0)
        at += LANES
    if at < size:
        columns(scratch, rows, at, 1, size - at)


cdef inline void pool(
    float* into, float** rows, const float* weights, size_t count, float scale, size_t size
) noexcept nogil:
    """into = scale * sum(weight * row). `into` is scratch, padded to whole vectors."""
    sweep(pool_columns, into, Rows(rows, weights, count, scale), size)


cdef inline void spread(
    float* change, float** rows, const float* weights, size_t count, float scale, size_t size
) noexcept nogil:
    """Add scale * weight * change to each row. `change` is padded scratch, and is left at zero."""
    sweep(spread_columns, change, Rows(rows, weights, count, scale), size)
