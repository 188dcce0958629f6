"""From a lexicon's own ids to what the caller wants for each token: its row, or the word itself."""

import threading
from collections.abc import Callable, Mapping
from itertools import repeat

import numpy as np

from fastw2v._arrays import grown
from fastw2v._corpus._tokens import Lexicon, number_in, translate
from fastw2v._types import Array, Key

MOST_TOKENS = 1 << 23

# Gives a value for each of some tokens, as int32 or as objects.
Convert = Callable[[list[Key]], Array]


def rows_in(index: Mapping[Key, int]) -> Convert:
    """Each token's value in `index`, or -1."""
    return lambda tokens: np.fromiter(map(index.get, tokens, repeat(-1)), np.int32, len(tokens))


def adding_to(index: dict[Key, int]) -> Convert:
    """Each token's value in `index`, where a new token gets the next number."""
    return lambda tokens: number_in(index, tokens)


def as_objects(tokens: list[Key]) -> Array:
    """Each token itself."""
    return np.fromiter(tokens, object, len(tokens))


class Lexicons(threading.local):
    """A lexicon for each thread, replaced when it is full. Together they hold MOST_TOKENS."""

    def __init__(self, threads: int = 1) -> None:
        self._lexicon, self._most = Lexicon(), MOST_TOKENS // threads

    def own(self) -> Lexicon:
        if self._lexicon.is_full(self._most):
            self._lexicon = Lexicon()
        return self._lexicon


def resolve(lexicon: Lexicon, convert: Convert, new: list[Key], ids: Array) -> Array:
    """Each token's value. A lexicon's results must come here in the order that it gave them."""
    if lexicon.values is None:
        lexicon.values = convert(new)
    elif new:
        lexicon.values = grown(lexicon.values, len(lexicon.values) + len(new))
        lexicon.values[-len(new) :] = convert(new)
    values: Array = lexicon.values
    if values.dtype.hasobject:
        return values.take(ids)
    translate(ids, values)
    return ids
