"""The rows that stand for a word: one of its own, or for FastText also those of its n-grams."""

from typing import Any, NamedTuple

import numpy as np

from fastw2v._arrays import with_padding
from fastw2v._corpus.subwords import Ngrams
from fastw2v._types import Array
from fastw2v._vectors import locks
from fastw2v._vectors.store import VectorStore
from fastw2v._vectors.subwords import SubwordVectors


def trainable(owner: object, name: str, may_be_padded: bool = False) -> Any:
    """An attribute, converted for good if it is an array of another type or order."""
    array = getattr(owner, name, None)
    if array is not None and not (may_be_padded and with_padding(array) is not array):
        setattr(owner, name, array := np.require(array, np.float32, ["C", "A"]))
    return array


class InputTables(NamedTuple):
    arrays: dict[str, Array]  # by name: the words' own rows, then any n-grams'
    locks: list[Array]  # for each of those, or none
    ngrams: Ngrams | None = None


class WordInputs:
    settings: tuple[str, ...] = ()  # that `wv` holds, and that give its tables their meaning

    def __init__(self, wv: VectorStore) -> None:
        self.wv = wv

    def clear(self) -> None:
        wv = self.wv
        locks.keep(wv, len(wv), np.empty(0, int))
        wv.vectors, wv.expandos = np.zeros((0, wv.vector_size), np.float32), {}

    def start_from(self, other: VectorStore) -> None:
        self.wv.vectors = np.array(other._filled_matrix(), np.float32)

    def tables(self) -> InputTables:
        """What training changes, with any edits to `wv.vectors` in it."""
        vectors = trainable(self.wv, "vectors")
        return InputTables({"wv.vectors": vectors}, locks.for_training(self.wv, len(self.wv)))

    def publish(self) -> None:
        """Bring `wv.vectors` up to date with those tables."""
        self.wv.norms = None


class SubwordInputs(WordInputs):
    settings = ("min_n", "max_n", "bucket")
    wv: SubwordVectors

    def clear(self) -> None:
        super().clear()
        self.wv.vectors_vocab = self.wv.vectors_ngrams = None

    def start_from(self, other: VectorStore) -> None:
        super().start_from(other)
        if isinstance(other, SubwordVectors) and other.vectors_ngrams is not None:
            self.wv.vectors_ngrams = np.array(other.vectors_ngrams, np.float32)
            self.wv.encoding, self.wv._raw_keys = other.encoding, other._raw_keys

    def tables(self) -> InputTables:
        wv, names = self.wv, ("vectors_vocab", "vectors_ngrams")[: 2 if self.wv.bucket else 1]
        trainable(wv, "vectors")
        wv._absorb_edits()
        arrays, ngrams = {f"wv.{name}": trainable(wv, name) for name in names}, wv._ngrams()
        factors = locks.for_training(wv, len(wv), ngrams)[: len(names)]
        return InputTables(arrays, factors, ngrams if wv.bucket else None)

    def publish(self) -> None:
        self.wv._absorb_edits()
        self.wv._adjust_unlocked()
