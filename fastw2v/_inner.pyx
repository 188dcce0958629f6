# The training loop. It sees a Plan's arrays and one batch of word ids, never a model.
#
# A batch is planned first, and then trained a stretch of positions at a time. At each position the
# context words' inputs predict the centre word, through the outputs that `choose_outputs` lists.

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from fastw2v._kernels.block cimport MAX_INPUTS, Block, train_block
from fastw2v._kernels.matrix cimport (
    Matrix, copy_private_rows, make_due, merge_due_rows, merge_private_rows, number_of, row_of,
)
from fastw2v._kernels.random cimport (
    Noise, below, next_fresh_noise, next_point, noise_at, take_noise,
)
from fastw2v._kernels.rows cimport pool, prefetch_row, spread
from fastw2v._kernels.simd cimport LANES, prefetch

cdef enum:
    DEFAULT_SIZE = 100
    DEFAULT_WIDTH = (DEFAULT_SIZE + LANES - 1) & -LANES
    AHEAD = 4      # positions between a row's prefetch and its use
    NEAR_ROOT = 7  # levels of the tree
    MEASURED = 16  # positions in a row whose loss is measured, or not

cpdef enum:
    GROUP = 4      # single inputs that are trained together

include "_kernels/planning.pxi"
include "_kernels/inputs.pxi"
include "_kernels/softmax.pxi"


cdef struct Sums:  # see sums.pxi
    float* totals
    float* edges
    float* own       # each position's step, which its own word does not take
    float* running   # the sum of the edges so far
    float* spare
    double* counts   # like `totals`, of the rows that the inputs stand for
    size_t mask
    size_t stride


cdef struct Trainer:
    # From the plan.
    Inputs inputs
    Inputs tags                  # of documents
    Matrix word_outputs
    Matrix node_outputs
    Py_ssize_t rows
    size_t width                 # of the outputs, with any padding that completes a SIMD vector
    bint skip_gram
    bint cbow_mean
    bint reads_words             # as inputs, which DBOW need not
    bint pairs
    int32_t null_word            # which pads a concatenated input; -1 for a pooled one
    bint takes_steps             # whether any table learns
    size_t group_size            # up to GROUP
    Py_ssize_t negative
    size_t block_size            # the most contexts in one skip-gram block
    size_t most_unseen           # steps that the ring may hold back from n-grams; 0 for any
    float most_delay             # that running sums can bear; see `crowding`
    Py_ssize_t merge_every       # positions, on average; 0 without private rows
    Py_ssize_t measure_every     # runs of MEASURED positions; a power of two, or 0 for none
    const int64_t* path_starts   # NULL without hierarchical softmax
    const uint32_t* path_steps   # twice the node, plus the branch; branch 0 has the label 1
    const volatile uint8_t* stop
    # For this batch.
    Batch batch
    const int32_t* document      # the tags of the sentence in hand
    size_t tag_count
    double first_rate
    double slope
    uint64_t merge_clock
    Py_ssize_t until_merge
    size_t merges
    bint merging                 # whether the rows of this position are to be merged
    size_t unseen
    Noise noise
    Block block
    Ring ring
    Sums sums
    float** context              # the current window's inputs
    float* context_locks         # NULL without locks
    float* context_rows          # how many rows each is the mean of
    float** outputs
    float* labels
    float* cells                 # scores: every word's for the exact softmax, or those of a group
    bint softmax
    float* scratch               # MAX_INPUTS aligned rows; skip-gram leaves its sinks there at zero
    float* hidden                # see group.pxi
    size_t hidden_stride


cdef inline void prefetch_ahead(Trainer* t, Py_ssize_t centre, size_t width) noexcept nogil:
    cdef const int32_t* words = t.batch.words + centre  # which has room past its end
    cdef int32_t word = words[AHEAD]
    cdef Py_ssize_t step
    prefetch_plan(&t.batch, centre + t.batch.reach + 64)
    if t.reads_words:
        prefetch_input(&t.inputs, words + t.batch.reach)
    if t.negative:
        prefetch_row(row_of(&t.word_outputs, word), width, t.block.learn)
    if t.path_starts:
        # Nodes near the root are always in cache.
        for step in range(t.path_starts[word] + NEAR_ROOT, t.path_starts[word + 1]):
            prefetch_row(row_of(&t.node_outputs, t.path_steps[step] >> 1), width, t.block.learn)
        prefetch(t.path_steps + t.path_starts[words[2 * AHEAD]])
        prefetch(t.path_steps + t.path_starts[words[2 * AHEAD] + 1])
        prefetch(t.path_starts + words[3 * AHEAD])


