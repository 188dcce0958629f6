"""Doc2Vec (Le and Mikolov, 2014): a vector for each document, learnt from its words."""

from collections.abc import Callable, Iterable
from typing import Any, NoReturn

import numpy as np

from fastw2v._checks import deprecated, refuse_arguments, whole_number
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH
from fastw2v._corpus.tagged import TaggedDocument, TaggedLineDocument
from fastw2v._formats.word2vec_writer import write_vectors
from fastw2v._inputs import key_list
from fastw2v._training import inference
from fastw2v._types import Array, Epochs, File, Key, Location, TrimRule
from fastw2v._vectors import locks
from fastw2v._vectors.candidates import in_use
from fastw2v._vectors.search import cosine
from fastw2v._weights.inputs import WordInputs
from fastw2v._weights.outputs import Outputs
from fastw2v._weights.settings import DocSettings
from fastw2v._weights.weights import Parts
from fastw2v.matutils import argsort
from fastw2v.models.keyedvectors import KeyedVectors
from fastw2v.models.word2vec import FAST_VERSION, Word2Vec, shared_arguments

__all__ = ["FAST_VERSION", "Doc2Vec", "TaggedDocument", "TaggedLineDocument"]


class Doc2Vec(Word2Vec):
    """Learns a vector for each tag of some documents. Given a corpus, it trains at once.

    Arguments that are not listed here are as in `Word2Vec`.

    Parameters
    ----------
    documents : iterable of TaggedDocument, or of token lists, optional
        A plain list of tokens gets its position as its tag.
    corpus_file : path or URL, optional
        Instead of `documents`: text with one document a line. Line n, from 0, has the tag n.
    dm : {1, 0}
        With 1 (DM), a document's tags and each window predict the window's centre word. With 0
        (DBOW), the tags alone predict every word.
    dm_mean : {None, 1, 0}
        Average or sum the inputs of DM. None follows `cbow_mean`, which averages.
    dbow_words : {0, 1}
        In DBOW, also train word vectors by skip-gram. Otherwise they stay random.
    dm_concat : {0, 1}
        In DM, join the inputs end to end, so that word order counts. The model is much larger.
    dm_tag_count : int
        With `dm_concat`, the number of tags that every document has.
    dv : KeyedVectors, optional
        The object that will hold the result. Any tags in it keep their vectors as a start.
    dv_mapfile : None
        Refused. To map the vectors, save the model and load it with `mmap=`.
    window : int or (int, int)
        It may be 0.

    Attributes
    ----------
    dv : KeyedVectors
        The result. Integer tag t is row t, and other tags follow in the order first seen.
    wv : KeyedVectors
        The words' vectors.

    Examples
    --------
    >>> documents = [TaggedDocument(words, [f"doc{n}"]) for n, words in enumerate(sentences)]
    >>> model = Doc2Vec(documents, dm=0, vector_size=32)
    >>> nearest = model.dv.most_similar([model.infer_vector(["king", "queen"])], topn=3)
    """

    _parts = Parts("Doc2Vec", DocSettings, WordInputs, Outputs, usual_epochs=10, tagged=True)

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: Location | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: None = None,
        comment: Any = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[Any] = (),
        window: int | tuple[int, int] = 5,
        epochs: Epochs = 10,
        shrink_windows: bool = True,
        *,
        alpha: float = 0.025,
        min_alpha: float = 1e-4,
        min_count: int = 5,
        sample: float | None = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        max_vocab_size: int | None = None,
        max_final_vocab: int | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        hashfxn: Callable[[Any], int] = hash,
        encoding: str = "utf-8",
        deterministic: bool = False,
        progress: bool | None = None,
        checkpoint: Location | None = None,
        resume: bool = False,
        **unknown: NoReturn,
    ) -> None:
        shared = shared_arguments(locals())
        if "sg" in unknown or "sentences" in unknown:
            raise TypeError("Doc2Vec takes dm= in place of sg=, and documents= for sentences=")
        refuse_arguments("Doc2Vec", unknown)
        if dv_mapfile is not None:
            raise ValueError("dv_mapfile is not supported; save the model, and load it with mmap=")
        if trim_rule and documents is None and corpus_file is None:
            raise TypeError("trim_rule is not stored, so it needs a corpus; give it to build_vocab")
        self.dbow_words, self.dm_tag_count = dbow_words, dm_tag_count
        self.dv = KeyedVectors(vector_size) if dv is None else dv
        if not isinstance(self.dv, KeyedVectors) or self.dv.vector_size != int(vector_size):
            raise ValueError(f"dv must be KeyedVectors of size {vector_size}, not {dv}")
        if not hasattr(self.dv, "vectors_lockf"):
            locks.free(self.dv)
        shared["cbow_mean"] = cbow_mean if dm_mean is None else dm_mean
        is_dbow = not whole_number("dm", dm, 0)
        super().__init__(documents, sg=int(is_dbow), concat=bool(dm_concat), **shared)

    @property
    def dm(self) -> bool:
        """Whether the model trains by DM."""
        return not self.sg

    @property
    def dbow(self) -> bool:
        """Whether the model trains by DBOW."""
        return bool(self.sg)

    @property
    def concat(self) -> bool:
        """Whether the inputs are joined end to end: `dm_concat`, which DBOW ignores."""
        return bool(self.dm_concat and self.dm)

    @concat.setter
    def concat(self, value: bool) -> None:
        self.dm_concat = int(value)

    @property
    def docvecs(self) -> KeyedVectors:
        """Deprecated: `dv`."""
        deprecated("docvecs", "dv")
        return self.dv

    @docvecs.setter
    def docvecs(self, vectors: KeyedVectors) -> None:
        deprecated("docvecs", "dv")
        self.dv = vectors

    def __getitem__(self, key: Any) -> Array:  # type: ignore[override]
        """A word's vector, or else a tag's. A list of keys gives a matrix."""
        if not (self.wv._is_one_key(key) or self.dv._is_one_key(key)):
            return np.array([self[each] for each in key_list(key, "keys")])
        return (self.wv if key in self.wv.key_to_index else self.dv).get_vector(key)

    def __iter__(self) -> NoReturn:
        raise TypeError("a model cannot be iterated; use model.dv.index_to_key")

    def __str__(self) -> str:
        mode = "dm/c" if self.concat else "dm/m" if self.cbow_mean else "dm/s"
        if self.dbow:
            mode = "dbow+w" if self.dbow_words else "dbow"
        parts = {
            f'"{self.comment}"': self.comment,
            mode: True,
            f"d{self.dv.vector_size}": True,
            f"n{self.negative}": self.negative,
            "hs": self.hs,
            f"w{self.window}": self.dm or self.dbow_words,
            f"mc{self.min_count}": self.min_count not in (None, 0, 1),
            f"s{self.sample or 0:g}": self.sample,
            f"t{self.workers}": self.workers != 1,
        }
        return f"{type(self).__name__}<{','.join(part for part in parts if parts[part])}>"

    def infer_vector(
        self,
        doc_words: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """Train a vector for one new document, and leave the model as it is.

        The result depends only on the model, the words and the arguments. Many threads may call
        this at once, also on a model that was loaded with `mmap="r"`.

        Parameters
        ----------
        doc_words : list of tokens
            Unknown words are skipped.
        alpha, min_alpha : float, optional
            The rates of the first and the last epoch. The defaults are the model's.
        epochs : int, optional
            The default is the model's. A short document gains from more.

        Returns
        -------
        ndarray
            The document's vector.

        Examples
        --------
        >>> doc2vec.infer_vector(["the", "king", "rules"]).shape
        (32,)
        """
        return inference.infer_one(self._weights, doc_words, alpha, min_alpha, epochs)

    def infer_vectors(
        self,
        documents: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Array:
        """`infer_vector` for many documents, with the same results, on the model's `workers`.

        Parameters
        ----------
        documents : iterable of token lists, or any other corpus
            Any tags are ignored.
        alpha, min_alpha, epochs : optional
            As in `infer_vector`.

        Returns
        -------
        ndarray
            A row for each document.

        Examples
        --------
        >>> doc2vec.infer_vectors([["king", "queen"], ["paris"]]).shape
        (2, 32)
        """
        return inference.infer_many(self._weights, documents, alpha, min_alpha, epochs)

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Key],
        doc_words2: Iterable[Key],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> float:
        """Infer vectors for two documents, and compare them.

        Parameters
        ----------
        doc_words1, doc_words2 : list of tokens
        alpha, min_alpha, epochs : optional
            As in `infer_vector`.

        Returns
        -------
        float
            The cosine.
        """
        both = (self.infer_vector(w, alpha, min_alpha, epochs) for w in (doc_words1, doc_words2))
        return float(cosine(*both))

    def save_word2vec_format(
        self,
        fname: File,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: File | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, the tags' or both to one file in word2vec's format.

        Parameters
        ----------
        fname : path, URL or open binary file
        doctag_vec, word_vec : bool
            Whether to write the tags, and the words. The words come first.
        prefix : str
            Put before each tag.
        fvocab : optional
            Also write each key and its count here. A tag's count is that of its documents.
        binary : bool
            Write the binary format instead of text.
        """
        if not (doctag_vec or word_vec):
            raise ValueError("doctag_vec and word_vec are both false, so there is nothing to write")
        keys, vectors, counts = [], [], []
        if word_vec:
            order = argsort(word_counts := self._weights.counts(), reverse=True)
            keys += [self.wv.index_to_key[row] for row in order]
            vectors.append(self.wv.vectors[order])
            counts.append(word_counts[order])
        if doctag_vec:
            rows = np.arange(len(self.dv))[
                slice(None) if (used := in_use(self.dv)) is None else used
            ]
            keys += [f"{prefix}{self.dv.index_to_key[row]}" for row in rows]
            vectors.append(self.dv.vectors[rows])
            counts.append(
                self.dv._attributes().get("doc_count", np.ones(len(self.dv), int))[rows].clip(1)
            )
        write_vectors(
            fname,
            keys,
            np.vstack(vectors),
            np.arange(len(keys)),
            binary,
            fvocab,
            np.concatenate(counts),
        )

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Estimate the memory that the model takes, with its present tags.

        Parameters
        ----------
        vocab_size : int, optional
            The number of words. By default, the present number.
        report : dict, optional
            Further parts to include.

        Returns
        -------
        dict
            The bytes of each part, and their "total".
        """
        tags = {"doctag_lookup": 200 * len(self.dv.key_to_index)}
        tags["doctag_syn0"] = len(self.dv) * self.vector_size * 4
        return super().estimate_memory(vocab_size, (report or {}) | tags)
