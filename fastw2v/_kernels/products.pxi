# Search for many queries: a matrix product whose scores never leave the registers, unless one of
# them beats the worst that its query has kept.
#
# The queries lie in panels, a query to a lane. Rows are copied a chunk at a time, which also scales
# them and leaves out those that are not allowed.

from libc.math cimport INFINITY, sqrt

from fastw2v._kernels.rows cimport dot

cdef enum:
    TALL = 6                     # rows that are scored together
    BROAD = 2 + LANES // 16 * 2  # vectors of queries, whose sums with those fit the registers
    CHUNK = 1 << 15              # floats

cpdef enum:
    NARROW_PANEL = LANES
    WIDE_PANEL = BROAD * LANES


cdef struct Search:
    Py_ssize_t size
    Py_ssize_t stride
    float* chunk
    int64_t* numbers         # of the chunk's rows
    Py_ssize_t held
    float* floors            # each query's worst kept score
    float* best              # the heaps of `keep_best`
    int64_t* rows
    Py_ssize_t count         # in a heap
    const int64_t* barred    # sorted rows that each query must not get
    const int64_t* starts    # of each query's among those


cdef bint is_barred(const Search* s, Py_ssize_t query, int64_t row) noexcept nogil:
    cdef int64_t middle, low = s.starts[query], high = s.starts[query + 1]
    while low < high:
        middle = (low + high) // 2
        if s.barred[middle] < row:
            low = middle + 1
        else:
            high = middle
    return low < s.starts[query + 1] and s.barred[low] == row


cdef void offer_tile(
    Search* s, const float* scores, Py_ssize_t first, Py_ssize_t query
) noexcept nogil:
    """A vector of scores for each of TALL rows."""
    cdef Py_ssize_t i, q
    for i in range(min(TALL, s.held - first)):
        if v_below(load(scores + i * LANES, 0), load(s.floors + query, 0)):
            continue
        for q in range(query, query + LANES):
            if scores[i * LANES + q - query] > s.floors[q] and not is_barred(
                s, q, s.numbers[first + i]
            ):
                replace_worst(s.best + q * s.count, s.rows + q * s.count, s.count,
                              scores[i * LANES + q - query], s.numbers[first + i])
                s.floors[q] = s.best[q * s.count]


cdef inline void score_tile(
    Search* s, const float* panel, Py_ssize_t first, Py_ssize_t query, int vectors
) noexcept nogil:
    cdef vec sums[BROAD][TALL]
    cdef vec queries[BROAD]
    cdef float scores[BROAD][TALL * LANES]
    cdef const float* rows = s.chunk + first * s.stride
    cdef Py_ssize_t k, stride = s.stride
    cdef vec value
    cdef int i, j
    cdef bint all_below = True
    for j in range(vectors):
        for i in range(TALL):
            sums[j][i] = v_splat(0)
    for k in range(s.size):
        for j in range(vectors):
            queries[j] = load(panel + (k * vectors + j) * LANES, 0)
        for i in range(TALL):
            value = v_splat(rows[i * stride + k])
            for j in range(vectors):
                sums[j][i] = v_fma(value, queries[j], sums[j][i])
    for j in range(vectors):
        value = sums[j][0]
        for i in range(1, TALL):
            value = v_max(value, sums[j][i])
        all_below &= v_below(value, load(s.floors + query + j * LANES, 0))
    if all_below:
        return
    for j in range(vectors):
        for i in range(TALL):
            store(scores[j] + i * LANES, sums[j][i], 0)
    for j in range(vectors):
        offer_tile(s, scores[j], first, query + j * LANES)


cdef void score_chunk(Search* s, const float[:, :, ::1] panels) noexcept nogil:
    cdef Py_ssize_t p, first
    for p in range(panels.shape[0]):
        for first from 0 <= first < s.held by TALL:
            if panels.shape[2] == WIDE_PANEL:
                score_tile(s, &panels[p, 0, 0], first, p * WIDE_PANEL, BROAD)
            else:
                score_tile(s, &panels[p, 0, 0], first, p * LANES, 1)
    s.held = 0


cdef inline void hold_row(Search* s, const float* row, int64_t number, bint unit) noexcept nogil:
    cdef float square = dot(row, row, s.size)
    cdef float* copy = s.chunk + s.held * s.stride
    if square < INFINITY:  # unlike NaN
        copy_row(copy, row, s.size)
        if unit and square:
            combine(copy, copy, copy, 0, 1 / sqrt(square), s.stride)
        s.numbers[s.held] = number
        s.held += 1


def keep_best_products(
    const float[:, :] matrix, int64_t first_row, const float[:, :, ::1] panels, bint unit,
    const uint8_t[::1] allowed, const int64_t[::1] barred, const int64_t[::1] starts,
    float[:, ::1] best, int64_t[:, ::1] rows,
):
    """`keep_best` for each query's dot products with the rows, or with `unit` the unit rows.

    `panels` is indexed by panel, dimension and query. Query q never gets the rows
    `barred[starts[q] : starts[q + 1]]`, which are sorted.
    """
    cdef Py_ssize_t i, size = matrix.shape[1], queries = best.shape[0]
    if not (panels.shape[1] == size > 0 and panels.shape[2] in (NARROW_PANEL, WIDE_PANEL)):
        raise ValueError(f"cannot compare {panels.shape[1]} values with rows of {size}")
    if not (0 < queries == rows.shape[0] == starts.shape[0] - 1
            and best.shape[1] == rows.shape[1] > 0):
        raise ValueError("each query needs one heap")
    if size > 1 and matrix.strides[1] != sizeof(float):
        raise ValueError("each row must be contiguous")
    cdef const uint8_t* mask = mask_of(allowed, matrix.shape[0])
    cdef Py_ssize_t room = (CHUNK // (TALL * padded(size)) + 1) * TALL
    cdef float[::1] chunk = np.zeros(room * padded(size), np.float32)
    cdef int64_t[::1] numbers = np.empty(room, np.int64)
    cdef float[::1] floors = np.full(panels.shape[0] * panels.shape[2], np.inf, np.float32)
    floors[:queries] = best[:, 0]
    cdef Search s = Search(size, padded(size), &chunk[0], &numbers[0], 0, &floors[0], &best[0, 0],
                           &rows[0, 0], best.shape[1], NULL, &starts[0])
    point_at[int64_t](&s.barred, barred)
    with nogil:
        for i in range(matrix.shape[0]):
            if not mask or mask[i]:
                hold_row(&s, &matrix[i, 0], first_row + i, unit)
            if s.held == room or i == matrix.shape[0] - 1:
                score_chunk(&s, panels)