cdef void start_merging(Trainer* t, Py_ssize_t centre) noexcept nogil:
    """Merge the rows that fell due last time, and make this position's due."""
    cdef Window window = t.batch.windows[centre]
    cdef int32_t word = t.batch.words[centre]
    cdef Py_ssize_t at
    merge_due_rows(&t.inputs.table)
    merge_due_rows(&t.word_outputs)
    merge_due_rows(&t.node_outputs)
    for at in range(window.first, window.end if t.inputs.table.count else 0):
        make_input_due(&t.inputs, t.batch.words[at])
    t.merges += 1
    if t.softmax and t.merges % 8 == 0:  # each of its rows moves a little at every position
        merge_private_rows(&t.word_outputs)
    make_due(&t.word_outputs, word)
    if t.path_starts:
        for at in range(t.path_starts[word], t.path_starts[word + 1]):
            make_due(&t.node_outputs, t.path_steps[at] >> 1)
    # The gap varies, or a corpus that cycles could always have the same words at these positions.
    t.until_merge = t.merge_every - 1 + below(next_point(&t.merge_clock), 3)


cdef inline void arrive(Trainer* t, Py_ssize_t centre, size_t width) noexcept nogil:
    t.block.alpha = t.first_rate + t.slope * centre
    t.block.measure = (<size_t>centre // MEASURED) & (t.measure_every - 1) < (t.measure_every > 0)
    t.until_merge -= 1
    t.merging = t.until_merge <= 0
    if t.merging:
        start_merging(t, centre)
    prefetch_ahead(t, centre, width)


cdef inline size_t choose_outputs(
    Trainer* t, int32_t word, size_t count, size_t width
) noexcept nogil:
    """List those that predict `word`, after `count` earlier ones. Returns the total."""
    cdef float** outputs = t.outputs
    cdef float* labels = t.labels
    cdef Py_ssize_t i
    cdef uint32_t first
    cdef float* target
    if t.path_starts:
        for i in range(t.path_starts[word], t.path_starts[word + 1]):
            outputs[count] = row_of(&t.node_outputs, t.path_steps[i] >> 1)
            labels[count] = ~t.path_steps[i] & 1
            count += 1
    if t.negative:
        outputs[count] = target = row_of(&t.word_outputs, word)
        labels[count] = 1
        count += 1
        first = take_noise(&t.noise, t.negative)
        for i in range(t.negative):
            outputs[count], labels[count] = noise_at(&t.noise, first + i), 0
            count += outputs[count] != target
        while <int32_t>(t.noise.fetched - first) < min(t.negative, 8) * (AHEAD + 1):
            prefetch_row(next_fresh_noise(&t.noise), width, t.block.learn)
        for i in range(t.negative if t.merging else 0):
            make_due(&t.word_outputs, number_of(&t.word_outputs, noise_at(&t.noise, first + i)))
    return count


cdef inline bint must_stop(Trainer* t) noexcept nogil:
    return t.stop[0] or t.block.diverged


include "_kernels/group.pxi"
include "_kernels/tags.pxi"
include "_kernels/pairs.pxi"
include "_kernels/concat.pxi"


cdef inline void predict(Trainer* t, int32_t word, size_t count, size_t width) noexcept nogil:
    """Train each of the block's `count` inputs to predict `word`."""
    if t.softmax:
        train_softmax(&t.block, t.cells, t.outputs, t.rows, &word, 0, count, width)
    else:
        train_block(&t.block, t.outputs, t.labels, choose_outputs(t, word, 0, width), count, width)
    t.block.predictions += count if t.block.measure else 0


cdef inline void refresh_shared_rows(
    Trainer* t, Py_ssize_t first, Py_ssize_t end, size_t steps
) noexcept nogil:
    """Words may share n-grams. If they miss too many of each other's steps, they overshoot."""
    if not t.most_unseen:
        return
    t.unseen += steps
    if t.most_unseen < t.ring.end - t.ring.first:  # too few to repay reading the whole ring
        refresh(&t.ring, &t.inputs, t.batch.words, first, end)
    elif t.unseen > t.most_unseen:
        t.unseen = steps
        refresh(&t.ring, &t.inputs, t.batch.words, t.ring.first, t.ring.end)
    t.ring.used = Window(min(t.ring.used.first, first), max(t.ring.used.end, end))


cdef inline void skip_gram(Trainer* t, Py_ssize_t centre, size_t width) noexcept nogil:
    """Each context word predicts the centre word, in blocks that share their noise words."""
    cdef Py_ssize_t i, first = t.batch.windows[centre].first, size = t.inputs.width
    cdef size_t part, count = t.batch.windows[centre].end - 1 - first
    while count and not t.stop[0]:
        part = count if count <= t.block_size else min(t.block_size, (count + 1) // 2)
        # A row that is in a block n times takes n steps from one score, and overshoots.
        while part > 1 and holds_a_word_thrice(&t.batch, centre, first, part):
            part = (part + 1) // 2
        refresh_shared_rows(t, first, min(first + part + 1, t.ring.end), part)
        list_copies(&t.ring, t.block.inputs, first, centre)
        for i in range(part if t.context_locks else 0):
            t.context_locks[i] = held_at(&t.ring, first + i + (first + i >= centre)).lock
            t.block.sinks[i] = t.scratch + i * t.ring.stride
        predict(t, t.batch.words[centre], part, width)
        for i in range(part if t.context_locks else 0):
            spread(t.block.sinks[i], t.block.inputs + i, t.context_locks + i, 1, 1, size)
        first, count = first + part, count - part


cdef inline bint predicts(Trainer* t, Py_ssize_t centre) noexcept nogil:
    """A word with nothing in its window is not trained, but it is scored."""
    cdef Window window = t.batch.windows[centre]
    return window.end - window.first + t.tag_count > 1 or not t.takes_steps


cdef void cbow(Trainer* t, Py_ssize_t centre) noexcept nogil:
    """The pooled context predicts the centre word.

    As in word2vec, a mean hands each row the whole step and a sum divides it among them.
    """
    cdef Py_ssize_t i, first = t.batch.windows[centre].first
    cdef size_t count = t.batch.windows[centre].end - 1 - first, size = t.inputs.width
    cdef float rows = t.tag_count
    cdef Held* held
    if not predicts(t, centre):
        return
    refresh_shared_rows(t, first, first + count + 1, count)
    for i in range(count):
        held = held_at(&t.ring, first + i + (first + i >= centre))
        t.context[i], t.context_rows[i] = held.value, held.rows
        rows += held.rows
        if t.context_locks:
            t.context_locks[i] = held.lock
    cdef float part = 1 / max(rows, <float>1)
    cdef float scale = part if t.cbow_mean else 1, share = 1 if t.cbow_mean else part
    pool(t.hidden, t.context, t.context_rows, count, scale, size)
    add_tags(t, t.hidden, scale, size)
    cdef float* step = train_one(t, t.batch.words[centre])
    if step and t.tag_count:
        step_tags(t, &share, 1, size)
    if step:
        spread(step, t.context, t.context_locks, count, share, size)


cdef inline void train_by_ring(
    Trainer* t, Py_ssize_t start, Py_ssize_t end, size_t width
) noexcept nogil:
    """Every step is seen by the next, so this bears any text."""
    cdef Py_ssize_t centre, reach = t.batch.reach
    cdef Window span = span_of(&t.batch, start, end)
    t.ring.first = t.ring.end = t.ring.used.first = t.ring.used.end = span.first
    t.block.sinks = t.block.scratch
    if not t.context_locks:  # skip-gram's steps go straight into the copies
        t.block.sinks = t.block.inputs
    for centre in range(start, end):
        if must_stop(t):
            break
        arrive(t, centre, width)
        while t.ring.end < min(centre + reach + 1, span.end):
            enter(&t.ring, &t.inputs, &t.batch, width)
        if t.skip_gram:
            skip_gram(t, centre, width)
        else:
            cbow(t, centre)
        if t.ring.first <= centre - reach:
            leave(&t.ring, &t.inputs, &t.batch, width)
    while t.ring.first < t.ring.end:
        leave(&t.ring, &t.inputs, &t.batch, t.width)


include "_kernels/sums.pxi"


# With the width known, the compiler unrolls each loop over a row and drops the tests for a tail.
cdef void train_words(Trainer* t, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    cdef float rate = t.first_rate + t.slope * start
    if t.skip_gram or (t.inputs.learn and rate * crowding(&t.batch, start, end) > t.most_delay):
        find_repeats(&t.batch)
        if t.width == DEFAULT_WIDTH:
            train_by_ring(t, start, end, DEFAULT_WIDTH)
        else:
            train_by_ring(t, start, end, t.width)
    elif t.width == DEFAULT_WIDTH:
        train_by_sums(t, start, end, DEFAULT_WIDTH)
    else:
        train_by_sums(t, start, end, t.width)


cdef void train_tags(Trainer* t, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    if t.width == DEFAULT_WIDTH:
        train_tags_alone(t, start, end, DEFAULT_WIDTH)
    else:
        train_tags_alone(t, start, end, t.width)


cdef void train_span(Trainer* t, Py_ssize_t start, Py_ssize_t last) noexcept nogil:
    cdef Py_ssize_t end
    while start < last and not must_stop(t):
        end = min(start + max(STRETCH, 16 * t.batch.reach), last)
        if t.pairs:
            train_pairs(t, start, end)
        elif t.null_word >= 0:
            train_concatenated(t, start, end)
        elif t.reads_words:
            train_words(t, start, end)
        if t.skip_gram and t.tag_count:
            train_tags(t, start, end)
        start = end


cdef void train_sentences(
    Trainer* t, Py_ssize_t sentences, Lists tags, double* losses
) noexcept nogil:
    cdef Py_ssize_t i, first
    copy_private_rows(&t.inputs.table)
    copy_private_rows(&t.word_outputs)
    copy_private_rows(&t.node_outputs)
    for i in range(t.rows if t.softmax else 0):
        t.outputs[i] = row_of(&t.word_outputs, i)
    if not (losses or tags.count):
        train_span(t, 0, t.batch.length)
    for i in range(sentences if losses or tags.count else 0):
        if tags.count:
            first = tags.ends[i - 1] if i else 0
            t.document, t.tag_count = tags.ids + first, tags.ends[i] - first
            if tags.ends[i] < tags.length:
                prefetch_row(row_of(&t.tags.table, tags.ids[tags.ends[i]]), t.tags.table.size, True)
        train_span(t, t.batch.ends[i - 1] if i else 0, t.batch.ends[i])
        if losses:
            losses[i], t.block.loss = t.block.loss, 0
    merge_private_rows(&t.inputs.table)
    merge_private_rows(&t.word_outputs)
    merge_private_rows(&t.node_outputs)


include "_kernels/bind.pxi"
include "_kernels/infer.pxi"


def train_batch(plan, batch, rates, uint64_t seed, double[::1] losses=None):
    """Train on a batch of encoded sentences, as the rate moves between `rates`.

    Returns the tokens kept, the loss that was measured, how many predictions that covers, and
    whether training diverged. With `losses`, the loss of each sentence goes there instead.
    """
    cdef Trainer t
    cdef Lists sentences = lists_of(batch, len(plan.keep)), tags = tags_of(plan, batch)
    cdef const uint32_t* chances = chances_of(batch) if plan.pairs else NULL
    if losses is not None and losses.shape[0] != sentences.count:
        raise ValueError("losses needs one entry for each sentence")
    cdef double* each_loss = &losses[0] if losses is not None and sentences.count else NULL
    cdef double first_rate = rates[0], last_rate = rates[1]
    cdef void* memory = bind(&t, plan, sentences, seed)
    with nogil:
        if t.pairs:
            subsample_pairs(&t.batch, sentences, chances)
        else:
            subsample(&t.batch, sentences)
        t.first_rate, t.slope = first_rate, (last_rate - first_rate) / max(t.batch.length, 1)
        train_sentences(&t, sentences.count, tags, each_loss)
    PyMem_Free(memory)
    return t.batch.length, t.block.loss, t.block.predictions, t.block.diverged


def noise_words(plan, uint64_t seed, Py_ssize_t count):
    """The first noise words that `train_batch` draws with this seed."""
    cdef Trainer t
    cdef void* memory = bind(&t, plan, Lists(NULL, NULL, 0, 0), seed)
    words = [
        number_of(&t.word_outputs, noise_at(&t.noise, take_noise(&t.noise, 1)))
        for _ in range(count if t.negative else 0)
    ]
    PyMem_Free(memory)
    return words
