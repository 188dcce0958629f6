"""The rows that a search may return, and its answers as arrays of keys and scores."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastw2v._corpus.batches import Encoded
from fastw2v._inputs import as_mask, key_list
from fastw2v._types import Array, Key
from fastw2v._vectors import search
from fastw2v._vectors.store import VectorStore

UNUSED = "unused"  # the attribute that marks a document's row which has never been trained
SPARSE = 32  # a mask that allows under one row in so many is faster as a copy of those rows


class Candidates(NamedTuple):
    """The part of a matrix to search, and the row that each of its rows has in the whole."""

    vectors: Array
    rows: range | Array
    allowed: Array | None = None  # a mask over `vectors`

    def best_of_each(
        self, queries: Array, count: int, barred: Encoded, unit: bool = True
    ) -> search.Best:
        """As in `search`, with rows counted in the whole matrix."""
        if isinstance(self.rows, range):
            start = self.rows.start
            barred = barred._replace(ids=barred.ids - start)
            best = search.best_of_each(self.vectors, queries, count, barred, self.allowed, unit)
            return best._replace(rows=np.where(best.rows < 0, -1, best.rows + start))
        rows, order = np.append(self.rows, -1), np.append(self.rows.argsort(), -1)
        places = order[self.rows.searchsorted(barred.ids, sorter=order[:-1])]
        barred = barred._replace(ids=np.where(rows[places] == barred.ids, places, -1))
        best = search.best_of_each(self.vectors, queries, count, barred, None, unit)
        return best._replace(rows=rows[best.rows])


def in_use(wv: VectorStore) -> Array | None:
    """A mask of the rows that may be answers; None for all."""
    return ~wv._attributes()[UNUSED].astype(bool) if UNUSED in wv.expandos else None


def candidates(wv: VectorStore, matrix: Array, among: Any, rows: range | None = None) -> Candidates:
    """Those of `rows` that `among` allows, which is None, a mask over `wv`, or some keys."""
    rows = range(len(matrix)) if rows is None else rows
    used = in_use(wv)
    mask = used if among is None else as_mask(among, wv.index_to_key)
    if among is not None and mask is None:
        chosen = dict.fromkeys(map(wv.get_index, key_list(among, "among")))
        kept = np.array([row for row in chosen if row in rows], np.int64)
        kept = kept if used is None else kept[used[kept]]
        return Candidates(matrix[kept], kept)
    part = slice(rows.start, rows.stop)
    if mask is None:
        return Candidates(matrix[part], rows)
    if among is not None and used is not None:
        mask = mask & used
    if np.count_nonzero(mask[part]) * SPARSE < len(rows):
        kept = np.flatnonzero(mask[part]) + rows.start
        return Candidates(matrix[kept], kept)
    return Candidates(matrix[part], rows, mask[part])


def as_arrays(
    keys: Sequence[Key], blocks: Iterable[search.Best], queries: int, topn: int
) -> tuple[Array, Array]:
    """A row of keys and one of scores for each query. Empty places hold None and NaN."""
    found, scores = np.full((queries, topn), None), np.full((queries, topn), np.nan, np.float32)
    table = np.fromiter(keys, object, len(keys)) if 8 * found.size > len(keys) else None
    start = 0
    for best in blocks:
        place, filled = np.s_[start : start + len(best.rows), : best.rows.shape[1]], best.rows >= 0
        rows = best.rows[filled]
        few = map(keys.__getitem__, rows)
        found[place][filled] = np.fromiter(few, object, len(rows)) if table is None else table[rows]
        scores[place][filled] = best.scores[filled]
        start += len(best.rows)
    return found, scores
