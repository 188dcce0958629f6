# The training loop. It sees a Plan's arrays and one batch of word ids, never a model.
#
# For each position it chooses input rows (the context words, one by one or pooled) and output
# rows (the centre word's tree path, the word itself, noise words) and hands them to `train_block`.
# For FastText, a word's input is the mean of its own row and its n-grams' rows.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastw2v._kernels.block cimport Block, train_block
from fastw2v._kernels.matrix cimport (
    Matrix, copy_private_rows, make_due, merge_due_rows, merge_private_rows, row_of,
)
from fastw2v._kernels.random cimport Noise, below, coming_noise, next_bits, next_noise, next_point
from fastw2v._kernels.rows cimport pool, prefetch_row, spread
from fastw2v._kernels.simd cimport prefetch

cdef enum:
    DEFAULT_SIZE = 100
    AHEAD = 2  # positions between a row's prefetch and its use
    STRETCH = 16  # positions in a row whose loss is measured, or not
    BUCKETS = 2048  # in which repeats are looked for

include "_kernels/softmax.pxi"
include "_kernels/subwords.pxi"


cdef struct Trainer:
    # From the plan.
    Matrix vectors
    Matrix word_outputs
    Matrix node_outputs
    Subwords subwords
    Py_ssize_t rows
    Py_ssize_t size
    bint skip_gram
    bint cbow_mean
    bint shrink_windows
    Py_ssize_t window
    Py_ssize_t negative
    size_t block_size            # the most contexts in one skip-gram block
    Py_ssize_t merge_every       # positions, on average
    Py_ssize_t measure_every     # stretches; a power of two
    const uint32_t* keep
    const float* locks           # NULL if every row is free
    const int64_t* path_starts   # NULL without hierarchical softmax
    const uint32_t* path_steps   # twice the node, plus the branch; branch 0 has the label 1
    const volatile uint8_t* stop
    void (*train_window)(Trainer*, Py_ssize_t) noexcept nogil
    # For this batch.
    uint64_t random
    uint64_t merge_clock
    bint merging                 # whether the rows of this position are to be merged
    Noise noise
    Block block
    int32_t* words               # the tokens that survive lookup and subsampling
    int64_t* ends                # where each sentence ends among them
    int32_t* thrice              # the latest start from which a word occurs thrice, up to here
    Py_ssize_t length
    Py_ssize_t start             # of the current sentence
    Py_ssize_t end
    float** context              # the current window's inputs
    float* context_locks         # NULL without locks
    float* context_rows          # how many rows each is the mean of; NULL without n-grams
    float** outputs
    float* labels
    float* cells                 # every word's scores; NULL without the exact softmax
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


cdef void find_repeats(Trainer* t) noexcept nogil:
    """Fill `thrice`. Words that share a bucket count as one, which errs on the safe side."""
    cdef int32_t[BUCKETS][2] seen  # the last two positions of each
    cdef int32_t* last
    cdef int32_t at, latest = -1
    memset(seen, -1, sizeof(seen))
    for at in range(t.length):
        last = seen[<uint32_t>t.words[at] % BUCKETS]
        t.thrice[at] = latest = max(latest, last[1])
        last[0], last[1] = at, last[0]


