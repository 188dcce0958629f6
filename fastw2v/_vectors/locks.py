"""The rules for lock factors, which scale each row's updates. 0 freezes a row.

An array of factors repeats until it covers the rows, so one factor stands for all. `vectors_lockf`
covers all of a word's rows. FastText also has factors for a word's own row and for each n-gram.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastw2v._arrays import grown
from fastw2v._corpus.subwords import Ngrams
from fastw2v._types import Array

BY_WORD = ("vectors_lockf", "vectors_vocab_lockf")
OF_SUBWORDS = ("vectors_vocab_lockf", "vectors_ngrams_lockf")


def free(wv: object, names: tuple[str, ...] = BY_WORD[:1]) -> None:
    vars(wv).update({name: np.ones(1, np.float32) for name in names})


def _factors(wv: object, name: str) -> Array:
    factors = np.asarray(getattr(wv, name, 1), np.float32).ravel()
    if not len(factors) or not np.isfinite(factors).all():
        raise ValueError(f"wv.{name} must hold at least one number, and only finite ones")
    return factors


def of_words(wv: object, rows: int) -> Array:
    return np.resize(_factors(wv, "vectors_lockf"), rows)


def assign(wv: object, rows: int, chosen: Any, factor: float) -> None:
    (factors := of_words(wv, rows))[chosen] = factor
    vars(wv)["vectors_lockf"] = factors


def individual(wv: object, rows: int) -> Iterator[tuple[str, Array]]:
    """The arrays in which the words have factors of their own, with one for each."""
    for name in BY_WORD:
        factors = getattr(wv, name, None)
        if factors is not None and rows and (np.size(factors) > 1 or rows == 1):
            whole = np.shape(factors) == (rows,)
            yield name, np.asarray(factors) if whole else np.resize(factors, rows)


def extend(wv: object, old_rows: int, rows: int) -> None:
    """New words are free."""
    for name, factors in individual(wv, old_rows) if rows > old_rows else ():
        setattr(wv, name, extended := grown(factors, rows))
        extended[old_rows:] = 1


def keep(wv: object, old_rows: int, kept: Array) -> None:
    for name, factors in individual(wv, old_rows):
        setattr(wv, name, factors[kept] if len(kept) else np.ones(1, np.float32))


def for_training(wv: object, rows: int, ngrams: Ngrams | None = None) -> list[Array]:
    """The factors of the words' own rows, then of any n-grams' rows; none if all are 1."""
    names = BY_WORD[:1] + (() if ngrams is None else OF_SUBWORDS)
    if all((_factors(wv, name) == 1).all() for name in names):
        return []
    whole = of_words(wv, rows)
    if ngrams is None:
        return [whole]
    own, of_ngrams = (_factors(wv, name) for name in OF_SUBWORDS)
    of_ngrams = np.resize(of_ngrams, ngrams.bucket)
    if (whole != 1).any():  # a locked word holds its n-grams in other words too
        np.minimum.at(of_ngrams, ngrams.buckets, whole.repeat(np.diff(ngrams.starts)))
    return [np.resize(own, rows) * whole, of_ngrams]
