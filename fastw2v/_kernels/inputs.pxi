# A word's input is its row, or for FastText the mean of its own row and its n-grams' rows. Each of
# those takes the word's whole step, so the mean takes it too. An aligned copy can therefore stand
# in for the rows while the word is in the window, and hand them its change when it leaves.

from libc.string cimport memcpy

from fastw2v._kernels.rows cimport add_row, combine, copy_row, padded


cdef struct Inputs:
    Matrix table             # for FastText, a mean for each group of rows; see _weights/groups.py
    size_t width             # of a copy, with the padding that completes a SIMD vector
    const int64_t* starts    # of each word's entries in `groups`; NULL without n-grams
    const uint32_t* groups
    const float* weights     # how many rows each entry stands for
    const float* locks       # NULL if every row is free
    bint learn
    float** rows             # those of the word in hand
    float* row_locks


cdef inline size_t list_rows(Inputs* s, int32_t word, float* total) noexcept nogil:
    """Also adds up their weights. One loop does both, since its length is hard to predict."""
    cdef const uint32_t* groups = s.groups + s.starts[word]
    cdef const float* weights = s.weights + s.starts[word]
    cdef size_t i, count = s.starts[word + 1] - s.starts[word]
    for i in range(count):
        s.rows[i] = row_of(&s.table, groups[i])
        total[0] += weights[i]
    for i in range(count if s.locks else 0):
        s.row_locks[i] = s.locks[groups[i]]
    return count


cdef struct Held:
    float* value   # followed by what it was when the rows last got its change
    float rows     # that it is the mean of
    float lock     # the mean of their lock factors


cdef void pool_word(Inputs* s, int32_t word, Held* held) noexcept nogil:
    cdef float rows = 0, free = 0
    cdef size_t i, count = list_rows(s, word, &rows)
    cdef const float* weights = s.weights + s.starts[word]
    for i in range(count if s.locks else 0):
        free += weights[i] * s.row_locks[i]
    pool(held.value, s.rows, weights, count, 1 / rows, s.width)
    held.rows, held.lock = rows, free / rows if s.locks else 1


cdef void spread_word(Inputs* s, int32_t word, float* change) noexcept nogil:
    cdef float rows = 0
    spread(change, s.rows, s.row_locks, list_rows(s, word, &rows), 1, s.width)


cdef inline size_t row_size(const Inputs* s, size_t width) noexcept nogil:
    """Written so, the compiler knows it for the default size."""
    return DEFAULT_SIZE if width == DEFAULT_WIDTH and s.table.size == DEFAULT_SIZE else s.table.size


cdef inline void read_input(Inputs* s, int32_t word, Held* held, size_t width) noexcept nogil:
    if s.starts:
        pool_word(s, word, held)
    else:
        copy_row(held.value, row_of(&s.table, word), row_size(s, width))
        held.rows, held.lock = 1, s.locks[word] if s.locks else 1


cdef inline void add_to_input(Inputs* s, int32_t word, float* step, size_t width) noexcept nogil:
    """Each of the word's rows takes `step` times its lock factor."""
    if s.starts:
        spread_word(s, word, step)
    elif not s.locks or s.locks[word]:
        add_row(row_of(&s.table, word), step, s.locks[word] if s.locks else 1, row_size(s, width))


# Inline, because GCC drops a call to a function that only prefetches.
cdef inline void prefetch_input(Inputs* s, const int32_t* coming) noexcept nogil:
    cdef Py_ssize_t i, word = coming[AHEAD], later = coming[2 * AHEAD]
    if not s.starts:
        prefetch_row(row_of(&s.table, word), s.table.size, s.learn)
        return
    prefetch(s.starts + coming[3 * AHEAD])
    for i in range(2):  # the list's two ends
        prefetch(s.groups + s.starts[later + i] - i)
        prefetch(s.weights + s.starts[later + i] - i)
    for i in range(s.starts[word], s.starts[word + 1]):
        prefetch_row(row_of(&s.table, s.groups[i]), s.width, s.learn)


