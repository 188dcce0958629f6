"""One call of `train`, for any kind of model: its schedule, and what it has done so far."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fastw2v._corpus.corpus import Corpus
from fastw2v._progress import Progress
from fastw2v._training.cluster import Cluster
from fastw2v._weights.weights import Weights

logger = logging.getLogger("fastw2v.models.word2vec")

TrainJob = Callable[[list[Any], float, Any], tuple[int, int]]


@dataclass
class Schedule:
    """The rate falls linearly from `alpha` to `min_alpha` over all epochs of one call."""

    alpha: float
    min_alpha: float
    epochs: int
    total_examples: int = 0  # 0 if unknown
    total_words: int = 0
    tokens: int = 0  # in one epoch; an estimate if `total_words` is unknown

    def rate(self, epoch: int, sentences: int, tokens: int) -> float:
        part = sentences / self.total_examples if self.total_examples else tokens / self.total_words
        progress = (epoch + min(part, 1)) / self.epochs
        # A negative rate would climb the loss and undo the training.
        return max(self.alpha * (1 - progress) + self.min_alpha * progress, self.min_alpha, 0)


class Outcome(NamedTuple):
    """What a piece of work did."""

    kept: int
    read: int
    loss: float
    predictions: int  # that `loss` covers
    rate: float  # where the schedule stands after it


def divergence(rate: float) -> FloatingPointError:
    return FloatingPointError(
        f"training diverged at a rate of {rate:.3g}: a weight is NaN or huge. Lower alpha and "
        "start from fresh weights, and check any vectors that you assigned."
    )


@dataclass
class Call:
    weights: Weights
    corpus: Corpus
    schedule: Schedule
    cluster: Cluster
    progress: bool | None
    report_delay: float
    exact_loss: bool
    job: TrainJob | None  # a subclass's `_do_train_job`
    epochs_done: int = 0
    kept: int = 0  # tokens, in those epochs
    read: int = 0
    stopped: bool = False  # by a callback

    def seed(self, epoch: int) -> int:
        """Batch n of that epoch uses this seed plus n, whichever thread takes it."""
        place = self.weights.model.train_count, epoch
        sequence = np.random.SeedSequence(self.weights.settings().seed, spawn_key=place)
        return int(sequence.generate_state(1, np.uint64)[0]) >> 1


class Backend(ABC):
    """One way to run the epochs of a call."""

    def __init__(self, call: Call) -> None:
        self.call = call

    @staticmethod
    @abstractmethod
    def accepts(call: Call) -> bool: ...

    @abstractmethod
    def open(self) -> None:
        """Check the settings and weights, and plan. It is called again after callbacks."""

    @abstractmethod
    def run_epoch(self, record: Callable[[Outcome], None]) -> None:
        """Train the call's next epoch, and leave the result in the model's arrays."""

    def close(self) -> None:  # noqa: B027
        """Free what was kept from one epoch for the next."""


class Tally:
    """Adds up the outcomes of a call's next epoch, and reports on it."""

    def __init__(self, call: Call, bar: Progress) -> None:
        self.call, self.bar = call, bar
        self.kept = self.read = self.predictions = 0
        self.loss = 0.0
        self._started = self._reported = time.perf_counter()
        left = call.schedule.epochs - call.epochs_done
        per_epoch = call.read // call.epochs_done if call.epochs_done else call.schedule.tokens
        bar.done, bar.total = call.read, call.read + left * per_epoch
        bar.label = f"Epoch {call.epochs_done + 1}/{call.schedule.epochs}"

    @property
    def mean_loss(self) -> float:
        return self.loss / self.predictions if self.predictions else math.nan

    def add(self, outcome: Outcome) -> None:
        self.kept += outcome.kept
        self.read += outcome.read
        self.loss += outcome.loss
        self.predictions += outcome.predictions
        state = f"rate {outcome.rate:.5f}, loss {self.mean_loss:.4f}"
        self.bar.advance(outcome.read, state)
        if (now := time.perf_counter()) - self._reported >= self.call.report_delay:
            self._reported = now
            logger.info(
                "epoch %d: %d words read, %.0f words/s, %s",
                *(self.call.epochs_done, self.read, self.read / (now - self._started), state),
            )

    def finish(self) -> None:
        call, number = self.call, self.call.epochs_done
        if not self.read:
            raise RuntimeError(
                f"epoch {number} read no tokens. The corpus is empty, or it is an iterator that "
                "was already used up; pass a list, or a new iterator."
            )
        logger.info(
            "epoch %d done: %d words read and %d trained in %.1f s",
            *(number, self.read, self.kept, time.perf_counter() - self._started),
        )
        if not self.kept:
            logger.warning("epoch %d trained nothing: no known word was left", number)
        call.epochs_done += 1
        call.kept += self.kept
        call.read += self.read
