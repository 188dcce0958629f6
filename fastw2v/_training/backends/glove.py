"""GloVe's epochs. The matrix is cut into tiles, one for each pair of bands of words.

Tiles that share no band of rows or of columns share no weights. Threads take such tiles together,
so they never disturb one another, and the result does not depend on their timing.
"""

import math
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from typing import Any

import numpy as np

from fastw2v import _kernels
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.cooccurrence import Cooccurrences, band_count
from fastw2v._corpus.spool import Spool
from fastw2v._progress import Progress
from fastw2v._threads import Crew
from fastw2v._training.call import Backend, Call, Outcome, divergence
from fastw2v._training.plan import checked_matrix
from fastw2v._types import Array
from fastw2v._weights.inputs import trainable
from fastw2v._weights.settings import GloVeSettings
from fastw2v._weights.weights import Weights

CELL = np.dtype([("row", "u4"), ("column", "u4"), ("target", "f4"), ("weight", "f4")])
EXPONENT = 0.75


def counter_for(weights: Weights, tokens: int) -> Cooccurrences:
    words, s = len(weights.model.wv), weights.settings()
    bands = band_count(words, tokens, s.window, s.vector_size, s.workers, s.memory)
    return Cooccurrences(words, bands, s.window, s.workers, s.memory)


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


class GloVeTiles(Backend):
    tiles: Tiles | None = None
    counted: object = None  # what the tiles were made from

    @staticmethod
    def accepts(call: Call) -> bool:
        return call.weights.parts.settings is GloVeSettings

    def open(self) -> None:
        weights, wv = self.call.weights, self.call.weights.model.wv
        with weights.in_step():
            shape = len(wv), weights.settings().vector_size
            checked_matrix("wv.vectors", trainable(wv, "vectors"), shape, True)
            self.locks = next(iter(weights.for_training().locks), None)

    def _counted(self) -> Tiles:
        """The corpus is counted once, and again only if a callback changes what is counted."""
        call, wv, settings = self.call, self.call.weights.model.wv, self.call.weights.settings()
        wanted = list(wv.index_to_key), settings.window, settings.x_max
        if self.tiles is None or self.counted != wanted:
            self.close()
            counter = counter_for(call.weights, call.schedule.tokens)
            self.tiles, self.counted = Tiles(counter, settings.x_max, call.seed(0)), wanted
            with Progress("Counting pairs", "words", call.schedule.tokens, call.progress) as bar:
                self.tiles.fill(call.corpus.rows(wv.key_to_index), bar)
        return self.tiles

    def run_epoch(self, record: Callable[[Outcome], None]) -> None:
        call, tiles, model = self.call, self._counted(), self.call.weights.model
        vectors, state, locks = model.wv.vectors, vars(model)["adagrad"], self.locks
        size, seed = vectors.shape[1], call.seed(call.epochs_done)
        as_word, as_context = state[:, 0, 0, :size], state[:, 1, 0, :size]
        np.subtract(vectors, as_context, out=as_word)  # users may have edited the sum
        try:
            with closing(tiles.train(state, size, call.schedule.alpha, locks, seed)) as outcomes:
                for outcome in outcomes:
                    record(outcome)
        finally:
            np.add(as_word, as_context, vectors, where=locks is None or (locks != 0)[:, None])

    def close(self) -> None:
        if self.tiles is not None:
            self.tiles.spool.close()
