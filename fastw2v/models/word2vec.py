"""Word2vec (Mikolov et al., 2013): skip-gram and CBOW."""

import inspect
import logging
from collections.abc import Callable, Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from fastw2v._checks import Moved, deprecated, refuse_arguments, whole_number
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from fastw2v._inputs import check_corpus, token_list
from fastw2v._training import engine
from fastw2v._training.plan import noise_weights
from fastw2v._training.trainer import Trainer
from fastw2v._types import Array, Epochs, Key, Location, Sentences, TrimRule
from fastw2v._vectors.search import best_of
from fastw2v._weights.inputs import WordInputs
from fastw2v._weights.outputs import Outputs
from fastw2v._weights.predictions import Predictor
from fastw2v._weights.settings import Settings
from fastw2v._weights.weights import Parts
from fastw2v.models._model import STOCK_METHODS, Model
from fastw2v.models.keyedvectors import KeyedVectors, pseudorandom_weak_vector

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


class Word2Vec(Model):
    """Learns a vector for each word from the words around it. Given a corpus, it trains at once.

    Each argument but the corpus, `trim_rule`, `callbacks`, `checkpoint` and `resume` becomes an
    attribute, which `train` reads anew.

    Parameters
    ----------
    sentences : iterable of token lists, optional
        A token is anything hashable. `Texts`, `Sessions`, `Pairs`, a column of lists and a 2-D
        array of integers serve too.
    corpus_file : path or URL, optional
        Instead of `sentences`: text with one sentence a line, compressed or not.
    vector_size : int
        The number of values in a vector.
    alpha, min_alpha : float
        The learning rate falls linearly from one to the other.
    window : int or (int, int)
        The furthest that a context word lies from the word that it predicts. A pair gives the
        reach before and after that word, so `(5, 0)` learns what comes next.
    min_count : int
        Rarer words are dropped.
    max_vocab_size : int, optional
        While counting, drop the rarest words whenever more than this many are held.
    sample : float
        Words more frequent than about this share are randomly skipped; 0 keeps all.
    seed : int or None
        With one worker, or with `deterministic`, it fixes the result.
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
    epochs : int or "auto"
        Passes over the corpus. "auto" picks them from its size, so a small one gets more.
    null_word : {0, 1}
        Add the key `"\\0"`.
    trim_rule : callable, optional
        See `build_vocab`.
    sorted_vocab : {0, 1}
        Order the rows as first seen, or by falling count.
    batch_words : int
        The fewest tokens handed to a thread at once. It never changes what is trained.
    compute_loss : bool
        Measure the loss at every position, and sum it for `get_latest_training_loss`.
    callbacks : iterable of CallbackAny2Vec
        Their hooks run before and after each epoch.
    comment : optional
        Kept with the model.
    max_final_vocab : int, optional
        Raise `min_count` until at most this many words remain.
    shrink_windows : bool
        Draw each window's reach from 1 to `window`.
    encoding : str
        That of `corpus_file`.
    softmax : bool
        Train on the exact softmax, which the other two losses approximate. For small vocabularies.
    progress : bool, optional
        Show bars. By default, a long job has them in a terminal or notebook.
    checkpoint, resume
        See `train`.
    comm : mpi4py communicator, optional
        Train one model on all of its ranks. Each passes the same file, or its own sentences.
    concat : bool
        In CBOW, join the context's vectors end to end, so that their order counts. Windows then
        never shrink, and the key `"\\0"` pads them.
    deterministic : bool
        Let the seed, the corpus, the settings and `workers` fix the result to the bit.

    Attributes
    ----------
    wv : KeyedVectors
        The result.
    syn1neg, syn1 : ndarray
        The output weights of negative sampling or the exact softmax, and of hierarchical softmax.
    loss_history : list of float
        Each epoch's mean loss for one prediction; from a sample, unless `compute_loss` is set.

    Examples
    --------
    >>> model = Word2Vec(sentences, sg=1, vector_size=32)
    >>> nearest = model.wv.most_similar("king", topn=3)
    """

    _parts = Parts("Word2Vec", Settings, WordInputs, Outputs)

    if not TYPE_CHECKING:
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
        window: int | tuple[int, int] = 5,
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
        epochs: Epochs = 5,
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
        softmax: bool = False,
        concat: bool = False,
        deterministic: bool = False,
        progress: bool | None = None,
        checkpoint: Location | None = None,
        resume: bool = False,
        comm: Any = None,
        **unknown: NoReturn,
    ) -> None:
        refuse_arguments(self._parts.name, unknown)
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
        self.softmax, self.comm, self.progress = softmax, comm, progress
        self.concat, self.deterministic = concat, deterministic
        self._create(sentences, corpus_file, trim_rule, callbacks, checkpoint, resume)

    def score(
        self,
        sentences: Sentences,
        total_sentences: int = ALL_SENTENCES,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Array:
        """Each sentence's log-probability, with full windows. It needs `hs` or `softmax`.

        Parameters
        ----------
        sentences : iterable of token lists
        total_sentences : int
            Score only this many. The default sets no limit.
        chunksize, queue_factor, report_delay
            Accepted as in gensim; they have no effect.

        Returns
        -------
        ndarray
            A value for each sentence.

        Examples
        --------
        >>> Word2Vec(sentences, hs=1, negative=0).score([["king", "queen"]]).shape
        (1,)
        """
        weights = getattr(self, "syn1neg" if self.softmax else "syn1", None)
        if not ((self.hs or self.softmax) and len(self.wv)) or weights is None:
            raise RuntimeError("score needs a vocabulary that was built with hs=1 or softmax=True")
        if self._parts.tagged:
            raise NotImplementedError("score is for Word2Vec and FastText")
        if total_sentences != ALL_SENTENCES:
            sentences = islice(
                check_corpus(sentences), whole_number("total_sentences", total_sentences, 0)
            )
        with Trainer(self._weights).corpus(sentences) as corpus:
            return engine.score(self._weights, corpus.rows(self.wv.key_to_index))

    def predict_output_word(
        self, context_words_list: Iterable[Key], topn: int = 10
    ) -> list[tuple[Key, np.float32]] | None:
        """The words that the model most expects in some context.

        Parameters
        ----------
        context_words_list : list of keys
            Unknown words are skipped. With `concat`, these fill the window from left to right,
            after as much padding as it takes.
        topn : int
            How many words to return.

        Returns
        -------
        list of (key, float), or None
            The words and their probabilities; None if no word of the context is known.

        Examples
        --------
        >>> (word, chance), = model.predict_output_word(["king", "queen"], topn=1)
        """
        predictor = Predictor(self._weights, "predict_output_word")
        known = [word for word in token_list(context_words_list, "the context") if word in self.wv]
        if not known:
            logger.warning("none of the context words is known")
            return None
        chances = predictor.chances(known)
        best = best_of(chances, topn) if topn > 0 else []
        return [(self.wv.index_to_key[row], chances[row]) for row, _ in best]

    def recommend(
        self,
        sessions: Sentences,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude_seen: bool = True,
        *,
        last: int | None = None,
    ) -> tuple[Array, Array]:
        """The items that the model most expects after each of many sessions.

        An item's score is the dot product of its output weights with the session's input, which is
        the mean vector of its latest items. Unknown items are skipped.

        Parameters
        ----------
        sessions : Sessions, or any other corpus
            Each session lists its items from the earliest to the latest.
        topn : int
            How many items each session gets.
        among : list of keys or boolean mask, optional
            Recommend only these, such as the items in stock. Unknown keys are skipped. A mask has
            an entry for each key of `wv`.
        exclude_seen : bool
            Never recommend an item that is in the session.
        last : int, optional
            How many of the latest known items make the input. The default is the model's window.

        Returns
        -------
        items : ndarray of objects
            A row of `topn` keys for each session, best first. A place that cannot be filled is
            None, as is the whole row of a session with no known item.
        scores : ndarray of float32
            Their scores, and NaN in those places.

        Examples
        --------
        >>> items, scores = model.recommend([["king", "queen"], ["unheard-of"]], topn=2)
        >>> items[1].tolist()
        [None, None]
        """
        predictor = Predictor(self._weights, "recommend")
        return predictor.recommend(sessions, topn, among, exclude_seen, last)

    def evaluate_next_item(
        self,
        sessions: Sentences,
        topn: int = 10,
        among: Iterable[Key] | None = None,
        exclude_seen: bool = True,
        *,
        last: int | None = None,
    ) -> dict[str, dict[str, float]]:
        """Hide each session's last item, and measure how well `recommend` finds it.

        Every session of two or more items counts, even if the model does not know them. So models
        with different vocabularies can be compared.

        Parameters
        ----------
        sessions : Sessions, or any other corpus
            Sessions that the model was not trained on.
        topn, among, exclude_seen, last
            As in `recommend`.

        Returns
        -------
        dict
            Under "model" and under "popular", which always offers the most frequent items, a dict
            of "hit_rate", "ndcg", "mrr" and "coverage". Coverage is the share of the vocabulary
            that was offered at all.

        Examples
        --------
        >>> scores = model.evaluate_next_item([["king", "queen"], ["paris", "rome"]], topn=5)
        >>> sorted(scores["popular"])
        ['coverage', 'hit_rate', 'mrr', 'ndcg']
        """
        predictor = Predictor(self._weights, "evaluate_next_item")
        return predictor.evaluate(sessions, topn, among, exclude_seen, last)

    def _do_train_job(self, sentences: Sentences, alpha: float, inits: Any) -> tuple[int, int]:
        """Train on some sentences at one rate, and return the tokens kept and read.

        If a subclass overrides this, each batch passes through it as a list of raw sentences.
        """
        return engine.train_job(self._weights, sentences, alpha, inits)

    def create_binary_tree(self) -> None:
        """Build a Huffman tree from the counts. If it is a new one, its weights start at zero."""
        with (weights := self._weights).in_step():
            fresh = weights.outputs.fresh_tree()
            if getattr(self, "syn1", None) is not None and not weights.outputs.has_tree(*fresh):
                weights.outputs.clear("syn1", len(self.wv))
            weights.outputs.set_tree(*fresh)

    @property
    def cum_table(self) -> Array | None:
        """The cumulative noise distribution, up to 2 ** 31 - 1. Training derives its own."""
        if not (len(self.wv) and self.negative):
            return None
        chances = noise_weights(self._weights.counts(), self.ns_exponent).cumsum()
        table: Array = np.round(chances / chances[-1] * (2**31 - 1)).astype(np.uint32)
        return table

    @cum_table.setter
    def cum_table(self, table: object) -> None:
        if table is not None and not np.array_equal(np.asarray(table), np.asarray(self.cum_table)):
            raise AttributeError("cum_table follows the words' counts and ns_exponent; set those")

    def make_cum_table(self, domain: int = 2**31 - 1) -> None:
        """Does nothing, because `cum_table` always follows the present counts.

        Parameters
        ----------
        domain : int
            Ignored.
        """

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
        words = vocab_size or len(self.wv)
        matrix, outputs = words * self.vector_size * 4, words * self.layer1_size * 4
        report = dict(report or {}, vocab=words * (500 if self.hs else 200), vectors=matrix)
        report |= {
            name: outputs for name, on in [("syn1", self.hs), ("syn1neg", self.negative)] if on
        }
        return report | {"total": sum(report.values())}

    def seeded_vector(self, seed_string: str, vector_size: int) -> Array:
        """Deprecated: `keyedvectors.pseudorandom_weak_vector`.

        Parameters
        ----------
        seed_string : str
        vector_size : int

        Returns
        -------
        ndarray
        """
        deprecated("seeded_vector", "keyedvectors.pseudorandom_weak_vector")
        return pseudorandom_weak_vector(vector_size, seed_string, self.hashfxn)

    def add_null_word(self) -> None:
        """Add the key `"\\0"` to the vocabulary, before its weights are made."""
        if "\0" not in self.wv.key_to_index:
            counts = np.append(self._weights.counts(), 1)
            self._weights.set_words([*self.wv.index_to_key, "\0"], counts)

    def init_sims(self, replace: bool = False) -> None:
        """Deprecated: see `KeyedVectors.init_sims`.

        Parameters
        ----------
        replace : bool
            Also scale the vectors to length 1.
        """
        self.wv.init_sims(replace)


STOCK_METHODS.append(Word2Vec._do_train_job)
OF_WORD2VEC = inspect.signature(Word2Vec).parameters.keys() - {"unknown"}


def shared_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    """Those of a subclass's constructor that it hands on."""
    return {name: value for name, value in arguments.items() if name in OF_WORD2VEC}
