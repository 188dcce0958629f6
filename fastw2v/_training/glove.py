"""GloVe's epochs. The matrix is cut into tiles, one for each pair of bands of words.

Tiles that share no band of rows or of columns share no weights. Threads take such tiles together,
so they never disturb one another, and the result does not depend on their timing.
"""

import math
from collections.abc import Generator, Iterable
from typing import Any

import numpy as np

from fastw2v import _kernels
from fastw2v._arrays import CACHE_LINE
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.cooccurrence import Cooccurrences
from fastw2v._corpus.spool import Spool
from fastw2v._progress import Progress
from fastw2v._threads import Crew
from fastw2v._training.call import Outcome, divergence
from fastw2v._types import Array

CELL = np.dtype([("row", "u4"), ("column", "u4"), ("target", "f4"), ("weight", "f4")])
EXPONENT = 0.75
LINE = CACHE_LINE // 4


def half_row(size: int) -> int:
    """Floats for a vector and its bias, in the layout that glove.pxi describes."""
    return (size + LINE) // LINE * LINE


class Tiles:
    """A corpus's cells, shuffled. A tile below the diagonal is the mirror image of one above."""

    def __init__(self, counts: Cooccurrences, x_max: float, seed: int) -> None:
        self.counts, self.bands, self.x_max, self.seed = counts, counts.bands, x_max, seed
        self.spool: Spool[Array] = Spool(counts.memory // 2, "co-occurrences")
        self.places: dict[tuple[int, int], int] = {}
        self.cells = 0

    def fill(self, runs: Iterable[Encoded], bar: Progress) -> None:
        for band, tiles in enumerate(self.counts.count(runs, self._cut, bar)):
            for other, tile in enumerate(self.spool.record(tiles), band):
                self.places[band, other] = len(self.places)
                self.cells += len(tile) * (1 if band == other else 2)

    def _cut(self, band: int, counts: Any) -> list[Array]:
        counts.sort_indices()  # their order would otherwise depend on how the corpus was divided
        found = counts.tocoo()
        cells = np.empty(found.nnz, CELL)
        cells["row"], cells["column"] = found.row * self.bands + band, found.col
        cells["target"] = np.log(found.data)
        cells["weight"] = np.minimum(found.data / self.x_max, 1) ** EXPONENT
        order = np.random.default_rng([self.seed, band]).permutation(len(cells))
        others = (found.col % self.bands).astype(np.uint16)
        order = order[np.argsort(others[order], kind="stable")]
        ends = np.bincount(others, minlength=self.bands)[band:-1].cumsum()
        return np.split(cells.take(order), ends)

    def train(
        self, state: Array, size: int, rate: float, locks: Array | None, seed: int
    ) -> Generator[Outcome, None, None]:
        """One epoch. The outcomes divide the corpus's tokens by their shares of the cells."""

        def train_tile(bands: tuple[int, int]) -> tuple[float, int]:
            cells, mirrored = self.spool[self.places[min(bands), max(bands)]], bands[0] > bands[1]
            loss = _kernels.active.train_cells(state, cells, mirrored, size, rate, locks)
            return loss, len(cells)

        random = np.random.default_rng(seed)
        rows, columns = random.permutation(self.bands), random.permutation(self.bands)
        cells = kept = read = 0
        with Crew(self.counts.workers) as crew:
            for shift in random.permutation(self.bands):
                tiles = zip(rows.tolist(), np.roll(columns, shift).tolist(), strict=True)
                loss, trained = map(sum, zip(*crew.stream(train_tile, tiles, 8), strict=True))
                if math.isnan(loss):
                    raise divergence(rate)
                cells += trained
                part = cells / self.cells if self.cells else 1
                before = kept, read
                kept, read = round(self.counts.kept * part), round(self.counts.read * part)
                yield Outcome(kept - before[0], read - before[1], loss, trained, rate)
