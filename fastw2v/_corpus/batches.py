"""Runs of encoded sentences, and their division into batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._inputs import as_sentence
from fastw2v._types import Array, Sentences

LARGEST_BATCH = 100_000


class Encoded(NamedTuple):
    """Whole sentences: an id for each token (-1 if unknown), and where each sentence ends."""

    ids: Array
    ends: Array


def batches(
    runs: Iterable[Encoded], batch_words: int, largest: int = LARGEST_BATCH
) -> Iterator[Encoded]:
    """Regroup runs into batches, whose bounds do not depend on how the runs were cut.

    Batches start at `batch_words` tokens and grow with the text read so far. So a small corpus
    keeps every thread busy, and a large one spends next to no time between batches.
    """
    waiting: list[Encoded] = []  # with their ends counted from the first one's start
    held = done = 0
    for run in runs:
        waiting.append(Encoded(run.ids, run.ends + held))
        if (held := held + len(run.ids)) < batch_words:
            continue
        ids, ends = map(np.concatenate, zip(*waiting, strict=True))
        start = first = 0
        while True:
            size = max(batch_words, min((done + start) // 32, largest))
            last = int(ends.searchsorted(start + size))
            if last == len(ends):
                break
            yield Encoded(ids[start : ends[last]], ends[first : last + 1] - start)
            start, first = int(ends[last]), last + 1
        waiting, held, done = (
            [Encoded(ids[start:], ends[first:] - start)],
            held - start,
            done + start,
        )
    if any(len(run.ends) for run in waiting):
        yield Encoded(*map(np.concatenate, zip(*waiting, strict=True)))


def raw_batches(sentences: Sentences, batch_words: int) -> Iterator[tuple[list[Any], int]]:
    """Group untouched sentences into lists that fit `batch_words`; yield each with its size."""
    batch: list[Any] = []
    size = 0
    for sentence in sentences:
        length = len(as_sentence(sentence))
        if batch and size + length > batch_words:
            yield batch, size
            batch, size = [], 0
        batch.append(sentence)
        size += length
    if batch:
        yield batch, size


def grouper(
    iterable: Iterable[Any], chunksize: int, as_numpy: bool = False, dtype: Any = np.float32
) -> Iterator[list[Any]]:
    """Lists of `chunksize` items; the last may be shorter. `as_numpy` makes each item an array."""
    items, size = chain(iterable), whole_number("chunksize", chunksize, 1)
    while group := list(islice(items, size)):
        yield [np.array(item, dtype) for item in group] if as_numpy else group
