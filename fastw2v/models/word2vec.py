"""Word2vec (Mikolov et al., 2013): skip-gram and CBOW."""

import dataclasses
import logging
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from fastw2v._checks import Moved, class_only, refuse_arguments, token_list, whole_number
from fastw2v._corpus.batches import batches
from fastw2v._corpus.corpus import choose_sentences
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from fastw2v._files import name_of
from fastw2v._formats.native import SaveLoad
from fastw2v._training.epochs import score_batches
from fastw2v._training.settings import Settings
from fastw2v._types import Array, File, Key, Location, Sentences, TrimRule
from fastw2v._vectors.search import best_of
from fastw2v.models._trainer import CORPUS_METHODS, Trainer, checked_callbacks
from fastw2v.models.keyedvectors import KeyedVectors

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

logger = logging.getLogger(__name__)

FAST_VERSION = 1
ALL_SENTENCES = 1000000  # gensim's default, which here sets no limit

Model = TypeVar("Model", bound="Word2Vec")


class Word2Vec(Trainer):
    """Learns a vector for each word from the words around it. Given a corpus, it trains at once.

    Each argument but the corpus, `trim_rule` and `callbacks` becomes an attribute, which `train`
    reads anew.

    Parameters
    ----------
    sentences : iterable of token lists, or a 2-D array of integers, optional
        A token is anything hashable.
    corpus_file : path or URL, optional
        Instead of `sentences`: text with one sentence a line, compressed or not.
    vector_size : int
    alpha, min_alpha : float
        The learning rate falls linearly from one to the other.
    window : int
        The furthest that a context word lies from the centre word.
    min_count : int
        Rarer words are dropped.
    max_vocab_size : int, optional
        While counting, drop the rarest words whenever more than this many are held.
    sample : float
        Words more frequent than about this share are randomly skipped; 0 keeps all.
    seed : int or None
        With one worker, it fixes the result.
    workers : int
        Threads; -1 for all usable cores.
    sg : {0, 1}
        CBOW or skip-gram.
    hs : {0, 1}
        Train by hierarchical softmax.
    negative : int
        Noise words for each prediction; 0 turns negative sampling off.
    ns_exponent : float
        Noise words are drawn by their count to this power.
    cbow_mean : {0, 1}
        Sum or average the context in CBOW.
    hashfxn : callable
        Has no effect, as in gensim.
    epochs : int
    null_word : {0, 1}
        Add the key "\\0".
    trim_rule : callable, optional
        See `build_vocab`.
    sorted_vocab : {0, 1}
        Order the rows as first seen, or by falling count.
    batch_words : int
        The fewest tokens handed to a thread at once. It never changes what is trained.
    compute_loss : bool
    callbacks : iterable of CallbackAny2Vec
    comment : optional
        Kept with the model.
    max_final_vocab : int, optional
        Raise `min_count` until at most this many words remain.
    shrink_windows : bool
        Draw each window's reach from 1 to `window`.
    encoding : str
        That of `corpus_file`.

    Attributes
    ----------
    wv : KeyedVectors
        The result.
    syn1neg, syn1 : ndarray
        The output weights of negative sampling and of hierarchical softmax.
    """

    iter = Moved("epochs")
    vocab = Moved("wv.key_to_index")
    most_similar = Moved("wv.most_similar")
    similarity = Moved("wv.similarity")
    doesnt_match = Moved("wv.doesnt_match")
    save_word2vec_format = Moved("wv.save_word2vec_format")
    load_word2vec_format = Moved("KeyedVectors.load_word2vec_format")

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: Location | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float | None = 1e-3,
        seed: int | None = 1,
        workers: int = 3,
        min_alpha: float = 1e-4,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: Any = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        encoding: str = "utf-8",
        **unknown: NoReturn,
    ) -> None:
        refuse_arguments("Word2Vec", unknown)
        self.vector_size, self.window, self.shrink_windows = vector_size, window, shrink_windows
        self.sg, self.cbow_mean = sg, cbow_mean
        self.hs, self.negative, self.ns_exponent = hs, negative, ns_exponent
        self.alpha, self.min_alpha, self.epochs = alpha, min_alpha, epochs
        self.min_count, self.sample = min_count, sample
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.sorted_vocab, self.null_word = sorted_vocab, null_word
        self.seed, self.workers, self.batch_words = seed, workers, batch_words
        self.compute_loss, self.encoding = compute_loss, encoding
        self.hashfxn, self.comment = hashfxn, comment
        settings = Settings.of(self)

        self.vector_size = self.layer1_size = settings.vector_size
        self.random = np.random.RandomState(settings.seed)
        self.raw_vocab = None
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time = self.running_training_loss = 0.0
        self.min_alpha_yet_reached = alpha
        self.lifecycle_events: list[dict[str, Any]] | None = []
        if not hasattr(self, "wv"):  # a subclass may have set its own
            self.wv = KeyedVectors(self.vector_size)
        self.wv.vectors_lockf = np.ones(1, np.float32)

        if sentences is not None or corpus_file is not None:
            self._build_and_train(sentences, corpus_file, trim_rule, checked_callbacks(callbacks))
        elif callbacks or trim_rule:
            logger.warning(
                "callbacks and trim_rule are not stored; give them to train and build_vocab"
            )
        self.add_lifecycle_event("created", logging.DEBUG, params=str(self))

    def _build_and_train(
        self, sentences: Any, corpus_file: Any, trim_rule: TrimRule | None, callbacks: list[Any]
    ) -> None:
        whole_number("epochs", self.epochs or 0, 1)  # before the corpus is read
        with self._open_corpus(sentences, corpus_file, None, reused=True) as corpus:
            given: dict[str, Any] = {"corpus_iterable": corpus}
            if any(map(self._overrides, CORPUS_METHODS)):
                real = None if sentences is None else corpus.as_tokens()
                given = {"corpus_iterable": real, "corpus_file": corpus_file}
            self.build_vocab(**given, trim_rule=trim_rule)
            self.train(
                **given,
                total_examples=self.corpus_count,
                total_words=self.corpus_total_words,
                epochs=self.epochs,
                start_alpha=self.alpha,
                end_alpha=self.min_alpha,
                compute_loss=self.compute_loss,
                callbacks=callbacks,
            )

    def __str__(self) -> str:
        shape = f"vocab={len(self.wv)}, vector_size={self.wv.vector_size}, alpha={self.alpha}"
        return f"{type(self).__name__}<{shape}>"

    def __getitem__(self, key: Key) -> NoReturn:
        raise TypeError(f"a model cannot be indexed or iterated; use model.wv[{key!r}]")

    def score(
        self,
        sentences: Sentences,
        total_sentences: int = ALL_SENTENCES,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Array:
        """Each sentence's log-probability under hierarchical softmax, with full windows.

        A `total_sentences` other than the default scores only that many. The later arguments
        have no effect.
        """
        if not (self.hs and len(self.wv)) or getattr(self, "syn1", None) is None:
            raise RuntimeError("score needs a model with a vocabulary that was built with hs=1")
        settings = dataclasses.replace(Settings.of(self), negative=0, shrink_windows=False)
        plan = self._make_plan(settings, None, True)
        sentences = choose_sentences(sentences, None, self.encoding)
        if total_sentences != ALL_SENTENCES:
            sentences = islice(sentences, whole_number("total_sentences", total_sentences, 0))
        with self._open_corpus(sentences, None, None, reused=False) as corpus:
            runs = corpus.rows(self.wv.key_to_index)
            return score_batches(plan, batches(runs, settings.batch_words))

    def predict_output_word(
        self, context_words_list: Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, np.float32]] | None:
        """The likeliest centre words and their probabilities; None if no context word is known."""
        if not self.negative or getattr(self, "syn1neg", None) is None:
            raise RuntimeError("predict_output_word needs the output weights of negative sampling")
        known = [word for word in token_list(context_words_list, "the context") if word in self.wv]
        if not known:
            logger.warning("none of the context words is known")
            return None
        self._realign()
        if len(self.syn1neg) != len(self.wv):
            raise ValueError(f"syn1neg has {len(self.syn1neg)} rows for {len(self.wv)} words")
        context = self.wv[known]
        scores = self.syn1neg @ (context.mean(0) if self.cbow_mean else context.sum(0))
        chances = np.exp(scores - scores.max(), dtype=np.float32)
        chances /= chances.sum()
        best = best_of(chances, topn) if topn > 0 else []
        return [(self.wv.index_to_key[row], chances[row]) for row, _ in best]

    def init_sims(self, replace: bool = False) -> None:
        """Deprecated: see `KeyedVectors.init_sims`."""
        self.wv.init_sims(replace)

    @class_only
    @classmethod
    def load(cls: type[Model], fname: File, mmap: str | None = None) -> Model:
        """Open a saved model, which can go on training. See `SaveLoad.load`."""
        model = SaveLoad.load(fname, mmap)
        if not isinstance(model, Word2Vec):
            kind = type(model).__name__
            raise AttributeError(f"{name_of(fname)} holds {kind}, not a model; use {kind}.load")
        return cast(Model, model)

    def _saved_state(self) -> dict[str, Any]:
        state = Trainer.__getstate__(self)
        state.pop("hashfxn", None)  # code, and without effect
        return state

    def _restore(self, state: dict[str, Any]) -> None:
        Word2Vec.__setstate__(self, state)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The state may be gensim's, which lacks some of our attributes and has some of its own.
        state = vars(Word2Vec()) | {"lifecycle_events": []} | state
        super().__setstate__({k: v for k, v in state.items() if k not in ("load", "cum_table")})
