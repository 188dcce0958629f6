"""Approximate search, for the `indexer=` of `most_similar` and `nearest`."""

from typing import Any

import numpy as np

from fastw2v._checks import optional_module, whole_number
from fastw2v._formats.native import SaveLoad
from fastw2v._threads import worker_count
from fastw2v._types import Array, Key
from fastw2v._vectors.candidates import as_arrays, in_use
from fastw2v._vectors.search import Best, unit_rows

__all__ = ["UsearchIndexer"]

BLOCK = 1 << 16


class UsearchIndexer(SaveLoad):
    """An HNSW index of the vectors as they are now. It needs the extra `ann`.

    `save` writes it to one file, and `load(path, mmap="r")` searches that file where it lies.

    Parameters
    ----------
    model : KeyedVectors, or a model that has them
        Of a Doc2Vec model, the documents are indexed.
    workers : int
        Threads that build the index and answer batches; -1 for all usable cores. With one, every
        build is the same.
    **options
        For `usearch.index.Index`. A larger `expansion_search` misses fewer neighbours.

    Examples
    --------
    >>> indexer = UsearchIndexer(wv)
    >>> neighbours, scores = wv.nearest(topn=3, indexer=indexer)
    """

    def __init__(self, model: Any, *, workers: int = -1, **options: Any) -> None:
        usearch = optional_module("usearch.index", "ann")
        vectors = getattr(model, "dv", getattr(model, "wv", model))
        matrix, used, threads = vectors._filled_matrix(), in_use(vectors), worker_count(workers)
        self.labels, self.workers = list(vectors.index_to_key), workers
        options = {"dtype": "f32"} | options
        self.index = usearch.Index(ndim=matrix.shape[1], metric="cos", **options)
        rows = np.arange(len(matrix)) if used is None else np.flatnonzero(used)
        for block in np.split(rows, range(BLOCK, len(rows), BLOCK)):
            units = unit_rows(np.asarray(matrix[block], np.float32))
            if (finite := np.isfinite(units).all(1)).any():
                self.index.add(block[finite], units[finite], threads=threads)

    def most_similar(self, vector: Array, num_neighbors: int) -> list[tuple[Key, float]]:
        """The nearest keys that the index finds for one vector.

        Parameters
        ----------
        vector : ndarray
        num_neighbors : int
            How many keys to return.

        Returns
        -------
        list of (key, float)
            The keys and their cosines, best first.
        """
        count = min(whole_number("num_neighbors", num_neighbors), len(self.index))
        (keys,), (scores,) = self.search([vector], max(count, 0))
        filled = ~np.isnan(scores)
        return list(zip(keys[filled].tolist(), scores[filled].tolist(), strict=True))

    def search(self, vectors: Any, topn: int = 10) -> tuple[Array, Array]:
        """The nearest keys that the index finds for each of many vectors.

        Parameters
        ----------
        vectors : matrix
            A query in each row.
        topn : int
            How many keys each query gets.

        Returns
        -------
        keys, scores : ndarray
            As from `KeyedVectors.nearest`.
        """
        queries, topn = np.asarray(vectors, np.float32), whole_number("topn", topn, 0)
        if queries.shape[1:] != (self.index.ndim,):
            raise ValueError(f"queries need {self.index.ndim} columns, not shape {queries.shape}")
        blocks = np.split(queries, range(BLOCK, len(queries), BLOCK))
        found = (self._best_of_each(unit_rows(block), topn, np.full(1, -1)) for block in blocks)
        return as_arrays(self.labels, found, len(queries), topn)

    def _best_of_each(self, units: Array, count: int, own: Array) -> Best:
        """A query does not get its `own` row."""
        best = Best.empty(len(units), min(count + 1, len(self.index)))
        if best.rows.size:
            threads = min(worker_count(self.workers), len(units))
            found = self.index.search(units, best.rows.shape[1], threads=threads)
            rows, distances = np.atleast_2d(found.keys.astype(np.int64), found.distances)
            counts = np.reshape(getattr(found, "counts", rows.size), (-1, 1))  # none for one query
            kept = np.nonzero((np.arange(rows.shape[1]) < counts) & (rows != own[:, None]))
            # usearch puts two vectors of zeros at distance 0.
            scores = (1 - distances) * units.any(1, keepdims=True)
            best.rows[kept], best.scores[kept] = rows[kept], scores[kept]
        return best.sorted(count)

    def _saved_state(self) -> dict[str, Any]:
        graph = np.frombuffer(self.index.save(), np.uint8)
        return vars(self) | {"index": graph, "expansion_search": self.index.expansion_search}

    def _restore(self, state: dict[str, Any]) -> None:
        usearch, graph = optional_module("usearch.index", "ann"), state["index"]
        self.labels, self.workers = state["labels"], state["workers"]
        self.index = usearch.Index.restore(memoryview(graph), view=isinstance(graph, np.memmap))
        self.index.expansion_search = state["expansion_search"]
        self.index._mapped = graph if isinstance(graph, np.memmap) else None  # it must outlive that

    def __getstate__(self) -> dict[str, Any]:
        return self._saved_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._restore(state)
