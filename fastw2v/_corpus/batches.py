"""Runs of encoded sentences, and their division into batches."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._types import Array, Sentences

LARGEST_BATCH = 100_000


class Encoded(NamedTuple):
    """Whole sentences: an id for each token (-1 if unknown), and where each sentence ends.

    Some kinds of sentence have further values, which `extras` lists in the same way.
    """

    ids: Array
    ends: Array
    extras: "Encoded | None" = None

    @classmethod
    def of(cls, lists: Sequence[Collection[int]]) -> "Encoded":
        ends = np.fromiter(accumulate(map(len, lists)), np.int64, len(lists))
        return cls(np.fromiter(chain.from_iterable(lists), np.int32), ends)

    def lengths(self) -> Array:
        return np.diff(self.ends, prepend=0)

    def owners(self) -> Array:
        """Each token's sentence."""
        return np.arange(len(self.ends)).repeat(self.lengths())

    def where(self, kept: Array) -> "Encoded":
        """The same sentences, with only the tokens that a mask keeps."""
        return Encoded(self.ids[kept], np.append(0, kept.cumsum())[self.ends], self.extras)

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


def token_lists(runs: Iterable[Encoded]) -> Iterator[list[Any]]:
    for run in runs:
        tokens = run.ids.tolist()
        yield from (tokens[start:end] for start, end in pairwise([0, *run.ends.tolist()]))


def growing(batch_words: int) -> Callable[[int], int]:
    """Sizes that start at `batch_words` and grow with the text read so far.

    So a small corpus keeps every thread busy, and a large one spends no time between batches.
    """
    return lambda done: max(batch_words, min(done // 32, LARGEST_BATCH))


def batches(runs: Iterable[Encoded], size_after: Callable[[int], int]) -> Iterator[Encoded]:
    """Regroup runs into batches, whose bounds do not depend on how the runs were cut.

    `size_after` gives the fewest tokens in a batch, from the number before it.
    """
    waiting: list[Encoded] = []
    held = done = 0
    for run in runs:
        waiting.append(run)
        if (held := held + len(run.ids)) < size_after(done):
            continue
        whole, start, first = joined(waiting), 0, 0
        while True:
            last = int(whole.ends.searchsorted(start + size_after(done + start)))
            if last == len(whole.ends):
                break
            yield whole.part(first, last + 1)
            start, first = int(whole.ends[last]), last + 1
        waiting = [whole.part(first, last)] if first < last else []
        held, done = held - start, done + start
    if any(len(run.ends) for run in waiting):
        yield joined(waiting)


def raw_batches(
    sentences: Sentences, batch_words: int, tokens_in: Callable[[Any], Any]
) -> Iterator[tuple[list[Any], int]]:
    """Group untouched sentences into lists that fit `batch_words`; yield each with its size."""
    batch: list[Any] = []
    size = 0
    for sentence in sentences:
        length = len(tokens_in(sentence))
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
    """Divide some items into lists.

    Parameters
    ----------
    iterable : iterable
    chunksize : int
        The length of each list but the last.
    as_numpy : bool
        Make each item an array.
    dtype : NumPy type
        That of those arrays.

    Returns
    -------
    iterator of lists
    """
    items, size = chain(iterable), whole_number("chunksize", chunksize, 1)
    while group := list(islice(items, size)):
        yield [np.array(item, dtype) for item in group] if as_numpy else group
