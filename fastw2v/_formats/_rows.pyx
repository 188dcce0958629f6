# Rows of word2vec's text and binary formats, to and from blocks of bytes.

from cpython.bytes cimport PyBytes_FromStringAndSize
from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memchr, memcpy

import numpy as np

cdef extern from * nogil:
    """
    #include <algorithm>
    #include <charconv>

    // Each returns where it stopped. `read_number` stops at `first` if there is no number.
    template <class T> char *write_number(char *first, char *last, T value) {
        return std::to_chars(first, last, value).ptr;
    }

    #if defined(__cpp_lib_to_chars) && !defined(FASTW2V_STRTOD)
    template <class T> const char *read_number(const char *first, const char *last, T *value) {
        auto result = std::from_chars(first, last, *value);
        if (result.ec == std::errc::result_out_of_range) {  // too small is zero; too large is bad
            *value = 0;
            return std::find(first + 1, result.ptr, '-') < result.ptr ? result.ptr : first;
        }
        return result.ptr;
    }
    #else  // libc++, as on macOS, writes floats but does not read them
    #include <cerrno>
    #include <clocale>
    #include <cmath>
    #include <cstdlib>
    #ifdef __APPLE__
    #include <xlocale.h>
    #endif
    template <class T> const char *read_number(const char *first, const char *last, T *value) {
        static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
        if ((unsigned char)*first <= ' ' || *first == '+') return first;  // strtod would skip it
        char *end;
        errno = 0;
        *value = sizeof(T) == 4 ? strtof_l(first, &end, plain) : (T)strtod_l(first, &end, plain);
        bool hex = std::any_of(first, (const char *)end, [](char c) { return (c | 32) == 'x'; });
        return hex || (errno == ERANGE && std::isinf(*value)) ? first : end;
    }
    #endif
    """
    const char* read_number[T](const char* first, const char* last, T* value)
    char* write_number[T](char* first, char* last, T value)

cdef enum:
    LONGEST_NUMBER = 32
    LONGEST_TAIL = 512  # bytes of a binary key after its first space


cdef inline bint is_blank(char c) noexcept nogil:
    return c == b" " or c == b"\t" or c == b"\r"


cdef inline char before(const char* at) noexcept nogil:
    return (at - 1)[0]


cdef Py_ssize_t read_values(
    const char* at, const char* end, floating* values, Py_ssize_t count
) noexcept nogil:
    """Read exactly `count` numbers up to `end`. Returns the blanks between them, or -1."""
    cdef Py_ssize_t i, blanks = 0
    cdef const char* stop
    for i in range(count):
        while at < end and is_blank(at[0]):
            at, blanks = at + 1, blanks + 1
        at += at < end and at[0] == b"+"
        stop = read_number(at, end, values + i)
        if stop == at or (stop < end and not is_blank(stop[0])):
            return -1
        at = stop
    return blanks if at == end else -1


cdef inline const char* field_start(const char* line, const char* at) noexcept nogil:
    while at > line and is_blank(before(at)):
        at -= 1
    while at > line and not is_blank(before(at)):
        at -= 1
    return at


cdef bint read_row(
    const char** key, const char** key_end, const char* end, floating* values, Py_ssize_t count
) noexcept nogil:
    """The last `count` fields are the values, and the key is what comes before them."""
    cdef const char* line = key[0]
    cdef const char* at = line
    cdef Py_ssize_t _
    while at < end and not is_blank(at[0]):
        at += 1
    while at < end and is_blank(at[0]):
        at += 1
    cdef Py_ssize_t blanks = read_values(at, end, values, count)
    if blanks < 0:  # the key may hold spaces
        at = end
        for _ in range(count):
            at = field_start(line, at)
        blanks = read_values(at, end, values, count)
        if blanks < 0 or at == line:
            return False
    at -= 1
    if blanks >= count:  # the columns are padded, so blanks around the key are padding too
        while at > line and is_blank(before(at)):
            at -= 1
        while line < at and is_blank(line[0]):
            line += 1
    key[0], key_end[0] = line, at
    return True


