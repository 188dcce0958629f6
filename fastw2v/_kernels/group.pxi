# The update for a few inputs that each predict a word of their own, as CBOW's pooled windows do.
# They go through each stage together, so that one's latency hides behind the next.

from fastw2v._kernels.block cimport step_outputs, take_flat_steps
from fastw2v._kernels.rows cimport dot_each


cdef struct Group:
    size_t count
    size_t starts[GROUP + 1]  # of each input's outputs
    int32_t targets[GROUP]
    size_t predictions


cdef inline void begin(Group* g) noexcept nogil:
    g.count = g.predictions = g.starts[0] = 0


cdef inline float* hidden_row(const Trainer* t, size_t i) noexcept nogil:
    """Scratch as wide as the outputs. There are two for each member of a group."""
    return t.hidden + i * t.hidden_stride


cdef inline void join(Trainer* t, Group* g, int32_t word, float* step, size_t width) noexcept nogil:
    """The next hidden row is to predict `word`, or nothing for -1, and write its step to `step`."""
    cdef size_t i = g.count
    t.block.inputs[i], t.block.scratch[i], g.targets[i] = hidden_row(t, i), step, word
    g.starts[i + 1] = g.starts[i]
    if word >= 0 and not t.softmax:
        g.starts[i + 1] = choose_outputs(t, word, g.starts[i], width)
    g.count, g.predictions = i + 1, g.predictions + (word >= 0)


cdef inline void predict_too(Trainer* t, Group* g, int32_t word, size_t width) noexcept nogil:
    """The latest input is to predict this word as well. It takes the place of another input."""
    g.starts[g.count] = choose_outputs(t, word, g.starts[g.count], width)
    g.predictions += 1


cdef inline bint train_group(Trainer* t, const Group* g, size_t width) noexcept nogil:
    """False if it diverged, in which case it took no step."""
    cdef const size_t* starts = g.starts
    cdef size_t i
    t.block.predictions += g.predictions if t.block.measure else 0
    if t.softmax:
        t.block.sinks = t.block.scratch
        for i in range(g.count):
            memset(t.block.sinks[i], 0, padded(width) * sizeof(float))
        train_softmax(&t.block, t.cells, t.outputs, t.rows, g.targets, 1, g.count, width)
        return not t.block.diverged
    for i in range(g.count):
        dot_each(t.cells + starts[i] * LANES, t.block.inputs[i], t.outputs + starts[i],
                 starts[i + 1] - starts[i], width)
    take_flat_steps(&t.block, t.cells, t.labels, starts[g.count])
    if t.block.diverged:
        return False
    for i in range(g.count if t.takes_steps else 0):
        if t.block.learn:
            step_outputs(t.block.scratch[i], t.block.inputs[i], t.outputs + starts[i],
                         t.cells + starts[i], starts[i + 1] - starts[i], width)
        else:
            pool(t.block.scratch[i], t.outputs + starts[i], t.cells + starts[i],
                 starts[i + 1] - starts[i], 1, width)
    return True


cdef float* train_one(Trainer* t, int32_t word) noexcept nogil:
    """The first hidden row predicts `word`. Returns its step, or NULL if it diverged."""
    cdef Group g
    begin(&g)
    join(t, &g, word, hidden_row(t, GROUP), t.width)
    return hidden_row(t, GROUP) if train_group(t, &g, t.width) else NULL
