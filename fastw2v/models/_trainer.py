"""A model's `train`: arguments, hooks and epochs."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastw2v._checks import RENAMED_ARGUMENTS, real_number, refuse_arguments, whole_number
from fastw2v._corpus.batches import batches, raw_batches
from fastw2v._corpus.corpus import Corpus, encode
from fastw2v._corpus.lexicons import rows_in
from fastw2v._training.epochs import Epoch, Job, Outcome, Schedule, epoch_seed, train_encoded
from fastw2v._training.plan import Plan
from fastw2v._training.settings import Settings
from fastw2v._types import Location, Sentences
from fastw2v.models._vocabulary import Vocabulary

logger = logging.getLogger("fastw2v.models.word2vec")

HOOKS = ("on_train_begin", "on_epoch_begin", "on_epoch_end", "on_train_end")
# These are handed the corpus, so an override of one of them needs real sentences.
CORPUS_METHODS = ("build_vocab", "scan_vocab", "train", "_do_train_job")


@dataclass
class JobState:
    """What an override of `_do_train_job` receives as `inits`, and hands back to the base."""

    plan: Plan
    seed: int
    loss: float = 0.0


class Trainer(Vocabulary):
    alpha: float
    min_alpha: float
    min_alpha_yet_reached: float
    running_training_loss: float
    compute_loss: bool
    random: Any
    train_count: int
    total_train_time: float

    def train(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: Location | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[Any] = (),
        *,
        encoding: str | None = None,
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Update the weights from a corpus. If it is interrupted, the model stays usable.

        Parameters
        ----------
        corpus_iterable, corpus_file
            Sentences of tokens, or the path or URL of a file with one sentence a line.
        total_examples, total_words : int
            The corpus's sentences or tokens, which pace the rate. `corpus_file` needs the latter.
        epochs : int
            Required. It replaces the model's `epochs`.
        start_alpha, end_alpha : float, optional
            They replace the model's `alpha` and `min_alpha`.
        word_count, queue_factor
            Accepted as in gensim; they do not affect the result.
        report_delay : float
            Seconds between progress lines in the log.
        compute_loss : bool
            Sum the loss of all epochs in `running_training_loss`.
        callbacks : iterable of CallbackAny2Vec

        Returns
        -------
        kept, read : int
            Over all epochs, the tokens left after lookup and subsampling, and all tokens.
        """
        refuse_arguments("train", [k for k in kwargs if k in RENAMED_ARGUMENTS or k in vars(self)])
        if kwargs:
            warnings.warn(f"train() ignores the unknown arguments {list(kwargs)}", stacklevel=2)
        callbacks = checked_callbacks(callbacks)
        with self._open_corpus(corpus_iterable, corpus_file, encoding, epochs != 1) as corpus:
            schedule = self._make_schedule(
                total_examples, total_words, epochs, start_alpha, end_alpha
            )
            if corpus_file is not None and total_words is None:
                raise ValueError("corpus_file needs total_words, such as model.corpus_total_words")
            plan = self._plan_training(
                schedule, compute_loss
            )  # it may refuse, so nothing has changed yet
            self._warn_about(schedule, plan.settings)
            self.epochs, self.alpha, self.min_alpha = (
                schedule.epochs,
                schedule.alpha,
                schedule.min_alpha,
            )
            self.compute_loss, self.running_training_loss = compute_loss, 0.0
            kept, read = self._run_epochs(corpus, plan, schedule, callbacks, report_delay)
        self.train_count += 1
        self.add_lifecycle_event("train", epochs=schedule.epochs, read=read, kept=kept)
        _notify(callbacks, "on_train_end", self)
        return kept, read

    def get_latest_training_loss(self) -> float:
        """The loss summed so far by the latest `train(compute_loss=True)`."""
        return self.running_training_loss

    def _make_schedule(
        self, total_examples: Any, total_words: Any, epochs: Any, alpha: Any, min_alpha: Any
    ) -> Schedule:
        if not len(self.wv):
            raise RuntimeError(
                "the vocabulary is empty. Call build_vocab first, and check that the corpus has "
                f"words that occur at least min_count={self.min_count} times."
            )
        if not len(self.wv.vectors):
            raise RuntimeError("the vocabulary has no weights yet; call prepare_weights")
        if not (total_examples or total_words):
            raise ValueError(
                "train needs total_examples or total_words above 0. After build_vocab on the same "
                "corpus, pass total_examples=model.corpus_count; if that is 0, the corpus is empty."
            )
        if epochs is None:
            raise ValueError("train needs epochs, such as epochs=model.epochs")
        return Schedule(
            real_number("alpha", self.alpha if alpha is None else alpha),
            real_number("min_alpha", self.min_alpha if min_alpha is None else min_alpha),
            whole_number("epochs", epochs, 1),
            whole_number("total_examples", total_examples or 0, 0),
            whole_number("total_words", total_words or 0, 0),
        )

    def _warn_about(self, schedule: Schedule, settings: Settings) -> None:
        if self.train_count and schedule.alpha > self.min_alpha_yet_reached:
            logger.warning(
                "the rate starts at %g, above the %g at which training last ended",
                *(schedule.alpha, self.min_alpha_yet_reached),
            )
        if min(schedule.alpha, schedule.min_alpha) < 0:
            logger.warning("a rate below zero would undo the training, so it counts as zero")
        if settings.hs and settings.negative:
            logger.warning(
                "hs and negative are both on, so both train; for hs alone, set negative=0"
            )

    def _plan_training(self, schedule: Schedule, measure: bool) -> Plan:
        highest = max(schedule.alpha, schedule.min_alpha)
        return self._make_plan(Settings.of(self), highest, bool(measure))

    def _run_epochs(
        self,
        corpus: Corpus,
        plan: Plan,
        schedule: Schedule,
        callbacks: Sequence[Any],
        report_delay: float,
    ) -> tuple[int, int]:
        kept = read = 0
        keys = list(self.wv.index_to_key) if callbacks else None
        _notify(callbacks, "on_train_begin", self)
        schedule.epochs = whole_number("epochs", self.epochs, 1)
        for number in range(schedule.epochs):
            _notify(callbacks, "on_epoch_begin", self)
            if callbacks:  # they may have changed any setting or array, or the corpus
                corpus.refresh(new_rows=keys != (keys := list(self.wv.index_to_key)))
                schedule.alpha = real_number("alpha", self.alpha)
                schedule.min_alpha = real_number("min_alpha", self.min_alpha)
                plan = self._plan_training(schedule, self.compute_loss)
            seed = epoch_seed(plan.settings.seed, self.train_count, number)
            epoch = Epoch(number, plan, schedule, seed, read)
            self._run_epoch(epoch, corpus, report_delay)
            kept, read = kept + epoch.kept, read + epoch.read
            _notify(callbacks, "on_epoch_end", self)
        return kept, read

    def _run_epoch(self, epoch: Epoch, corpus: Corpus, report_delay: float) -> None:
        size = epoch.plan.settings.batch_words
        work: Callable[[Job], Outcome]
        jobs: Iterator[tuple[Any, int, int]]
        if self._overrides("_do_train_job"):
            work = self._train_through_override
            jobs = ((b, len(b), tokens) for b, tokens in raw_batches(corpus.as_tokens(), size))
        else:
            work = train_encoded
            jobs = (
                (b, len(b.ends), len(b.ids))
                for b in batches(corpus.rows(self.wv.key_to_index), size)
            )
        started = time.perf_counter()
        try:
            epoch.run(work, jobs, self._record_outcome, report_delay)
        finally:
            self.wv.norms = None
            self.total_train_time += time.perf_counter() - started

    def _record_outcome(self, outcome: Outcome) -> None:
        self.running_training_loss += outcome.loss
        self.min_alpha_yet_reached = outcome.rate

    def _overrides(self, method: str) -> bool:
        return getattr(getattr(self, method), "__func__", None) is not _STOCK[method]

    def _train_through_override(self, job: Job) -> Outcome:
        state = JobState(job.plan, job.seed)
        kept, read = self._do_train_job(job.batch, job.rates[0], state)
        return Outcome(kept, read, state.loss, job.next_rate)

    def _do_train_job(self, sentences: Sentences, alpha: float, inits: Any) -> tuple[int, int]:
        """Train on some sentences at one rate, and return the tokens kept and read.

        If a subclass overrides this, each batch passes through it as a list of raw sentences.
        """
        rate = real_number("alpha", alpha)
        state = inits
        if not isinstance(inits, JobState):  # called from outside `train`
            plan = self._plan_training(Schedule(rate, rate, 1, 0, 0), self.compute_loss)
            state = JobState(plan, int(self.random.randint(1 << 31)))
        kept = read = 0
        for run in encode(sentences, rows_in(self.wv.key_to_index)):
            outcome = train_encoded(Job(state.plan, run, (rate, rate), rate, state.seed))
            kept, read = kept + outcome.kept, read + outcome.read
            state.loss += outcome.loss
            state.seed = (state.seed + (1 << 40)) % (1 << 64)  # clear of the other batches' seeds
        if state is not inits:
            self.running_training_loss += state.loss
        return kept, read


_STOCK = {name: getattr(Trainer, name) for name in CORPUS_METHODS}


def checked_callbacks(callbacks: Iterable[Any] | None) -> list[Any]:
    listed = list(callbacks or ())
    for callback in listed:
        if isinstance(callback, type) or not any(hasattr(callback, hook) for hook in HOOKS):
            raise TypeError(f"a callback must be an object with some of {HOOKS}, not {callback!r}")
    return listed


def _notify(callbacks: Sequence[Any], hook: str, model: Trainer) -> None:
    for callback in callbacks:
        if hasattr(callback, hook):
            getattr(callback, hook)(model)
