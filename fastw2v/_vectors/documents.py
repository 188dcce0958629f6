"""From lists of keys to mean vectors, counts and distances."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from fastw2v._arrays import grown
from fastw2v._checks import optional_module
from fastw2v._corpus.sources import as_source
from fastw2v._inputs import token_list
from fastw2v._types import Array, Key, Sentences
from fastw2v._vectors.search import unit_rows, unit_vector
from fastw2v._vectors.store import VectorStore

SMOOTHING = 1e-3


class Documents(VectorStore):
    def get_mean_vector(
        self,
        keys: Iterable[Any],
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> Array:
        """The weighted mean of keys' vectors, or zeros if no key is known.

        Parameters
        ----------
        keys : list of keys and vectors
        weights : list of float, optional
            The sum is divided by the absolute weights of the items that were used.
        pre_normalize, post_normalize : bool
            Scale each key's vector, or the result, to length 1.
        ignore_missing : bool
            Skip unknown keys instead of raising KeyError.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> wv.get_mean_vector(["king", "queen"]).shape
        (32,)
        """
        items = token_list(keys, "keys")
        weights = np.ones(len(items)) if weights is None else np.asarray(weights, np.float64)
        if not items or weights.shape != (len(items),):
            raise ValueError(
                f"got {len(items)} keys and {weights.size} weights; expected as many, and not 0"
            )
        used = [
            isinstance(item, np.ndarray) or not ignore_missing or item in self for item in items
        ]
        vectors = [
            item if isinstance(item, np.ndarray) else self.get_vector(item, norm=pre_normalize)
            for item in compress(items, used)
        ]
        weights = weights[used]
        total = weights @ np.array(vectors) if vectors else np.zeros(self.vectors.shape[1])
        mean = unit_vector(total) if post_normalize else total / (np.abs(weights).sum() or 1)
        return mean.astype(self._mean_type())

    def _mean_type(self) -> Any:
        return self.vectors.dtype if self.vectors.dtype.kind == "f" else np.float32

    def get_mean_vectors(
        self,
        documents: Sentences,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        *,
        weighting: str | None = None,
    ) -> Array:
        """The mean vector of each document. Unknown keys are skipped, unless FastText infers them.

        Parameters
        ----------
        documents : iterable of token lists, or any other corpus
        pre_normalize, post_normalize : bool
            Scale each key's vector, or each result, to length 1.
        weighting : {None, "sif"}
            With "sif" (Arora et al., 2017), a word of frequency p has the weight a / (a + p), where
            a is 0.001. No common component is removed, so a result depends only on its document.
            Vectors that have no counts are taken to be in falling order, under Zipf's law.

        Returns
        -------
        ndarray
            A row for each document. One with no known key gets zeros.

        Examples
        --------
        >>> wv.get_mean_vectors([["the", "king"], ["paris"]], weighting="sif").shape
        (2, 32)
        """
        from scipy.sparse import csr_matrix

        if weighting not in (None, "sif"):
            raise ValueError(f"weighting must be None or 'sif', not {weighting!r}")
        dtype = np.promote_types(self._mean_type(), np.float32)
        rarity = SMOOTHING / (SMOOTHING + self._frequencies()) if weighting else None
        parts = [np.empty((0, self.vectors.shape[1]), self._mean_type())]
        for columns, starts, rows, vectors in self._bags(as_source(documents).by_row()):
            weights = np.ones(len(rows)) if rarity is None else np.where(rows < 0, 1, rarity[rows])
            shape = len(starts) - 1, len(rows)
            bag = csr_matrix((weights.astype(dtype)[columns], columns, starts), shape)
            sums = bag @ (
                unit_rows(vectors.astype(dtype)) if pre_normalize else vectors.astype(dtype)
            )
            totals = bag @ np.ones((len(rows), 1), dtype)
            means = unit_rows(sums) if post_normalize else sums / np.where(totals, totals, 1)
            parts.append(means.astype(self._mean_type()))
        return np.concatenate(parts)

    def _frequencies(self) -> Array:
        ranks = np.arange(1, len(self) + 1)
        counts = grown(self._attributes().get("count", ranks[:0]), len(self)).astype(float)
        if not counts.any() or (counts == ranks[::-1]).all():  # as a vector file's are
            counts = 1 / ranks
        shares: Array = counts / counts.sum()
        return shares

    def _bags(self, documents: Sentences) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For runs of documents: each token's place among some rows, the starts, and those rows.

        The last item is their vectors. The row of an inferred key is -1.
        """
        for rows, starts in self._known_rows(documents):
            used, columns = np.unique(rows, return_inverse=True)
            yield columns, starts, used, self._filled_matrix()[used]

    def bag_of_words(self, documents: Sentences) -> Any:
        """Count the known keys of each document.

        Parameters
        ----------
        documents : iterable of token lists, or any other corpus

        Returns
        -------
        scipy.sparse.csr_matrix
            A row for each document, and a column for each row of `vectors`.
        """
        from scipy.sparse import csr_matrix, vstack

        parts = [csr_matrix((0, len(self)), dtype=np.int64)]
        for rows, starts in self._known_rows(as_source(documents).by_row()):
            ones = np.ones(len(rows), np.int64)
            parts.append(csr_matrix((ones, rows, starts), (len(starts) - 1, len(self))))
            parts[-1].sum_duplicates()
        return vstack(parts, format="csr")

    def _known_rows(self, documents: Sentences) -> Iterator[tuple[Array, Array]]:
        """For runs of documents, the rows of the known tokens and where each document starts."""

        def rows_of(keys: list[Key]) -> Array:
            return np.array([self.get_index(key, -1) for key in keys], np.int32)

        for run in as_source(documents).runs(rows_of):
            if run.ids.max(initial=-1) >= len(self):
                raise ValueError(f"key_to_index points past the {len(self)} keys")
            rows, ends, _ = run.where(run.ids >= 0)
            yield rows, np.append(0, ends)

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """Word Mover's Distance (Kusner et al., 2015). It needs the extra `wmd`.

        Parameters
        ----------
        document1, document2 : list of keys
            Unknown keys are skipped.
        norm : bool
            Compare vectors at length 1.

        Returns
        -------
        float
            The distance, which is infinite if a side has no known word.
        """
        transport = optional_module("ot", "wmd")
        from scipy.spatial.distance import cdist

        bags = [
            Counter(word for word in token_list(document, "a document") if word in self)
            for document in (document1, document2)
        ]
        if not all(bags):
            return math.inf
        first, second = ([self.get_vector(word, norm=norm) for word in bag] for bag in bags)
        masses = [np.array(list(bag.values())) / bag.total() for bag in bags]
        # POT's default limit on iterations ends long documents early, with a wrong distance.
        return float(transport.emd2(*masses, cdist(first, second), numItermax=10**9))
