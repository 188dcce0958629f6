"""From lists of keys to mean vectors, counts and distances."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any

import numpy as np

from fastw2v._checks import optional_module
from fastw2v._corpus.sources import as_source
from fastw2v._inputs import token_list
from fastw2v._types import Array, Key, Sentences
from fastw2v._vectors.search import unit_rows, unit_vector
from fastw2v._vectors.store import VectorStore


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
        self, documents: Sentences, pre_normalize: bool = True, post_normalize: bool = False
    ) -> Array:
        """`get_mean_vector` for each document, as one matrix. One with no known key gets zeros."""
        from scipy.sparse import csr_matrix

        parts = [np.empty((0, self.vectors.shape[1]), self._mean_type())]
        for rows, starts in self._known_rows(documents):
            used, columns = np.unique(rows, return_inverse=True)
            vectors = self._filled_matrix()[used].astype(
                np.promote_types(self._mean_type(), np.float32)
            )
            ones = np.ones(len(rows), vectors.dtype)
            bag = csr_matrix((ones, columns, starts), (len(starts) - 1, len(used)))
            sums = bag @ (unit_rows(vectors) if pre_normalize else vectors)
            means = unit_rows(sums) if post_normalize else sums / np.diff(starts).clip(1)[:, None]
            parts.append(means.astype(self._mean_type()))
        return np.concatenate(parts)

    def bag_of_words(self, documents: Sentences) -> Any:
        """A SciPy CSR matrix of counts: a row a document, a column for each row of `vectors`."""
        from scipy.sparse import csr_matrix, vstack

        parts = [csr_matrix((0, len(self)), dtype=np.int64)]
        for rows, starts in self._known_rows(documents):
            ones = np.ones(len(rows), np.int64)
            parts.append(csr_matrix((ones, rows, starts), (len(starts) - 1, len(self))))
            parts[-1].sum_duplicates()
        return vstack(parts, format="csr")

    def _known_rows(self, documents: Sentences) -> Iterator[tuple[Array, Array]]:
        """For runs of documents, the rows of the known tokens and where each document starts."""

        def rows_of(keys: list[Key]) -> Array:
            return np.array([self.get_index(key, -1) for key in keys], np.int32)

        for rows, ends, _ in as_source(documents).runs(rows_of):
            if rows.max(initial=-1) >= len(self):
                raise ValueError(f"key_to_index points past the {len(self)} keys")
            yield rows[rows >= 0], np.append(0, np.cumsum(rows >= 0))[np.append(0, ends)]

    def wmdistance(
        self, document1: Iterable[Key], document2: Iterable[Key], norm: bool = True
    ) -> float:
        """Word Mover's Distance (Kusner et al., 2015); infinite if a side has no known word."""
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
