"""GloVe (Pennington, Socher and Manning, 2014): vectors that fit global co-occurrence counts."""

from collections.abc import Iterable
from typing import Any, NoReturn

from fastw2v._checks import refuse_arguments
from fastw2v._progress import Progress
from fastw2v._training.backends.glove import counter_for
from fastw2v._training.trainer import Trainer
from fastw2v._types import Array, Epochs, Location, Sentences, TrimRule
from fastw2v._weights.inputs import WordInputs
from fastw2v._weights.outputs import GloVeOutputs
from fastw2v._weights.settings import GloVeSettings
from fastw2v._weights.weights import Parts
from fastw2v.models._model import Model

__all__ = ["GloVe"]


class GloVe(Model):
    """Learns vectors whose dot products fit the logarithms of co-occurrence counts.

    Given a corpus, it trains at once. Arguments that are not listed here are as in `Word2Vec`.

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

    Examples
    --------
    >>> nearest = GloVe(sentences, vector_size=32).wv.most_similar("king")
    """

    adagrad: Array
    _parts = Parts("GloVe", GloVeSettings, WordInputs, GloVeOutputs, usual_epochs=15)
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
        epochs: Epochs = 15,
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
        """Count how often the model's words occur near one another.

        Parameters
        ----------
        corpus_iterable, corpus_file
            Sentences of tokens, or the path or URL of a file with one sentence a line.

        Returns
        -------
        scipy.sparse.csr_matrix
            It is symmetric, and its rows follow those of `wv`.
        """
        if not len(self.wv):
            raise RuntimeError("the vocabulary is empty; call build_vocab first")
        tokens = self.corpus_total_words
        with (
            Trainer(self._weights).corpus(corpus_iterable, corpus_file) as corpus,
            Progress("Counting pairs", "words", tokens, self.progress) as bar,
        ):
            return counter_for(self._weights, tokens).matrix(corpus.rows(self.wv.key_to_index), bar)
