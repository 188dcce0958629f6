# Arithmetic on whole rows.

from fastw2v._kernels.simd cimport (
    LANES, load, prefetch, prefetch_to_write, store, v_add, v_fma, v_mul, v_splat, v_sum, vec,
)

cdef enum:
    LINE = 16                  # floats in a cache line
    RUN = 6 + LANES // 16 * 2  # vectors of a row, twice over, fit the registers


cdef inline void prefetch_row(const float* row, Py_ssize_t size, bint to_write) noexcept nogil:
    """To write it, a core takes the row from all the others."""
    cdef Py_ssize_t at
    size = min(size, 20 * LINE)  # the CPU follows a longer row by itself
    if not to_write:
        for at from 0 <= at < size by LINE:
            prefetch(row + at)
        return
    for at from 0 <= at < size by LINE:
        prefetch_to_write(row + at)
    if size % LINE:
        prefetch_to_write(row + size - 1)


cdef inline float dot(const float* a, const float* b, size_t size) noexcept nogil:
    cdef vec even = v_splat(0), odd = v_splat(0)  # two sums halve the wait for each addition
    cdef size_t at, whole = size - size % LANES
    for at from 0 <= at < whole by LANES:
        even, odd = odd, v_fma(load(a + at, 0), load(b + at, 0), even)
    if whole < size:
        even = v_fma(load(a + whole, size - whole), load(b + whole, size - whole), even)
    return v_sum(v_add(even, odd))


cdef inline size_t padded(size_t size) noexcept nogil:
    return (size + LANES - 1) & -LANES


cdef inline void copy_row(float* into, const float* row, size_t size) noexcept nogil:
    """`into` is padded, and gets zeros past the row's end."""
    cdef size_t at, whole = size - size % LANES
    for at from 0 <= at < whole by LANES:
        store(into + at, load(row + at, 0), 0)
    if whole < size:
        store(into + whole, load(row + whole, size - whole), 0)


cdef inline void add_row(float* row, const float* step, float scale, size_t size) noexcept nogil:
    """row += scale * step, where `step` is padded."""
    cdef size_t at, tail = size % LANES, whole = size - tail
    for at from 0 <= at < whole by LANES:
        store(row + at, v_fma(load(step + at, 0), v_splat(scale), load(row + at, 0)), 0)
    if tail:
        store(row + whole, v_fma(load(step + whole, 0), v_splat(scale), load(row + whole, tail)),
              tail)


cdef inline void combine(
    float* into, const float* a, const float* b, float weight, float scale, size_t width
) noexcept nogil:
    """into = scale * (a + weight * b), for padded rows."""
    cdef size_t at
    cdef vec value
    for at from 0 <= at < width by LANES:
        value = v_fma(load(b + at, 0), v_splat(weight), load(a + at, 0))
        store(into + at, v_mul(value, v_splat(scale)), 0)


# A pass over a list of rows keeps `run` vectors of its other operands in registers. Those are
# padded scratch, and the last vector of each listed row may be a tail.
cdef struct Rows:
    float** rows
    const float* weights  # NULL for all ones
    size_t count
    float scale
    float* out


cdef inline int tail_of(size_t vector, size_t run, int tail) noexcept nogil:
    return tail if vector == run - 1 else 0


cdef inline void pool_columns(float* into, Rows r, size_t at, size_t run, int tail) noexcept nogil:
    cdef vec sums[RUN]
    cdef vec weight
    cdef const float* row
    cdef size_t i, j
    for j in range(run):
        sums[j] = v_splat(0)
    for i in range(r.count):
        row, weight = r.rows[i] + at, v_splat(r.weights[i])
        for j in range(run):
            sums[j] = v_fma(load(row + j * LANES, tail_of(j, run, tail)), weight, sums[j])
    for j in range(run):
        store(into + at + j * LANES, v_mul(sums[j], v_splat(r.scale)), 0)


cdef inline void spread_columns(
    float* change, Rows r, size_t at, size_t run, int tail
) noexcept nogil:
    cdef vec steps[RUN]
    cdef vec weight
    cdef float* row
    cdef size_t i, j
    cdef int last
    for j in range(run):
        steps[j] = v_mul(load(change + at + j * LANES, 0), v_splat(r.scale))
        store(change + at + j * LANES, v_splat(0), 0)
    for i in range(r.count):
        if r.weights and r.weights[i] == 0:
            continue
        row, weight = r.rows[i] + at, v_splat(r.weights[i] if r.weights else 1)
        for j in range(run):
            last = tail_of(j, run, tail)
            store(row + j * LANES, v_fma(steps[j], weight, load(row + j * LANES, last)), last)


cdef inline void dot_columns(float* x, Rows r, size_t at, size_t run, int tail) noexcept nogil:
    cdef vec held[RUN]
    cdef vec total
    cdef size_t i, j
    for j in range(run):
        held[j] = load(x + at + j * LANES, 0)
    for i in range(r.count):
        total = load(r.out + i * LANES, 0) if at else v_splat(0)
        for j in range(run):
            total = v_fma(load(r.rows[i] + at + j * LANES, tail_of(j, run, tail)), held[j], total)
        store(r.out + i * LANES, total, 0)


ctypedef void (*Columns)(float*, Rows, size_t, size_t, int) noexcept nogil


cdef inline void sweep(Columns columns, float* scratch, Rows rows, size_t size) noexcept nogil:
    cdef size_t at = 0, left = padded(size) // LANES
    cdef int tail = size % LANES
    while left > RUN:
        columns(scratch, rows, at, RUN, 0)
        at, left = at + RUN * LANES, left - RUN
    if left == RUN:
        columns(scratch, rows, at, RUN, tail)
    elif left == RUN - 1:
        columns(scratch, rows, at, RUN - 1, tail)
    else:
        if left & 4:
            columns(scratch, rows, at, 4, 0 if left & 3 else tail)
        if left & 2:
            columns(scratch, rows, at + (left & 4) * LANES, 2, 0 if left & 1 else tail)
        if left & 1:
            columns(scratch, rows, at + (left & 6) * LANES, 1, tail)


cdef inline void dot_each(
    float* into, float* x, float** rows, size_t count, size_t size
) noexcept nogil:
    """Write a vector for each row, whose lanes add up to its dot product with `x`."""
    sweep(dot_columns, x, Rows(rows, NULL, count, 1, into), size)


cdef inline void pool(
    float* into, float** rows, const float* weights, size_t count, float scale, size_t size
) noexcept nogil:
    """into = scale * sum(weight * row). `into` is scratch, padded to whole vectors."""
    sweep(pool_columns, into, Rows(rows, weights, count, scale, NULL), size)


cdef inline void spread(
    float* change, float** rows, const float* weights, size_t count, float scale, size_t size
) noexcept nogil:
    """Add scale * weight * change to each row. `change` is padded scratch, and is left at zero."""
    sweep(spread_columns, change, Rows(rows, weights, count, scale, NULL), size)
