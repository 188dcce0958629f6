"""One call of `train`: its schedule, callbacks and checkpoint. A back end runs the epochs."""

import logging
import time
from contextlib import closing
from typing import Any

import numpy as np

from fastw2v._advice import Advice, advised
from fastw2v._checks import real_number, whole_number
from fastw2v._progress import Progress
from fastw2v._training import backends
from fastw2v._training.call import Call, Outcome, Schedule, Tally
from fastw2v._training.checkpoint import Checkpoint, fingerprint
from fastw2v._training.hooks import Hooks
from fastw2v._vectors.search import unit_rows
from fastw2v._weights.settings import Settings
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.word2vec")

MOST_AUTOMATIC = 200  # epochs
COLLAPSED = 0.85  # the mean cosine of random pairs
FEWEST_JUDGED, MOST_JUDGED = 100, 500  # rows


def _rates(weights: Weights, start: Any = None, end: Any = None) -> tuple[float, float]:
    alpha = real_number("alpha", weights.model.alpha if start is None else start)
    if issubclass(weights.parts.settings, Settings):
        return alpha, real_number("min_alpha", weights.model.min_alpha if end is None else end)
    if end is not None or alpha < 0:
        raise ValueError("GloVe's rate must be 0 or more, and has no schedule or end_alpha")
    return alpha, alpha


def passes(weights: Weights, epochs: Any, tokens: int) -> int:
    """`epochs`, or for "auto" the number at which a corpus of that size stops gaining much."""
    if epochs != "auto":
        return whole_number("epochs", epochs, 1)
    usual = weights.parts.usual_epochs
    wanted = 50 * (350_000 / max(tokens, 1)) ** (1 / 3)  # fitted by benchmarks/settings.py
    return round(max(usual, min(wanted, MOST_AUTOMATIC)))


def make_schedule(
    weights: Weights,
    epochs: Any,
    rates: tuple[Any, Any],
    examples: Any,
    words: Any,
    from_file: bool,
) -> Schedule:
    model = weights.model
    if not len(model.wv):
        problem = f"the vocabulary is empty: no word occurs min_count={model.min_count} times."
        advice = Advice("Lower that, or call build_vocab first.", "Lower --min-count.")
        raise advised(RuntimeError(problem), advice)
    if not len(model.wv.vectors):
        raise RuntimeError("the vocabulary has no weights yet; call prepare_weights")
    if epochs is None:
        raise ValueError("train needs epochs, such as epochs=model.epochs")
    examples = whole_number("total_examples", examples or 0, 0)
    words = whole_number("total_words", words or 0, 0)
    if issubclass(weights.parts.settings, Settings):
        if not (examples or words):
            raise ValueError(
                "train needs total_examples or total_words above 0. After build_vocab on the same "
                "corpus, pass total_examples=model.corpus_count; if that is 0, the corpus is empty."
            )
        if from_file and not words:
            raise ValueError("corpus_file needs total_words, such as model.corpus_total_words")
    scanned = model.corpus_total_words or 0
    estimate = scanned * examples // model.corpus_count if model.corpus_count else 10 * examples
    tokens = words or estimate or scanned
    return Schedule(
        *_rates(weights, *rates), passes(weights, epochs, tokens), examples, words, tokens
    )


def _warn_if_collapsed(weights: Weights) -> None:
    """Early in training, all vectors move the same way, and only later apart."""
    vectors = (weights.tags.dv if weights.tags else weights.model.wv).vectors
    if len(vectors) < FEWEST_JUDGED or not logger.isEnabledFor(logging.WARNING):
        return
    mean = unit_rows(np.asarray(vectors[:: len(vectors) // MOST_JUDGED + 1], np.float32)).mean(0)
    if (cosine := mean.dot(mean)) > COLLAPSED:
        logger.warning(
            "the vectors have collapsed: two at random have a cosine of %.2f, so they are not "
            'trained enough. Pass epochs="auto" (--epochs auto) or more epochs, or use more data.',
            cosine,
        )


class Run:
    def __init__(self, call: Call, hooks: Hooks, checkpoint: Checkpoint) -> None:
        self.call, self.hooks, self.checkpoint = call, hooks, checkpoint
        self.model = call.weights.model
        self.backend = next(kind for kind in backends.BACKENDS if kind.accepts(call))(call)

    def train(self, compute_loss: bool) -> tuple[int, int]:
        call, model = self.call, self.model
        with closing(self.backend):
            self.backend.open()  # these two may refuse, so nothing has changed yet
            self.checkpoint.prepare(call)
            self._adopt(call.schedule)
            model.compute_loss, model.running_training_loss = compute_loss, 0.0
            try:
                self._run_epochs()
            finally:
                call.weights.publish()
        _warn_if_collapsed(call.weights)
        model.train_count += 1
        model.add_lifecycle_event("train", epochs=call.epochs_done, read=call.read, kept=call.kept)
        self.hooks.notify("on_train_end", model)
        return call.kept, call.read

    def _adopt(self, schedule: Schedule) -> None:
        model = self.model
        model.epochs, model.alpha = schedule.epochs, schedule.alpha
        if not isinstance(settings := self.call.weights.settings(), Settings):
            return
        model.min_alpha = schedule.min_alpha
        if model.train_count and schedule.alpha > model.min_alpha_yet_reached:
            logger.warning(
                "the rate starts at %g, above the %g at which training last ended",
                *(schedule.alpha, model.min_alpha_yet_reached),
            )
        if min(schedule.alpha, schedule.min_alpha) < 0:
            logger.warning("a rate below zero would undo the training, so it counts as zero")
        if settings.hs and settings.negative:
            logger.warning(
                "hs and negative are both on, so both train; for hs alone, set negative=0"
            )

    def _any_rank(self, value: bool) -> bool:
        return any(self.call.cluster.allgather(value))

    def _run_epochs(self) -> None:
        call, model, hooks = self.call, self.model, self.hooks
        keys = list(model.wv.index_to_key) if hooks.may_edit else None
        hooks.notify("on_train_begin", model)
        call.schedule.epochs = passes(call.weights, model.epochs, call.schedule.tokens)
        if self.checkpoint.restore(call):
            self._plan_again()
        with Progress("", "words", None, call.progress) as bar:
            while call.epochs_done < call.schedule.epochs and not call.stopped:
                if self._any_rank(hooks.notify("on_epoch_begin", model)):
                    break
                if self._any_rank(hooks.may_edit):  # any setting, array or sentence
                    earlier, keys = keys, list(model.wv.index_to_key)
                    call.corpus.refresh(new_rows=keys != earlier)
                    self._plan_again()
                if call.cluster.size > 1:
                    call.cluster.agree(fingerprint(call))
                self._run_epoch(Tally(call, bar))
                if hooks.may_edit or self.checkpoint.path is not None:
                    call.weights.publish()
                call.stopped = self._any_rank(hooks.notify("on_epoch_end", model))
                self.checkpoint.save(call)

    def _plan_again(self) -> None:
        self.call.schedule.alpha, self.call.schedule.min_alpha = _rates(self.call.weights)
        self.call.exact_loss = self.model.compute_loss or self.hooks.need_exact_loss
        self.backend.open()

    def _run_epoch(self, tally: Tally) -> None:
        model = self.model

        def record(outcome: Outcome) -> None:
            tally.add(outcome)
            model.running_training_loss += outcome.loss if model.compute_loss else 0
            model.min_alpha_yet_reached = outcome.rate

        started = time.perf_counter()
        try:
            self.backend.run_epoch(record)
        finally:
            model.total_train_time += time.perf_counter() - started
        tally.finish()
        model.loss_history.append(tally.mean_loss)
