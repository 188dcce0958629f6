"""An epoch of Word2Vec or FastText: batches for the engine, on a falling rate."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastw2v._checks import real_number
from fastw2v._corpus.batches import batches, raw_batches
from fastw2v._corpus.lexicons import rows_in
from fastw2v._corpus.sources import as_source
from fastw2v._training.call import Call, Outcome, Schedule, epoch_seed
from fastw2v._training.epochs import Epoch, Job, train_encoded
from fastw2v._training.exchange import SharedEpoch
from fastw2v._training.plan import Plan
from fastw2v._types import Sentences
from fastw2v.models._weights import Weights

logger = logging.getLogger("fastw2v.models.word2vec")

FEWEST_MEASURED = 10_000  # tokens of an epoch whose loss is measured
SPARSEST_MEASURING = 32


@dataclass
class JobState:
    """What an override of `_do_train_job` receives as `inits`, and hands back to the base."""

    plan: Plan
    seed: int
    loss: float = 0.0
    predictions: int = 0


class Engine(Weights):
    min_alpha: float

    def _complete_schedule(self, schedule: Schedule, end_alpha: Any, from_file: bool) -> None:
        if not (schedule.total_examples or schedule.total_words):
            raise ValueError(
                "train needs total_examples or total_words above 0. After build_vocab on the same "
                "corpus, pass total_examples=model.corpus_count; if that is 0, the corpus is empty."
            )
        if from_file and not schedule.total_words:
            raise ValueError("corpus_file needs total_words, such as model.corpus_total_words")
        lowest = self.min_alpha if end_alpha is None else end_alpha
        schedule.min_alpha = real_number("min_alpha", lowest)

    def _take_on(self, schedule: Schedule) -> None:
        if self.train_count and schedule.alpha > self.min_alpha_yet_reached:
            logger.warning(
                "the rate starts at %g, above the %g at which training last ended",
                *(schedule.alpha, self.min_alpha_yet_reached),
            )
        if min(schedule.alpha, schedule.min_alpha) < 0:
            logger.warning("a rate below zero would undo the training, so it counts as zero")
        if (settings := self._settings()).hs and settings.negative:
            logger.warning(
                "hs and negative are both on, so both train; for hs alone, set negative=0"
            )
        super()._take_on(schedule)
        self.min_alpha = schedule.min_alpha

    def _plan_training(self, schedule: Schedule, measure: bool) -> Plan:
        spare = 1 if measure else min(schedule.tokens // FEWEST_MEASURED, SPARSEST_MEASURING)
        highest = max(schedule.alpha, schedule.min_alpha)
        return self._make_plan(self._settings(), highest, 1 << (spare // 2).bit_length())

    def _run_epoch(self, call: Call, plan: Plan, record: Callable[[Outcome], None]) -> None:
        seed = epoch_seed(plan.settings.seed, self.train_count, call.epochs_done)
        epoch = (SharedEpoch if call.cluster.size > 1 else Epoch)(
            call.epochs_done, plan, call, seed
        )
        if self._overrides("_do_train_job"):
            raw = raw_batches(call.corpus.as_tokens(), epoch.batch_sizes[0])
            epoch.run(self._train_through_override, ((b, len(b), n) for b, n in raw), record)
        else:
            encoded = batches(call.corpus.rows(self.wv.key_to_index), *epoch.batch_sizes)
            epoch.run(train_encoded, ((b, len(b.ends), len(b.ids)) for b in encoded), record)

    def _train_through_override(self, job: Job) -> Outcome:
        state = JobState(job.plan, job.seed)
        kept, read = self._do_train_job(job.batch, job.rates[0], state)
        return Outcome(kept, read, state.loss, state.predictions, job.next_rate)

    def _do_train_job(self, sentences: Sentences, alpha: float, inits: Any) -> tuple[int, int]:
        """Train on some sentences at one rate, and return the tokens kept and read.

        If a subclass overrides this, each batch passes through it as a list of raw sentences.
        """
        rate = real_number("alpha", alpha)
        if isinstance(inits, JobState):
            return self._train_job(sentences, rate, inits)
        plan = self._plan_training(Schedule(rate, rate, 1), self.compute_loss)  # outside `train`
        state = JobState(plan, int(self.random.randint(1 << 31)))
        with plan.in_use():
            counts = self._train_job(sentences, rate, state)
        self.running_training_loss += state.loss if self.compute_loss else 0
        self._refresh_vectors()
        return counts

    def _train_job(self, sentences: Sentences, rate: float, state: JobState) -> tuple[int, int]:
        kept = read = 0
        for run in as_source(sentences).runs(rows_in(self.wv.key_to_index)):
            outcome = train_encoded(Job(state.plan, run, (rate, rate), rate, state.seed))
            kept, read = kept + outcome.kept, read + outcome.read
            state.loss += outcome.loss
            state.predictions += outcome.predictions
            state.seed = (state.seed + (1 << 40)) % (1 << 64)  # clear of the other batches' seeds
        return kept, read
