"""GloVe's matrix of co-occurrence counts, made within a memory budget.

Word w belongs to band `w % bands`, so every band has frequent and rare words alike. The matrix is
symmetric, and a band's rows leave out the columns of earlier bands.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

import numpy as np

from fastw2v._corpus._neighbours import Concordance
from fastw2v._corpus.batches import Encoded, batches
from fastw2v._corpus.spool import Spool
from fastw2v._progress import Progress
from fastw2v._threads import Crew
from fastw2v._types import Array

T = TypeVar("T")

CELL_BYTES = 48  # that a count takes while its band is being finished
TOKEN_BYTES = 16  # that a token takes while its part of the corpus is being counted
BAND_BYTES = 1 << 21  # of a band's weights, which should stay in cache
FEWEST_WORDS = 256  # in a band that exists only to occupy more threads
MOST_BANDS = 512


def band_count(words: int, tokens: int, window: int, size: int, workers: int, memory: int) -> int:
    cells = min(words**2, 2 * window * tokens)
    wanted = max(
        math.ceil(cells * CELL_BYTES * workers / memory),
        math.ceil(words * size * 8 / BAND_BYTES),
        min(4 * workers, words // FEWEST_WORDS),
    )
    return max(1, min(wanted, words, MOST_BANDS))


class Cooccurrences:
    """Counts a corpus in parts, which wait in memory or on disk until each band is summed."""

    def __init__(self, words: int, bands: int, window: int, workers: int, memory: int) -> None:
        self.words, self.bands, self.window = words, bands, window
        self.workers, self.memory = workers, memory
        self.read = self.kept = 0  # tokens

    def count(
        self, runs: Iterable[Encoded], finish: Callable[[int, Any], T], bar: Progress
    ) -> Iterator[T]:
        """Yield `finish(band, matrix)` for each band. Row r of that CSR matrix is word r of it."""
        from scipy.sparse import csr_matrix

        pieces: Spool[tuple[Array, Array, Array]] = Spool(self.memory // 4, "co-occurrences")

        def summed(band: int) -> T:
            shape = len(range(band, self.words, self.bands)), self.words
            total = csr_matrix(shape, dtype=np.float32)
            for number in range(band, len(pieces), self.bands):
                piece = csr_matrix(pieces[number], shape)
                total = total + piece if total.nnz else piece
            return finish(band, total)

        size = min(self.memory // 4 // TOKEN_BYTES, 1 << 30)
        with closing(pieces), Crew(self.workers) as crew:
            for part in batches(runs, lambda _: size):
                concordance = Concordance(part.ids, part.ends, self.words)
                count = partial(concordance.count, bands=self.bands, window=self.window)
                try:
                    for _ in pieces.record(crew.stream(count, range(self.bands), 1)):
                        bar.advance(len(part.ids) // self.bands)
                finally:
                    concordance.stopped = True
                self.read, self.kept = self.read + len(part.ids), self.kept + concordance.tokens
            yield from crew.stream(summed, range(self.bands), 1)

    def matrix(self, runs: Iterable[Encoded], bar: Progress) -> Any:
        """The whole symmetric matrix, in CSR form."""
        from scipy.sparse import csr_matrix

        def both_halves(band: int, counts: Any) -> tuple[Array, Array, Array]:
            cells = counts.tocoo()
            rows, mirror = cells.row * self.bands + band, cells.col % self.bands != band
            pairs = (cells.data, cells.data), (rows, cells.col), (cells.col, rows)
            values, rows, columns = (np.append(ours, other[mirror]) for ours, other in pairs)
            return values, rows, columns

        parts = zip(*self.count(runs, both_halves, bar), strict=True)
        values, rows, columns = map(np.concatenate, parts)
        return csr_matrix((values, (rows, columns)), (self.words, self.words))
