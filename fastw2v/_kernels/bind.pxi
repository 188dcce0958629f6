# Fills a Trainer from a Plan. The plan has checked the arrays against one another and keeps them
# alive; the typed views here check their element type and order.

from cpython.mem cimport PyMem_Malloc
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.string cimport memset

from fastw2v._kernels.random cimport noise_room, start_noise
from fastw2v._kernels.rows cimport LINE

import numpy as np

ctypedef fused item:
    float
    uint8_t
    int32_t
    uint32_t
    int64_t


cdef int point_at(const item** pointer, const item[::1] array) except -1:
    pointer[0] = &array[0] if array is not None and array.shape[0] else NULL


cdef Lists lists_of(encoded, Py_ssize_t rows) except *:
    """Checked, so that the loop can trust it. An id below zero is an unknown token."""
    cdef const int32_t[::1] ids = encoded.ids
    cdef const int64_t[::1] ends = encoded.ends
    cdef Py_ssize_t i
    cdef int32_t highest = -1
    for i in range(ids.shape[0]):
        highest = max(highest, ids[i])
    if highest >= rows:
        raise ValueError(f"key_to_index points past the {rows} rows of vectors")
    for i in range(ends.shape[0]):
        if not (ends[i - 1] if i else 0) <= ends[i] <= ids.shape[0]:
            raise ValueError("the ends of the sentences are out of order")
    cdef Lists lists = Lists(NULL, NULL, ids.shape[0], ends.shape[0])
    point_at[int32_t](&lists.ids, ids)
    point_at[int64_t](&lists.ends, ends)
    return lists


cdef Lists tags_of(plan, batch) except *:
    if plan.tags is None:
        return Lists(NULL, NULL, 0, 0)
    tags = batch.extras
    counts = tags.lengths()
    if len(counts) != len(batch.ends) or tags.ids.min(initial=0) < 0:
        raise ValueError("each document needs a list of known tags")
    if plan.settings.concat and (wrong := counts[counts != plan.tag_slots]).size:
        raise ValueError(f"a document has {wrong[0]} tags, but dm_tag_count is {plan.tag_slots}")
    return lists_of(tags, len(plan.tags.array))


cdef const uint32_t* chances_of(batch) except? NULL:
    cdef const uint32_t* chances
    if not len(batch.ids) == 2 * len(batch.ends) == 2 * len(batch.extras.ids):
        raise ValueError("each pair needs two tokens and a chance")
    point_at[uint32_t](&chances, batch.extras.ids)
    return chances


cdef int bind_matrix(Matrix* matrix, table, size_t size) except -1:
    """Rows that are longer than `size` are padded with zeros, to whole cache lines."""
    if table is None:
        return 0
    cdef const float[:, ::1] shared = table.array
    matrix.shared, matrix.step = <float*>&shared[0, 0], shared.shape[1]
    matrix.size = min(padded(size), <size_t>matrix.step)
    matrix.stride = (size + LINE - 1) // LINE * LINE
    matrix.first, matrix.count, matrix.gain = table.private.start, len(table.private), table.gain
    if table.replica is not None:
        point_at[int32_t](<const int32_t**>&matrix.slots, table.replica.slots)
        point_at[int32_t](<const int32_t**>&matrix.owners, table.replica.owners)
        point_at[float](<const float**>&matrix.replica, table.replica.rows.ravel())


