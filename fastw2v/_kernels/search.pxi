# Search: one pass over a matrix gives each row's dot product and its norm, so that no stored norm
# can go stale.

from libc.stdint cimport int64_t, uint8_t

from fastw2v._kernels.simd cimport (
    LANES, load, prefetch, store, v_add, v_below, v_div, v_fma, v_max, v_mul, v_splat, v_sqrt,
    v_sub, v_sums, vec,
)

import numpy as np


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


cdef inline vec cosmul_at(
    const float** cosines, size_t positive, size_t count, Py_ssize_t at, int tail
) noexcept nogil:
    """3CosMul (Levy and Goldberg, 2014). The first `positive` terms are the positive ones."""
    cdef vec above = v_splat(1), below = v_splat(1), half = v_splat(0.5)
    cdef size_t i
    for i in range(positive):
        above = v_mul(above, v_fma(load(cosines[i] + at, tail), half, half))
    for i in range(positive, count):
        below = v_mul(below, v_fma(load(cosines[i] + at, tail), half, half))
    return v_div(above, v_add(below, v_splat(1e-6)))


def cosmul(const float[:, ::1] cosines, size_t positive, float[::1] out):
    """Combine a row of cosines for each term of a query."""
    cdef size_t[::1] starts = np.empty(cosines.shape[0], np.uintp)
    cdef Py_ssize_t i, at, count = min(out.shape[0], cosines.shape[1]), terms = starts.shape[0]
    for i in range(terms if count else 0):
        starts[i] = <size_t>&cosines[i, 0]
    for at from 0 <= at < count by LANES:
        i = min(count - at, LANES) % LANES
        store(&out[at], cosmul_at(<const float**>&starts[0], min(positive, terms), terms, at, i), i)


cdef struct Query:
    const float* terms[3]  # b, c and a; or the scores themselves, and then NULL
    bint multiply
    const uint8_t* allowed  # NULL for every row


cdef inline vec scores_at(Query* query, Py_ssize_t at, int tail) noexcept nogil:
    cdef vec b = load(query.terms[0] + at, tail)
    if query.terms[1] == NULL:
        return b
    if query.multiply:
        return cosmul_at(query.terms, 2, 3, at, tail)
    return v_sub(v_add(b, load(query.terms[1] + at, tail)), load(query.terms[2] + at, tail))


cdef void offer(
    Query query, Py_ssize_t count, int64_t first_row, float* best, int64_t* rows, Py_ssize_t size
) noexcept nogil:
    cdef float lanes[LANES]
    cdef Py_ssize_t i, at = 0
    while at < count:
        while at + LANES < count and v_below(scores_at(&query, at, 0), v_splat(best[0])):
            at += LANES
        store(lanes, scores_at(&query, at, min(count - at, LANES) % LANES), 0)
        for i in range(min(count - at, LANES)):
            if lanes[i] > best[0] and (not query.allowed or query.allowed[at + i]):
                replace_worst(best, rows, size, lanes[i], first_row + at + i)
        at += LANES


cdef const uint8_t* mask_of(const uint8_t[::1] allowed, Py_ssize_t rows) except? NULL:
    if allowed is not None and allowed.shape[0] != rows:
        raise ValueError("allowed needs one entry for each row")
    return &allowed[0] if allowed is not None and rows else NULL


def keep_best(const float[:, ::1] scores, int64_t first_row, float[:, ::1] best,
              int64_t[:, ::1] rows, const int64_t[:, ::1] analogies=None, bint multiply=False,
              const uint8_t[::1] allowed=None):
    """Offer each query's scores to its heap in `best` and `rows`, whose root is the worst kept.

    With `analogies`, a query is three rows (a, b, c) of cosines in `scores`, which combine as
    b + c - a or by 3CosMul. Of equal scores the earlier row stays. NaN never enters, and nor
    does a row that is not `allowed`.
    """
    cdef bint plain = analogies is None
    cdef Py_ssize_t i, term, queries = scores.shape[0] if plain else analogies.shape[0]
    cdef Query query
    query.terms[1], query.multiply = NULL, multiply
    query.allowed = mask_of(allowed, scores.shape[1])
    if not (queries == best.shape[0] == rows.shape[0] and best.shape[1] == rows.shape[1] > 0):
        raise ValueError("each query needs one heap")
    with nogil:
        for i in range(queries if scores.shape[1] else 0):
            for term in range(1 if plain else 3):
                query.terms[term] = &scores[i if plain else analogies[i, (term + 1) % 3], 0]
            offer(query, scores.shape[1], first_row, &best[i, 0], &rows[i, 0], best.shape[1])
