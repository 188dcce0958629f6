# Phrases: listing the candidates in encoded text, and joining the chosen ones in a sentence.
#
# A candidate is two words with only connector words between them.

from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DATA, PyUnicode_Join
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

cdef extern from "Python.h":
    str PyUnicode_New(Py_ssize_t size, uint32_t largest)
    bint PyUnicode_IS_ASCII(object text)


def list_pairs(const int32_t[::1] ids, const int64_t[::1] ends, const uint8_t[::1] connects,
               dict heads not None):
    """Each candidate as `head << 32 | last word`.

    A head is a word's id, or from 2 ** 31 up a word and the connectors after it. `heads` numbers
    those by `shorter head << 32 | connector`, and gains the new ones.
    """
    cdef uint64_t[::1] pairs = np.empty(ids.shape[0] + 1, np.uint64)
    cdef Py_ssize_t sentence, at = 0, count = 0
    cdef int64_t head
    cdef uint64_t pair
    for sentence in range(ends.shape[0]):
        head = -1
        while at < min(ends[sentence], ids.shape[0]):
            if <size_t>ids[at] >= <size_t>connects.shape[0]:
                raise ValueError("a token has no entry in `connects`")
            pair = <uint64_t>head << 32 | <uint32_t>ids[at]
            if not connects[ids[at]]:
                pairs[count] = pair
                count += head >= 0
                head = ids[at]
            elif head >= 0:
                head = heads.setdefault(pair, (1LL << 31) + len(heads))
            at += 1
    return np.asarray(pairs[:count])


cdef inline str spell(list words, Py_ssize_t first, Py_ssize_t last, str delimiter):
    """delimiter.join(words[first : last + 1]), with a short cut for ASCII."""
    cdef Py_ssize_t i, length, gap = len(delimiter), size = (last - first) * gap
    cdef bint ascii = PyUnicode_IS_ASCII(delimiter)
    for i in range(first, last + 1):
        ascii &= PyUnicode_IS_ASCII(words[i])
        size += len(<str>words[i])
    if not ascii:
        return PyUnicode_Join(delimiter, words[first : last + 1])
    cdef str phrase = PyUnicode_New(size, 127)
    cdef char* at = <char*>PyUnicode_DATA(phrase)
    for i in range(first, last + 1):
        length = len(<str>words[i])
        memcpy(at, PyUnicode_DATA(words[i]), length)
        memcpy(at + length, PyUnicode_DATA(delimiter), gap if i < last else 0)
        at += length + gap
    return phrase


def join_phrases(sentence, judge, frozenset connectors not None, str delimiter not None,
                 double threshold, dict scores=None):
    """The sentence with its phrases joined, greedily from the left.

    `judge` is a dict of phrases and their scores, or a function like `score_candidate`. `scores`
    gains the score of each phrase, by its place in the result.
    """
    cdef list words = list(sentence), result = []
    cdef Py_ssize_t at, first = -1
    cdef PyObject* found
    for at in range(len(words)):
        word = words[at]
        if not isinstance(word, str):
            raise TypeError(f"phrases are made of strings, not {type(word).__name__} ({word!r})")
        if connectors and word in connectors:
            result.append(word)
            continue
        score = None
        if first >= 0 and isinstance(judge, dict):
            phrase = spell(words, first, at, delimiter)
            found = PyDict_GetItemWithError(judge, phrase)
            if found != NULL and <double><object>found > threshold:
                score = <object>found
        elif first >= 0:
            phrase, score = judge(words[first], word, words[first + 1 : at])
        if score is None:
            result.append(word)
            first = at if word else -1
        else:
            result[len(result) - (at - first) :] = [phrase]
            first = -1
            if scores is not None:
                scores[len(result) - 1] = score
    return result
