# A hash table that numbers words and integers in the order met, without the GIL.
#
# A word's key reads its characters as a number in base 257. For up to seven Latin-1 characters that
# is exact, so most tokens are found with one comparison. Other words are checked against a copy.

from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc

from fastw2v._kernels.simd cimport prefetch

ctypedef fused letter:
    uint8_t
    uint16_t
    uint32_t

cdef enum:
    # What an entry's `form` may be. From SPELT up, it is the place of a copy in `spellings`.
    FREE = 0
    INTEGER = 1
    SHORT = 2
    SPELT = 3
    LONGEST_SHORT = 7


cdef struct Entry:
    uint64_t key
    uint32_t form
    int32_t id


cdef struct Table:
    Entry* entries       # open addressing with linear probing, at most half full
    int bits
    size_t used
    int32_t count        # ids given out
    uint32_t* spellings  # for each copy, its length and then its characters
    size_t spelt
    size_t room


cdef inline uint64_t extend_key(uint64_t key, uint32_t character) noexcept nogil:
    return key * 257 + character + 1


cdef inline size_t scatter(uint64_t key, int bits) noexcept nogil:
    return (key * 0x9E3779B97F4A7C15ULL) >> (64 - bits)


cdef inline size_t home(const Table* table, uint64_t key) noexcept nogil:
    return scatter(key, table.bits)


cdef inline void expect(const Table* table, uint64_t key) noexcept nogil:
    prefetch(table.entries + home(table, key))


cdef inline int resize(Table* table, int bits) except -1 nogil:
    cdef Entry* old = table.entries
    cdef size_t i, at, old_size = <size_t>1 << table.bits if old else 0, size = <size_t>1 << bits
    cdef Entry* entries = <Entry*>calloc(size, sizeof(Entry))
    if entries == NULL:
        raise MemoryError()
    table.entries, table.bits = entries, bits
    for i in range(old_size):
        if old[i].form != FREE:
            at = home(table, old[i].key)
            while entries[at].form != FREE:
                at = (at + 1) & (size - 1)
            entries[at] = old[i]
    free(old)
    return 0


cdef inline bint is_spelt(const uint32_t* copy, const letter* word, size_t length) noexcept nogil:
    cdef uint32_t different = 0
    cdef size_t i
    if copy[0] != length:
        return False
    for i in range(length):
        different |= copy[i + 1] ^ word[i]
    return not different


cdef inline uint32_t copy_spelling(Table* table, const letter* word, size_t length) except 0 nogil:
    cdef size_t i, start = max(table.spelt, <size_t>SPELT), end = start + 1 + length
    cdef uint32_t* larger
    if end > table.room:
        larger = <uint32_t*>realloc(table.spellings, 8 * end) if end < 0x7FFFFFFFU else NULL
        if larger == NULL:
            raise MemoryError()
        table.spellings, table.room = larger, 2 * end
    table.spellings[start], table.spelt = length, end
    for i in range(length):
        table.spellings[start + 1 + i] = word[i]
    return start


cdef inline Entry* find(
    Table* table, uint64_t key, uint32_t form, const letter* word, size_t length
) noexcept nogil:
    """The token's entry, or the free one where it belongs."""
    cdef size_t at = home(table, key), mask = (<size_t>1 << table.bits) - 1
    cdef Entry* entry = table.entries + at
    while entry.form != FREE:
        if entry.key == key and (
            entry.form == form if form < SPELT
            else entry.form >= SPELT and is_spelt(table.spellings + entry.form, word, length)
        ):
            break
        at = (at + 1) & mask
        entry = table.entries + at
    return entry


cdef inline int32_t number(
    Table* table, uint64_t key, uint32_t form, const letter* word, size_t length
) except -1 nogil:
    """The token's id. A new token takes the next one."""
    cdef Entry* entry = find(table, key, form, word, length)
    if entry.form != FREE:
        return entry.id
    entry[0] = Entry(key, form if form < SPELT else copy_spelling(table, word, length), table.count)
    table.count += 1
    table.used += 1
    if 2 * table.used >= <size_t>1 << table.bits:
        resize(table, table.bits + (3 if table.bits < 17 else 1))
    return table.count - 1
