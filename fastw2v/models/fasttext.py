"""FastText (Bojanowski et al., 2017): word2vec whose words are made of character n-grams."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np

from fastw2v._checks import deprecated
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH
from fastw2v._corpus.subwords import Ngrams
from fastw2v._corpus.vocabulary import Counts
from fastw2v._files.locations import within
from fastw2v._training import tree
from fastw2v._training.call import Call
from fastw2v._training.epochs import score_batches
from fastw2v._training.plan import Arrays, checked_locks
from fastw2v._training.settings import Settings
from fastw2v._types import Array, File, Location, Sentences, TrimRule
from fastw2v.models import _facebook
from fastw2v.models._subword_vectors import SubwordVectors
from fastw2v.models.keyedvectors import KeyedVectors
from fastw2v.models.word2vec import FAST_VERSION, Word2Vec

__all__ = [
    "FAST_VERSION",
    "FastText",
    "FastTextKeyedVectors",
    "ft_ngram_hashes",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
]

logger = logging.getLogger(__name__)

NGRAM_SETTINGS = ("min_n", "max_n", "bucket")


class FastTextKeyedVectors(SubwordVectors):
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
    """


class FastText(Word2Vec):
    """`Word2Vec` that also learns character n-grams, and so has vectors for unseen words.

    It takes all of that class's arguments, in gensim's order for this one, and these:

    Parameters
    ----------
    min_n, max_n : int
        The shortest and longest n-grams of `<word>`. With `max_n < min_n` there are none.
    bucket : int
        N-grams are hashed to this many rows. The default takes 800 MB at `vector_size=100`.
    word_ngrams : int
        Must be 1.
    """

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
        window: int = 5,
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
        epochs: int = 5,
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
        **keywords: Any,
    ) -> None:
        if word_ngrams != 1:
            raise NotImplementedError(f"word_ngrams must be 1, not {word_ngrams!r}")
        self.wv = FastTextKeyedVectors(vector_size, min_n, max_n, bucket)
        if self.wv.max_n < max(self.wv.min_n, 1):
            self.wv.bucket = 0
        super().__init__(
            sentences=sentences,
            corpus_file=corpus_file,
            vector_size=vector_size,
            alpha=alpha,
            window=window,
            min_count=min_count,
            max_vocab_size=max_vocab_size,
            sample=sample,
            seed=seed,
            workers=workers,
            min_alpha=min_alpha,
            sg=sg,
            hs=hs,
            negative=negative,
            ns_exponent=ns_exponent,
            cbow_mean=cbow_mean,
            hashfxn=hashfxn,
            epochs=epochs,
            null_word=null_word,
            trim_rule=trim_rule,
            sorted_vocab=sorted_vocab,
            batch_words=batch_words,
            callbacks=callbacks,
            max_final_vocab=max_final_vocab,
            shrink_windows=shrink_windows,
            **keywords,
        )

    @classmethod
    def load_fasttext_format(cls, model_file: File, encoding: str = "utf8") -> "FastText":
        """Deprecated: `load_facebook_model`."""
        deprecated("load_fasttext_format", "load_facebook_model")
        return load_facebook_model(model_file, encoding)

    def load_binary_data(self, encoding: str = "utf8") -> None:
        """Deprecated: become the model that `load_facebook_model(self.file_name)` returns."""
        deprecated("load_binary_data", "load_facebook_model")
        self.__setstate__(load_facebook_model(vars(self)["file_name"], encoding).__getstate__())

    def estimate_memory(
        self, vocab_size: int | None = None, report: dict[str, int] | None = None
    ) -> dict[str, int]:
        """Bytes for each part of a model with this many words, and their "total"."""
        rows = {"syn0_vocab": vocab_size or len(self.wv), "syn0_ngrams": self.wv.bucket}
        tables = {name: count * self.vector_size * 4 for name, count in rows.items()}
        return super().estimate_memory(vocab_size, (report or {}) | tables)

    def _choose_tree(self, call: Call) -> None:
        """Keep a `.bin` file's `syn1` if, on fastText's tree or gensim's, it beats zeros."""
        self.negative = 0  # every file has one, which fastText ignores under this loss
        vars(self).pop("syn1neg", None)
        runs = call.corpus.rows(self.wv.key_to_index)
        sample, _ = list(islice(runs, 1)), deque(runs, 0)  # the rest is kept for training

        def fit() -> float:
            own = score_batches(self._make_plan(self._settings(), None, 1), sample).sum()
            return float(sum(call.cluster.allgather(own)))

        self._tree_in_doubt, loaded, usual = False, self.syn1, self._tree_paths()
        self.syn1 = np.zeros_like(loaded)
        blank, self.syn1 = fit(), loaded
        if fit() >= blank:
            return
        self.wv.expandos.update(
            zip(("point", "code"), tree.heap_tree(self._word_counts()), strict=True)
        )
        if fit() <= blank:
            logger.warning("the loaded syn1 predicts worse than zeros, so it starts afresh")
            self.wv.expandos.update(zip(("point", "code"), usual, strict=True))
            self.syn1 = np.zeros_like(loaded)

    def _fingerprint(self) -> dict[str, Any]:
        return super()._fingerprint() | {name: getattr(self.wv, name) for name in NGRAM_SETTINGS}

    def _empty_vectors(self) -> KeyedVectors:
        return type(self.wv)(self.vector_size, self.wv.min_n, self.wv.max_n, self.wv.bucket)

    def _replace_words(self, chosen: Counts) -> Array:
        self.wv.vectors_vocab = self.wv.vectors_ngrams = None
        return super()._replace_words(chosen)

    def _build_tree(self) -> tuple[Array, Array]:
        return tree.build_tree(self._word_counts(), fasttext=True)

    @classmethod
    def _settings_of_vectors(cls, wv: KeyedVectors) -> dict[str, Any]:
        names = NGRAM_SETTINGS if isinstance(wv, SubwordVectors) else ()
        return super()._settings_of_vectors(wv) | {name: getattr(wv, name) for name in names}

    def _start_from(self, pretrained: Any, wv: KeyedVectors) -> None:
        super()._start_from(pretrained, wv)
        if isinstance(wv, SubwordVectors) and wv.vectors_ngrams is not None:
            self.wv.vectors_ngrams = np.array(wv.vectors_ngrams, np.float32)
            self.wv.encoding, self.wv._raw_keys = wv.encoding, wv._raw_keys

    def _arrays(self, settings: Settings, rate: float | None) -> Arrays:
        arrays, wv = super()._arrays(settings, rate), self.wv
        wv._absorb_edits()
        for name in "vectors_vocab", "vectors_ngrams":
            setattr(wv, name, np.require(getattr(wv, name), np.float32, ["C", "A"]))
        ngrams = wv._ngrams()
        locks, ngram_locks = checked_locks(wv.vectors_vocab_lockf), wv.vectors_ngrams_lockf
        if ((whole := checked_locks(wv.vectors_lockf)) != 1).any():
            whole = np.resize(whole, len(wv))
            locks = np.resize(locks, len(wv)) * whole
            ngram_locks = np.resize(checked_locks(ngram_locks), wv.bucket)
            np.minimum.at(ngram_locks, ngrams.buckets, whole.repeat(np.diff(ngrams.starts)))
        return arrays._replace(
            vectors=wv.vectors_vocab,
            locks=locks,
            ngrams=ngrams if wv.bucket else None,
            ngram_vectors=wv.vectors_ngrams,
            ngram_locks=ngram_locks,
        )

    def _refresh_vectors(self) -> None:
        self.wv._absorb_edits()
        self.wv._adjust_unlocked()
        self._realign()


