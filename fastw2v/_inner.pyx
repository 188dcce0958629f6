# The training loop. It sees a Plan's arrays and one batch of word ids, never a model.
#
# For each position it chooses input rows (the context words, one by one or pooled) and output
# rows (the centre word's tree path, the word itself, noise words) and hands them to `train_block`.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastw2v._kernels.block cimport Block, train_block
from fastw2v._kernels.matrix cimport Matrix, copy_busy_rows, merge_busy_rows, row_of
from fastw2v._kernels.random cimport Noise, below, coming_noise, next_bits, next_noise
from fastw2v._kernels.rows cimport add_scaled, pool, prefetch_row, spread
from fastw2v._kernels.simd cimport prefetch

cdef enum:
    DEFAULT_SIZE = 100
    AHEAD = 2  # positions between a row's prefetch and its use


cdef struct Trainer:
    # From the plan.
    Matrix vectors
    Matrix word_outputs
    Matrix node_outputs
    Py_ssize_t rows
    Py_ssize_t size
    bint skip_gram
    bint cbow_mean
    bint shrink_windows
    Py_ssize_t window
    Py_ssize_t negative
    size_t share                 # the most contexts in one skip-gram block
    Py_ssize_t tick              # positions between merges of the busiest rows
    const uint32_t* keep
    const float* locks           # NULL if every row is free
    const int64_t* path_starts   # NULL without hierarchical softmax
    const uint32_t* path_steps   # twice the node, plus the branch; branch 0 has the label 1
    const volatile uint8_t* stop
    void (*train_window)(Trainer*, int32_t, size_t) noexcept nogil
    # For this batch.
    uint64_t random
    Noise noise
    Block block
    int32_t* words               # the tokens that survive lookup and subsampling
    int64_t* ends                # where each sentence ends among them
    Py_ssize_t length
    float** context              # the current window's input rows
    float* context_locks
    float** outputs
    float* labels
    float* scratch               # MAX_INPUTS aligned rows; a sink there is zero between uses


cdef bint subsample(
    Trainer* t, const int32_t[::1] ids, const int64_t[::1] ends
) noexcept nogil:
    """Fill `words` and `ends`. False if the batch does not fit the plan."""
    cdef Py_ssize_t sentence, end, word, at = 0, kept = 0
    cdef uint64_t random = t.random
    for sentence in range(ends.shape[0]):
        end = min(ends[sentence], ids.shape[0])
        while at < end:
            word = ids[at]
            at += 1
            if word >= t.rows:
                return False
            if word >= 0:
                t.words[kept] = word
                kept += <uint32_t>next_bits(&random) <= t.keep[word]
        t.ends[sentence] = kept
    t.length, t.random = kept, random
    return True


cdef inline void prefetch_ahead(Trainer* t, Py_ssize_t centre) noexcept nogil:
    cdef Py_ssize_t last = t.length - 1, step
    cdef int32_t word = t.words[min(centre + AHEAD + t.window, last)]
    prefetch_row(row_of(&t.vectors, word), t.size)
    word = t.words[min(centre + AHEAD, last)]
    if t.negative:
        prefetch_row(row_of(&t.word_outputs, word), t.size)
    if t.path_starts:
        # Nodes near the root are always in cache.
        for step in range(max(t.path_starts[word], t.path_starts[word + 1] - 4),
                          t.path_starts[word + 1]):
            prefetch_row(row_of(&t.node_outputs, t.path_steps[step] >> 1), t.size)
        word = t.words[min(centre + 2 * AHEAD, last)]
        prefetch(t.path_steps + t.path_starts[word])
        prefetch(t.path_steps + t.path_starts[word + 1])
        prefetch(t.path_starts + t.words[min(centre + 3 * AHEAD, last)])


cdef size_t choose_outputs(Trainer* t, int32_t word) noexcept nogil:
    """Fill `outputs` and `labels` for a prediction of `word`, and return their number."""
    cdef Py_ssize_t _, step, count = 0
    cdef int32_t other
    if t.path_starts:
        for step in range(t.path_starts[word], t.path_starts[word + 1]):
            t.outputs[count] = row_of(&t.node_outputs, t.path_steps[step] >> 1)
            t.labels[count] = ~t.path_steps[step] & 1
            count += 1
    if t.negative:
        t.outputs[count], t.labels[count] = row_of(&t.word_outputs, word), 1
        count += 1
        for _ in range(t.negative):
            other = next_noise(&t.noise)
            if t.noise.turn == 0:
                prefetch_row(row_of(&t.word_outputs, coming_noise(&t.noise, 2)), t.size)
            t.outputs[count], t.labels[count] = row_of(&t.word_outputs, other), 0
            count += other != word
    return count


