# A document's tags are further input rows, which are in all of its windows. They are read before
# each group of positions and written after it, so threads may share a tag.

cdef inline void add_tags(Trainer* t, float* hidden, float scale, size_t width) noexcept nogil:
    cdef Held held = Held(t.sums.spare, 0, 0)
    cdef size_t i
    for i in range(t.tag_count):
        read_input(&t.tags, t.document[i], &held, width)
        combine(hidden, hidden, held.value, scale, 1, padded(width))


cdef inline void step_tags(
    Trainer* t, const float* parts, size_t count, size_t width
) noexcept nogil:
    """Each tag takes these parts of the steps of the latest group."""
    cdef size_t i
    pool(t.sums.spare, t.block.scratch, parts, count, 1, padded(width))
    for i in range(t.tag_count):
        add_to_input(&t.tags, t.document[i], t.sums.spare, width)


cdef inline void train_tags_alone(
    Trainer* t, Py_ssize_t start, Py_ssize_t end, size_t width
) noexcept nogil:
    """DBOW (Le and Mikolov, 2014): each tag predicts each word."""
    cdef Held held = Held(hidden_row(t, 0), 0, 0)
    cdef float* step = hidden_row(t, GROUP)
    cdef size_t i, tag, count
    cdef Group g
    while start < end and not must_stop(t):
        count = min(t.group_size, <size_t>(end - start))
        for tag in range(t.tag_count):
            begin(&g)
            for i in range(count):
                arrive(t, start + i, width)
                if i:
                    predict_too(t, &g, t.batch.words[start + i], width)
                else:
                    join(t, &g, t.batch.words[start], step, width)
            read_input(&t.tags, t.document[tag], &held, width)
            if not train_group(t, &g, width):
                return
            add_to_input(&t.tags, t.document[tag], step, width)
        start += count
