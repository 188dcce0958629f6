"""One pass over the corpus: batches go to the threads, on the learning rate's schedule."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastw2v import _kernels
from fastw2v._corpus.batches import Encoded
from fastw2v._corpus.readers import MAX_WORDS_IN_BATCH
from fastw2v._threads import Crew
from fastw2v._training.plan import Plan
from fastw2v._types import Array

logger = logging.getLogger("fastw2v.models.word2vec")


@dataclass
class Schedule:
    """The rate falls linearly from `alpha` to `min_alpha` over all epochs of one call."""

    alpha: float
    min_alpha: float
    epochs: int
    total_examples: int  # 0 if unknown
    total_words: int

    def rate(self, epoch: int, sentences: int, tokens: int) -> float:
        part = sentences / self.total_examples if self.total_examples else tokens / self.total_words
        progress = (epoch + min(part, 1)) / self.epochs
        # A negative rate would climb the loss and undo the training.
        return max(self.alpha * (1 - progress) + self.min_alpha * progress, self.min_alpha, 0)


class Job(NamedTuple):
    plan: Plan
    batch: Any
    rates: tuple[float, float]  # at the batch's start and end
    next_rate: float
    seed: int


class Outcome(NamedTuple):
    kept: int
    read: int
    loss: float
    rate: float


def epoch_seed(seed: int | None, call: int, epoch: int) -> int:
    """Batch n of this epoch uses this seed plus n, whichever thread takes it."""
    sequence = np.random.SeedSequence(seed, spawn_key=(call, epoch))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


def train_encoded(job: Job) -> Outcome:
    batch: Encoded = job.batch
    kept, loss, diverged = _kernels.active.train_batch(job.plan, *batch, job.rates, job.seed)
    if diverged:
        raise FloatingPointError(
            f"training diverged at a rate of {job.rates[0]:.3g}: a weight is NaN or huge. Lower "
            "alpha and start from fresh weights, and check any vectors that you assigned."
        )
    return Outcome(kept, len(batch.ids), loss, job.next_rate)


@contextmanager
def _crew_for(plan: Plan) -> Iterator[Crew]:
    with Crew(plan.settings.workers) as crew:
        try:
            yield crew
        except BaseException:
            plan.stop[0] = True  # the threads leave their batches at the next window
            raise


def score_batches(plan: Plan, batches: Iterable[Encoded]) -> Array:
    """Each sentence's log-probability, which is minus its loss."""

    def losses(batch: Encoded) -> Array:
        each = np.zeros(len(batch.ends))
        if _kernels.active.train_batch(plan, *batch, (0, 0), 0, each)[2]:
            raise FloatingPointError("a weight is NaN or huge; alpha may have been too high")
        return each

    with _crew_for(plan) as crew:
        found: Array = np.concatenate([np.empty(0), *crew.stream(losses, batches)], dtype="f")
    return 0 - found


class Epoch:
    """Runs the batches of one epoch, and counts what was read."""

    def __init__(
        self, number: int, plan: Plan, schedule: Schedule, seed: int, earlier: int
    ) -> None:
        self.number = number
        self.plan = plan
        self.schedule = schedule
        self.seed = seed
        self.earlier = earlier  # tokens that the call has read before this epoch
        self.sentences = self.tokens = self.kept = self.read = 0

    def run(
        self,
        work: Callable[[Job], Outcome],
        batches: Iterable[tuple[Any, int, int]],
        record: Callable[[Outcome], None],
        report_delay: float,
    ) -> None:
        """Hand each batch's outcome to `record`. A batch comes with its sentences and tokens."""
        start = reported = time.perf_counter()
        with _crew_for(self.plan) as crew:
            for outcome in crew.stream(work, self._jobs(batches), depth=4):
                self.kept += outcome.kept
                self.read += outcome.read
                record(outcome)
                if (now := time.perf_counter()) - reported >= report_delay:
                    reported = now
                    logger.info(
                        "epoch %d: %d words read, %.0f words/s, rate %.5f",
                        *(self.number, self.read, self.read / (now - start), outcome.rate),
                    )
        self._finish(time.perf_counter() - start)

    def _jobs(self, batches: Iterable[tuple[Any, int, int]]) -> Iterator[Job]:
        rate = self.schedule.rate(self.number, 0, 0)
        for number, (batch, sentences, tokens) in enumerate(batches):
            plan = self.plan.after(self.earlier + self.tokens)
            self.sentences += sentences
            self.tokens += tokens
            first, rate = rate, self.schedule.rate(self.number, self.sentences, self.tokens)
            # gensim holds the rate for a batch of 10,000 tokens, which a tiny corpus needs to
            # learn as much. Only the rest of a longer batch lowers it.
            beyond = max(0, 1 - MAX_WORDS_IN_BATCH / max(tokens, 1))
            yield Job(
                plan, batch, (first, first + (rate - first) * beyond), rate, self.seed + number
            )

    def _finish(self, seconds: float) -> None:
        if not self.read:
            raise RuntimeError(
                f"epoch {self.number} read no tokens. The corpus is empty, or it is an iterator "
                "that was already used up; pass a list, or a new iterator."
            )
        logger.info(
            "epoch %d done: %d words read and %d trained in %.1f s",
            *(self.number, self.read, self.kept, seconds),
        )
        if not self.kept:
            logger.warning("epoch %d trained nothing: no known word was left", self.number)
        for name, given, found in [
            ("total_examples", self.schedule.total_examples, self.sentences),
            ("total_words", self.schedule.total_words, self.read),
        ]:
            if given and given != found:
                logger.warning("%s is %d, but epoch %d had %d", name, given, self.number, found)
