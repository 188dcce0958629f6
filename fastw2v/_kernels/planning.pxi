# The pass over a batch before it is trained. It leaves the loop no random numbers to draw for
# windows and no sentence ends to watch.

from libc.string cimport memset

from fastw2v._kernels.random cimport below, next_bits

cdef enum:
    BUCKETS = 2048  # in which repeats are looked for. Words in one bucket err on the safe side.
    STRETCH = 256   # positions, at the least, that are trained in one way


cdef struct Window:
    int32_t first
    int32_t end


cdef struct Lists:  # an Encoded
    const int32_t* ids
    const int64_t* ends
    Py_ssize_t length
    Py_ssize_t count


cdef struct Batch:
    const uint32_t* keep
    uint32_t before      # the furthest context on each side
    uint32_t after
    bint shrink_windows
    uint64_t random
    Py_ssize_t reach     # the further of those, or less if no sentence is that long
    Py_ssize_t length
    bint has_repeats     # whether the last two arrays are filled yet
    int32_t* words       # the tokens that survive lookup and subsampling
    int64_t* ends        # where each sentence ends among them
    Window* windows      # around each position, and with it
    int32_t* earlier     # the latest earlier position in the same bucket, or -1
    int32_t* thrice      # the latest start from which a word occurs thrice, up to here


cdef void subsample(Batch* b, Lists sentences) noexcept nogil:
    cdef Py_ssize_t sentence, end, word, start, at = 0, kept = 0
    cdef uint64_t bits, random = b.random
    cdef Window* windows = b.windows
    cdef int32_t* words = b.words
    cdef uint32_t before = b.before, after = b.after
    cdef uint64_t shrinks = -<uint64_t>b.shrink_windows
    for sentence in range(sentences.count):
        start, end = kept, sentences.ends[sentence]
        while at < end:
            word = sentences.ids[at]
            at += 1
            if word >= 0:
                bits = next_bits(&random)
                words[kept] = word
                windows[kept] = Window(before - below(bits & shrinks, before),
                                       after - below(bits & shrinks, after))
                kept += <uint32_t>bits <= b.keep[word]
        for word in range(start, kept):  # from reaches to positions
            windows[word] = Window(max(word - windows[word].first, start),
                                   min(word + windows[word].end + 1, kept))
        b.ends[sentence] = kept
    b.random = random
    finish_plan(b, kept)


cdef void finish_plan(Batch* b, Py_ssize_t length) noexcept nogil:
    memset(b.words + length, 0, (b.reach + 3 * AHEAD) * sizeof(int32_t))  # for prefetches
    b.length, b.has_repeats = length, False


cdef void find_repeats(Batch* b) noexcept nogil:
    cdef int32_t[BUCKETS][2] seen  # the last two positions of each
    cdef int32_t* last
    cdef int32_t at, latest = -1
    if b.has_repeats:
        return
    b.has_repeats = True
    memset(seen, -1, sizeof(seen))
    for at in range(b.length):
        last = seen[<uint32_t>b.words[at] % BUCKETS]
        b.thrice[at] = latest = max(latest, last[1])
        b.earlier[at] = last[0]
        last[0], last[1] = at, last[0]


cdef float crowding(const Batch* b, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """The most steps that running sums would hold back from one window of a stretch.

    A word that is near m times takes m steps, each of which moves the sum m times.
    """
    cdef Window span = span_of(b, start, end)
    cdef Py_ssize_t at, widest = 0, squares = 0, most = 0, near = 2 * b.reach + 1
    cdef int32_t counts[BUCKETS]
    cdef int32_t* count
    for at in range(start, end):
        widest = max(widest, b.windows[at].end - b.windows[at].first - 1)
    for at in range(span.first, span.end):
        counts[<uint32_t>b.words[at] % BUCKETS] = 0
    for at in range(span.first, span.end):
        count = &counts[<uint32_t>b.words[at] % BUCKETS]
        squares, count[0] = squares + 2 * count[0] + 1, count[0] + 1
        if at - near >= span.first:
            count = &counts[<uint32_t>b.words[at - near] % BUCKETS]
            squares, count[0] = squares - 2 * count[0] + 1, count[0] - 1
        most = max(most, squares)
    return widest * <float>most / min(near, span.end - span.first)


cdef inline void prefetch_plan(const Batch* b, Py_ssize_t position) noexcept nogil:
    """These streams are too slow for the CPU to follow by itself."""
    prefetch(b.words + position)
    prefetch(b.windows + position)
    prefetch(b.earlier + position)
    prefetch(b.thrice + position)


cdef inline Window span_of(const Batch* b, Py_ssize_t start, Py_ssize_t end) noexcept nogil:
    """The positions that the windows of a stretch hold."""
    cdef Window span = Window(start, end)
    cdef Py_ssize_t i
    for i in range(min(b.reach, end - start)):
        span.first = min(span.first, b.windows[start + i].first)
        span.end = max(span.end, b.windows[end - 1 - i].end)
    return span


cdef inline bint is_context(const Batch* b, Py_ssize_t position) noexcept nogil:
    """Whether another position's window holds this one. If any does, a neighbour's does."""
    return (position > 0 and b.windows[position - 1].end > position) or (
        position + 1 < b.length and b.windows[position + 1].first <= position)


cdef inline bint holds_a_word_thrice(
    const Batch* b, Py_ssize_t centre, Py_ssize_t first, Py_ssize_t count
) noexcept nogil:
    """Among `count` contexts from position `first` on, which pass over the centre."""
    return b.thrice[first + count - (first + count <= centre)] >= first + (first >= centre)