def ft_ngram_hashes(word: str, minn: int, maxn: int, num_buckets: int) -> list[int]:
    """The rows of `vectors_ngrams` for a word's n-grams."""
    return list(Ngrams.of([word.encode()], minn, maxn, num_buckets).buckets.tolist())


def load_facebook_model(
    path: File, encoding: str = "utf-8", *, member: str | None = None, progress: bool | None = None
) -> FastText:
    """Open fastText's `.bin` file as a model that can go on training.

    `encoding` is that of the text that it was trained on. Invalid bytes become backslash escapes.
    `member` chooses the file, if `path` is a zip or tar archive of several.
    """
    return _facebook.load(FastText, within(path, member), encoding, True, progress)


def load_facebook_vectors(
    path: File, encoding: str = "utf-8", *, member: str | None = None, progress: bool | None = None
) -> FastTextKeyedVectors:
    """As `load_facebook_model`, but without the output weights, which only training needs."""
    return _facebook.load(FastText, within(path, member), encoding, False, progress).wv


def save_facebook_model(
    model: FastText,
    path: File,
    encoding: str = "utf-8",
    lr_update_rate: int = 100,
    word_ngrams: int = 1,
) -> None:
    """Write fastText's `.bin` format. The last two arguments only go into its header."""
    if not isinstance(model, FastText):
        raise TypeError(f"Facebook's format holds a FastText model, not {type(model).__name__}")
    _facebook.save(model, path, encoding, lr_update_rate, word_ngrams)