cdef int bind_plan(Trainer* t, plan) except -1:
    settings = plan.settings
    cdef size_t size = settings.vector_size, layer = settings.layer_size
    bind_matrix(&t.inputs.table, plan.vectors, size)
    bind_matrix(&t.tags.table, plan.tags, size)
    bind_matrix(&t.word_outputs, plan.word_outputs, layer)
    bind_matrix(&t.node_outputs, plan.node_outputs, layer)
    t.inputs.width = t.tags.width = padded(size)
    t.width = min(t.word_outputs.size or padded(layer), t.node_outputs.size or padded(layer))
    t.hidden_stride = max(t.word_outputs.stride, t.node_outputs.stride) + LINE
    t.reads_words, t.pairs, t.null_word = plan.reads_words, plan.pairs, plan.null_word
    t.rows, t.negative, t.softmax = len(plan.keep), settings.negative, settings.softmax
    t.skip_gram, t.cbow_mean = settings.sg, settings.cbow_mean
    t.batch.before, t.batch.after = settings.sides
    t.batch.shrink_windows = settings.shrink_windows
    t.block_size, t.most_unseen = min(plan.block_size, MAX_INPUTS), plan.most_unseen
    t.group_size = min(plan.group_size, GROUP)
    t.most_delay, t.measure_every = plan.most_delay, plan.measure_every
    t.merge_every, t.until_merge = plan.merge_every, 0 if plan.merge_every else PY_SSIZE_T_MAX
    t.takes_steps = t.block.learn = t.inputs.learn = t.tags.learn = plan.learn
    point_at[uint32_t](&t.batch.keep, plan.keep)
    point_at[float](&t.inputs.locks, plan.locks)
    point_at[float](&t.tags.locks, plan.tag_locks)
    point_at[uint8_t](<const uint8_t**>&t.stop, plan.stop)
    if plan.paths is not None:
        point_at[int64_t](&t.path_starts, plan.paths.starts)
        point_at[uint32_t](&t.path_steps, plan.paths.steps)
    if plan.groups is not None:
        point_at[int64_t](&t.inputs.starts, plan.groups.of_words.starts)
        point_at[uint32_t](&t.inputs.groups, plan.groups.of_words.buckets)
        point_at[float](&t.inputs.weights, plan.groups.weights)
    if t.negative:
        point_at[uint32_t](&t.noise.table, plan.noise.ravel())
        t.noise.outputs, t.noise.size = &t.word_outputs, len(plan.noise)
        t.noise.reuse, t.noise.lag = plan.reuse, plan.lag


cdef struct Needs:
    size_t tokens
    size_t sentences
    size_t outputs     # of one prediction
    size_t input_rows  # of one word


cdef void* carve(size_t* cursor, size_t size) noexcept:
    """Take `size` bytes, from the next cache line on."""
    cdef size_t line = LINE * sizeof(float), start = (cursor[0] + line - 1) // line * line
    cursor[0] = start + size
    return <void*>start


cdef size_t ring_mask(size_t places) noexcept:
    cdef size_t mask = 1
    while mask + 1 < places:
        mask = 2 * mask + 1
    return mask


