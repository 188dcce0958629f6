# Fills a Trainer from a Plan. The plan has checked the arrays against one another and keeps them
# alive; the typed views here check their element type and order.

from cpython.mem cimport PyMem_Malloc
from libc.string cimport memset

from fastw2v._kernels.block cimport MAX_INPUTS, STRIDE, TILE, WIDTH
from fastw2v._kernels.random cimport start_noise
from fastw2v._kernels.rows cimport LINE

ctypedef fused item:
    float
    uint8_t
    int32_t
    uint32_t
    int64_t


cdef int point_at(const item** pointer, const item[::1] array) except -1:
    pointer[0] = &array[0] if array is not None and array.shape[0] else NULL


cdef int bind_matrix(Matrix* matrix, weights) except -1:
    if weights is None:
        return 0
    cdef const float[:, ::1] shared = weights.array
    matrix.shared, matrix.size = <float*>&shared[0, 0], shared.shape[1]
    matrix.stride = (matrix.size + LINE - 1) // LINE * LINE
    matrix.first, matrix.count = weights.private.start, len(weights.private)
    matrix.gain = weights.gain


cdef int bind_subwords(Subwords* s, Trainer* t, plan) except -1:
    point_at[int64_t](&s.starts, plan.groups.of_words.starts)
    point_at[uint32_t](&s.groups, plan.groups.of_words.buckets)
    point_at[float](&s.weights, plan.groups.weights)
    s.table, s.locks, s.longest = &t.vectors, t.locks, plan.groups.of_words.longest
    s.most_unseen = plan.most_unseen


cdef int bind(Trainer* t, plan, uint64_t seed) except -1:
    memset(t, 0, sizeof(Trainer))
    bind_matrix(&t.vectors, plan.vectors)
    bind_matrix(&t.word_outputs, plan.word_outputs)
    bind_matrix(&t.node_outputs, plan.node_outputs)
    t.rows, t.size = len(plan.keep), t.vectors.size
    t.train_window = train_default_size if t.size == DEFAULT_SIZE else train_any_size
    t.skip_gram, t.cbow_mean = plan.settings.sg, plan.settings.cbow_mean
    t.window, t.shrink_windows = plan.settings.window, plan.settings.shrink_windows
    t.negative, t.block_size = plan.settings.negative, min(plan.block_size, MAX_INPUTS)
    t.merge_every = plan.merge_every
    t.block.learn, t.measure_every = plan.learn, plan.measure_every
    point_at[uint32_t](&t.keep, plan.keep)
    point_at[float](&t.locks, plan.locks)
    point_at[uint8_t](<const uint8_t**>&t.stop, plan.stop)
    if plan.paths is not None:
        point_at[int64_t](&t.path_starts, plan.paths.starts)
        point_at[uint32_t](&t.path_steps, plan.paths.steps)
    if plan.groups is not None:
        bind_subwords(&t.subwords, t, plan)
    t.random = next_bits(&seed)
    if t.negative:
        start_noise(&t.noise, plan.noise, plan.reuse, seed)


cdef void* carve(size_t* cursor, size_t size) noexcept:
    """Take `size` bytes, from the next cache line on."""
    cdef size_t line = LINE * sizeof(float), start = (cursor[0] + line - 1) // line * line
    cursor[0] = start + size
    return <void*>start


cdef void lay_out_subwords(Subwords* s, size_t* cursor, size_t context) noexcept:
    s.mask = 1
    while s.mask < context:
        s.mask = 2 * s.mask + 1
    s.ring = <Pooled*>carve(cursor, (s.mask + 1) * sizeof(Pooled))
    s.values = <float*>carve(cursor, (s.mask + 1) * 2 * s.table.stride * sizeof(float))
    s.rows = <float**>carve(cursor, s.longest * sizeof(float*))
    if s.locks:
        s.row_locks = <float*>carve(cursor, s.longest * sizeof(float))


cdef size_t lay_out(Trainer* t, size_t cursor, size_t tokens, size_t sentences,
                    size_t outputs, bint softmax) noexcept:
    cdef size_t row = t.vectors.stride * sizeof(float), context = min(tokens, 2 * <size_t>t.window)
    t.words = <int32_t*>carve(&cursor, tokens * sizeof(int32_t))
    t.thrice = <int32_t*>carve(&cursor, tokens * sizeof(int32_t))
    t.ends = <int64_t*>carve(&cursor, sentences * sizeof(int64_t))
    t.context = <float**>carve(&cursor, context * sizeof(float*))
    if t.locks:
        t.context_locks = <float*>carve(&cursor, context * sizeof(float))
    if t.subwords.starts:
        t.context_rows = <float*>carve(&cursor, context * sizeof(float))
        lay_out_subwords(&t.subwords, &cursor, context)
    if softmax:
        t.cells = <float*>carve(&cursor, (outputs // WIDTH + 1) * TILE * sizeof(float))
    t.outputs = <float**>carve(&cursor, outputs * sizeof(float*))
    t.labels = <float*>carve(&cursor, (outputs + STRIDE) * sizeof(float))
    t.scratch = <float*>carve(&cursor, MAX_INPUTS * row)
    t.vectors.copies = <float*>carve(&cursor, 2 * row * t.vectors.count)
    t.word_outputs.copies = <float*>carve(&cursor, 2 * row * t.word_outputs.count)
    t.node_outputs.copies = <float*>carve(&cursor, 2 * row * t.node_outputs.count)
    return cursor


cdef void* allocate(Trainer* t, plan, size_t tokens, size_t sentences) except NULL:
    """Give the trainer its scratch space, in one allocation that the caller frees."""
    cdef bint softmax = plan.settings.softmax
    cdef size_t outputs = t.rows if softmax else 1 + t.negative
    outputs += plan.paths.longest if t.path_starts else 0
    cdef void* memory = PyMem_Malloc(
        lay_out(t, 0, tokens, sentences, outputs, softmax) + LINE * sizeof(float)
    )
    if memory == NULL:
        raise MemoryError()
    lay_out(t, <size_t>memory, tokens, sentences, outputs, softmax)
    memset(t.labels, 0, (outputs + STRIDE) * sizeof(float))
    memset(t.scratch, 0, MAX_INPUTS * t.vectors.stride * sizeof(float))
    if t.subwords.starts:
        memset(t.subwords.ring, 0, (t.subwords.mask + 1) * sizeof(Pooled))
    return memory
