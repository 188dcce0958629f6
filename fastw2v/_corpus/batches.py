"""Runs of encoded sentences, and their division into batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._inputs import as_sentence
from fastw2v._types import Array, Sentences

LARGEST_BATCH = 100_000


class Encoded(NamedTuple):
    """Whole sentences: an id for each token (-1 if unknown), and where each sentence ends.

    Some kinds of sentence have further values, which `extras` lists in the same way.
    """

    ids: Array
    ends: Array
    extras: "Encoded | None" = None

    def part(self, first: int, end: int) -> "Encoded":
        """The sentences from `first` up to `end`, of which there must be some."""
        start, ends = self.ends[first - 1] if first else 0, self.ends[first:end]
        extras = self.extras and self.extras.part(first, end)
        return Encoded(self.ids[start : ends[-1]], ends - start, extras)

    def in_runs(self, tokens: int) -> Iterator["Encoded"]:
        """Parts of about this many tokens."""
        cuts = self.ends.searchsorted(np.arange(tokens, len(self.ids), tokens)) + 1
        return starmap(self.part, pairwise(np.unique([0, *cuts, len(self.ends)]).tolist()))


def joined(runs: Sequence[Encoded]) -> Encoded:
    if len(runs) == 1:
        return runs[0]
    starts = accumulate((len(run.ids) for run in runs), initial=0)
    ends = [run.ends + start for run, start in zip(runs, starts, strict=False)]
    extras = [run.extras for run in runs if run.extras]
    ids = np.concatenate([run.ids for run in runs])
    return Encoded(ids, np.concatenate(ends), joined(extras) if extras else None)


def batches(
    runs: Iterable[Encoded], batch_words: int, largest: int = LARGEST_BATCH
) -> Iterator[Encoded]:
    """Regroup runs into batches, whose bounds do not depend on how the runs were cut.

    Batches start at `batch_words` tokens and grow with the text read so far. So a small corpus
    keeps every thread busy, and a large one spends next to no time between batches.
    """
    waiting: list[Encoded] = []
    held = done = 0
    for run in runs:
        waiting.append(run)
        if (held := held + len(run.ids)) < batch_words:
            continue
        whole, start, first = joined(waiting), 0, 0
        while True:
            size = max(batch_words, min((done + start) // 32, largest))
            last = int(whole.ends.searchsorted(start + size))
            if last == len(whole.ends):
                break
            yield whole.part(first, last + 1)
            start, first = int(whole.ends[last]), last + 1
        waiting = [whole.part(first, last)] if first < last else []
        held, done = held - start, done + start
    if any(len(run.ends) for run in waiting):
        yield joined(waiting)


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
