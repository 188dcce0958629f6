"""Searches for the keys that are nearest to a query."""

from collections.abc import Hashable, Iterable, Iterator
from numbers import Real
from typing import Any, NamedTuple, Protocol, overload

import numpy as np
from numpy.typing import ArrayLike

from fastw2v._checks import whole_number
from fastw2v._corpus.batches import Encoded, grouper
from fastw2v._inputs import as_array, key_list, token_list, unpacked
from fastw2v._types import Array, Key
from fastw2v._vectors import search
from fastw2v._vectors.candidates import Candidates, as_arrays, candidates
from fastw2v._vectors.documents import Documents
from fastw2v._vectors.store import INTEGERS

Neighbours = list[tuple[Key, float]]
Query = Hashable | Iterable[object] | None  # a key, a vector, or several with any weights
Among = Iterable[Key] | None  # some keys, or a boolean mask with an entry for each key


class Indexer(Protocol):
    def most_similar(self, vector: Array, num_neighbors: int, /) -> Neighbours: ...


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

    def _answer(
        self, scores: Array, among: Candidates, terms: Terms, topn: int | None
    ) -> Neighbours | Array:
        rows, keys = among.rows, self.index_to_key
        if topn is None:
            return scores if among.allowed is None else scores[among.allowed]
        if (topn := whole_number("topn", topn)) < 1:
            return []
        best = search.best_of(scores, topn + len(terms.rows), among.allowed)
        return [(keys[rows[at]], score) for at, score in best if rows[at] not in terms.rows][:topn]

    @overload
    def most_similar(
        self,
        positive: Query = ...,
        negative: Query = ...,
        topn: int = ...,
        clip_start: int = ...,
        clip_end: int | None = ...,
        restrict_vocab: int | None = ...,
        indexer: Indexer | None = ...,
        *,
        among: Among = ...,
    ) -> Neighbours: ...
    @overload
    def most_similar(
        self,
        positive: Query = ...,
        negative: Query = ...,
        topn: None = ...,
        clip_start: int = ...,
        clip_end: int | None = ...,
        restrict_vocab: int | None = ...,
        indexer: Indexer | None = ...,
        *,
        among: Among = ...,
    ) -> Array: ...
    def most_similar(
        self,
        positive: Query = None,
        negative: Query = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Indexer | None = None,
        *,
        among: Among = None,
    ) -> Neighbours | Array:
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
        list of (key, float)
            The keys and their cosines, best first.

        Examples
        --------
        >>> [key for key, score in wv.most_similar("king", topn=1, among=["queen", "rome"])]
        ['queen']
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
        """`most_similar(positive=query)` for each query, much faster and in bounded memory.

        Parameters
        ----------
        queries : iterable
            Each is what `positive` may be.
        topn : int
            How many keys each query gets.
        restrict_vocab : int, optional
            Search only this many of the first rows.
        among : list of keys or boolean mask, optional
            Search only these keys.

        Returns
        -------
        list of lists of (key, float)
            The answer to each query.

        Examples
        --------
        >>> for_king, for_paris = wv.most_similar_batch(["king", "paris"], topn=3)
        """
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

    @overload
    def most_similar_cosmul(
        self,
        positive: Query = ...,
        negative: Query = ...,
        topn: int = ...,
        restrict_vocab: int | None = ...,
        *,
        among: Among = ...,
    ) -> Neighbours: ...
    @overload
    def most_similar_cosmul(
        self,
        positive: Query = ...,
        negative: Query = ...,
        topn: None = ...,
        restrict_vocab: int | None = ...,
        *,
        among: Among = ...,
    ) -> Array: ...
    def most_similar_cosmul(
        self,
        positive: Query = None,
        negative: Query = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
        *,
        among: Among = None,
    ) -> Neighbours | Array:
        """As `most_similar`, but cosines are shifted into [0, 1], then multiplied and divided.

        Parameters
        ----------
        positive, negative
            As in `most_similar`, but with no weights other than 1 and -1.
        topn : int or None
            How many keys to return. None returns the array of all scores.
        restrict_vocab : int, optional
            Search only this many of the first rows.
        among : list of keys or boolean mask, optional
            Search only these keys.

        Returns
        -------
        list of (key, float)
            The keys and their 3CosMul scores (Levy and Goldberg, 2014), best first.
        """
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

    @overload
    def similar_by_key(
        self, key: Key, topn: int = ..., restrict_vocab: int | None = ...
    ) -> Neighbours: ...
    @overload
    def similar_by_key(
        self, key: Key, topn: None = ..., restrict_vocab: int | None = ...
    ) -> Array: ...
    def similar_by_key(
        self, key: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbours | Array:
        """`most_similar` for one key.

        Parameters
        ----------
        key : hashable
        topn : int or None
            How many keys to return. None returns the array of all scores.
        restrict_vocab : int, optional
            Search only this many of the first rows.

        Returns
        -------
        list of (key, float)
            The keys and their cosines, best first.
        """
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    @overload
    def similar_by_word(
        self, word: Key, topn: int = ..., restrict_vocab: int | None = ...
    ) -> Neighbours: ...
    @overload
    def similar_by_word(
        self, word: Key, topn: None = ..., restrict_vocab: int | None = ...
    ) -> Array: ...
    def similar_by_word(
        self, word: Key, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbours | Array:
        """`most_similar` for one word.

        Parameters
        ----------
        word : hashable
        topn : int or None
            How many keys to return. None returns the array of all scores.
        restrict_vocab : int, optional
            Search only this many of the first rows.

        Returns
        -------
        list of (key, float)
            The keys and their cosines, best first.
        """
        return self.similar_by_key(word, topn, restrict_vocab)

    @overload
    def similar_by_vector(
        self, vector: ArrayLike, topn: int = ..., restrict_vocab: int | None = ...
    ) -> Neighbours: ...
    @overload
    def similar_by_vector(
        self, vector: ArrayLike, topn: None = ..., restrict_vocab: int | None = ...
    ) -> Array: ...
    def similar_by_vector(
        self, vector: ArrayLike, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Neighbours | Array:
        """`most_similar` for one vector.

        Parameters
        ----------
        vector : array
        topn : int or None
            How many keys to return. None returns the array of all scores.
        restrict_vocab : int, optional
            Search only this many of the first rows.

        Returns
        -------
        list of (key, float)
            The keys and their cosines, best first.
        """
        return self.similar_by_key(np.asarray(as_array(vector)), topn, restrict_vocab)
