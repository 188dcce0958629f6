# The concatenated input: any tags' rows and then the context's, left to right, lie end to end. The
# null word stands where the window passes the end of the sentence.

cdef inline int32_t word_in_slot(Trainer* t, Py_ssize_t centre, size_t slot) noexcept nogil:
    cdef Window window = t.batch.windows[centre]
    cdef Py_ssize_t at = centre - t.batch.before + slot + (slot >= t.batch.before)
    return t.batch.words[at] if window.first <= at < window.end else t.null_word


cdef void train_concatenated(Trainer* t, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef size_t i, size = t.inputs.table.size, width = t.inputs.width
    cdef size_t tags = t.tag_count, words = t.batch.before + t.batch.after
    cdef Py_ssize_t centre
    cdef Held held
    cdef float* step
    for centre in range(start, end):
        if must_stop(t):
            break
        arrive(t, centre, t.width)
        if t.merging:
            make_input_due(&t.inputs, t.null_word)
        # Each row overwrites the padding of the one before.
        for i in range(tags):
            held.value = t.hidden + i * size
            read_input(&t.tags, t.document[i], &held, width)
        for i in range(words):
            held.value = t.hidden + (tags + i) * size
            read_input(&t.inputs, word_in_slot(t, centre, i), &held, width)
        step = train_one(t, t.batch.words[centre])
        for i in range(tags if step else 0):
            add_to_input(&t.tags, t.document[i], step + i * size, width)
        for i in range(words if step and t.inputs.learn else 0):
            add_to_input(&t.inputs, word_in_slot(t, centre, i), step + (tags + i) * size, width)
