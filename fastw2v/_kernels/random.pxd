# Random numbers, and the stream of noise words for negative sampling.

from libc.stdint cimport int32_t, uint32_t, uint64_t

from fastw2v._kernels.matrix cimport Matrix, row_of
from fastw2v._kernels.simd cimport prefetch


cdef inline uint64_t next_point(uint64_t* state) noexcept nogil:
    """A step of the golden ratio round a circle. Any run of such points is spread evenly."""
    state[0] += 0x9E3779B97F4A7C15ULL
    return state[0]


cdef inline uint64_t next_bits(uint64_t* state) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""
    cdef uint64_t z = next_point(state)
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint32_t below(uint64_t bits, uint32_t limit) noexcept nogil:
    """A number in [0, limit), from the high half of `bits`."""
    return ((bits >> 32) * limit) >> 32


cdef enum:
    REFILL = 64   # words drawn at once


# Each word drawn is used `reuse` times while its row is still in cache. The uses lie `lag` draws
# apart, so they meet unrelated windows, and every word keeps its probability.
cdef struct Noise:
    const uint32_t* table  # Walker's alias table: (threshold, alias) for each word
    uint32_t size
    uint32_t reuse
    uint32_t lag
    uint64_t state
    uint64_t coming        # a later state, whose entry in the table is the next to be prefetched
    const Matrix* outputs
    float** stream         # a ring of their rows, in which every `reuse`th is a fresh one
    uint32_t mask
    uint32_t taken         # places in the stream
    uint32_t fetched
    uint32_t filled


cdef inline size_t noise_room(const Noise* noise, size_t at_once) noexcept nogil:
    return at_once + noise.reuse * (2 * REFILL + noise.lag * (noise.reuse - 1))


cdef inline void draw_noise(Noise* noise) noexcept nogil:
    # Even points give each word close to its expected number of draws, which offsets the reuse.
    cdef Noise n = noise[0]
    cdef uint64_t draw  # a column, and the place within it
    cdef float* rows[REFILL]
    cdef const uint32_t* entry
    cdef uint32_t i, use, column, stays
    for i in range(REFILL):
        draw = (next_point(&n.state) >> 32) * n.size
        column = draw >> 32
        entry = n.table + 2 * <size_t>column
        stays = -<uint32_t>(<uint32_t>draw < entry[0])  # a mask: a branch would be a guess
        rows[i] = row_of(n.outputs, (column & stays) | (entry[1] & ~stays))
    for use in range(n.reuse):
        for i in range(REFILL):
            n.stream[(n.filled + (i + use * n.lag) * n.reuse + use) & n.mask] = rows[i]
    noise.state, noise.coming, noise.filled = n.state, n.state, n.filled + REFILL * n.reuse


cdef inline void start_noise(Noise* noise, uint64_t seed) noexcept nogil:
    noise.state, noise.filled = next_bits(&seed), 0
    noise.taken = noise.fetched = noise.lag * noise.reuse * (noise.reuse - 1)  # past the gaps


cdef inline uint32_t take_noise(Noise* noise, uint32_t count) noexcept nogil:
    """The place of `count` new words in the stream. At least REFILL more follow them."""
    noise.taken += count
    while <int32_t>(noise.filled - noise.taken) < REFILL:
        draw_noise(noise)
    if <int32_t>(noise.fetched - noise.taken) < 0:  # so many at once need no prefetch
        noise.fetched += (noise.taken - noise.fetched) // noise.reuse * noise.reuse
    return noise.taken - count


cdef inline float* noise_at(const Noise* noise, uint32_t place) noexcept nogil:
    return noise.stream[place & noise.mask]


cdef inline float* next_fresh_noise(Noise* noise) noexcept nogil:
    """The next row to prefetch."""
    prefetch(noise.table + 2 * <size_t>below(next_point(&noise.coming), noise.size))
    noise.fetched += noise.reuse
    return noise_at(noise, noise.fetched - noise.reuse)
