"""A model's `train`: arguments, hooks and epochs. What an epoch does is up to each model."""

import logging
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

from fastw2v._advice import Advice, advised
from fastw2v._checks import RENAMED_ARGUMENTS, real_number, refuse_arguments, whole_number
from fastw2v._progress import Progress
from fastw2v._training.call import Call, Outcome, Schedule, Tally
from fastw2v._types import Location, Sentences
from fastw2v.models._checkpoint import Checkpoint, fingerprint
from fastw2v.models._hooks import Hooks
from fastw2v.models._vocabulary import Vocabulary

logger = logging.getLogger("fastw2v.models.word2vec")


class Trainer(Vocabulary):
    epochs: int
    min_alpha_yet_reached: float
    running_training_loss: float
    compute_loss: bool
    train_count: int
    total_train_time: float
    _tree_in_doubt = False  # whether `syn1` is from a file that does not say which tree it is for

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
        progress: bool | None = None,
        checkpoint: Location | None = None,
        resume: bool = False,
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
        encoding, progress : optional
            For this call, in place of the model's.
        checkpoint : path, optional
            Save the model here after each epoch.
        resume : bool
            Go on from `checkpoint`, if that file exists.

        Returns
        -------
        kept, read : int
            Over all epochs, the tokens left after lookup and subsampling, and all tokens.
        """
        refuse_arguments("train", [k for k in kwargs if k in RENAMED_ARGUMENTS or k in vars(self)])
        if kwargs:
            warnings.warn(f"train() ignores the unknown arguments {list(kwargs)}", stacklevel=2)
        cluster, reused = (
            self._cluster(),
            epochs != 1 or checkpoint is not None or self._tree_in_doubt,
        )
        with (
            cluster.all_or_none(),
            self._open_corpus(corpus_iterable, corpus_file, encoding, reused) as corpus,
        ):
            hooks, saver = Hooks(callbacks), Checkpoint(checkpoint, resume, cluster, corpus)
            schedule = self._make_schedule(epochs, start_alpha, total_examples, total_words)
            self._complete_schedule(schedule, end_alpha, corpus_file is not None)
            call = Call(corpus, schedule, cluster, self._shown(progress), report_delay)
            if self._tree_in_doubt and getattr(self, "hs", False):
                self._choose_tree(call)
            # This may refuse, so nothing has changed yet.
            plan = self._plan_training(schedule, compute_loss or hooks.need_exact_loss)
            saver.prepare(self, call)
            cluster.warn_if_confined(self.workers)
            self._take_on(schedule)
            self.compute_loss, self.running_training_loss = compute_loss, 0.0
            try:
                self._run_epochs(call, plan, hooks, saver)
            finally:
                self._refresh_vectors()
        self.train_count += 1
        self.add_lifecycle_event("train", epochs=call.epochs_done, read=call.read, kept=call.kept)
        with cluster.all_or_none():
            hooks.notify("on_train_end", self)
        return call.kept, call.read

    def get_latest_training_loss(self) -> float:
        """The loss summed so far by the latest `train(compute_loss=True)`."""
        return self.running_training_loss

    def _make_schedule(self, epochs: Any, alpha: Any, examples: Any, words: Any) -> Schedule:
        if not len(self.wv):
            problem = f"the vocabulary is empty: no word occurs min_count={self.min_count} times."
            advice = Advice("Lower that, or call build_vocab first.", "Lower --min-count.")
            raise advised(RuntimeError(problem), advice)
        if not len(self.wv.vectors):
            raise RuntimeError("the vocabulary has no weights yet; call prepare_weights")
        if epochs is None:
            raise ValueError("train needs epochs, such as epochs=model.epochs")
        alpha = real_number("alpha", self.alpha if alpha is None else alpha)
        examples = whole_number("total_examples", examples or 0, 0)
        words = whole_number("total_words", words or 0, 0)
        scanned = self.corpus_total_words or 0
        estimate = scanned * examples // self.corpus_count if self.corpus_count else 10 * examples
        tokens = words or estimate or scanned
        return Schedule(alpha, alpha, whole_number("epochs", epochs, 1), examples, words, tokens)

    def _complete_schedule(self, schedule: Schedule, end_alpha: Any, from_file: bool) -> None:
        """Check and fill in what is particular to this kind of model."""
        raise NotImplementedError

    def _choose_tree(self, call: Call) -> None:
        raise NotImplementedError

    def _take_on(self, schedule: Schedule) -> None:
        self.epochs, self.alpha = schedule.epochs, schedule.alpha

    def _plan_training(self, schedule: Schedule, measure: bool) -> Any:
        """Check the settings and weights, and return what `_run_epoch` needs of them."""
        raise NotImplementedError

    def _run_epoch(self, call: Call, plan: Any, record: Callable[[Outcome], None]) -> None:
        raise NotImplementedError

    def _refresh_vectors(self) -> None:
        """Bring `wv` up to date with training, before a user sees it."""
        self.wv.norms = None

    def _run_epochs(self, call: Call, plan: Any, hooks: Hooks, saver: Checkpoint) -> None:
        keys = list(self.wv.index_to_key) if hooks.may_edit else None
        hooks.notify("on_train_begin", self)
        call.schedule.epochs = whole_number("epochs", self.epochs, 1)
        if saver.restore(self, call):
            plan = self._plan_again(call, hooks)
        with Progress("", "words", None, call.progress) as bar:
            while call.epochs_done < call.schedule.epochs and not call.stopped:
                if any(call.cluster.allgather(hooks.notify("on_epoch_begin", self))):
                    break
                if any(call.cluster.allgather(hooks.may_edit)):  # any setting, array or sentence
                    call.corpus.refresh(new_rows=keys != (keys := list(self.wv.index_to_key)))
                    plan = self._plan_again(call, hooks)
                if call.cluster.size > 1:
                    call.cluster.agree(fingerprint(self, call))
                self._train_epoch(call, plan, Tally(call, bar))
                if hooks.may_edit or saver.path is not None:
                    self._refresh_vectors()
                call.stopped = any(call.cluster.allgather(hooks.notify("on_epoch_end", self)))
                saver.save(self, call)

    def _plan_again(self, call: Call, hooks: Hooks) -> Any:
        call.schedule.alpha = real_number("alpha", self.alpha)
        self._complete_schedule(call.schedule, None, False)
        return self._plan_training(call.schedule, self.compute_loss or hooks.need_exact_loss)

    def _train_epoch(self, call: Call, plan: Any, tally: Tally) -> None:
        def record(outcome: Outcome) -> None:
            tally.add(outcome)
            self.running_training_loss += outcome.loss if self.compute_loss else 0
            self.min_alpha_yet_reached = outcome.rate

        started = time.perf_counter()
        try:
            self._run_epoch(call, plan, record)
        finally:
            self.total_train_time += time.perf_counter() - started
        tally.finish()
        self.loss_history.append(tally.mean_loss)
