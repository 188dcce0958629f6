"""Cosines between given keys, and what follows from them."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastw2v._inputs import as_array, key_list, token_list
from fastw2v._types import Array, Key
from fastw2v._vectors import search
from fastw2v._vectors.candidates import in_use
from fastw2v._vectors.queries import Queries

logger = logging.getLogger("fastw2v.models.keyedvectors")


class Pairwise(Queries):
    def similarity(self, w1: Key, w2: Key) -> "np.floating[Any]":
        """The cosine of two keys' vectors.

        Parameters
        ----------
        w1, w2 : hashable

        Returns
        -------
        float
            From -1 to 1.

        Examples
        --------
        >>> bool(wv.similarity("king", "queen") > wv.similarity("king", "paris"))
        True
        """
        return search.cosine(self.get_vector(w1), self.get_vector(w2))

    def similarity_matrix(self, keys: Iterable[Key], others: Iterable[Key] | None = None) -> Array:
        """The cosine of each of some keys with each of some others.

        Parameters
        ----------
        keys : list of keys
        others : list of keys, optional
            By default, `keys` again.

        Returns
        -------
        ndarray
            A row for each of `keys`, and a column for each of `others`.

        Examples
        --------
        >>> wv.similarity_matrix(["king", "paris"], ["queen", "rome", "apple"]).shape
        (2, 3)
        """

        def units(some: Iterable[Key]) -> Array:
            return search.unit_rows(np.asarray(self[self._keys_or_all(some)], np.float32))

        rows = units(keys)
        cosines: Array = rows @ (rows if others is None else units(others)).T
        return cosines

    def distance(self, w1: Key, w2: Key) -> "np.floating[Any]":
        """The cosine distance between two keys.

        Parameters
        ----------
        w1, w2 : hashable

        Returns
        -------
        float
            One minus their cosine.
        """
        similarity = self.similarity(w1, w2)
        return similarity.dtype.type(1) - similarity

    def n_similarity(self, ws1: Iterable[Key], ws2: Iterable[Key]) -> "np.floating[Any]":
        """The cosine of two lists' mean vectors. Unknown keys are skipped.

        Parameters
        ----------
        ws1, ws2 : list of keys

        Returns
        -------
        float
        """
        sides = token_list(ws1, "ws1"), token_list(ws2, "ws2")
        if not all(sides):
            raise ZeroDivisionError("n_similarity needs at least one key in each list")
        return search.cosine(*(self.get_mean_vector(side, pre_normalize=False) for side in sides))

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> Array:
        """The cosine of one vector with each row of a matrix.

        Parameters
        ----------
        vector_1 : array
        vectors_all : matrix

        Returns
        -------
        ndarray
            A cosine for each row.
        """
        return search.cosines(np.asarray(as_array(vectors_all)), np.asarray(as_array(vector_1)))

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Array:
        """The cosine distance from one key or vector to many keys.

        Parameters
        ----------
        word_or_vector : key or array
        other_words : list of keys, optional
            By default, every key.

        Returns
        -------
        ndarray
            One minus each cosine.
        """
        others = [] if other_words is None else key_list(other_words, "other_words")
        rows = self[others] if others else self._filled_matrix()
        return 1 - search.cosines(rows, self._vector_of(word_or_vector))

    def most_similar_to_given(self, key1: Key, keys_list: Iterable[Key]) -> Key:
        """The key in `keys_list` that is nearest to `key1`.

        Parameters
        ----------
        key1 : hashable
        keys_list : list of keys

        Returns
        -------
        key
        """
        keys = key_list(keys_list, "keys_list")
        if not keys:
            raise ValueError("keys_list is empty")
        return keys[int(np.nanargmin(self.distances(key1, keys)))]

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """The keys that are nearer to `key1` than `key2` is, in row order.

        Parameters
        ----------
        key1, key2 : hashable

        Returns
        -------
        list of keys
        """
        scores = search.cosines(self._filled_matrix(), self.get_vector(key1))
        own, other = self.get_index(key1), self.get_index(key2)
        nearer = (scores > scores[other]) & (True if (used := in_use(self)) is None else used)
        rows = np.flatnonzero(nearer).tolist() if own != other else []
        return [self.index_to_key[row] for row in rows if row != own]

    def rank(self, key1: Key, key2: Key) -> int:
        """The place of `key2` among the neighbours of `key1`, from 1.

        Parameters
        ----------
        key1, key2 : hashable

        Returns
        -------
        int
        """
        return len(self.closer_than(key1, key2)) + 1

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """The cosine of two keys, divided by the sum of the `topn` highest cosines of `wa`.

        Parameters
        ----------
        wa, wb : hashable
        topn : int

        Returns
        -------
        float
        """
        nearest = self.similar_by_key(wa, topn)
        if not nearest:
            raise ValueError(f"{wa!r} has no neighbours to compare with")
        return float(self.similarity(wa, wb)) / float(sum(score for _, score in nearest) or 1)

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Key]]:
        """Order some words from the nearest to their mean to the furthest.

        Parameters
        ----------
        words : list of keys
            Unknown ones are skipped.
        use_norm : bool
            Take each vector at length 1.

        Returns
        -------
        list of (float, key)
            Each word's score, and the word.
        """
        given = token_list(words, "words")
        known = [word for word in given if word in self]
        if not known:
            raise ValueError(f"none of the words {given[:10]} is known")
        if len(known) < len(given):
            logger.warning("skipping unknown words: %s", [w for w in given if w not in self])
        vectors = np.array([self.get_vector(word, norm=use_norm) for word in known], np.float32)
        scored = list(zip(vectors @ search.as_query(vectors.mean(0)), known, strict=True))
        return sorted(scored, key=lambda pair: (pair[0], str(pair[1])), reverse=True)

    def doesnt_match(self, words: Iterable[Key]) -> Key:
        """The word that is furthest from the mean of them all.

        Parameters
        ----------
        words : list of keys
            Unknown ones are skipped.

        Returns
        -------
        key

        Examples
        --------
        >>> wv.doesnt_match(["king", "queen", "paris"])
        'paris'
        """
        return self.rank_by_centrality(words)[-1][1]
