# Fills a Trainer from a Plan. The plan has checked the arrays against one another and keeps them
# alive; the typed views here check their element type and order.

from cpython.mem cimport PyMem_Malloc
from libc.string cimport memset

from fastw2v._kernels.block cimport MAX_INPUTS, STRIDE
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
    if weights.slots is not None:
        point_at[int32_t](&matrix.slots, weights.slots)
        point_at[int32_t](&matrix.busy, weights.busy)
        point_at[float](&matrix.gains, weights.gains)
        point_at[int32_t](&matrix.due, weights.due)
        matrix.first, matrix.span = weights.first, len(weights.slots) - 1
        matrix.count, matrix.levels = len(weights.busy), len(weights.due)


cdef int bind(Trainer* t, plan, uint64_t seed) except -1:
    memset(t, 0, sizeof(Trainer))
    bind_matrix(&t.vectors, plan.vectors)
    bind_matrix(&t.word_outputs, plan.word_outputs)
    bind_matrix(&t.node_outputs, plan.node_outputs)
    t.rows, t.size = plan.vectors.array.shape
    t.train_window = train_default_size if t.size == DEFAULT_SIZE else train_any_size
    t.skip_gram, t.cbow_mean = plan.settings.sg, plan.settings.cbow_mean
    t.window, t.shrink_windows = plan.settings.window, plan.settings.shrink_windows
    t.negative, t.share, t.tick = plan.settings.negative, min(plan.share, MAX_INPUTS), plan.tick
    t.block.learn, t.block.measure = plan.learn, plan.measure
    point_at[uint32_t](&t.keep, plan.keep)
    point_at[float](&t.locks, plan.locks)
    point_at[uint8_t](<const uint8_t**>&t.stop, plan.stop)
    if plan.paths is not None:
        point_at[int64_t](&t.path_starts, plan.paths.starts)
        point_at[uint32_t](&t.path_steps, plan.paths.steps)
    t.random = next_bits(&seed)
    if t.negative:
        start_noise(&t.noise, plan.noise, plan.reuse, seed)


cdef void* carve(size_t* cursor, size_t size) noexcept:
    """Take `size` bytes, from the next cache line on."""
    cdef size_t line = LINE * sizeof(float), start = (cursor[0] + line - 1) // line * line
    cursor[0] = start + size
    return <void*>start


cdef size_t lay_out(Trainer* t, size_t cursor, size_t tokens, size_t sentences,
                    size_t outputs) noexcept:
    cdef size_t row = t.vectors.stride * sizeof(float), context = min(tokens, 2 * <size_t>t.window)
    t.words = <int32_t*>carve(&cursor, tokens * sizeof(int32_t))
    t.ends = <int64_t*>carve(&cursor, sentences * sizeof(int64_t))
    t.context = <float**>carve(&cursor, context * sizeof(float*))
    t.context_locks = <float*>carve(&cursor, context * sizeof(float))
    t.outputs = <float**>carve(&cursor, outputs * sizeof(float*))
    t.labels = <float*>carve(&cursor, (outputs + STRIDE) * sizeof(float))
    t.scratch = <float*>carve(&cursor, MAX_INPUTS * row)
    t.vectors.copies = <float*>carve(&cursor, 2 * row * t.vectors.count)
    t.word_outputs.copies = <float*>carve(&cursor, 2 * row * t.word_outputs.count)
    t.node_outputs.copies = <float*>carve(&cursor, 2 * row * t.node_outputs.count)
    return cursor


cdef void* allocate(Trainer* t, plan, size_t tokens, size_t sentences) except NULL:
    """Give the trainer its scratch space, in one allocation that the caller frees."""
    cdef size_t outputs = 1 + t.negative + (plan.paths.longest if t.path_starts else 0)
    cdef void* memory = PyMem_Malloc(
        lay_out(t, 0, tokens, sentences, outputs) + LINE * sizeof(float)
    )
    if memory == NULL:
        raise MemoryError()
    lay_out(t, <size_t>memory, tokens, sentences, outputs)
    memset(t.labels, 0, (outputs + STRIDE) * sizeof(float))
    memset(t.scratch, 0, MAX_INPUTS * t.vectors.stride * sizeof(float))
    return memory
