# From text, integer arrays and Python sentences to int32 ids.

from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_Substring
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free

from fastw2v._corpus.table cimport (
    INTEGER, LONGEST_SHORT, SHORT, SPELT, Table, expect, extend_key, letter, number, resize,
)
from fastw2v._kernels.simd cimport prefetch

import numpy as np

from fastw2v._inputs import as_sentence, as_token

cdef extern from "Python.h":
    bint Py_UNICODE_ISSPACE(uint32_t character) nogil  # only reads constant tables

cdef extern from *:
    bint HAS_NO_GIL "CYTHON_COMPILING_IN_CPYTHON_FREETHREADING"

cdef enum:
    # Keys are worked out a stretch ahead of their lookups, so that the cache misses overlap.
    STRETCH = 256

cdef uint64_t NO_KEY = <uint64_t>-1
cdef uint8_t[256] IN_WORD = [not chr(code).isspace() for code in range(256)]


cdef struct Scan:
    int32_t* ids
    int32_t* spans      # the start and end of each new word
    int64_t* line_ends
    Py_ssize_t tokens
    Py_ssize_t lines


cdef inline uint32_t form_of(const letter* word, size_t length) noexcept nogil:
    cdef uint32_t bits = 0
    cdef size_t i
    if length > LONGEST_SHORT:
        return SPELT
    if letter is not uint8_t:
        for i in range(length):
            bits |= word[i]
    return SHORT if bits < 256 else SPELT


cdef int scan_text(Table* table, const letter* text, size_t size, Scan* scan) except -1 nogil:
    cdef uint64_t keys[STRETCH + 1]
    cdef uint32_t bounds[2 * STRETCH + 2]  # where each token starts and ends
    cdef uint64_t inside, was_inside = 0, key = 0
    cdef size_t i, at, first, start, length, edges = 0, tokens = 0, lines = 0
    cdef int32_t id, known = table.count, fresh = 0
    for first from 0 <= first < size by STRETCH:
        # No branch depends on the text, since none could be predicted.
        for at in range(first, min(first + STRETCH, size)):
            if letter is uint8_t:
                inside = IN_WORD[text[at]]
            else:
                inside = IN_WORD[text[at]] if text[at] < 256 else not Py_UNICODE_ISSPACE(text[at])
            bounds[edges], keys[edges >> 1] = at, key
            edges += inside ^ was_inside
            key, was_inside = extend_key(key, text[at]) & -inside, inside
            if text[at] == 10:
                scan.line_ends[lines] = tokens + (edges >> 1)
                lines += 1
        for i in range(edges >> 1):
            expect(table, keys[i])
        for i in range(edges >> 1):
            start, length = bounds[2 * i], bounds[2 * i + 1] - bounds[2 * i]
            id = number(table, keys[i], form_of(text + start, length), text + start, length)
            if id == known + fresh:
                scan.spans[2 * fresh], scan.spans[2 * fresh + 1] = start, start + length
                fresh += 1
            scan.ids[tokens + i] = id
        tokens += edges >> 1
        bounds[0], edges = bounds[edges & ~1], edges & 1
    scan.tokens, scan.lines = tokens, lines
    return 0


cdef inline uint64_t key_of(const letter* word, size_t length) noexcept:
    cdef uint64_t key = 0
    cdef size_t i
    for i in range(length):
        key = extend_key(key, word[i])
    return key


