"""One pass over the corpus: batches go to the threads, on the learning rate's schedule."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from fastw2v import _kernels
from fastw2v._corpus.batches import LARGEST_BATCH, Encoded
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH
from fastw2v._threads import Crew
from fastw2v._training.call import Call, Outcome, divergence
from fastw2v._training.plan import Plan
from fastw2v._types import Array

logger = logging.getLogger("fastw2v.models.word2vec")

Batch = tuple[Any, int, int]  # with its numbers of sentences and tokens


class Job(NamedTuple):
    plan: Plan
    batch: Any
    rates: tuple[float, float]  # at the batch's start and end
    next_rate: float
    seed: int


def train_encoded(job: Job) -> Outcome:
    batch: Encoded = job.batch
    kept, loss, predictions, diverged = _kernels.active.train_batch(
        job.plan, *batch, job.rates, job.seed
    )
    if diverged:
        raise divergence(job.rates[0])
    return Outcome(kept, len(batch.ids), loss, predictions, job.next_rate)


@contextmanager
def _crew_for(plan: Plan) -> Iterator[Crew]:
    with plan.in_use(), Crew(plan.settings.workers) as crew:
        try:
            yield crew
        except BaseException:
            plan.stop[0] = True  # the threads leave their batches at the next window
            raise


def score_batches(plan: Plan, batches: Iterable[Encoded]) -> Array:
    """Each sentence's log-probability, which is minus its loss."""

    def losses(batch: Encoded) -> Array:
        each = np.zeros(len(batch.ends))
        if _kernels.active.train_batch(plan, *batch, (0, 0), 0, each)[-1]:
            raise FloatingPointError("a weight is NaN or huge; alpha may have been too high")
        return each

    with _crew_for(plan) as crew:
        found: Array = np.concatenate([np.empty(0), *crew.stream(losses, batches)], dtype="f")
    return 0 - found


class Epoch:
    """Runs the batches of one epoch, and counts what was read."""

    def __init__(self, number: int, plan: Plan, call: Call, seed: int) -> None:
        self.number = number
        self.plan = plan
        self.call = call
        self.seeds = count(seed)
        self.batch_sizes = plan.settings.batch_words, LARGEST_BATCH
        self.sentences = self.tokens = 0  # handed out so far
        self.pace = 1  # how many processes are reading

    def run(
        self,
        work: Callable[[Job], Outcome],
        batches: Iterable[Batch],
        record: Callable[[Outcome], None],
    ) -> None:
        """Hand each batch's outcome to `record`."""
        with _crew_for(self.plan) as crew:
            for outcome in self._outcomes(crew, work, batches):
                record(outcome)
        for name, given, found in [
            ("total_examples", self.call.schedule.total_examples, self.sentences),
            ("total_words", self.call.schedule.total_words, self.tokens),
        ]:
            if given and given != found and self.tokens:
                logger.warning("%s is %d, but epoch %d had %d", name, given, self.number, found)

    def _outcomes(
        self, crew: Crew, work: Callable[[Job], Outcome], batches: Iterable[Batch]
    ) -> Iterator[Outcome]:
        return crew.stream(work, map(self._job, batches), depth=4)

    def _rate(self) -> float:
        return self.call.schedule.rate(self.number, self.sentences, self.tokens)

    def _job(self, batch: Batch) -> Job:
        content, sentences, tokens = batch
        plan, first = self.plan.after(self.call.read + self.tokens), self._rate()
        self.sentences += sentences * self.pace
        self.tokens += tokens * self.pace
        rate = self._rate()
        # gensim holds the rate for a batch of 10,000 tokens, which a tiny corpus needs to learn
        # as much. Only the rest of a longer batch lowers it.
        beyond = max(0, 1 - MAX_WORDS_IN_BATCH / max(tokens, 1))
        return Job(plan, content, (first, first + (rate - first) * beyond), rate, next(self.seeds))