cdef inline void skip_gram(Trainer* t, int32_t word, size_t count, size_t size) noexcept nogil:
    """Each context word predicts the centre word, in blocks that share their noise words."""
    cdef Block* block = &t.block
    cdef const float* locks = t.context_locks
    cdef float** context = t.context
    cdef size_t i, part
    while count and not t.stop[0]:
        part = count if count <= t.share else min(t.share, (count + 1) // 2)
        for i in range(part):
            block.inputs[i] = block.sinks[i] = context[i]
        for i in range(part if t.locks else 0):
            if locks[i] != 1:
                block.sinks[i] = t.scratch + i * t.vectors.stride
        train_block(block, t.outputs, t.labels, choose_outputs(t, word), part, size)
        for i in range(part if t.locks else 0):
            if locks[i] != 1:
                spread(block.sinks[i], context + i, locks[i] != 0, locks[i], t.size)
        context, locks, count = context + part, locks + part, count - part


cdef inline void cbow(Trainer* t, int32_t word, size_t count, size_t size) noexcept nogil:
    """The pooled context predicts the centre word.

    As in word2vec, a mean hands each word the whole step and a sum divides it among them.
    """
    cdef float* hidden = t.scratch
    cdef float* gradient = t.scratch + t.vectors.stride
    cdef float part = <float>1 / max(count, 1U), scale = 1 if t.cbow_mean else part
    cdef size_t i
    pool(hidden, t.context, count, part if t.cbow_mean else 1, size)
    t.block.inputs[0], t.block.sinks[0] = hidden, gradient
    train_block(&t.block, t.outputs, t.labels, choose_outputs(t, word), 1, size)
    if not t.block.learn:
        return
    for i in range(count if t.locks else 0):
        if t.context_locks[i] != 0:
            add_scaled(t.context[i], gradient, t.context_locks[i] * scale, size)
    spread(gradient, t.context, 0 if t.locks else count, scale, size)


cdef inline void train_window(Trainer* t, int32_t word, size_t count, size_t size) noexcept nogil:
    if t.skip_gram:
        skip_gram(t, word, count, size)
    elif count or not t.block.learn:  # a word with no context is still scored
        cbow(t, word, count, size)


# With the size known, the compiler unrolls each loop over a row and drops the tests for a tail.
cdef void train_default_size(Trainer* t, int32_t word, size_t count) noexcept nogil:
    train_window(t, word, count, DEFAULT_SIZE)


cdef void train_any_size(Trainer* t, int32_t word, size_t count) noexcept nogil:
    train_window(t, word, count, t.size)


cdef inline void train_position(
    Trainer* t, Py_ssize_t centre, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t reach = t.window
    if t.shrink_windows:
        reach -= below(next_bits(&t.random), t.window)
    cdef Py_ssize_t first = max(start, centre - reach)
    cdef Py_ssize_t i, count = min(end - 1, centre + reach) - first
    cdef int32_t word
    for i in range(count):
        word = t.words[first + i + (first + i >= centre)]
        t.context[i] = row_of(&t.vectors, word)
        if t.locks:
            t.context_locks[i] = t.locks[word]
    t.train_window(t, t.words[centre], count)


cdef void merge(Trainer* t, size_t tick) noexcept nogil:
    merge_busy_rows(&t.vectors, tick)
    merge_busy_rows(&t.word_outputs, tick)
    merge_busy_rows(&t.node_outputs, tick)


cdef void train_sentences(
    Trainer* t, Py_ssize_t sentences, double first_rate, double last_rate, double* losses
) noexcept nogil:
    cdef double slope = (last_rate - first_rate) / max(t.length, 1)
    cdef Py_ssize_t sentence, centre, start = 0
    for sentence in range(sentences):
        for centre in range(start, t.ends[sentence]):
            if t.stop[0] or t.block.diverged:
                return
            t.block.alpha = first_rate + slope * centre
            prefetch_ahead(t, centre)
            train_position(t, centre, start, t.ends[sentence])
            if (centre + 1) & (t.tick - 1) == 0:
                merge(t, (centre + 1) // t.tick)
        start = t.ends[sentence]
        if losses:
            losses[sentence], t.block.loss = t.block.loss, 0


include "_kernels/bind.pxi"


def train_batch(plan, const int32_t[::1] ids, const int64_t[::1] ends, rates, uint64_t seed,
                double[::1] losses=None):
    """Train on the sentences of `ids` that finish at `ends`, as the rate moves between `rates`.

    Returns the tokens kept, their loss, and whether training diverged. With `losses`, the loss of
    each sentence goes there instead.
    """
    cdef Trainer t
    cdef double first_rate = rates[0], last_rate = rates[1]
    if losses is not None and losses.shape[0] != ends.shape[0]:
        raise ValueError("losses needs one entry for each sentence")
    cdef double* each_loss = &losses[0] if losses is not None and ends.shape[0] else NULL
    cdef bint fits
    bind(&t, plan, seed)
    cdef void* memory = allocate(&t, plan, ids.shape[0], ends.shape[0])
    with nogil:
        fits = subsample(&t, ids, ends)
        if fits:
            copy_busy_rows(&t.vectors)
            copy_busy_rows(&t.word_outputs)
            copy_busy_rows(&t.node_outputs)
            train_sentences(&t, ends.shape[0], first_rate, last_rate, each_loss)
            merge(&t, 0)
    PyMem_Free(memory)
    if not fits:
        raise ValueError(f"wv.key_to_index points past the {t.rows} rows of wv.vectors")
    return t.length, t.block.loss, t.block.diverged


def noise_words(plan, uint64_t seed, Py_ssize_t count):
    """The first noise words that `train_batch` draws with this seed."""
    cdef Trainer t
    bind(&t, plan, seed)
    return [next_noise(&t.noise) for _ in range(count if t.negative else 0)]
