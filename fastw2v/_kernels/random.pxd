# Random numbers, and the stream of noise words for negative sampling.

from libc.stdint cimport int32_t, uint32_t, uint64_t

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
    RING = 1024
    REFILL = 256  # words drawn at once, so that their cache misses in the table overlap
    LAG = 23      # fresh words between two uses of one draw


# Each word drawn is used `reuse` times while its row is still in cache. The uses lie LAG draws
# apart, so they meet unrelated windows, and every word keeps its probability.
cdef struct Noise:
    const uint32_t* table  # Walker's alias table: (threshold, alias) for each word
    uint32_t size
    uint64_t state
    uint32_t newest        # place in `ring` of the latest word to come into use
    uint32_t turn
    uint32_t reuse
    int32_t ring[RING]


cdef inline void draw_noise(Noise* noise, uint32_t start) noexcept nogil:
    # Even points give each word close to its expected number of draws, which offsets the reuse.
    cdef uint64_t state = noise.state
    cdef uint64_t draws[REFILL]  # a column, and the place within it
    cdef const uint32_t* entry
    cdef uint32_t i, column, stays
    for i in range(REFILL):
        draws[i] = (next_point(&state) >> 32) * noise.size
        prefetch(noise.table + 2 * (draws[i] >> 32))
    for i in range(REFILL):
        column = draws[i] >> 32
        entry = noise.table + 2 * <size_t>column
        stays = -<uint32_t>(<uint32_t>draws[i] < entry[0])  # a mask: a branch would be a guess
        noise.ring[start % RING + i] = (column & stays) | (entry[1] & ~stays)
    noise.state = state


cdef inline void start_noise(
    Noise* noise, const uint32_t[:, ::1] table, uint32_t reuse, uint64_t seed
) noexcept nogil:
    noise.table, noise.size, noise.reuse = &table[0, 0], table.shape[0], reuse
    noise.state, noise.newest, noise.turn = next_bits(&seed), 0, 0
    cdef uint32_t part
    for part in range(RING // REFILL):
        draw_noise(noise, part * REFILL)


cdef inline int32_t next_noise(Noise* noise) noexcept nogil:
    cdef int32_t word = noise.ring[(noise.newest - noise.turn * LAG) % RING]
    noise.turn += 1
    if noise.turn == noise.reuse:
        noise.turn = 0
        noise.newest += 1
        if noise.newest % REFILL == 0:
            draw_noise(noise, noise.newest + REFILL)
    return word


cdef inline int32_t coming_noise(const Noise* noise, uint32_t ahead) noexcept nogil:
    return noise.ring[(noise.newest + ahead) % RING]
