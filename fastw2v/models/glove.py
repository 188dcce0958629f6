"""GloVe (Pennington, Socher and Manning, 2014): vectors that fit global co-occurrence counts."""

from collections.abc import Callable, Iterable
from contextlib import closing
from typing import Any, NoReturn

import numpy as np

from fastw2v._arrays import CACHE_LINE, aligned_empty, with_random_rows
from fastw2v._checks import refuse_arguments
from fastw2v._corpus.cooccurrence import Cooccurrences, band_count
from fastw2v._progress import Progress
from fastw2v._training.call import Call, Outcome, Schedule, epoch_seed
from fastw2v._training.glove import Tiles, half_row
from fastw2v._training.plan import checked_locks, checked_matrix
from fastw2v._training.settings import GloVeSettings
from fastw2v._types import Array, Location, Sentences, TrimRule
from fastw2v.models._creation import Creation

__all__ = ["GloVe"]


class GloVe(Creation):
    """Learns vectors whose dot products fit the logarithms of co-occurrence counts.

    Given a corpus, it trains at once. Arguments not listed here are as in `Word2Vec`.

    Parameters
    ----------
    alpha : float
        AdaGrad's rate. It has no schedule, so `train` needs no totals.
    window : int
        Words up to this far apart count 1 / distance, once unknown words are dropped.
    x_max : float
        A pair with a lower count than this gets the weight `(count / x_max) ** 0.75`, not 1.
    memory : float
        Gigabytes for the counts. Beyond about that, they go to temporary files.

    Attributes
    ----------
    wv : KeyedVectors
        The result: each word's vector plus its context vector.
    adagrad : ndarray
        Indexed by word, then [as a word, as a context], then [values, sums of squared steps].
        The last axis starts with the vector and ends with the bias.
    loss_history : list of float
        Each epoch's mean of half the weighted squared error.
    """

    adagrad: Array
    _outputs = ("adagrad",)
    sample, sorted_vocab, null_word = 0, 1, 0

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: Location | None = None,
        vector_size: int = 100,
        alpha: float = 0.05,
        window: int = 10,
        min_count: int = 5,
        *,
        x_max: float = 10,
        epochs: int = 15,
        workers: int = 3,
        seed: int | None = 1,
        memory: float = 2,
        max_vocab_size: int | None = None,
        max_final_vocab: int | None = None,
        trim_rule: TrimRule | None = None,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        comment: Any = None,
        encoding: str = "utf-8",
        progress: bool | None = None,
        checkpoint: Location | None = None,
        resume: bool = False,
        **unknown: NoReturn,
    ) -> None:
        refuse_arguments("GloVe", unknown)
        self.vector_size, self.window, self.x_max = vector_size, window, x_max
        self.alpha, self.epochs, self.seed = alpha, epochs, seed
        self.min_count, self.workers, self.memory = min_count, workers, memory
        self.max_vocab_size, self.max_final_vocab = max_vocab_size, max_final_vocab
        self.compute_loss, self.encoding = compute_loss, encoding
        self.comment, self.progress = comment, progress
        self._create(sentences, corpus_file, trim_rule, callbacks, checkpoint, resume)

    def cooccurrence_matrix(
        self, corpus_iterable: Sentences | None = None, corpus_file: Location | None = None
    ) -> Any:
        """A corpus's counts as a symmetric SciPy CSR matrix, whose rows follow those of `wv`."""
        if not len(self.wv):
            raise RuntimeError("the vocabulary is empty; call build_vocab first")
        tokens = self.corpus_total_words
        with (
            self._open_corpus(corpus_iterable, corpus_file, None, False) as corpus,
            Progress("Counting pairs", "words", tokens, self.progress) as bar,
        ):
            return self._counter(tokens).matrix(corpus.rows(self.wv.key_to_index), bar)

    def _counter(self, tokens: int) -> Cooccurrences:
        words, s = len(self.wv), self._settings()
        bands = band_count(words, tokens, s.window, s.vector_size, s.workers, s.memory)
        return Cooccurrences(words, bands, s.window, s.workers, s.memory)

    def _settings(self) -> GloVeSettings:
        if self.comm is not None:
            raise NotImplementedError("GloVe trains in one process; comm is for the other models")
        return GloVeSettings.of(self)

    def _fingerprint(self) -> dict[str, Any]:
        return {name: value for name, value in super()._fingerprint().items() if name != "memory"}

    def _complete_schedule(self, schedule: Schedule, end_alpha: Any, from_file: bool) -> None:
        if end_alpha is not None or schedule.alpha < 0:
            raise ValueError("GloVe's rate must be 0 or more, and has no schedule or end_alpha")
        schedule.min_alpha = schedule.alpha

    def _fit_outputs(self) -> None:
        self._realign()
        (words, size), seed = self.wv.vectors.shape, self._settings().seed
        shape = words, 2, 2, half_row(size)
        state = getattr(self, "adagrad", None)
        if state is not None and state.shape != shape:
            raise ValueError(f"adagrad has shape {state.shape}, but wv.vectors needs {shape}")
        if state is None or state.ctypes.data % CACHE_LINE or not state.flags.writeable:
            self.adagrad = aligned_empty(shape)
            self.adagrad[:] = 0 if state is None else state
        if len(new := np.flatnonzero(self.adagrad[:, 0, 1, 0] == 0)):  # sums of squares start at 1
            # The two vectors share the word's starting vector, and differ at random.
            noise = with_random_rows(np.empty(0), (words, size), None if seed is None else seed + 1)
            self.adagrad[new, 1, 0, :size] = (self.wv.vectors[new] + noise[new]) / 2
            self.adagrad[new, :, 1] = 1
        self._realign()

    def _plan_training(self, schedule: Schedule, measure: bool) -> Array | None:
        """The lock factors, if there are any."""
        self.wv.vectors = np.require(self.wv.vectors, np.float32, ["C", "A"])
        shape = len(self.wv), self._settings().vector_size
        checked_matrix("wv.vectors", self.wv.vectors, shape, True)
        self._fit_outputs()
        locks = checked_locks(getattr(self.wv, "vectors_lockf", np.ones(1)))
        return None if (locks == 1).all() else np.resize(locks, len(self.wv))

    def _tiles(self, call: Call) -> Tiles:
        """The corpus is counted once, and again only if a callback changes what is counted."""
        settings = self._settings()
        counted = list(self.wv.index_to_key), settings.window, settings.x_max
        if call.cache is None or call.cache[0] != counted:
            counter = self._counter(call.schedule.tokens)
            runs = call.corpus.rows(self.wv.key_to_index)
            seed = epoch_seed(settings.seed, self.train_count, 0)
            call.cache = counted, Tiles(counter, settings.x_max, seed)
            call.corpus.callback(call.cache[1].spool.close)
            with Progress("Counting pairs", "words", call.schedule.tokens, call.progress) as bar:
                call.cache[1].fill(runs, bar)
        tiles: Tiles = call.cache[1]
        return tiles

    def _run_epoch(self, call: Call, plan: Array | None, record: Callable[[Outcome], None]) -> None:
        tiles, vectors, state = self._tiles(call), self.wv.vectors, self.adagrad
        size, seed = vectors.shape[1], self._settings().seed
        as_word, as_context = state[:, 0, 0, :size], state[:, 1, 0, :size]
        np.subtract(vectors, as_context, out=as_word)  # users may have edited the sum
        seed = epoch_seed(seed, self.train_count, call.epochs_done)
        try:
            with closing(tiles.train(state, size, call.schedule.alpha, plan, seed)) as outcomes:
                for outcome in outcomes:
                    record(outcome)
        finally:
            np.add(as_word, as_context, vectors, where=plan is None or (plan != 0)[:, None])
