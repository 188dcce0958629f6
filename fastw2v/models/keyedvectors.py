"""Vectors that are looked up by key."""

import logging
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import numpy as np

from fastw2v._arrays import grown, zeros
from fastw2v._checks import Moved, deprecated, real_number, whole_number
from fastw2v._files.locations import name_of, within
from fastw2v._files.reading import watched_reading
from fastw2v._formats.counts import counts_of
from fastw2v._formats.word2vec_reader import VectorReader
from fastw2v._formats.word2vec_writer import Layout, write_vectors
from fastw2v._inputs import key_list
from fastw2v._types import Array, File, Key
from fastw2v._vectors import comparing, locks
from fastw2v._vectors.exports import Exports
from fastw2v._vectors.search import unit_rows
from fastw2v.matutils import argsort

__all__ = [
    "REAL",
    "Doc2VecKeyedVectors",
    "EuclideanKeyedVectors",
    "KeyedVectors",
    "Word2VecKeyedVectors",
    "load_word2vec_format",
    "pseudorandom_weak_vector",
]

logger = logging.getLogger(__name__)

REAL = np.float32

Loaded = TypeVar("Loaded", bound="KeyedVectors")


class KeyedVectors(Exports):
    """A vector for each key, with similarity queries and files.

    Parameters
    ----------
    vector_size : int
    count : int
        Rows to preallocate for `add_vector`.
    dtype : NumPy type
    mapfile_path
        Has no effect, as in gensim.

    Attributes
    ----------
    vectors : ndarray
        A row a key. It may be assigned, or written in place.
    index_to_key : list
    key_to_index : dict
    expandos : dict
        For each attribute, such as "count", an array with an entry a key.

    Examples
    --------
    >>> compass = KeyedVectors(2)
    >>> compass.add_vectors(["north", "east", "northeast"], [[0, 1], [1, 0], [1, 1]])
    >>> compass.most_similar(["north", "east"])[0][0]
    'northeast'
    """

    if not TYPE_CHECKING:
        train = Moved("Word2Vec.from_pretrained(wv, sentences)", "needs a whole model")

    @classmethod
    def load_word2vec_format(
        cls: type[Loaded],
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: Any = REAL,
        no_header: bool = False,
        *,
        member: str | None = None,
        progress: bool | None = None,
    ) -> Loaded:
        """Read word2vec's text or binary format, GloVe's text or fastText's `.vec`.

        Parameters
        ----------
        fname : path, URL or open file
        fvocab : optional
            A file of `key count` lines. Without it, counts fall from the number of rows to 1.
        unicode_errors : str
            How to treat keys that are not valid in `encoding`, as for `bytes.decode`.
        limit : int, optional
            Read only this many rows.
        no_header : bool
            Take the first line as a vector even if it is two whole numbers.
        member : str, optional
            The file to read, if `fname` is a zip or tar archive of several.
        progress : bool, optional
            Show a bar. By default, a long job has one in a terminal or notebook.
        binary : bool
            Whether the file is in the binary format.
        encoding : str
            That of the keys.
        datatype : NumPy type
            That of the matrix.

        Returns
        -------
        KeyedVectors

        Examples
        --------
        >>> wv.save_word2vec_format("words.txt")
        >>> len(KeyedVectors.load_word2vec_format("words.txt", limit=3))
        3
        """
        limit = whole_number("limit", limit, 0) if limit else None
        reader = VectorReader(within(fname, member), binary, encoding, unicode_errors)
        with watched_reading("Loading", [reader.file], progress):
            keys, index, matrix = reader.read(no_header, limit, datatype)
        loaded = cls(matrix.shape[1], dtype=datatype)
        loaded.index_to_key, loaded.key_to_index, loaded.vectors = keys, index, matrix
        loaded.next_index = len(keys)
        if fvocab is None:
            loaded.expandos["count"] = np.arange(len(keys), 0, -1, dtype=np.int64)
        else:
            loaded.expandos["count"] = np.array(
                counts_of(keys, fvocab, encoding, unicode_errors), np.int64
            )
        loaded._follow_keys()
        return loaded

    def save_word2vec_format(
        self,
        fname: File,
        fvocab: File | None = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write word2vec's text or binary format. If that fails, an earlier file stays intact.

        Parameters
        ----------
        fname : path, URL or open binary file
        fvocab : optional
            Also write each key and its `sort_attr` here.
        total_vec : int, optional
            The number of rows in the header, when more will be appended.
        prefix : str
            Put before each key.
        sort_attr : str
            Rows are written by this attribute, falling, if the keys have it.
        binary : bool
            Write the binary format instead of text.
        write_header : bool
            Start with the numbers of rows and dimensions.
        append : bool
            Add to the end of the file.

        Examples
        --------
        >>> wv.save_word2vec_format("words.bin", binary=True)
        """
        matrix = self._filled_matrix()
        order = np.arange(len(matrix))
        values = np.empty(0)
        if sort_attr in self._attributes():
            values = grown(self.expandos[sort_attr], len(matrix))
            order = argsort(values, reverse=True)
        elif fvocab is not None:
            raise ValueError(f"fvocab needs the attribute {sort_attr!r}, which these keys lack")
        keys = [self.index_to_key[row] for row in order.tolist()]
        layout = Layout(total_vec, write_header, prefix, append)
        write_vectors(fname, keys, matrix, order, binary, fvocab, values, layout)

    def intersect_word2vec_format(
        self,
        fname: File,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        *,
        member: str | None = None,
    ) -> None:
        """Take a file's vectors for the keys known here, and set their lock factor to `lockf`.

        Parameters
        ----------
        fname : path, URL or open file
        lockf : float
            0 keeps those vectors fixed in training, and 1 lets them move.
        binary, encoding, unicode_errors, member
            As in `load_word2vec_format`.
        """
        lockf, matrix = real_number("lockf", lockf), self._filled_matrix()
        rows = {
            key if isinstance(key, str) else str(key): row for key, row in self.key_to_index.items()
        }
        reader = VectorReader(within(fname, member), binary, encoding, unicode_errors, only=rows)
        keys, _, vectors = reader.read(False, None, matrix.dtype)
        if vectors.shape[1] != matrix.shape[1]:
            raise ValueError(
                f"{reader.name} has vectors of size {vectors.shape[1]}, not {matrix.shape[1]}"
            )
        ours = [rows[key] for key in keys]
        self._require_writable()
        locks.assign(self, len(self), ours, lockf)
        matrix[ours], self.norms = vectors, None

    def vectors_for_all(
        self, keys: Iterable[Key], allow_inference: bool = True, copy_vecattrs: bool = False
    ) -> "KeyedVectors":
        """New vectors for the known ones of `keys`, in the order given and without repeats.

        Parameters
        ----------
        keys : list of keys
        allow_inference : bool
            Let FastText's vectors include words that they were not trained on.
        copy_vecattrs : bool
            Keep the keys' attributes, such as their counts.

        Returns
        -------
        KeyedVectors
        """
        is_known = self.__contains__ if allow_inference else self.has_index_for
        known = list(filter(is_known, dict.fromkeys(key_list(keys, "keys"))))
        chosen = KeyedVectors(self.vectors.shape[1], dtype=self.vectors.dtype)
        chosen.add_vectors(known, self[known])
        chosen.expandos["count"] = np.arange(len(known), 0, -1, dtype=np.int64)
        if copy_vecattrs:
            rows = np.array([self.get_index(key, -1) for key in known], np.int64)
            for attr, values in self._attributes().items():
                chosen.expandos[attr] = copied = zeros(rows.shape + values.shape[1:], values.dtype)
                copied[rows >= 0] = values[rows[rows >= 0]]  # an inferred word has none
        chosen._follow_keys()
        return chosen

    def align_to(self, other: Any) -> "KeyedVectors":
        """These vectors, rotated to lie as near as they can to another model's.

        Two trainings give spaces that are turned at random, so they can be compared only after
        this. It is orthogonal Procrustes on the unit vectors of the shared keys.

        Parameters
        ----------
        other : KeyedVectors, or a model that has them
            They must be of the same size, and share at least that many keys.

        Returns
        -------
        KeyedVectors
            A copy with all the keys and their attributes. Its lengths and cosines are unchanged.

        Examples
        --------
        >>> later = Word2Vec(sentences, vector_size=8, seed=2).wv
        >>> turned = later.align_to(Word2Vec(sentences, vector_size=8))
        """
        other = getattr(other, "wv", other)
        rows, theirs = comparing.shared_rows(self, other)
        turn = comparing.rotation(self.vectors[rows], other.vectors[theirs])
        aligned, count = KeyedVectors(self.vectors.shape[1]), self._filled()
        aligned.index_to_key, aligned.key_to_index = (
            self.index_to_key[:count],
            dict(self.key_to_index),
        )
        aligned.vectors, aligned.next_index = self._filled_matrix() @ turn, count
        aligned.expandos = {name: each[:count].copy() for name, each in self._attributes().items()}
        aligned._follow_keys()
        return aligned

    def changes(self, other: Any, min_count: int | None = None) -> list[tuple[Key, float]]:
        """How far each shared key has moved between these vectors and others, once aligned.

        Parameters
        ----------
        other : KeyedVectors, or a model that has them
            As in `align_to`.
        min_count : int, optional
            List only the keys that occur this often on both sides. Rare words move by chance.

        Returns
        -------
        list of (key, float)
            Each key and its cosine distance, the furthest first.

        Examples
        --------
        >>> earlier, later = (Word2Vec(sentences, vector_size=8, seed=seed).wv for seed in (1, 2))
        >>> word, distance = earlier.changes(later, min_count=20)[0]
        """
        other = getattr(other, "wv", other)
        rows, theirs = comparing.shared_rows(self, other)
        ours, others = unit_rows(self.vectors[rows]), unit_rows(other.vectors[theirs])
        distances = 1 - np.einsum("ij,ij->i", ours @ comparing.rotation(ours, others), others)
        order = argsort(distances, reverse=True)
        if min_count is not None:
            counts = np.minimum(comparing.counts_of(self)[rows], comparing.counts_of(other)[theirs])
            order = order[counts[order] >= real_number("min_count", min_count)]
        keys = map(self.index_to_key.__getitem__, rows[order])
        return list(zip(keys, distances[order].clip(0).tolist(), strict=True))

    def init_sims(self, replace: bool = False) -> None:
        """Deprecated: `fill_norms`, or with `replace` `unit_normalize_all`.

        Parameters
        ----------
        replace : bool
            Also scale the vectors to length 1.
        """
        deprecated("init_sims", "fill_norms() or unit_normalize_all()")
        if replace:
            self.unit_normalize_all()
        self.fill_norms()

    def word_vec(self, *arguments: Any, **options: Any) -> Array:
        """Deprecated: `get_vector`.

        Parameters
        ----------
        *arguments, **options
            Those of `get_vector`.

        Returns
        -------
        ndarray
        """
        deprecated("word_vec", "get_vector")
        return self.get_vector(*arguments, **options)

    def words_closer_than(self, word1: Key, word2: Key) -> list[Key]:
        """Deprecated: `closer_than`.

        Parameters
        ----------
        word1, word2 : hashable

        Returns
        -------
        list of keys
        """
        deprecated("words_closer_than", "closer_than")
        return self.closer_than(word1, word2)

    def similarity_unseen_docs(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refused, as in gensim, since only a Doc2Vec model can infer a document's vector.

        Parameters
        ----------
        *arguments, **options
            Ignored.
        """
        raise NotImplementedError("call similarity_unseen_docs on a Doc2Vec model")

    @staticmethod
    def log_accuracy(section: Mapping[str, Any]) -> None:
        """Log the result for one `section` from `evaluate_word_analogies`.

        Parameters
        ----------
        section : dict
        """
        right, wrong = len(section["correct"]), len(section["incorrect"])
        logger.info("%s: %d of %d", section["section"], right, right + wrong)

    @staticmethod
    def log_evaluate_word_pairs(pearson: Any, spearman: Any, oov: float, pairs: Any) -> None:
        """Log the three results of `evaluate_word_pairs` for the file `pairs`.

        Parameters
        ----------
        pearson, spearman, oov
            The results.
        pairs : path
        """
        scores = pearson[0], spearman[0], oov
        logger.info("%s: Pearson %.4f, Spearman %.4f, %.1f%% unknown", name_of(pairs), *scores)


Word2VecKeyedVectors = Doc2VecKeyedVectors = EuclideanKeyedVectors = KeyedVectors
load_word2vec_format = KeyedVectors.load_word2vec_format


def pseudorandom_weak_vector(
    size: int, seed_string: str | None = None, hashfxn: Callable[[Any], int] = hash
) -> Array:
    """A small random vector, which `hashfxn(seed_string)` fixes if that is given.

    Parameters
    ----------
    size : int
    seed_string : str, optional
    hashfxn : callable
        From a string to an integer.

    Returns
    -------
    ndarray
    """
    bits = np.random.SFC64(hashfxn(seed_string) % 2**32 if seed_string else None)
    vector: Array = (np.random.Generator(bits).random(size).astype(REAL) - 0.5) / size
    return vector
