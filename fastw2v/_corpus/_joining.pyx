# Joining the phrases in a sentence.

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_KIND, PyUnicode_READ
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from fastw2v._corpus.table cimport extend_key, scatter

import numpy as np

from fastw2v._inputs import as_token


cdef struct Keys:
    uint64_t own     # of a word
    uint64_t joined  # of some earlier text and that word


cdef inline Keys keys_of(text, uint64_t earlier) noexcept:
    cdef const void* data = PyUnicode_DATA(text)
    cdef int kind = PyUnicode_KIND(text)
    cdef Keys keys = Keys(0, earlier)
    cdef Py_ssize_t i
    cdef uint32_t letter
    for i in range(len(<str>text)):
        letter = PyUnicode_READ(kind, <void*>data, i)
        keys = Keys(extend_key(keys.own, letter), extend_key(keys.joined, letter))
    return keys


cdef class Sieve:
    """A bit for each of some strings. It rules out most others before they are even built."""

    cdef uint8_t[::1] bits
    cdef int width

    def __cinit__(self, list strings not None):
        self.width = len(strings).bit_length() + 5
        self.bits = np.zeros(1 << self.width - 3, np.uint8)
        cdef size_t bit
        for string in strings:
            if isinstance(string, str):
                bit = scatter(keys_of(string, 0).own, self.width)
                self.bits[bit >> 3] |= 1 << (bit & 7)


cdef inline bint may_hold(Sieve sieve, uint64_t key) noexcept:
    if sieve is None:
        return True
    cdef size_t bit = scatter(key, sieve.width)
    return sieve.bits[bit >> 3] >> (bit & 7) & 1


def join_phrases(sentence, judge, frozenset connectors not None, str delimiter not None,
                 double threshold, Sieve sieve, dict scores):
    """The sentence with its phrases joined, greedily from the left.

    `judge` is a dict of phrases and their scores, or a function like `score_candidate`. Any `sieve`
    holds all phrases and connectors. Any `scores` gains each phrase's, by its place in the result.
    """
    cdef list words = list(sentence)
    cdef Py_ssize_t at, first = -1, kept = 0  # the result grows in the same list
    cdef uint64_t key = 0  # of the text from `first` on
    cdef Keys keys
    for at in range(len(words)):
        word = words[at]
        if not isinstance(word, str):
            word = words[at] = as_token(word)
            if word is None:
                continue
            if not isinstance(word, str):
                raise TypeError(f"phrases are made of strings, not {type(word).__name__}")
        if kept < at:
            words[kept] = word
        kept += 1
        keys = keys_of(word, keys_of(delimiter, key).joined)
        if may_hold(sieve, keys.own) and word in connectors:
            key = keys.joined
            continue
        if first >= 0 and may_hold(sieve, keys.joined):
            if isinstance(judge, dict):
                phrase = delimiter.join(words[first:kept])
                score = judge.get(phrase)
                score = score if score is not None and score > threshold else None
            else:
                phrase, score = judge(words[first], word, words[first + 1 : kept - 1])
            if score is not None:
                if scores is not None:
                    scores[first] = score
                words[first], kept, first = phrase, first + 1, -1
                continue
        first, key = kept - 1 if len(<str>word) else -1, keys.own
    del words[kept:]
    return words
