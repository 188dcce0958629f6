"""The counts of tokens that are still too rare for the vocabulary, from one update to the next.

The table is a sorted array. Each entry is 40 bits of a token's hash, and then its count.
"""

import numpy as np

from fastw2v._corpus.vocabulary import Counts
from fastw2v._text import stable_hashes
from fastw2v._types import Array

MOST_CARRIED = 1 << 21  # tokens
COUNT = np.uint64((1 << 24) - 1)
NOTHING = np.empty(0, np.uint64)


def with_carried(raw: Counts, carried: Array) -> Counts:
    """The counts, each raised by what was carried for its token."""
    if not len(carried):
        return raw
    hashes = stable_hashes(raw.keys) & ~COUNT
    entries = carried[carried.searchsorted(hashes).clip(max=len(carried) - 1)]
    earlier = np.where(entries & ~COUNT == hashes, entries & COUNT, 0)
    return Counts(raw.keys, raw.counts + earlier.astype(np.int64))


def carry(counted: Counts, is_rare: Array, carried: Array) -> Array:
    """The table with these counts in place of earlier ones. If it is full, the rarest go."""
    hashes = stable_hashes(counted.keys) & ~COUNT
    entries = (hashes | np.minimum(counted.counts.astype(np.uint64), COUNT))[is_rare]
    if len(carried):
        entries = np.append(entries, carried[~np.isin(carried & ~COUNT, hashes)])
    if len(entries) > MOST_CARRIED:  # of equal counts, the latest stay
        entries = entries[np.argsort(~entries & COUNT, kind="stable")[:MOST_CARRIED]]
    return np.sort(entries)
