# Loops over characters: finding words and line ends, and hashing spellings.

from cpython.unicode cimport (
    PyUnicode_DATA, PyUnicode_FindChar, PyUnicode_FromKindAndData, PyUnicode_KIND,
    PyUnicode_Substring,
)
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from unicodedata import category

import numpy as np


cdef inline bint is_letter(Py_UCS4 character):
    """Whether a regular expression calls this a word character and not a digit."""
    if character < 128:
        return <unsigned int>((<unsigned int>character | 32) - 97) < 26 or character == "_"
    return character.isalnum() and not character.isdecimal()


def letter_runs(str text not None, Py_ssize_t shortest, Py_ssize_t longest, bint private):
    """The runs of letters within these lengths. One may start with "_" only if `private`."""
    cdef list words = []
    cdef Py_ssize_t start, at = 0, size = len(text)
    while at < size:
        start = at
        while at < size and is_letter(text[at]):
            at += 1
        if at > start and shortest <= at - start <= longest and (private or text[start] != "_"):
            words.append(PyUnicode_Substring(text, start, at))
        at += 1
    return words


def count_lines(str text not None):
    """`text.count("\\n")`, several times faster."""
    cdef Py_ssize_t count = 0, at = -1
    while (at := PyUnicode_FindChar(text, "\n", at + 1, len(text), 1)) >= 0:
        count += 1
    return count


def stable_hashes(list keys not None):
    """64 bits for each key that, unlike `hash`, are the same in every process."""
    cdef uint64_t[::1] hashes = np.empty(len(keys), np.uint64)
    cdef uint64_t bits
    cdef Py_UCS4 character
    cdef Py_ssize_t i
    for i, key in enumerate(keys[: hashes.shape[0]]):
        if type(key) is not str and isinstance(key, (int, float, np.number)):
            bits = hash(key)  # which is fixed for numbers, and equal for equal ones
        else:
            bits = 0xCBF29CE484222325ULL  # FNV-1a
            for character in <str>(str(key) if isinstance(key, str) else ascii(key)):
                bits = (bits ^ <uint64_t>character) * 0x100000001B3ULL
        hashes[i] = bits * 0x9E3779B97F4A7C15ULL
    return np.asarray(hashes)


cdef enum:
    UNSEEN, BREAK, LETTER, MARK, INNER, IGNORED, LINE_END

cdef uint8_t[0x110000] ROLES  # filled as characters are met


cdef uint8_t role_of(Py_UCS4 character) except UNSEEN:
    kind = category(character)
    if character in "'\u2019\u00b7\u05f3\u05f4\u200c":  # apostrophes, and the non-joiner
        return INNER
    if kind[0] == "M" or character == "\u200d":
        return MARK
    if kind == "Cf" and character != "\u200b":  # soft hyphens, and marks of direction
        return IGNORED
    return LETTER if kind[0] in "LN" or character == "_" else LINE_END if character == 10 else BREAK


cdef inline uint8_t role(Py_UCS4 character) except UNSEEN:
    if ROLES[<uint32_t>character] == UNSEEN:
        ROLES[<uint32_t>character] = role_of(character)
    return ROLES[<uint32_t>character]


ctypedef fused unit:
    uint8_t
    uint16_t
    uint32_t


cdef str blanked(const unit* text, Py_ssize_t size):
    cdef uint8_t[::1] memory = np.empty(sizeof(unit) * size + 1, np.uint8)
    cdef unit* kept = <unit*>&memory[0]
    cdef Py_ssize_t at, length = 0
    cdef uint8_t own
    cdef bint in_word = False
    for at in range(size):
        own = role(text[at])
        if own <= LETTER:  # nearly always, so the rest of this has no branch to mispredict
            in_word = own - BREAK
            kept[length] = 32 + (text[at] - 32) * in_word
        elif own == IGNORED:
            continue
        else:
            in_word &= own == MARK or (
                own == INNER and at + 1 < size and LETTER <= role(text[at + 1]) <= MARK)
            kept[length] = text[at] if in_word or own == LINE_END else 32
            if kept[length] == 0x2019:
                kept[length] = 39
        length += 1
    return PyUnicode_FromKindAndData(sizeof(unit), kept, length)


def only_words(str text not None):
    """The text with a space for each character that is neither part of a word nor a line end."""
    cdef const void* data = PyUnicode_DATA(text)
    if PyUnicode_KIND(text) == 1:
        return blanked(<const uint8_t*>data, len(text))
    if PyUnicode_KIND(text) == 2:
        return blanked(<const uint16_t*>data, len(text))
    return blanked(<const uint32_t*>data, len(text))
