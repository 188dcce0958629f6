# Inference is training with one new tag, while every other table is frozen.

cdef void infer_document(
    Trainer* t, Lists document, const double[::1] rates, float* row
) noexcept nogil:
    """Its random numbers come from its words, so the rest of the batch makes no difference."""
    cdef uint64_t seed = 0
    cdef Py_ssize_t i, size = t.tags.table.size
    for i in range(document.length):
        if document.ids[i] >= 0:
            seed = next_bits(&seed) ^ document.ids[i]
    for i in range(size):
        row[i] = (below(next_bits(&seed), 1 << 24) / <float>(1 << 24) - 0.5) / size
    t.tags.table.shared, t.batch.reach = row, reach_within(&t.batch, document.length)
    start_random_numbers(t, seed)
    for i in range(rates.shape[0]):
        t.first_rate = rates[i]
        subsample(&t.batch, document)
        train_span(t, 0, t.batch.length)


def infer_batch(plan, batch, const double[::1] rates, float[:, ::1] vectors):
    """Write a vector for each document of `batch`, with one rate an epoch. True if it diverged."""
    cdef Trainer t
    cdef Lists documents = lists_of(batch, len(plan.keep))
    cdef int32_t[::1] tags = np.zeros(plan.tag_slots or 1, np.int32)  # the one row, in every slot
    cdef int64_t i, length, start = 0
    if (vectors.shape[0], vectors.shape[1]) != (documents.count, plan.settings.vector_size):
        raise ValueError("vectors needs one row for each document")
    cdef void* memory = bind(&t, plan, documents, 0)
    t.document, t.tag_count, t.tags.table.size = &tags[0], tags.shape[0], vectors.shape[1]
    t.takes_steps = t.tags.learn = True
    with nogil:
        for i in range(documents.count):
            length = documents.ends[i] - start
            infer_document(&t, Lists(documents.ids + start, &length, length, 1), rates,
                           &vectors[i, 0])
            start += length
    PyMem_Free(memory)
    return t.block.diverged