cdef size_t lay_out_zeroed(Trainer* t, size_t cursor, Needs needs) noexcept:
    cdef size_t row = t.ring.stride * sizeof(float), places = t.ring.mask + 1
    cdef size_t pairs = needs.outputs * (1 if t.softmax else GROUP) + 2 * STRIDE
    cdef size_t cells = (pairs // WIDTH + 1) * TILE if t.softmax else pairs * LANES
    t.outputs = <float**>carve(&cursor, pairs * sizeof(float*))
    t.labels = <float*>carve(&cursor, pairs * sizeof(float))
    t.cells = <float*>carve(&cursor, cells * sizeof(float))
    t.scratch = <float*>carve(&cursor, MAX_INPUTS * row)
    t.hidden = <float*>carve(&cursor, 2 * GROUP * t.hidden_stride * sizeof(float))
    if not t.skip_gram:
        t.sums.edges = <float*>carve(&cursor, places * row)
    return cursor


cdef size_t lay_out(Trainer* t, size_t cursor, Needs needs) noexcept:
    cdef size_t row = t.ring.stride * sizeof(float), places = t.ring.mask + 1
    cdef size_t tokens = needs.tokens + 1
    cursor = lay_out_zeroed(t, cursor, needs)
    t.batch.words = <int32_t*>carve(&cursor, (tokens + t.batch.reach + 3 * AHEAD) * sizeof(int32_t))
    t.batch.ends = <int64_t*>carve(&cursor, needs.sentences * sizeof(int64_t))
    t.batch.windows = <Window*>carve(&cursor, tokens * sizeof(Window))
    t.batch.earlier = <int32_t*>carve(&cursor, tokens * sizeof(int32_t))
    t.batch.thrice = <int32_t*>carve(&cursor, tokens * sizeof(int32_t))
    t.noise.stream = <float**>carve(&cursor, (t.noise.mask + <size_t>1) * sizeof(float*))
    t.context = <float**>carve(&cursor, places * sizeof(float*))
    t.context_rows = <float*>carve(&cursor, places * sizeof(float))
    t.inputs.rows = <float**>carve(&cursor, needs.input_rows * sizeof(float*))
    if t.inputs.locks:
        t.context_locks = <float*>carve(&cursor, places * sizeof(float))
        t.inputs.row_locks = <float*>carve(&cursor, needs.input_rows * sizeof(float))
    t.ring.places = <Place*>carve(&cursor, places * (sizeof(Place) + sizeof(Held)))
    t.ring.copies = <float**>carve(&cursor, (2 * places + MAX_INPUTS) * sizeof(float*))
    t.ring.values = <float*>carve(&cursor, 2 * places * row)
    # A stretch uses either the ring or the sums, so they share its rows.
    t.sums.totals, t.sums.own = t.ring.values, t.ring.values + places * t.ring.stride
    t.sums.running, t.sums.spare = <float*>carve(&cursor, row), <float*>carve(&cursor, row)
    t.sums.counts = <double*>carve(&cursor, places * sizeof(double))
    lay_out_copies(&t.inputs.table, &cursor)
    lay_out_copies(&t.word_outputs, &cursor)
    lay_out_copies(&t.node_outputs, &cursor)
    return cursor


cdef void lay_out_copies(Matrix* matrix, size_t* cursor) noexcept:
    matrix.copies = <float*>carve(cursor, 2 * matrix.count * matrix.stride * sizeof(float))


cdef Py_ssize_t reach_within(const Batch* b, Py_ssize_t longest) noexcept nogil:
    return min(<Py_ssize_t>max(b.before, b.after), max(longest - 1, 0))


cdef void start_random_numbers(Trainer* t, uint64_t seed) noexcept nogil:
    t.batch.random = next_bits(&seed)
    start_noise(&t.noise, seed)


cdef void* bind(Trainer* t, plan, Lists sentences, uint64_t seed) except NULL:
    """Also gives the trainer its scratch space, in one allocation that the caller frees."""
    cdef size_t tokens = sentences.length
    cdef Needs needs = Needs(tokens, sentences.count, 0, 0)
    cdef Py_ssize_t longest = 0, start = 0
    cdef size_t i
    if tokens >= 1 << 30:
        raise ValueError("a sentence has more than a billion tokens")
    memset(t, 0, sizeof(Trainer))
    bind_plan(t, plan)
    for i in range(needs.sentences):
        longest, start = max(longest, sentences.ends[i] - start), sentences.ends[i]
    t.batch.reach = reach_within(&t.batch, longest)
    t.sums.stride = t.ring.stride = t.inputs.table.stride
    t.sums.mask = t.ring.mask = ring_mask(min(2 * <size_t>t.batch.reach + GROUP, tokens) + 1)
    t.noise.mask = ring_mask(noise_room(&t.noise, t.negative))
    needs.outputs = t.rows if t.softmax else 1 + t.negative
    needs.outputs += plan.paths.longest if t.path_starts else 0
    needs.input_rows = plan.groups.of_words.longest if t.inputs.starts else 0
    cdef void* memory = PyMem_Malloc(lay_out(t, 0, needs) + LINE * sizeof(float))
    if memory == NULL:
        raise MemoryError()
    memset(memory, 0, lay_out_zeroed(t, <size_t>memory, needs) - <size_t>memory)
    lay_out(t, <size_t>memory, needs)
    cdef Held* held = <Held*>(t.ring.places + t.ring.mask + 1)
    for i in range(t.ring.mask + 1):
        held[i].value, t.ring.places[i].own = t.ring.values + 2 * i * t.ring.stride, held + i
    start_random_numbers(t, seed)
    return memory
