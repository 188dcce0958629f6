# Explicit pairs. Each sentence is an input and the word that it predicts, and its one extra value
# is its chance of being trained.

cdef void subsample_pairs(Batch* b, Lists pairs, const uint32_t* chances) noexcept nogil:
    cdef Py_ssize_t i, kept = 0
    cdef int32_t given, word
    cdef uint64_t bits
    for i in range(pairs.count):
        given, word, bits = pairs.ids[2 * i], pairs.ids[2 * i + 1], next_bits(&b.random)
        if given >= 0 and word >= 0:
            b.words[kept], b.words[kept + 1] = given, word
            b.windows[kept + 1] = Window(kept, kept + 1)
            kept += 2 * ((<uint32_t>bits <= b.keep[given]) & (bits >> 32 <= b.keep[word])
                         & (<uint32_t>next_bits(&b.random) <= chances[i]))
    finish_plan(b, kept)


cdef void train_pairs(Trainer* t, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef const int32_t* words = t.batch.words
    cdef size_t i, width = t.width
    cdef Held held
    cdef Group g
    while start < end and not must_stop(t):
        begin(&g)
        for i in range(min(t.group_size, <size_t>(end - start) // 2)):
            arrive(t, start + 2 * i + 1, width)
            held.value = hidden_row(t, i)
            read_input(&t.inputs, words[start + 2 * i], &held, width)
            join(t, &g, words[start + 2 * i + 1], hidden_row(t, GROUP + i), width)
        for i in range(g.count if train_group(t, &g, width) else 0):
            add_to_input(&t.inputs, words[start + 2 * i], hidden_row(t, GROUP + i), width)
        start += 2 * g.count