cdef class Lexicon:
    """Numbers tokens in the order met, for one thread.

    Each method returns the tokens that are new to it, and an id for every token. So Python handles
    a word once, however often it occurs.
    """

    cdef Table table
    cdef dict others  # tokens that the table cannot hold
    cdef readonly Py_ssize_t missing  # values that were skipped
    cdef public object values  # the caller's place for what each id stands for

    def __cinit__(self):
        self.others = {}
        resize(&self.table, 8)

    def __dealloc__(self):
        free(self.table.entries)
        free(self.table.spellings)

    def is_full(self, size_t most):
        """Whether it has more than about `most` tokens."""
        return <size_t>self.table.count > most or self.table.spelt > 8 * most

    def split(self, str text not None):
        """Split text that ends in whitespace as `str.split` does, without the GIL.

        Also returns the number of tokens before each line end.
        """
        cdef int32_t size = len(text), known = self.table.count
        if size == 0 or not text[size - 1].isspace():
            raise ValueError("the text must end in whitespace")
        ids, ends = np.empty(size // 2 + 1, np.int32), np.empty(size, np.int64)
        cdef int32_t[::1] id_view = ids, spans = np.empty(size + 2, np.int32)
        cdef int64_t[::1] end_view = ends
        cdef Scan scan = Scan(&id_view[0], &spans[0], &end_view[0], 0, 0)
        cdef const void* data = PyUnicode_DATA(text)
        cdef int kind = PyUnicode_KIND(text)
        cdef Py_ssize_t i
        with nogil:
            if kind == 1:
                scan_text(&self.table, <const uint8_t*>data, size, &scan)
            elif kind == 2:
                scan_text(&self.table, <const uint16_t*>data, size, &scan)
            else:
                scan_text(&self.table, <const uint32_t*>data, size, &scan)
        new = [
            PyUnicode_Substring(text, spans[2 * i], spans[2 * i + 1])
            for i in range(self.table.count - known)
        ]
        return new, ids[: scan.tokens], ends[: scan.lines].copy()

    def read_array(self, values):
        """Number the items of a 1-D array of integers."""
        new, ids = [], np.empty(len(values), np.int32)
        self.add_integers(values, ids, 0, new)
        return new, ids

    def read(self, sentences, Py_ssize_t size):
        """Take about `size` tokens from an iterator of sentences. Also returns where each ends."""
        cdef list new = [], ends = []
        ids = np.empty(size + STRETCH, np.int32)
        cdef int32_t[::1] view = ids
        cdef Py_ssize_t length, at = 0
        for sentence in sentences:
            integers = False
            if type(sentence) is not list and type(sentence) is not tuple:
                sentence = as_sentence(sentence)
                integers = type(sentence) is np.ndarray and holds_integers(sentence, 1)
                sentence = sentence if integers else list(sentence)
            if HAS_NO_GIL and not integers:  # another thread could free a list's items
                sentence = tuple(sentence)
            length = len(sentence)
            if at + length > view.shape[0]:
                view = ids = np.concatenate([ids[:at], np.empty(length, np.int32)])
            if integers:
                self.add_integers(sentence, view, at, new)
            elif length:
                length = self.add_objects(sentence, length, &view[at], new)
            at += length
            ends.append(at)
            if at + len(ends) >= size:
                break
        return new, ids[:at], np.array(ends, np.int64)

    cdef int add_integers(self, array, int32_t[::1] ids, Py_ssize_t at, list new) except -1:
        cdef const int64_t[::1] values = np.ascontiguousarray(array, np.int64)
        cdef Py_ssize_t i, count = min(values.shape[0], ids.shape[0] - at)
        cdef int32_t known
        for i in range(count):
            expect(&self.table, values[min(i + 16, count - 1)])
            known = self.table.count
            ids[at + i] = number(&self.table, values[i], INTEGER, <const uint8_t*>NULL, 0)
            if ids[at + i] == known:
                new.append(array[i])

    cdef Py_ssize_t add_objects(
        self, sentence, Py_ssize_t length, int32_t* ids, list new
    ) except -1:
        """Number the tokens that are not missing values, and return how many there are."""
        cdef uint64_t keys[STRETCH]
        cdef PyObject** items
        cdef Py_ssize_t i, first, count, kept = 0
        cdef int32_t known
        for first from 0 <= first < length by STRETCH:
            if first:
                PyErr_CheckSignals()
            count = min(length - first, STRETCH)
            items = items_of(sentence, length) + first
            for i in range(count):
                prefetch(items[i])
            for i in range(count):
                keys[i] = self.quick_key(<object>items[i])
                expect(&self.table, keys[i])
            for i in range(count):
                token, known = <object>items_of(sentence, length)[first + i], self.table.count
                if type(token) is str:
                    ids[kept] = self.word_id(token, keys[i])
                elif type(token) is int and keys[i] != NO_KEY:
                    ids[kept] = number(&self.table, keys[i], INTEGER, <const uint8_t*>NULL, 0)
                else:
                    if type(token) is not int and not self.knows(token):
                        token = as_token(token)
                    if token is None:
                        self.missing += 1
                        continue
                    ids[kept] = self.other_id(token)
                if ids[kept] == known:
                    new.append(token)
                kept += 1
        return kept

    cdef inline uint64_t quick_key(self, word) except? 0:
        cdef int overflow = 0
        if type(word) is int:
            return PyLong_AsLongLongAndOverflow(word, &overflow)  # which is then NO_KEY
        if type(word) is not str:
            return NO_KEY
        cdef const void* data = PyUnicode_DATA(word)
        cdef size_t length = len(<str>word), kind = PyUnicode_KIND(word)
        if kind == 1:
            return key_of(<const uint8_t*>data, length)
        if kind == 2:
            return key_of(<const uint16_t*>data, length)
        return key_of(<const uint32_t*>data, length)

    cdef inline int32_t word_id(self, word, uint64_t key) except -1:
        cdef const void* data = PyUnicode_DATA(word)
        cdef size_t length = len(<str>word), kind = PyUnicode_KIND(word)
        if kind == 1:
            return number(&self.table, key, form_of(<const uint8_t*>data, length),
                          <const uint8_t*>data, length)
        if kind == 2:
            return number(&self.table, key, SPELT, <const uint16_t*>data, length)
        return number(&self.table, key, SPELT, <const uint32_t*>data, length)

    cdef bint knows(self, token) except -1:
        try:
            return token in self.others
        except TypeError:
            return False

    cdef int32_t other_id(self, token) except -1:
        try:
            known = self.others.get(token)
        except TypeError as error:
            raise TypeError(
                f"a token must be hashable, not {type(token).__name__}. Are the sentences nested "
                "one level too deep?"
            ) from error
        if known is None:
            known = self.others[token] = self.table.count
            self.table.count += 1
        return known


cdef inline PyObject** items_of(sentence, Py_ssize_t length) except NULL:
    # A token's own __hash__, or another thread, may edit the list.
    if PySequence_Fast_GET_SIZE(sentence) != length:
        raise RuntimeError("a sentence changed its length while it was being read")
    return PySequence_Fast_ITEMS(sentence)


cpdef bint holds_integers(array, int dimensions):
    return array.ndim == dimensions and array.dtype.kind in "iu"


def number_in(dict index not None, list tokens not None):
    """Each token's value in `index`, where a new token gets the next number."""
    cdef int32_t[::1] ids = np.empty(len(tokens), np.int32)
    cdef Py_ssize_t i
    for i, token in enumerate(tokens[: ids.shape[0]]):
        ids[i] = index.setdefault(token, len(index))
    return np.asarray(ids)


def translate(int32_t[::1] ids, const int32_t[::1] table):
    """Replace each id by its entry in `table`, or by -1 if it has none."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            ids[i] = table[ids[i]] if <size_t>ids[i] < <size_t>table.shape[0] else -1


def tally(const int32_t[::1] ids, int64_t[::1] counts):
    """Add one to `counts` for each id."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(ids.shape[0]):
            if <size_t>ids[i] < <size_t>counts.shape[0]:
                counts[ids[i]] += 1
