# Search: one pass over a matrix gives each row's dot product and its norm, so that no stored norm
# can go stale.

from libc.stdint cimport int64_t

from fastw2v._kernels.simd cimport (
    LANES, load, prefetch, store, v_below, v_div, v_fma, v_max, v_splat, v_sqrt, v_sums, vec,
)


cdef inline void measure_row(
    vec* dot, vec* square, const float* row, const float* query, Py_ssize_t size
) noexcept nogil:
    cdef vec x, dots = v_splat(0), squares = v_splat(0)
    cdef int tail = size % LANES
    cdef Py_ssize_t at, whole = size - tail
    for at from 0 <= at < whole by LANES:
        prefetch(row + at + 512)
        x = load(row + at, 0)
        dots, squares = v_fma(x, load(query + at, 0), dots), v_fma(x, x, squares)
    if tail:
        x = load(row + whole, tail)
        dots, squares = v_fma(x, load(query + whole, tail), dots), v_fma(x, x, squares)
    dot[0], square[0] = dots, squares


def cosines(const float[:, ::1] rows, const float[::1] query, float[::1] out):
    """Write each row's cosine with the unit vector `query` to `out`; 0 for a row of zeros."""
    cdef Py_ssize_t first, i, count = rows.shape[0], size = rows.shape[1]
    if query.shape[0] != size or out.shape[0] != count or size == 0:
        raise ValueError(f"cannot compare {query.shape[0]} values with rows of {size}")
    cdef vec dots[LANES]
    cdef vec squares[LANES]
    cdef vec norms
    with nogil:
        for first from 0 <= first < count by LANES:
            for i in range(LANES):
                measure_row(dots + i, squares + i, &rows[min(first + i, count - 1), 0],
                            &query[0], size)
            norms = v_max(v_sqrt(v_sums(squares)), v_splat(1e-20))
            store(&out[first], v_div(v_sums(dots), norms), min(count - first, LANES) % LANES)


cdef inline bint worse(float score, int64_t row, float other, int64_t other_row) noexcept nogil:
    return score < other or (score == other and row > other_row)


cdef void replace_worst(
    float* scores, int64_t* rows, Py_ssize_t size, float score, int64_t row
) noexcept nogil:
    cdef Py_ssize_t at = 0, child = 1
    while child < size:
        if child + 1 < size:
            child += worse(scores[child + 1], rows[child + 1], scores[child], rows[child])
        if not worse(scores[child], rows[child], score, row):
            break
        scores[at], rows[at] = scores[child], rows[child]
        at, child = child, 2 * child + 1
    scores[at], rows[at] = score, row


def keep_best(const float[:, ::1] scores, int64_t first_row, float[:, ::1] best,
              int64_t[:, ::1] rows):
    """Offer each query's scores to its heap in `best` and `rows`, whose root is the worst kept.

    Of equal scores the earlier row stays. NaN never enters.
    """
    cdef Py_ssize_t query, at, i, count = scores.shape[1], size = best.shape[1]
    if not (scores.shape[0] == best.shape[0] == rows.shape[0] and size == rows.shape[1] > 0):
        raise ValueError("each query needs one heap")
    with nogil:
        for query in range(scores.shape[0]):
            for at from 0 <= at < count by LANES:
                if at + LANES <= count and v_below(load(&scores[query, at], 0),
                                                   v_splat(best[query, 0])):
                    continue
                for i in range(at, min(at + LANES, count)):
                    if scores[query, i] > best[query, 0]:
                        replace_worst(&best[query, 0], &rows[query, 0], size, scores[query, i],
                                      first_row + i)
