# CBOW by running sums, whose cost does not depend on the window.
#
# `totals[p]` is the sum of the inputs before position p, so a window's sum is a difference of two,
# less the centre. Its step is noted at its two ends in `edges`, and a running sum of those gives
# each word all of its steps at once, as it leaves. Until then they are not seen, so neighbouring
# positions are independent and go through each stage together. `crowding` says when that is safe.

from fastw2v._kernels.simd cimport load, store, v_add, v_fma, v_mul, v_splat, v_sub, vec


cdef inline float* row_at(const Sums* s, float* rows, Py_ssize_t position) noexcept nogil:
    return rows + (position & s.mask) * s.stride


cdef inline void add_position(
    Trainer* t, const Sums* s, Py_ssize_t position, size_t width
) noexcept nogil:
    cdef Held held = Held(s.spare, 0, 0)
    read_input(&t.inputs, t.batch.words[position], &held, width)
    combine(row_at(s, s.totals, position + 1), row_at(s, s.totals, position), s.spare, held.rows, 1,
            padded(width))
    s.counts[(position + 1) & s.mask] = s.counts[position & s.mask] + held.rows


cdef inline float pool_window(
    Trainer* t, const Sums* s, Py_ssize_t centre, float* hidden, size_t width
) noexcept nogil:
    """Write the window's mean or sum, and return the share of its step that each row takes."""
    cdef Window window = t.batch.windows[centre]
    cdef const float* first = row_at(s, s.totals, window.first)
    cdef const float* before = row_at(s, s.totals, centre)
    cdef const float* after = row_at(s, s.totals, centre + 1)
    cdef const float* end = row_at(s, s.totals, window.end)
    cdef float rows = s.counts[window.end & s.mask] - s.counts[(centre + 1) & s.mask] + (
        s.counts[centre & s.mask] - s.counts[window.first & s.mask]) + t.tag_count
    cdef float part = 1 / max(rows, <float>1)
    cdef vec total, scale = v_splat(part if t.cbow_mean else 1)
    cdef size_t at
    for at from 0 <= at < width by LANES:
        total = v_add(v_sub(load(before + at, 0), load(first + at, 0)),
                      v_sub(load(end + at, 0), load(after + at, 0)))
        store(hidden + at, v_mul(total, scale), 0)
    add_tags(t, hidden, part if t.cbow_mean else 1, width)
    return 1 if t.cbow_mean else part


cdef inline void note_step(
    const Sums* s, Window window, float* step, float part, size_t width
) noexcept nogil:
    cdef float* first = row_at(s, s.edges, window.first)
    cdef float* end = row_at(s, s.edges, window.end)
    cdef vec value
    cdef size_t at
    if part != 1:
        combine(step, step, step, 0, part, padded(width))
    for at from 0 <= at < width by LANES:
        value = load(step + at, 0)
        store(first + at, v_add(load(first + at, 0), value), 0)
        store(end + at, v_sub(load(end + at, 0), value), 0)


cdef inline void finish_position(
    Trainer* t, const Sums* s, Py_ssize_t position, bint was_centre, size_t width
) noexcept nogil:
    cdef float* edge = row_at(s, s.edges, position)
    cdef const float* own = row_at(s, s.own, position) if was_centre else edge  # which is then 0
    cdef float* running = s.running
    cdef float* step = s.spare
    cdef vec total
    cdef size_t at
    for at from 0 <= at < width by LANES:
        total = v_add(load(running + at, 0), load(edge + at, 0))
        store(running + at, total, 0)
        store(edge + at, v_splat(0), 0)
        store(step + at, v_sub(total, load(own + at, 0)), 0)
    if is_context(&t.batch, position):
        add_to_input(&t.inputs, t.batch.words[position], step, width)


cdef inline bint train_windows(
    Trainer* t, const Sums* s, Py_ssize_t start, size_t count, size_t width
) noexcept nogil:
    """False if it diverged."""
    cdef size_t i
    cdef float parts[GROUP]
    cdef Window* windows = t.batch.windows + start
    cdef Group g
    cdef int32_t word
    begin(&g)
    for i in range(count):
        arrive(t, start + i, width)
        parts[i] = pool_window(t, s, start + i, hidden_row(t, i), width)
        word = t.batch.words[start + i] if predicts(t, start + i) else -1
        join(t, &g, word, row_at(s, s.own, start + i), width)
    if not train_group(t, &g, width):
        return False
    if t.tag_count:
        step_tags(t, parts, count, width)
    for i in range(count if t.inputs.learn else 0):
        note_step(s, windows[i], t.block.scratch[i], parts[i], width)
    return True


cdef inline void train_by_sums(
    Trainer* t, Py_ssize_t start, Py_ssize_t end, size_t width
) noexcept nogil:
    """The sums start afresh with each stretch, so that rounding errors cannot build up."""
    cdef Sums s = t.sums
    cdef Window span = span_of(&t.batch, start, end)
    cdef Py_ssize_t count, centre = start, added = span.first, finished = span.first
    memset(row_at(&s, s.totals, added), 0, s.stride * sizeof(float))
    memset(s.running, 0, s.stride * sizeof(float))
    s.counts[added & s.mask] = 0
    while finished < span.end:
        count = min(<Py_ssize_t>t.group_size, end - centre)
        while added < min(centre + count + t.batch.reach, span.end):
            add_position(t, &s, added, width)
            added += 1
        if count and not t.stop[0] and train_windows(t, &s, centre, count, width):
            centre += count
        else:
            end, span.end = centre, added
        while finished < (centre - t.batch.reach if centre < end else span.end):
            if t.inputs.learn:
                finish_position(t, &s, finished, start <= finished < centre, width)
            finished += 1
    memset(row_at(&s, s.edges, span.end), 0, s.stride * sizeof(float))
