"""FastText (Bojanowski et al., 2017): word2vec whose words are made of character n-grams."""

from collections.abc import Callable, Iterable, Iterator
from itertools import compress
from typing import Any, NoReturn

import numpy as np

from fastw2v._checks import deprecated, refuse_arguments
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.lexicons import adding_to, as_objects
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH
from fastw2v._corpus.sources import as_source
from fastw2v._corpus.subwords import Ngrams
from fastw2v._files.locations import name_of, within
from fastw2v._files.reading import watched_reading
from fastw2v._formats.facebook import read_facebook, write_facebook
from fastw2v._types import Array, Epochs, File, Key, Location, Sentences, TrimRule
from fastw2v._vectors.subwords import SubwordVectors
from fastw2v._weights import facebook
from fastw2v._weights.inputs import SubwordInputs
from fastw2v._weights.outputs import FastTextOutputs
from fastw2v._weights.settings import Settings
from fastw2v._weights.weights import Parts
from fastw2v.models.keyedvectors import KeyedVectors
from fastw2v.models.word2vec import FAST_VERSION, Word2Vec, shared_arguments

__all__ = [
    "FAST_VERSION",
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]


class FastTextKeyedVectors(SubwordVectors, KeyedVectors):
    """`KeyedVectors` that also give a vector to any unknown word, from its n-grams.

    Parameters
    ----------
    vector_size : int
    min_n, max_n, bucket : int
        See `FastText`.
    count, dtype
        See `KeyedVectors`.

    Attributes
    ----------
    vectors_vocab, vectors_ngrams : ndarray
        A row for each word, and for each bucket. `vectors` holds the mean of each word's rows.
    vectors_vocab_lockf, vectors_ngrams_lockf : ndarray
        They scale the updates of those rows. `vectors_lockf` does so for all the rows of a word.

    Examples
    --------
    >>> subwords = FastText(sentences, bucket=1000).wv
    >>> "kingdom" in subwords, subwords.has_index_for("kingdom")
    (True, False)
    """

    @classmethod
    def load_word2vec_format(cls, *arguments: Any, **options: Any) -> NoReturn:
        """Refused, since those formats hold no n-grams.

        Parameters
        ----------
        *arguments, **options
            Ignored.
        """
        raise TypeError(
            "word2vec's formats hold no n-grams. Use KeyedVectors.load_word2vec_format for the "
            "words alone, or load_facebook_vectors for fastText's .bin file."
        )

    def _bags(self, documents: Sentences) -> Iterator[tuple[Array, Array, Array, Array]]:
        """Unknown words count too."""
        for run in as_source(documents).runs(as_objects):
            index: dict[Key, int] = {}
            columns = adding_to(index)(run.ids.tolist())
            known = np.array([word in self for word in index], bool)
            words = list(compress(index, known))
            kept, ends, _ = Encoded(columns, run.ends).where(known[columns])
            rows = np.array([self.get_index(word, -1) for word in words], np.int64)
            yield (known.cumsum() - 1)[kept], np.append(0, ends), rows, self[words]


