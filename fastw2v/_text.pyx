# Finds words and line ends in raw text.

from cpython.unicode cimport PyUnicode_FindChar, PyUnicode_Substring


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
