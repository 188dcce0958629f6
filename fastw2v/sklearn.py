"""A transformer from raw texts to document vectors. It needs the extra `sklearn`."""

import os
from typing import Any

import numpy as np

from fastw2v._checks import optional_module
from fastw2v._corpus.texts import Texts, Tokenizer
from fastw2v._files.walking import is_file
from fastw2v._types import Array, Epochs
from fastw2v.models import KeyedVectors, Word2Vec

__all__ = ["WordVectorizer"]

base = optional_module("sklearn.base", "sklearn")
validation = optional_module("sklearn.utils.validation", "sklearn")


class WordVectorizer(base.TransformerMixin, base.BaseEstimator):  # type: ignore[misc,name-defined]
    """Turns each text into the mean of its words' vectors, which `fit` trains or is given.

    A text with no known word, or a missing one, gets zeros.

    Parameters
    ----------
    vectors : KeyedVectors, a model that has them, or the path of a saved one, optional
        Use these, and train nothing. scikit-learn copies an object for each fit, whereas a path
        to a file from `save` is mapped, and so shared between parallel jobs.
    tokenize : str or callable
        As in `Texts`.
    weighting : {"sif", None}
        As in `KeyedVectors.get_mean_vectors`.
    normalize : bool
        Scale each result to length 1.
    vector_size, window, min_count, sg, epochs, workers
        As in `Word2Vec`. With one worker, a fit can be repeated exactly.
    random_state : int, RandomState or None
        The seed.

    Attributes
    ----------
    vectors_ : KeyedVectors
        The words' vectors, after `fit`.

    Examples
    --------
    >>> texts = [" ".join(words) for words in sentences]
    >>> WordVectorizer(vector_size=16, epochs=5).fit(texts).transform(["The king rules."]).shape
    (1, 16)
    """

    def __init__(
        self,
        vectors: Any = None,
        *,
        tokenize: str | Tokenizer = "words",
        weighting: str | None = "sif",
        normalize: bool = True,
        vector_size: int = 100,
        window: int = 5,
        min_count: int = 2,
        sg: int = 1,
        epochs: Epochs = "auto",
        workers: int = 1,
        random_state: Any = 1,
    ) -> None:
        self.vectors, self.tokenize = vectors, tokenize
        self.weighting, self.normalize = weighting, normalize
        self.vector_size, self.window, self.min_count = vector_size, window, min_count
        self.sg, self.epochs, self.workers, self.random_state = sg, epochs, workers, random_state

    def _texts(self, texts: Any) -> Texts:
        if is_file(texts):
            raise ValueError("expected a list of texts, not one string")
        if len(shape := getattr(texts, "shape", ())) > 1:
            if shape[1:] != (1,):
                raise ValueError(f"expected one column of texts, not shape {shape}")
            texts = np.asarray(texts)[:, 0]
        return Texts(texts, tokenize=self.tokenize)

    def fit(self, X: Any, y: Any = None) -> "WordVectorizer":
        """Train word vectors on the texts, or take the given ones.

        Parameters
        ----------
        X : list or column of str
        y : optional
            Ignored.

        Returns
        -------
        WordVectorizer
            This object.
        """
        texts, given, seed = self._texts(X), self.vectors, self.random_state
        if given is None:
            names = "vector_size", "window", "min_count", "sg", "epochs", "workers"
            seed = int(seed.randint(1 << 31)) if hasattr(seed, "randint") else seed
            given = Word2Vec(texts, seed=seed, **{name: getattr(self, name) for name in names})
        elif isinstance(given, str | os.PathLike):
            given = KeyedVectors.load(given, mmap="r")
        if not isinstance(found := getattr(given, "wv", given), KeyedVectors):
            raise TypeError(f"vectors must be KeyedVectors, a model or a path, not {given!r}")
        self.vectors_ = found
        return self

    def transform(self, X: Any) -> Array:
        """Give each text a vector.

        Parameters
        ----------
        X : list or column of str

        Returns
        -------
        ndarray
            A row for each text.
        """
        validation.check_is_fitted(self, "vectors_")
        texts = self._texts(X)
        return self.vectors_.get_mean_vectors(texts, True, self.normalize, weighting=self.weighting)

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """`fit` and then `transform`, also on texts that can be read only once.

        Parameters
        ----------
        X : iterable of str
        y : optional
            Ignored.

        Returns
        -------
        ndarray
            A row for each text.
        """
        texts = list(X) if hasattr(X, "__next__") else X
        return self.fit(texts).transform(texts)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of the result.

        Parameters
        ----------
        input_features : optional
            Ignored.

        Returns
        -------
        ndarray of str
        """
        validation.check_is_fitted(self, "vectors_")
        return np.array([f"wordvectorizer{n}" for n in range(self.vectors_.vector_size)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.non_deterministic = self.vectors is None and self.workers != 1
        return tags