class FastText(Word2Vec):
    """`Word2Vec` that also learns character n-grams, and so has vectors for unseen words.

    Arguments that are not listed here are as in `Word2Vec`, in gensim's order for this class.

    Parameters
    ----------
    min_n, max_n : int
        The shortest and longest n-grams of `<word>`. With `max_n < min_n` there are none.
    bucket : int
        N-grams are hashed to this many rows. The default takes 800 MB at `vector_size=100`.
    word_ngrams : int
        Must be 1.

    Examples
    --------
    >>> FastText(sentences, vector_size=32, bucket=1000).wv["kingdom"].shape
    (32,)
    """

    _parts = Parts("FastText", Settings, SubwordInputs, FastTextOutputs)
    wv: FastTextKeyedVectors
    word_ngrams = 1

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: Location | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int | tuple[int, int] = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float | None = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 1e-4,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: Epochs = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2000000,
        trim_rule: TrimRule | None = None,
        batch_words: int = MAX_WORDS_IN_BATCH,
        callbacks: Iterable[Any] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        compute_loss: bool = False,
        comment: Any = None,
        encoding: str = "utf-8",
        softmax: bool = False,
        deterministic: bool = False,
        progress: bool | None = None,
        checkpoint: Location | None = None,
        resume: bool = False,
        comm: Any = None,
        **unknown: NoReturn,
    ) -> None:
        shared = shared_arguments(locals())
        if word_ngrams != 1:
            raise NotImplementedError(f"word_ngrams must be 1, not {word_ngrams!r}")
        refuse_arguments("FastText", unknown)
        self.wv = FastTextKeyedVectors(vector_size, min_n, max_n, bucket)
        if self.wv.max_n < max(self.wv.min_n, 1):
            self.wv.bucket = 0
        super().__init__(**shared)

    @classmethod
    def load_fasttext_format(cls, model_file: File, encoding: str = "utf8") -> "FastText":
        """Deprecated: `load_facebook_model`.

        Parameters
        ----------
        model_file : path, URL or open file
        encoding : str

        Returns
        -------
        FastText
        """
        deprecated("load_fasttext_format", "load_facebook_model")
        return load_facebook_model(model_file, encoding)

    def load_binary_data(self, encoding: str = "utf8") -> None:
        """Deprecated: become the model that `load_facebook_model(self.file_name)` returns.

        Parameters
        ----------
        encoding : str
        """
        deprecated("load_binary_data", "load_facebook_model")
        self.__setstate__(load_facebook_model(vars(self)["file_name"], encoding).__getstate__())

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Estimate the memory that the model takes.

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
        rows = {"syn0_vocab": vocab_size or len(self.wv), "syn0_ngrams": self.wv.bucket}
        tables = {name: count * self.vector_size * 4 for name, count in rows.items()}
        return super().estimate_memory(vocab_size, (report or {}) | tables)


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """The rows of `vectors_ngrams` for a word's n-grams.

    Parameters
    ----------
    word : str
    minn, maxn : int
        The shortest and the longest n-grams.
    num_buckets : int
        The model's `bucket`.

    Returns
    -------
    list of int
    """
    return list(Ngrams.of([word.encode()], minn, maxn, num_buckets).buckets.tolist())


def _load(file: File, encoding: str, trainable: bool, progress: bool | None) -> FastText:
    with watched_reading("Loading", [file], progress):
        contents = read_facebook(file, trainable)
    try:
        model = FastText(**facebook.settings_of(contents))
        facebook.fill(model._weights, contents, encoding)
    except ValueError as error:
        raise ValueError(f"{name_of(file)} is damaged: {error}") from error
    model.add_lifecycle_event("load_facebook_model", file=name_of(file))
    return model


def load_facebook_model(
    path: File, encoding: str = "utf-8", *, member: str | None = None, progress: bool | None = None
) -> FastText:
    """Open fastText's `.bin` file as a model that can go on training.

    Parameters
    ----------
    path : path, URL or open file
    encoding : str
        That of the text that it was trained on. Invalid bytes become backslash escapes.
    member : str, optional
        The file to read, if this is a zip or tar archive of several.
    progress : bool, optional
        Show a bar. By default, a long job has one in a terminal or notebook.

    Returns
    -------
    FastText
    """
    return _load(within(path, member), encoding, True, progress)


def load_facebook_vectors(
    path: File, encoding: str = "utf-8", *, member: str | None = None, progress: bool | None = None
) -> FastTextKeyedVectors:
    """Open fastText's `.bin` file without the output weights, which only training needs.

    Parameters
    ----------
    path : path, URL or open file
    encoding : str
        That of the text that it was trained on. Invalid bytes become backslash escapes.
    member : str, optional
        The file to read, if this is a zip or tar archive of several.
    progress : bool, optional
        Show a bar. By default, a long job has one in a terminal or notebook.

    Returns
    -------
    FastTextKeyedVectors
    """
    return _load(within(path, member), encoding, False, progress).wv


def save_facebook_model(
    model: FastText,
    path: File,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write fastText's `.bin` format.

    Parameters
    ----------
    model : FastText
    path : path, URL or open binary file
    encoding : str
        The one in which the model's words were hashed.
    lr_update_rate, word_ngrams : int
        These only go into the header.
    """
    if not isinstance(model, FastText):
        raise TypeError(f"Facebook's format holds a FastText model, not {type(model).__name__}")
    write_facebook(
        path, facebook.contents_of(model._weights, encoding, lr_update_rate, word_ngrams)
    )
