"""Which rows of FastText's n-gram table belong to each word."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastw2v._corpus._ngrams import hash_ngrams
from fastw2v._types import Array


@dataclass(frozen=True, eq=False)
class Ngrams:
    """Word i's rows are buckets[starts[i] : starts[i + 1]], each below `bucket`."""

    starts: Array
    buckets: Array
    bucket: int
    longest: int

    @classmethod
    def of(
        cls,
        words: list[bytes],
        min_n: int,
        max_n: int,
        bucket: int,
        line_end: bytes | None = b"</s>",
    ) -> "Ngrams":
        starts, hashes = hash_ngrams(words, min_n, max_n if bucket else 0, line_end)
        return cls(starts, hashes % np.uint32(bucket), bucket, int(np.diff(starts).max(initial=0)))

    @classmethod
    def given(cls, rows: list[Array], bucket: int) -> "Ngrams":
        lengths = np.array([0, *map(len, rows)], np.int64)
        buckets = np.concatenate([np.empty(0), *rows]).astype(np.int64)
        if ((buckets < 0) | (buckets >= bucket)).any():
            raise ValueError(f"buckets_word must hold rows from 0 to {bucket - 1}")
        return cls(lengths.cumsum(), buckets.astype(np.uint32), bucket, int(lengths.max()))

    @property
    def rows_per_word(self) -> Array:
        """With the word's own row, as a column."""
        return (np.diff(self.starts) + 1).astype(np.float32)[:, None]

    @cached_property
    def checksums(self) -> Array:
        """A number for each word, which changes with its rows."""
        totals = np.append(np.uint64(0), np.cumsum(self.buckets, dtype=np.uint64))
        return np.diff(totals[self.starts])

    def sums(self, table: Array) -> Array:
        """The sum of each word's rows of `table`."""
        from scipy.sparse import csr_matrix

        ones, shape = np.ones(len(self.buckets), np.float32), (len(self.starts) - 1, self.bucket)
        total: Array = csr_matrix((ones, self.buckets, self.starts), shape) @ table
        return total
