"""Similarity queries."""

import logging
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from fastw2v._checks import whole_number
from fastw2v._corpus.batches import Encoded, grouper
from fastw2v._inputs import as_array, key_list, token_list, unpacked
from fastw2v._types import Array, Key
from fastw2v._vectors import search
from fastw2v._vectors.candidates import Candidates, as_arrays, candidates, in_use
from fastw2v._vectors.documents import Documents
from fastw2v._vectors.store import INTEGERS

logger = logging.getLogger("fastw2v.models.keyedvectors")

Neighbours = list[tuple[Key, float]]
Among = Iterable[Key] | None  # some keys, or a boolean mask with an entry for each key


class Terms(NamedTuple):
    """A query's vectors and weights, and the rows of the keys that it names."""

    vectors: list[Array]
    weights: list[float]
    rows: set[int]

    def direction(self) -> Array:
        if not self.vectors:
            raise ValueError("the query is empty; give at least one key or vector")
        if self.weights == [1]:
            return self.vectors[0]
        total: Array = np.array(self.weights, np.float32) @ np.array(self.vectors)
        return total


class Queries(Documents):
    def _query_terms(self, positive: Any, negative: Any = None) -> Terms:
        terms = Terms([], [], set())
        for side, sign in (positive, 1.0), (negative, -1.0):
            for item in self._query_items(side):
                item, weight = item if self._is_weighted(item) else (item, sign)
                item = as_array(item)
                terms.weights.append(float(weight))
                terms.vectors.append(self._vector_of(item, norm=True))
                if not isinstance(item, np.ndarray | list) and self.has_index_for(item):
                    terms.rows.add(self.get_index(item))
        return terms

    def _query_items(self, side: Any) -> Iterable[Any]:
        if side is None:
            return ()
        if isinstance(side := as_array(side), np.ndarray):
            return [side] if self._is_vector(side) else side
        if self._is_one_key(side) or self._is_weighted(side, True):
            side = [side]
        return token_list(side, "a query")

    def _is_vector(self, array: Array) -> bool:
        """Integers are keys, unless the keys are of another kind and a vector is that long."""
        if array.ndim == 1 and array.dtype.kind in "iu":
            numbered = isinstance(next(iter(self.index_to_key), None), INTEGERS)
            return not numbered and array.shape == self.vectors.shape[1:]
        return array.ndim == 1 and array.dtype.kind not in "USO"

    def _is_weighted(self, item: Any, alone: bool = False) -> bool:
        """Whether `item` is (key or vector, weight). On its own, (1, 2) is two integer keys."""
        if not isinstance(item, tuple | list) or len(item) != 2 or self._is_one_key(item):
            return False
        if alone:
            return isinstance(item, tuple) and isinstance(item[1], float | np.floating)
        return isinstance(item[1], Real) and not isinstance(item[0], float)

    def _vector_of(self, item: Any, norm: bool = False) -> Array:
        """A key's vector, or a vector as it was given."""
        if not isinstance(item := as_array(item), np.ndarray | list):
            return self.get_vector(item, norm=norm)
        vector, shape = np.asarray(item), self.vectors.shape[1:]
        if vector.shape != shape or vector.dtype.kind not in "fiu":
            raise ValueError(f"a vector needs numbers of shape {shape}, not {vector.shape}")
        return vector

    def _candidates(
        self,
        start: int,
        end: int | None,
        restrict_vocab: int | None,
        among: Among,
        all_scores: bool,
    ) -> Candidates:
        matrix = self._filled_matrix()
        rows = range(len(matrix))[: restrict_vocab or None][start : end or None]
        if all_scores and among is None:  # they line up with the rows, used or not
            return Candidates(matrix[rows.start : rows.stop], rows)
        return candidates(self, matrix, among, rows)

    def _answer(self, scores: Array, among: Candidates, terms: Terms, topn: int | None) -> Any:
        rows, keys = among.rows, self.index_to_key
        if topn is None:
            return scores if among.allowed is None else scores[among.allowed]
        if (topn := whole_number("topn", topn)) < 1:
            return []
        best = search.best_of(scores, topn + len(terms.rows), among.allowed)
        return [(keys[rows[at]], score) for at, score in best if rows[at] not in terms.rows][:topn]

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
        *,
        among: Among = None,
    ) -> Any:
        """The keys nearest by cosine to the sum of `positive` minus that of `negative`.

        Parameters
        ----------
        positive, negative
            A key, a vector, a matrix, or a list of keys, vectors and (item, weight) pairs. Keys
            count at length 1 and are left out of the answer. A pair's weight carries its own sign.
        topn : int or None
            How many keys to return. None returns the array of all scores.
        clip_start, clip_end, restrict_vocab : int, optional
            Search only rows `clip_start:clip_end`, and only the first `restrict_vocab`.
        indexer : optional
            An approximate index, such as `UsearchIndexer`, whose answer is returned as it is.
        among : list of keys or boolean mask, optional
            Search only these keys. A mask has an entry for each row.

        Returns
        -------
        list of (key, float), best first
        """
        if topn is not None and topn < 1:
            return []
        terms = self._query_terms(positive, negative)
        if indexer is not None and topn is not None:
            if clip_start or clip_end or restrict_vocab or among is not None:
                raise ValueError(
                    "an indexer cannot be combined with clip_*, restrict_vocab or among"
                )
            return indexer.most_similar(search.as_query(terms.direction()), topn)
        chosen = self._candidates(clip_start, clip_end, restrict_vocab, among, topn is None)
        return self._answer(search.cosines(chosen.vectors, terms.direction()), chosen, terms, topn)

    def most_similar_batch(
        self,
        queries: Iterable[Any],
        topn: int = 10,
        restrict_vocab: int | None = None,
        *,
        among: Among = None,
    ) -> list[Neighbours]:
        """`most_similar(positive=query)` for each query, much faster and in bounded memory."""
        topn = max(whole_number("topn", topn), 0)
        chosen, keys = self._candidates(0, None, restrict_vocab, among, False), self.index_to_key
        answers: list[Neighbours] = []
        for group in grouper(unpacked(queries, "queries"), search.QUERY_BLOCK):
            terms = [self._query_terms(query) for query in group]
            units = np.array([search.as_query(each.direction()) for each in terms])
            own = Encoded.of([each.rows for each in terms])
            best = chosen.best_of_each(units, min(topn, len(chosen.rows)), own)
            answers += ([(keys[row], score) for row, score in each] for each in best.ranked())
        return answers

    def nearest(
        self,
        keys: Iterable[Key] | None = None,
        topn: int = 10,
        among: Among = None,
        indexer: Any = None,
    ) -> tuple[Array, Array]:
        """The neighbours by cosine of many keys, or of all, as arrays.

        Parameters
        ----------
        keys : list of keys, optional
            By default all keys, in row order. A key is not its own neighbour.
        topn : int
            How many neighbours each key gets.
        among : list of keys or boolean mask, optional
            Search only these keys. A mask has an entry for each row.
        indexer : UsearchIndexer, optional
            Search this approximate index of the same vectors. It cannot be used with `among`.

        Returns
        -------
        neighbours : ndarray of objects
            A row of `topn` keys for each key, best first. A place that cannot be filled is None.
        scores : ndarray of float32
            Their cosines, and NaN in those places.

        Examples
        --------
        >>> neighbours, scores = wv.nearest(["king", "paris"], topn=2)
        >>> neighbours.shape
        (2, 2)
        """
        asked, topn = self._keys_or_all(keys), whole_number("topn", topn, 0)
        return as_arrays(
            self.index_to_key, self._nearest(asked, topn, among, indexer), len(asked), topn
        )

    def _keys_or_all(self, keys: Iterable[Key] | None) -> list[Key]:
        if keys is None:
            return self.index_to_key[: self._filled()]
        return [keys] if self._is_one_key(keys) else key_list(keys, "keys")

    def _nearest(
        self, keys: list[Key], topn: int, among: Among, indexer: Any
    ) -> Iterator[search.Best]:
        if indexer is not None and among is not None:
            raise ValueError("an indexer cannot be combined with among")
        if indexer is not None and indexer.labels != self.index_to_key:
            raise ValueError("the indexer has other keys than these vectors; build it again")
        chosen = self._candidates(0, None, None, among, False)
        count = min(topn, len(chosen.rows))
        for group in grouper(keys, search.QUERY_BLOCK):
            rows = np.array([self.get_index(key, -1) for key in group], np.int64)
            vectors = self.vectors[rows] if rows.min() >= 0 else self[group]  # FastText infers some
            units = search.unit_rows(np.asarray(vectors, np.float32))
            if indexer is None:
                yield chosen.best_of_each(units, count, Encoded(rows, np.arange(len(rows)) + 1))
            else:
                yield indexer._best_of_each(units, count, rows)

    def most_similar_cosmul(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        among: Among = None,
    ) -> Any:
        """As `most_similar`, but cosines are shifted into [0, 1], then multiplied and divided."""
        terms = self._query_terms(positive, negative)
        if not any(weight > 0 for weight in terms.weights):
            raise ValueError("the query needs at least one positive key or vector")
        if any(abs(weight) != 1 for weight in terms.weights):
            raise ValueError("most_similar_cosmul takes no weights other than 1 and -1")
        chosen = self._candidates(0, None, restrict_vocab, among, topn is None)
        sides: tuple[list[Array], list[Array]] = [], []
        for vector, weight in zip(terms.vectors, terms.weights, strict=True):
            sides[weight < 0].append(search.cosines(chosen.vectors, vector))
        return self._answer(search.cosmul(*sides), chosen, terms, topn)

    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one word."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(
        self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """`most_similar` for one vector."""
        return self.similar_by_key(np.asarray(as_array(vector)), topn, restrict_vocab)

    def similarity(self, w1: Key, w2: Key) -> Any:
        """The cosine of two keys' vectors."""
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

    def distance(self, w1: Key, w2: Key) -> Any:
        """One minus the cosine."""
        similarity = self.similarity(w1, w2)
        return similarity.dtype.type(1) - similarity

    def n_similarity(self, ws1: Iterable[Key], ws2: Iterable[Key]) -> Any:
        """The cosine of two lists' mean vectors. Unknown keys are skipped."""
        sides = token_list(ws1, "ws1"), token_list(ws2, "ws2")
        if not all(sides):
            raise ZeroDivisionError("n_similarity needs at least one key in each list")
        return search.cosine(*(self.get_mean_vector(side, pre_normalize=False) for side in sides))

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> Array:
        """The cosine of one vector with each row of a matrix."""
        return search.cosines(np.asarray(as_array(vectors_all)), np.asarray(as_array(vector_1)))

    def distances(self, word_or_vector: Any, other_words: Iterable[Key] = ()) -> Array:
        """One minus the cosine with each of `other_words`, or by default with every key."""
        others = [] if other_words is None else key_list(other_words, "other_words")
        rows = self[others] if others else self._filled_matrix()
        return 1 - search.cosines(rows, self._vector_of(word_or_vector))

    def most_similar_to_given(self, key1: Key, keys_list: Iterable[Key]) -> Key:
        """The key in `keys_list` that is nearest to `key1`."""
        keys = key_list(keys_list, "keys_list")
        if not keys:
            raise ValueError("keys_list is empty")
        return keys[int(np.nanargmin(self.distances(key1, keys)))]

    def closer_than(self, key1: Key, key2: Key) -> list[Key]:
        """The keys that are nearer to `key1` than `key2` is, in row order."""
        scores = search.cosines(self._filled_matrix(), self.get_vector(key1))
        own, other = self.get_index(key1), self.get_index(key2)
        nearer = (scores > scores[other]) & (True if (used := in_use(self)) is None else used)
        rows = np.flatnonzero(nearer).tolist() if own != other else []
        return [self.index_to_key[row] for row in rows if row != own]

    def rank(self, key1: Key, key2: Key) -> int:
        """The place of `key2` among the neighbours of `key1`, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    def relative_cosine_similarity(self, wa: Key, wb: Key, topn: int = 10) -> float:
        """The cosine of two keys, divided by the sum of the `topn` highest cosines of `wa`."""
        nearest = self.similar_by_key(wa, topn)
        if not nearest:
            raise ValueError(f"{wa!r} has no neighbours to compare with")
        return float(self.similarity(wa, wb)) / float(sum(score for _, score in nearest) or 1)

    def rank_by_centrality(
        self, words: Iterable[Key], use_norm: bool = True
    ) -> list[tuple[Any, Key]]:
        """(score, word) for each known word, from the nearest to their mean to the furthest."""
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
        """The word that is furthest from the mean of them all."""
        return self.rank_by_centrality(words)[-1][1]