cdef inline bint is_crowded(
    Trainer* t, Py_ssize_t centre, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Whether some word may occur thrice among `count` contexts from position `first` on."""
    return t.thrice[first + count - (first + count <= centre)] >= first + (first >= centre)


cdef inline void prefetch_ahead(Trainer* t, Py_ssize_t centre) noexcept nogil:
    cdef Py_ssize_t last = t.length - 1, step
    cdef int32_t word = t.words[min(centre + AHEAD + t.window, last)]
    if t.subwords.starts:
        prefetch_groups(&t.subwords, word, t.words[min(centre + 2 * AHEAD + t.window, last)])
    else:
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
            if t.merging:
                make_due(&t.node_outputs, t.path_steps[step] >> 1)
    if t.negative:
        t.outputs[count], t.labels[count] = row_of(&t.word_outputs, word), 1
        count += 1
        if t.merging:
            make_due(&t.word_outputs, word)
        for _ in range(t.negative):
            other = next_noise(&t.noise)
            if t.noise.turn == 0:
                prefetch_row(row_of(&t.word_outputs, coming_noise(&t.noise, 2)), t.size)
            t.outputs[count], t.labels[count] = row_of(&t.word_outputs, other), 0
            count += other != word
            if t.merging:
                make_due(&t.word_outputs, other)
    return count


cdef void make_input_due(Trainer* t, int32_t word) noexcept nogil:
    cdef Py_ssize_t entry
    if t.subwords.starts:
        for entry in range(t.subwords.starts[word], t.subwords.starts[word + 1]):
            make_due(&t.vectors, t.subwords.groups[entry])
    else:
        make_due(&t.vectors, word)


cdef inline void choose_inputs(
    Trainer* t, Py_ssize_t centre, Py_ssize_t first, size_t count
) noexcept nogil:
    """Fill `context` for `count` words from position `first` on, passing over the centre."""
    cdef Py_ssize_t i, position
    cdef Pooled* pooled = NULL
    cdef int32_t word
    if t.subwords.starts and t.subwords.unseen > t.subwords.most_unseen:
        release_all(&t.subwords)
    for i in range(count):
        position = first + i + (first + i >= centre)
        word = t.words[position]
        if t.subwords.starts:
            pooled = use_pooled(&t.subwords, position - t.start, word, t.block.learn)
            t.context[i], t.context_rows[i] = pooled.mean, pooled.rows
        else:
            t.context[i] = row_of(&t.vectors, word)
        if t.merging:
            make_input_due(t, word)
        if t.locks:
            t.context_locks[i] = pooled.lock if t.subwords.starts else t.locks[word]


cdef inline void predict(Trainer* t, int32_t word, size_t count, size_t size) noexcept nogil:
    """Train each of the block's `count` inputs to predict `word`."""
    if t.cells:
        train_softmax(&t.block, t.cells, t.outputs, t.rows, word, count, t.size)
    else:
        train_block(&t.block, t.outputs, t.labels, choose_outputs(t, word), count, size)
    t.block.predictions += count if t.block.measure else 0


cdef inline void skip_gram(
    Trainer* t, Py_ssize_t centre, Py_ssize_t first, size_t count, size_t size
) noexcept nogil:
    """Each context word predicts the centre word, in blocks that share their noise words."""
    cdef Block* block = &t.block
    cdef const float* locks = t.context_locks
    cdef size_t i, part
    while count and not t.stop[0]:
        part = count if count <= t.block_size else min(t.block_size, (count + 1) // 2)
        # A row that is in a block n times takes n steps from one score, and overshoots.
        while part > 1 and is_crowded(t, centre, first, part):
            part = (part + 1) // 2
        if t.subwords.starts and is_crowded(t, centre, first, min(count, t.block_size)):
            release_all(&t.subwords)
        choose_inputs(t, centre, first, part)
        for i in range(part):
            block.inputs[i] = block.sinks[i] = t.context[i]
        for i in range(part if t.locks else 0):
            if locks[i] != 1:
                block.sinks[i] = t.scratch + i * t.vectors.stride
        predict(t, t.words[centre], part, size)
        for i in range(part if t.locks else 0):
            if locks[i] != 1:
                spread(block.sinks[i], t.context + i, locks + i, 1, 1, t.size)
        first, count = first + part, count - part


cdef inline void cbow(
    Trainer* t, Py_ssize_t centre, Py_ssize_t first, size_t count, size_t size
) noexcept nogil:
    """The pooled context predicts the centre word.

    As in word2vec, a mean hands each row the whole step and a sum divides it among them.
    """
    cdef float* hidden = t.scratch
    cdef float* gradient = t.scratch + t.vectors.stride
    cdef float rows = 0 if t.context_rows else count
    cdef size_t i
    choose_inputs(t, centre, first, count)
    for i in range(count if t.context_rows else 0):
        rows += t.context_rows[i]
    cdef float part = 1 / max(rows, <float>1)
    pool(hidden, t.context, t.context_rows, count, part if t.cbow_mean else 1, size)
    t.block.inputs[0], t.block.sinks[0] = hidden, gradient
    predict(t, t.words[centre], 1, size)
    if t.block.learn:
        spread(gradient, t.context, t.context_locks, count, 1 if t.cbow_mean else part, size)


cdef inline void train_window(Trainer* t, Py_ssize_t centre, size_t size) noexcept nogil:
    cdef Py_ssize_t reach = t.window
    if t.shrink_windows:
        reach -= below(next_bits(&t.random), t.window)
    cdef Py_ssize_t first = max(t.start, centre - reach)
    cdef size_t count = min(t.end - 1, centre + reach) - first
    if t.skip_gram:
        skip_gram(t, centre, first, count, size)
    elif count or not t.block.learn:  # a word with no context is still scored
        cbow(t, centre, first, count, size)


# With the size known, the compiler unrolls each loop over a row and drops the tests for a tail.
cdef void train_default_size(Trainer* t, Py_ssize_t centre) noexcept nogil:
    train_window(t, centre, DEFAULT_SIZE)


cdef void train_any_size(Trainer* t, Py_ssize_t centre) noexcept nogil:
    train_window(t, centre, t.size)


cdef Py_ssize_t start_merging(Trainer* t) noexcept nogil:
    """Merge the rows that fell due last time, and return the positions until the next time.

    The gap varies, or a corpus that cycles could always have the same words at these positions.
    """
    merge_due_rows(&t.vectors)
    merge_due_rows(&t.word_outputs)
    merge_due_rows(&t.node_outputs)
    return t.merge_every - 1 + below(next_point(&t.merge_clock), 3)


cdef void train_sentences(
    Trainer* t, Py_ssize_t sentences, double first_rate, double last_rate, double* losses
) noexcept nogil:
    cdef double slope = (last_rate - first_rate) / max(t.length, 1)
    cdef Py_ssize_t sentence, centre, next_merge = 0 if t.merge_every else -1
    for sentence in range(sentences):
        t.start, t.end = t.end, t.ends[sentence]
        for centre in range(t.start, t.end):
            if t.stop[0] or t.block.diverged:
                return
            t.block.alpha = first_rate + slope * centre
            t.block.measure = (centre // STRETCH) & (t.measure_every - 1) == 0
            t.merging = centre == next_merge
            if t.merging:
                next_merge += start_merging(t)
            prefetch_ahead(t, centre)
            t.train_window(t, centre)
            if t.subwords.starts and centre - t.window >= t.start:
                release(&t.subwords, centre - t.window - t.start)
        release_all(&t.subwords)
        if losses:
            losses[sentence], t.block.loss = t.block.loss, 0


include "_kernels/bind.pxi"


def train_batch(plan, const int32_t[::1] ids, const int64_t[::1] ends, rates, uint64_t seed,
                double[::1] losses=None):
    """Train on the sentences of `ids` that finish at `ends`, as the rate moves between `rates`.

    Returns the tokens kept, the loss that was measured, how many predictions that covers, and
    whether training diverged. With `losses`, the loss of each sentence goes there instead.
    """
    cdef Trainer t
    cdef double first_rate = rates[0], last_rate = rates[1]
    if losses is not None and losses.shape[0] != ends.shape[0]:
        raise ValueError("losses needs one entry for each sentence")
    cdef double* each_loss = &losses[0] if losses is not None and ends.shape[0] else NULL
    cdef bint fits
    cdef Py_ssize_t i
    bind(&t, plan, seed)
    cdef void* memory = allocate(&t, plan, ids.shape[0], ends.shape[0])
    with nogil:
        fits = subsample(&t, ids, ends)
        if fits:
            if t.skip_gram:
                find_repeats(&t)
            copy_private_rows(&t.vectors)
            copy_private_rows(&t.word_outputs)
            copy_private_rows(&t.node_outputs)
            for i in range(t.rows if t.cells else 0):
                t.outputs[i] = row_of(&t.word_outputs, i)
            train_sentences(&t, ends.shape[0], first_rate, last_rate, each_loss)
            merge_private_rows(&t.vectors)
            merge_private_rows(&t.word_outputs)
            merge_private_rows(&t.node_outputs)
    PyMem_Free(memory)
    if not fits:
        raise ValueError(f"wv.key_to_index points past the {t.rows} rows of wv.vectors")
    return t.length, t.block.loss, t.block.predictions, t.block.diverged


def noise_words(plan, uint64_t seed, Py_ssize_t count):
    """The first noise words that `train_batch` draws with this seed."""
    cdef Trainer t
    bind(&t, plan, seed)
    return [next_noise(&t.noise) for _ in range(count if t.negative else 0)]
