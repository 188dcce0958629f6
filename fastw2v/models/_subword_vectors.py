"""Vectors that are made from two tables: a row for each word, and rows for character n-grams.

Queries read `vectors`, and training changes the tables. `adjust_vectors` goes from the tables to
`vectors`. A user's edits to `vectors` are found by checksum, and go back into the words' own rows.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from fastw2v._arrays import grown, split_rows, with_random_rows
from fastw2v._checks import refuse_string, token_list, whole_number
from fastw2v._corpus.subwords import Ngrams
from fastw2v._types import Array, Key, Sentences
from fastw2v._vectors.search import unit_vector
from fastw2v.models.keyedvectors import KeyedVectors

MAX_N = 100
MAX_BUCKET = 2**31 - 1


def _checksums(rows: Array) -> Array:
    bits = np.ascontiguousarray(rows, np.float32).view(np.uint32)
    factors = np.random.PCG64(0).random_raw(bits.shape[1]) | np.uint64(1)
    sums: Array = np.einsum("ij,j->i", bits, factors, dtype=np.uint64)
    return sums


class SubwordVectors(KeyedVectors):
    _locks = ("vectors_lockf", "vectors_vocab_lockf")
    compatible_hash = True
    encoding = "utf-8"  # in which n-grams are hashed
    _raw_keys: dict[Key, bytes] = {}  # noqa: RUF012  # of keys that were not valid in it
    _adjusted: Array = np.empty(0, np.uint64)  # each row's checksum when it last fitted the tables
    _index: tuple[object, Ngrams] | None = None

    def __init__(
        self,
        vector_size: int,
        min_n: int,
        max_n: int,
        bucket: int,
        count: int = 0,
        dtype: Any = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n = whole_number("min_n", min_n, 0, MAX_N)
        self.max_n = whole_number("max_n", max_n, 0, MAX_N)
        self.bucket = whole_number("bucket", bucket, 0, MAX_BUCKET)
        self.vectors_vocab: Any = None
        self.vectors_ngrams: Any = None
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones((2, 1), np.float32)
        self._adjusted = _checksums(self.vectors)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_index", "buckets_word")}

    def _saved_state(self) -> dict[str, Any]:
        kept = SubwordVectors.__getstate__(self)
        return {name: value for name, value in super()._saved_state().items() if name in kept}

    # Unknown words

    def __contains__(self, key: Key) -> bool:
        return bool(self.bucket) or self.has_index_for(key)

    def get_vector(self, word: Key, norm: bool = False) -> Array:
        """A known word's vector, or the mean of an unknown word's n-grams; zeros if it has none."""
        if not self.bucket or self.vectors_ngrams is None or self.has_index_for(word):
            return super().get_vector(word, norm)
        rows = self.vectors_ngrams[self._ngrams_of([word]).buckets]
        mean: Array = np.asarray(rows.sum(0) / max(len(rows), 1))
        return unit_vector(mean) if norm else mean

    def get_sentence_vector(self, sentence: Iterable[Key]) -> Array:
        """The mean of the words' vectors, each at length 1."""
        return self.get_mean_vector(sentence)

    def get_mean_vectors(
        self, documents: Sentences, pre_normalize: bool = True, post_normalize: bool = False
    ) -> Array:
        """`get_mean_vector` for each document, as one matrix. Unknown words count too."""
        listed = [token_list(d, "a document") for d in refuse_string(documents, "documents")]
        words = self.vectors_for_all(chain.from_iterable(listed))
        return words.get_mean_vectors(listed, pre_normalize, post_normalize)

    # Each word's n-grams

    def _spelling(self, key: Key) -> bytes:
        if isinstance(key, bytes):
            return key
        return self._raw_keys.get(key) or str(key).encode(self.encoding, "backslashreplace")

    def _ngrams_of(self, keys: Iterable[Key]) -> Ngrams:
        return Ngrams.of(list(map(self._spelling, keys)), self.min_n, self.max_n, self.bucket)

    def _index_stamp(self) -> object:
        return list(self.index_to_key), self.min_n, self.max_n, self.bucket

    def _ngrams(self) -> Ngrams:
        if self._index is None or self._index[0] != self._index_stamp():
            self._index = None
            self.recalc_char_ngram_buckets()
        return self._index[1] if self._index else self._ngrams_of(self.index_to_key)

    def recalc_char_ngram_buckets(self) -> None:
        """Work out `buckets_word`. It is called whenever that is needed and the keys changed."""
        self._index = self._index_stamp(), self._ngrams_of(self.index_to_key)

    @property
    def buckets_word(self) -> list[Array]:
        """Each word's rows of `vectors_ngrams`. A subclass may assign its own."""
        ngrams = self._ngrams()
        return list(split_rows(ngrams.buckets.copy(), ngrams.starts))

    @buckets_word.setter
    def buckets_word(self, rows: list[Any] | None) -> None:
        self._index = (
            None if rows is None else (self._index_stamp(), Ngrams.given(rows, self.bucket))
        )

    # Keeping `vectors` and the tables in step

    def adjust_vectors(self) -> None:
        """Set each row of `vectors` to the mean of the word's own row and its n-grams' rows."""
        ngrams = self._ngrams()
        vectors = ngrams.sums(self.vectors_ngrams)
        vectors += self.vectors_vocab
        vectors /= ngrams.rows_per_word
        self.vectors, self.norms, self._adjusted = vectors, None, _checksums(vectors)

    def _adjust_unlocked(self) -> None:
        """`adjust_vectors`, without the rounding that it would bring to locked words."""
        before, locks = self.vectors, getattr(self, "vectors_lockf", 1)
        locked = np.flatnonzero(np.resize(locks, len(before)) == 0)
        self.adjust_vectors()
        if len(locked):
            self.vectors[locked] = before[locked]
            self._adjusted = _checksums(self.vectors)

    def _absorb_edits(self) -> None:
        """Give each word whose vector was set or added the own row that yields that vector."""
        if self.vectors_ngrams is None:
            return
        now, known = _checksums(self.vectors), self._adjusted[: len(self.vectors)]
        edited = np.flatnonzero(
            np.append(now[: len(known)] != known, np.ones(len(now) - len(known)))
        )
        if len(edited) or len(self.vectors_vocab) != len(self):
            ngrams, own = self._ngrams(), np.array(grown(self.vectors_vocab, len(self)))
            sums = ngrams.sums(self.vectors_ngrams)[edited]
            own[edited] = self.vectors[edited] * ngrams.rows_per_word[edited] - sums
            self.vectors_vocab, self._adjusted = own, now

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give the tables and `vectors` their rows. New ones are random."""
        size, kept = self.vector_size, min(len(self.vectors), len(self))
        own = self.vectors[:0] if self.vectors_vocab is None else self.vectors_vocab
        self.vectors_vocab = with_random_rows(own, (len(self), size), seed)
        if np.shape(self.vectors_ngrams) != (self.bucket, size):
            other_seed = None if seed is None else seed + 1
            self.vectors_ngrams = with_random_rows(own[:0], (self.bucket, size), other_seed)
        self.vectors = self.vectors[:kept]
        self._absorb_edits()
        self._adjust_unlocked()
        self._extend_locks(kept, len(self))
        self.allocate_vecattrs()

    def _keep_rows(self, rows: Array) -> None:
        self._absorb_edits()
        own = None if self.vectors_ngrams is None else self.vectors_vocab[rows]
        super()._keep_rows(rows)
        if own is not None:
            self.vectors_vocab, self._adjusted = own, self._adjusted[rows]
