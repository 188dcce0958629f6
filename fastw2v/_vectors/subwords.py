"""Vectors that are made from two tables: a row for each word, and rows for character n-grams.

Queries read `vectors`, and training changes the tables. `adjust_vectors` goes from the tables to
`vectors`. A user's edits to `vectors` are found by checksum, and go back into the words' own rows.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from fastw2v._arrays import grown, split_rows, with_random_rows
from fastw2v._checks import whole_number
from fastw2v._corpus.subwords import Ngrams
from fastw2v._types import Array, Key
from fastw2v._vectors import locks
from fastw2v._vectors.documents import Documents
from fastw2v._vectors.search import unit_vector

MAX_N = 100
MAX_BUCKET = 2**31 - 1


def _checksums(rows: Array) -> Array:
    bits = np.ascontiguousarray(rows, np.float32).view(np.uint32)
    factors = np.random.PCG64(0).random_raw(bits.shape[1]) | np.uint64(1)
    sums: Array = np.einsum("ij,j->i", bits, factors, dtype=np.uint64)
    return sums


class SubwordVectors(Documents):
    compatible_hash = True
    encoding = "utf-8"  # in which n-grams are hashed
    _raw_keys: dict[Key, bytes] = {}  # noqa: RUF012  # of keys that were not valid in it
    # For each word when its vector last fitted the tables, the checksums of that and its n-grams.
    _vector_sums: Array = np.empty(0, np.uint64)
    _ngram_sums: Array = np.empty(0, np.uint64)
    _stamp: object = None  # what `buckets_word` was made from
    _hashed: Ngrams | None = None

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
        locks.free(self, locks.OF_SUBWORDS)
        self._vector_sums = _checksums(self.vectors)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_hashed": None}

    def _restore(self, state: dict[str, Any]) -> None:
        locks.free(self, locks.OF_SUBWORDS)  # gensim 3 kept them elsewhere
        super()._restore(state)

    def _saved_state(self) -> dict[str, Any]:
        derived = "_stamp", "_hashed", "buckets_word"
        return {name: v for name, v in super()._saved_state().items() if name not in derived}

    def init_post_load(self, fb_vectors: Array) -> None:
        """Take both tables from fastText's input matrix: the words' rows, then the buckets.

        Parameters
        ----------
        fb_vectors : matrix
        """
        if len(fb_vectors) != len(self) + self.bucket:
            raise ValueError(f"expected {len(self) + self.bucket} rows, not {len(fb_vectors)}")
        self.vectors_vocab, self.vectors_ngrams = np.split(np.array(fb_vectors), [len(self)])
        self.adjust_vectors()

    # Unknown words

    def __contains__(self, key: Key) -> bool:
        return self.has_index_for(key) or self._can_infer(key)

    def _can_infer(self, key: Key) -> bool:
        return bool(self.bucket) and isinstance(key, str | bytes)

    def get_vector(self, word: Key, norm: bool = False) -> Array:
        """A known word's vector, or the mean of an unknown word's n-grams; zeros if it has none.

        Parameters
        ----------
        word : str
        norm : bool
            Return a copy of length 1.

        Returns
        -------
        ndarray
        """
        if self.has_index_for(word) or not self._can_infer(word) or self.vectors_ngrams is None:
            return super().get_vector(word, norm)
        rows = self.vectors_ngrams[self._ngrams_of([word]).buckets]
        mean: Array = np.asarray(rows.sum(0) / max(len(rows), 1))
        return unit_vector(mean) if norm else mean

    def get_sentence_vector(self, sentence: Iterable[Key]) -> Array:
        """The mean of the words' vectors, each at length 1.

        Parameters
        ----------
        sentence : list of str

        Returns
        -------
        ndarray
        """
        return self.get_mean_vector(sentence)

    # Each word's n-grams

    def _spelling(self, key: Key) -> bytes:
        if isinstance(key, bytes):
            return key
        return self._raw_keys.get(key) or str(key).encode(self.encoding, "backslashreplace")

    def _ngrams_of(self, keys: Iterable[Key]) -> Ngrams:
        return Ngrams.of(list(map(self._spelling, keys)), self.min_n, self.max_n, self.bucket)

    def _ngrams(self) -> Ngrams:
        before, stamp = self._stamp, (list(self.index_to_key), self.min_n, self.max_n, self.bucket)
        assigned = before is None and len(vars(self).get("buckets_word") or ()) == len(self)
        if before != stamp:
            self._hashed, self._stamp = None, stamp  # in this order, for other threads
        if before != stamp and not assigned:
            self.recalc_char_ngram_buckets()
        if (listed := vars(self).get("buckets_word")) is not None:
            return Ngrams.given(listed, self.bucket)
        self._hashed = self._hashed or self._ngrams_of(self.index_to_key)
        return self._hashed

    def recalc_char_ngram_buckets(self) -> None:
        """Start `buckets_word` again. It is called before the tables are used with new keys."""
        vars(self).pop("buckets_word", None)

    @cached_property
    def buckets_word(self) -> list[Array]:
        """Each word's rows of `vectors_ngrams`. It may be edited, or assigned by a subclass."""
        ngrams = self._ngrams()
        return list(split_rows(ngrams.buckets.copy(), ngrams.starts))

    # Keeping `vectors` and the tables in step

    def adjust_vectors(self) -> None:
        """Set each row of `vectors` to the mean of the word's own row and its n-grams' rows."""
        ngrams = self._checked_ngrams()
        self._fit_own_rows(ngrams, np.arange(len(self.vectors_vocab), len(self)))
        vectors = ngrams.sums(self.vectors_ngrams)
        vectors += self.vectors_vocab
        vectors /= ngrams.rows_per_word
        self.vectors, self.norms = vectors, None
        self._vector_sums, self._ngram_sums = _checksums(vectors), ngrams.checksums

    def _checked_ngrams(self) -> Ngrams:
        if np.shape(self.vectors_ngrams)[:1] != (self.bucket,):
            shape = getattr(self.vectors_ngrams, "shape", None)
            raise ValueError(f"bucket is {self.bucket}, but vectors_ngrams has the shape {shape}")
        return self._ngrams()

    def _adjust_unlocked(self) -> None:
        """`adjust_vectors`, without the rounding that it would bring to locked words."""
        before = self.vectors
        locked = np.flatnonzero(locks.of_words(self, len(before)) == 0)
        self.adjust_vectors()
        if len(locked):
            self.vectors[locked] = before[locked]
            self._vector_sums = _checksums(self.vectors)

    def _absorb_edits(self) -> None:
        """Make the tables yield the vector of each word that was set, added or renamed."""
        if self.vectors_ngrams is None:
            return
        ngrams, sums = self._checked_ngrams(), _checksums(self.vectors)
        edited = np.arange(len(sums)) >= min(len(self._vector_sums), len(self.vectors_vocab))
        for now, known in (sums, self._vector_sums), (ngrams.checksums, self._ngram_sums):
            both = min(len(now), len(known), len(edited))
            edited[:both] |= now[:both] != known[:both]
        self._fit_own_rows(ngrams, np.flatnonzero(edited))
        self._vector_sums, self._ngram_sums = sums, ngrams.checksums

    def _fit_own_rows(self, ngrams: Ngrams, words: Array) -> None:
        if len(words) or len(self.vectors_vocab) != len(self):
            own = np.array(grown(self.vectors_vocab, len(self)))
            sums = ngrams.sums(self.vectors_ngrams)[words]
            own[words] = self.vectors[words] * ngrams.rows_per_word[words] - sums
            self.vectors_vocab = own

    def resize_vectors(self, seed: int | None = 0) -> None:
        """Give the tables and `vectors` their rows. New ones are random.

        Parameters
        ----------
        seed : int or None
            It fixes the new rows.
        """
        size, kept = self.vector_size, min(len(self.vectors), len(self))
        own = self.vectors[:0] if self.vectors_vocab is None else self.vectors_vocab
        self.vectors_vocab = with_random_rows(own, (len(self), size), seed)
        if self.vectors_ngrams is None:
            other_seed = None if seed is None else seed + 1
            self.vectors_ngrams = with_random_rows(own[:0], (self.bucket, size), other_seed)
        self.vectors = self.vectors[:kept]
        self._absorb_edits()
        self._adjust_unlocked()
        locks.extend(self, kept, len(self))
        self.allocate_vecattrs()

    def _keep_rows(self, rows: Array) -> None:
        self._absorb_edits()
        super()._keep_rows(rows)
        if self.vectors_ngrams is not None:
            for name in "vectors_vocab", "_vector_sums", "_ngram_sums":
                setattr(self, name, getattr(self, name)[rows])