cdef void make_input_due(Inputs* s, int32_t word) noexcept nogil:
    cdef Py_ssize_t i
    if not s.starts:
        make_due(&s.table, word)
        return
    for i in range(s.starts[word], s.starts[word + 1]):
        make_due(&s.table, s.groups[i])


cdef struct Place:
    Held* held   # all places of one word have the same
    Held* own    # the last of them owns it, and the others own a spare


cdef struct Ring:
    Place* places     # by position
    float* values     # two rows for each
    float** copies    # each place's `held.value`, twice over so that a window never wraps
    size_t mask
    size_t stride
    Py_ssize_t first  # the positions that it holds
    Py_ssize_t end
    Window used       # those that may have changed since the last refresh


cdef inline Held* held_at(const Ring* ring, Py_ssize_t position) noexcept nogil:
    return ring.places[position & ring.mask].held


cdef inline void list_copies(
    const Ring* ring, float** into, Py_ssize_t first, Py_ssize_t centre
) noexcept nogil:
    """MAX_INPUTS from `first` on, passing over the centre. A loop's length would be a guess."""
    cdef size_t before = max(0, min(centre - first, MAX_INPUTS)), size = MAX_INPUTS * sizeof(float*)
    memcpy(into, ring.copies + (first & ring.mask), size)
    memcpy(into + before, ring.copies + ((first + before + 1) & ring.mask), size)


cdef inline void take_in(
    Ring* ring, Inputs* s, int32_t word, Held* held, size_t width
) noexcept nogil:
    read_input(s, word, held, width)
    copy_row(held.value + ring.stride, held.value, padded(width))


cdef inline void hand_back(
    Ring* ring, Inputs* s, int32_t word, Held* held, size_t width
) noexcept nogil:
    """The copy moved by its lock factor times its steps, and the rows have their own factors."""
    cdef float* change = held.value + ring.stride
    if s.learn and held.lock:
        combine(change, held.value, change, -1, 1 / held.lock, padded(width))
        add_to_input(s, word, change, width)
        copy_row(change, held.value, padded(width))


cdef inline void enter(Ring* ring, Inputs* s, const Batch* b, size_t width) noexcept nogil:
    """Hold the next position's word. If it is held already, one copy takes the steps of both."""
    cdef Place* place = ring.places + (ring.end & ring.mask)
    cdef Place* twin
    cdef Py_ssize_t earlier = b.earlier[ring.end]
    while earlier >= ring.first and b.words[earlier] != b.words[ring.end]:
        earlier = b.earlier[earlier]
    if earlier >= ring.first:
        twin = ring.places + (earlier & ring.mask)
        place.own, twin.own = twin.own, place.own
    else:
        take_in(ring, s, b.words[ring.end], place.own, width)
    place.held = place.own
    ring.copies[ring.end & ring.mask] = place.held.value
    ring.copies[(ring.end & ring.mask) + ring.mask + 1] = place.held.value
    ring.end += 1


cdef inline void leave(Ring* ring, Inputs* s, const Batch* b, size_t width) noexcept nogil:
    cdef Place* place = ring.places + (ring.first & ring.mask)
    hand_back(ring, s, b.words[ring.first], place.held, width)
    if place.held != place.own:  # it stays, and catches up with other threads
        take_in(ring, s, b.words[ring.first], place.held, width)
    ring.first += 1


cdef void refresh(
    Ring* ring, Inputs* s, const int32_t* words, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    """Hand back all changes, and read these positions again, which are to be used next."""
    cdef Py_ssize_t at
    for at in range(max(ring.used.first, ring.first), ring.used.end):
        hand_back(ring, s, words[at], held_at(ring, at), s.width)
    for at in range(first, end):
        take_in(ring, s, words[at], held_at(ring, at), s.width)
    ring.used = Window(ring.end, ring.first)