def parse_text(bytes block not None, floating[:, ::1] out):
    """Parse whole lines into `out` until it is full or a line is bad. Blank lines are skipped.

    Returns the keys, each one's line in the block counting from 0, and the bad line or -1.
    """
    cdef const char* start = block
    cdef const char* line = start
    cdef const char* limit = start + len(block)
    cdef const char* line_end
    cdef const char* end
    cdef const char* key_end
    lines = np.empty(out.shape[0], np.int64)
    cdef int64_t[::1] line_view = lines
    cdef int64_t[:, ::1] spans = np.empty((out.shape[0], 2), np.int64)
    cdef Py_ssize_t row = 0, number = 0, bad = -1
    with nogil:
        while row < out.shape[0]:
            end = line_end = <const char*>memchr(line, b"\n", limit - line)
            if end == NULL:
                break
            while end > line and is_blank(before(end)):
                end -= 1
            if end > line:
                if not read_row(&line, &key_end, end, &out[row, 0], out.shape[1]):
                    bad = number
                    break
                spans[row, 0], spans[row, 1], line_view[row] = line - start, key_end - start, number
                row += 1
            line, number = line_end + 1, number + 1
    return [start[spans[i, 0] : spans[i, 1]] for i in range(row)], lines[:row], bad


cdef bint is_plausible(const char* bytes, Py_ssize_t width) noexcept:
    """Whether these could be a vector's values. Text and shifted floats are mostly huge or tiny."""
    cdef Py_ssize_t at
    cdef float value
    for at in range(0, width, 4):
        memcpy(&value, bytes + at, 4)
        if not (value == 0 or 1e-12 < fabs(value) < 1e6):
            return False
    return True


cdef const char* key_end(const char* space, const char* limit, Py_ssize_t width) noexcept:
    """The space that ends a key: the first, unless only a later one has a vector after it.

    gensim writes keys such as "new york" as they are.
    """
    cdef const char* at = space + 1
    limit = min(limit - width, space + LONGEST_TAIL)
    while at < limit and <unsigned char>at[0] >= b" ":
        if at[0] == b" " and at > space + 1 and is_plausible(at + 1, width):
            return space if is_plausible(space + 1, width) else at
        at += 1
    return space


def parse_binary(bytes block not None, float[:, ::1] out, bint last):
    """Copy whole rows into `out`. Returns their keys and the number of bytes used."""
    cdef const char* start = block
    cdef const char* at = start
    cdef const char* limit = start + len(block)
    cdef const char* space
    cdef Py_ssize_t row, width = out.shape[1] * sizeof(float)
    cdef list keys = []
    for row in range(out.shape[0]):
        while at < limit and at[0] == b"\n":  # word2vec.c ends each row with one
            at += 1
        space = <const char*>memchr(at, b" ", limit - at)
        if space == NULL or limit - space <= width + (0 if last else LONGEST_TAIL):
            break
        space = key_end(space, limit, width)
        keys.append(at[: space - at])
        memcpy(&out[row, 0], space + 1, width)
        at = space + 1 + width
    return keys, at - start


cdef inline char* write_value(char* at, floating value) noexcept nogil:
    cdef char* end = write_number(at, at + LONGEST_NUMBER, value)
    # A whole number gets ".0", which tells it from a number at the end of a key.
    cdef char* digit = at + (at[0] == b"-")
    while digit < end and b"0" <= digit[0] <= b"9":
        digit += 1
    if digit < end:
        return end
    memcpy(end, b".0", 2)
    return end + 2


def format_rows(list keys not None, const floating[:, ::1] rows, bint binary):
    """Each key and its row, as a line of text or with the raw bytes."""
    if len(keys) != rows.shape[0]:
        raise ValueError("each row needs one key")
    cdef bytes joined = b"".join(keys)
    cdef const char* key = joined
    cdef int64_t[::1] lengths = np.fromiter(map(len, keys), np.int64, len(keys))
    cdef Py_ssize_t row, i, count = rows.shape[1]
    cdef Py_ssize_t widest = sizeof(floating) if binary else LONGEST_NUMBER + 3
    cdef Py_ssize_t room = len(joined) + len(keys) * (count * widest + 1)
    cdef unsigned char[::1] space = np.empty(room + 1, np.uint8)
    cdef char* start = <char*>&space[0]
    cdef char* at = start
    with nogil:
        for row in range(rows.shape[0]):
            memcpy(at, key, lengths[row])
            at, key = at + lengths[row], key + lengths[row]
            if binary:
                at[0] = b" "
                memcpy(at + 1, &rows[row, 0], count * widest)
                at += 1 + count * widest
                continue
            for i in range(count):
                at[0] = b" "
                at = write_value(at + 1, rows[row, i])
            at[0] = b"\n"
            at += 1
    return PyBytes_FromStringAndSize(start, at - start)
