"""How the changes of replicas reach one another."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from fastw2v._threads import Crew
from fastw2v._training import sharing
from fastw2v._training.call import Outcome
from fastw2v._training.engine import Job
from fastw2v._types import Array

CAUTION = 3  # replicas all merge at one moment, so they overshoot sooner than private rows do
BUSIEST = 256  # rows
# Damping costs learning, so two replicas damp only rows that are this many times too busy. The sum
# of two changes cannot overshoot by more than it corrects, but the sum of more can.
LENIENCE_OF_TWO = 6

Work = Callable[[list[Job]], list[Outcome]]


class Urgency:
    """The rows of a matrix that training can reach, busiest first.

    Periods are in positions of the other replicas, times the rate.
    """

    def __init__(self, load: Array, replicas: int) -> None:
        self.lenience = LENIENCE_OF_TWO if replicas == 2 else 1
        self.rows = np.argsort(-load, kind="stable")[: np.count_nonzero(load)]
        self.longest = sharing.safe_periods(load[self.rows]) / CAUTION
        self.waits = self.longest.copy()
        self.waits[:BUSIEST] /= 2  # these meet one another so often that they overshoot together

    def due(self, wait: float) -> int:
        """How many of the rows cannot wait that long."""
        return int(self.waits.searchsorted(wait))

    def gains(self, places: Array | slice, period: float) -> Array:
        return sharing.gains(self.longest[places] * self.lenience, period)


class Transport(ABC):
    replicas: int
    fewest_batches = 1  # for one replica in a round
    longest_round = 1 << 25  # tokens of one replica, whose ids are held for two rounds

    def start_epoch(self) -> None:  # noqa: B027
        """The replicas start from the model's arrays."""

    @abstractmethod
    def start(self, crew: Crew, work: Work, jobs: list[Job]) -> list[Future[list[Outcome]]]:
        """Start a round's jobs on the replicas of this process."""

    @abstractmethod
    def merge(self, crew: Crew, period: float, wait: float) -> None:
        """Merge the rows that cannot `wait`, now or during the next round."""

    def finish_epoch(self, epoch: int) -> None:  # noqa: B027
        """After a merge of all rows, leave the result in the model's arrays."""
