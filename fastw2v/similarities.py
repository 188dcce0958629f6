"""Approximate search, for `most_similar(..., indexer=)`."""

from typing import Any

import numpy as np

from fastw2v._checks import optional_module, whole_number
from fastw2v._threads import worker_count
from fastw2v._types import Array, Key
from fastw2v._vectors.search import unit_rows

__all__ = ["UsearchIndexer"]

BLOCK = 1 << 16


class UsearchIndexer:
    """An HNSW index of the vectors as they are now. It needs the extra `ann`.

    Parameters
    ----------
    model : KeyedVectors, or a model that has them
    workers : int
        Threads that build the index; -1 for all usable cores. With one, it is repeatable.
    **options
        For `usearch.index.Index`. A larger `expansion_search` misses fewer neighbours.
    """

    def __init__(self, model: Any, *, workers: int = -1, **options: Any) -> None:
        usearch = optional_module("usearch.index", "ann")
        vectors = getattr(model, "wv", model)
        matrix = vectors._filled_matrix()
        threads = worker_count(workers)
        self.labels = list(vectors.index_to_key)
        options = {"dtype": "f32"} | options
        self.index = usearch.Index(ndim=matrix.shape[1], metric="cos", **options)
        for start in range(0, len(matrix), BLOCK):
            units = unit_rows(np.asarray(matrix[start : start + BLOCK], np.float32))
            self.index.add(np.arange(start, start + len(units)), units, threads=threads)

    def most_similar(self, vector: Array, num_neighbors: int) -> list[tuple[Key, float]]:
        """The nearest keys that the index finds, with their cosines, best first."""
        count = min(whole_number("num_neighbors", num_neighbors), len(self.index))
        if count < 1:
            return []
        query = unit_rows(np.asarray(vector, np.float32)[None])[0]
        found = self.index.search(query, count).to_list()
        # usearch puts two vectors of zeros at distance 0.
        return [(self.labels[row], 1 - distance if query.any() else 0.0) for row, distance in found]
