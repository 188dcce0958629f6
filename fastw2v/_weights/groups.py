"""The table that FastText trains, which is smaller than the two that it keeps.

Rows that belong to exactly the same words always take the same steps. Most of a long word's n-grams
are such a group, with its own row. Training one mean for each group gives the same result from far
less memory, in which a word's rows mostly lie side by side.
"""

from dataclasses import dataclass

import numpy as np

from fastw2v._corpus.subwords import Ngrams
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array

BLOCK = 1 << 17  # values that are changed at once


@dataclass(frozen=True, eq=False)
class Groups:
    of_words: Ngrams  # each word's groups, each once
    weights: Array  # for each of those entries, how many of the word's rows it stands for
    sizes: Array
    locks: Array | None
    of_own_rows: Array
    buckets: Array  # those in use
    of_buckets: Array

    def means(self, own: Array, ngrams: Array) -> Array:
        from scipy.sparse import csr_matrix

        members = self.of_buckets, self.buckets
        ones, shape = np.ones(len(self.buckets), np.float32), (len(self.sizes), len(ngrams))
        sums: Array = csr_matrix((ones, members), shape) @ ngrams
        sums[self.of_own_rows] += own
        sums /= self.sizes[:, None]
        return sums

    def hand_back(self, change: Array, own: Array, ngrams: Array) -> None:
        """Add the change in each group's mean to all of its rows."""
        step = BLOCK // change.shape[1] + 1

        def add(start: int) -> None:
            part = slice(start, start + step)
            own[part] += change[self.of_own_rows[part]]
            ngrams[self.buckets[part]] += change[self.of_buckets[part]]

        with Crew(helper_count()) as crew:
            list(crew.stream(add, range(0, max(len(own), len(self.buckets)), step)))


def _numbered(values: Array) -> tuple[Array, Array]:
    """Number the distinct values in the order met. Returns where each is first, and the numbers."""
    _, first, numbers = np.unique(values, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[numbers]


def group_rows(ngrams: Ngrams, word_locks: Array | None, ngram_locks: Array | None) -> Groups:
    words = len(ngrams.starts) - 1
    # Each word's own row and then its n-grams, as rows of the two tables one above the other.
    listed = np.insert(ngrams.buckets + np.int64(words), ngrams.starts[:-1], np.arange(words))
    owners = np.arange(words).repeat(np.diff(ngrams.starts) + 1)
    firsts, place = _numbered(listed)
    rows = listed[firsts]

    # A sum of 64 random bits for each owner tells one set of words from another.
    bits = np.random.PCG64(0).random_raw(words + 1)
    signatures, locks = np.zeros(len(rows), np.uint64), None
    np.add.at(signatures, place, bits[owners])
    if word_locks is not None and ngram_locks is not None:
        locks = np.append(word_locks, ngram_locks)[rows]
        signatures += locks.view(np.uint32) * (bits[-1:] | np.uint64(1))
    firsts_of_groups, group = _numbered(signatures)

    # An n-gram that a word repeats weighs more in its mean, but takes its step once. Taking it
    # 3,000 times, for a word of 3,000 dashes, would diverge.
    entries, weights = np.unique(owners * len(firsts_of_groups) + group[place], return_counts=True)
    owners, groups = np.divmod(entries, len(firsts_of_groups))
    lengths = np.bincount(owners, minlength=words)
    lists = np.append(0, lengths.cumsum()), groups.astype(np.uint32)
    return Groups(
        of_words=Ngrams(*lists, len(firsts_of_groups), int(lengths.max())),
        weights=weights.astype(np.float32),
        sizes=np.bincount(group).astype(np.float32),
        locks=None if locks is None else locks[firsts_of_groups],
        of_own_rows=group[rows < words],
        buckets=rows[rows >= words] - words,
        of_buckets=group[rows >= words],
    )
