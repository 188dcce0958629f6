"""MPI ranks as replicas. One round's changes travel, a byte a value, while the next one trains."""

import logging
import zlib
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from fastw2v._threads import Crew
from fastw2v._training._merging import apply_totals, measure_changes, quantise
from fastw2v._training.call import Outcome
from fastw2v._training.cluster import Cluster
from fastw2v._training.engine import Job
from fastw2v._training.plan import Plan
from fastw2v._training.sharing import Table
from fastw2v._training.transports import BUSIEST, Transport, Urgency, Work
from fastw2v._types import Array

logger = logging.getLogger("fastw2v.models.word2vec")

RANGE = 5.0  # the largest value that is sent whole, in root mean squares of its row's change
MOST_IN_A_BYTE = 16  # ranks, whose sum leaves each enough of 127 levels
# A correction that comes a round late repeats what a busy row has learnt meanwhile, and the two
# swing. So the ranks wait for the rows that are safe for less than this share of a round.
URGENT = 0.5
POSTPONED = 0.3  # of the other rows that are due, the share that waits for its next turn


class Message(NamedTuple):
    """The changes to one matrix. `_merging.pyx` describes the fields."""

    changed: Array
    units: Array
    own: Array
    totals: Array
    squares: Array
    gains: Array


def _worth_sending(squares: Array, needed: int) -> Array:
    """The rows that changed. Of those after the first `needed`, the least changed can wait."""
    is_sent = squares > 1e-30
    if len(others := squares[needed:][is_sent[needed:]]):
        least = np.partition(others, at := int(POSTPONED * len(others)))[at]
        is_sent[needed:] &= squares[needed:] >= least
    return np.flatnonzero(is_sent)


class Matrix:
    def __init__(self, table: Table, size: int, cluster: Cluster) -> None:
        self.array, self.cluster = table.array, cluster
        load = cluster.bcast(table.load)  # unlike CPUs may round it differently
        self.urgency = Urgency(load, cluster.size)
        self.base = np.ascontiguousarray(self.array[self.urgency.rows, :size])

    def messages(self, period: float, wait: float) -> tuple[Message, Message, int]:
        """For the rows that cannot wait: the urgent, the others, and the bytes that both take."""
        rows, ranks, size = self.urgency.rows, self.cluster.size, self.base.shape[1]
        own = measure_changes(self.array, rows[: self.urgency.due(wait)], self.base)
        squares = self.cluster.allreduce(own.copy())
        busy = max(self.urgency.due(period * URGENT / self.urgency.lenience), BUSIEST)
        changed = _worth_sending(squares, len(squares) if wait == np.inf else busy)
        own, summed = own[changed], squares[changed]
        kind: Any = np.int8 if ranks <= MOST_IN_A_BYTE else np.int16
        # By Cauchy and Schwarz the ranks' limits add up to at most `top`, so no sum overflows.
        top = np.float32(np.iinfo(kind).max)
        units = np.sqrt(summed * np.float32(ranks * min(RANGE**2 / size, 1))) / top
        limits = np.floor(top * np.sqrt(own / summed / ranks))
        levels = np.empty((len(changed), size), kind)
        quantise(self.array, rows, self.base, changed, units, limits, levels)
        whole = changed, units, levels, levels.copy(), summed, self.urgency.gains(changed, period)
        cut = changed.searchsorted(busy)
        urgent, rest = zip(*((part[:cut], part[cut:]) for part in whole), strict=True)
        return Message(*urgent), Message(*rest), squares.nbytes + levels.nbytes

    def apply(self, message: Message) -> None:
        apply_totals(self.array, self.urgency.rows, self.base, *message)


class BetweenRanks(Transport):
    def __init__(self, plan: Plan, cluster: Cluster) -> None:
        workers = plan.settings.workers
        if plan.settings.deterministic and workers > 1:
            raise ValueError("an MPI job repeats with workers=1; start a rank for each core")
        self.plan, self.cluster, self.replicas = plan, cluster, cluster.size
        self.fewest_batches = 1 if workers == 1 else 4 * workers  # to keep every thread busy
        self.compared = False

    def start_epoch(self) -> None:
        tables, settings = self.plan.matrices, self.plan.settings
        if not self.compared:  # the first epoch, or a callback may have made edits
            self.compared = True
            sums = [zlib.crc32(table.array.data) for table in tables.values()]
            self.cluster.agree({"the checksums of their weights": sums})
        sizes = dict.fromkeys(tables, settings.layer_size) | {"vectors": settings.vector_size}
        self.matrices = [Matrix(tables[name], size, self.cluster) for name, size in sizes.items()]
        self.messages: list[Message] = []
        self.sent = self.rounds = 0

    def start(self, crew: Crew, work: Work, jobs: list[Job]) -> list[Future[list[Outcome]]]:
        running = [crew.submit(work, [job]) for job in jobs]
        self._exchange()
        return running

    def _exchange(self) -> None:
        self.cluster.allreduce_idly([message.totals for message in self.messages])

    def _apply(self) -> None:
        for matrix, message in zip(self.matrices, self.messages, strict=False):
            matrix.apply(message)

    def merge(self, crew: Crew, period: float, wait: float) -> None:
        self._apply()
        self.messages, self.rounds = [], self.rounds + 1
        for matrix in self.matrices:
            urgent, rest, size = matrix.messages(period, wait)
            self.cluster.allreduce(urgent.totals)
            matrix.apply(urgent)
            self.messages.append(rest)
            self.sent += size

    def finish_epoch(self, epoch: int) -> None:
        self._exchange()
        self._apply()
        for each in self.matrices:  # a change too small to send is dropped, so all ranks are equal
            each.array[each.urgency.rows, : each.base.shape[1]] = each.base
        self.matrices, self.messages = [], []
        logger.info("epoch %d: merged %d bytes a rank in %d rounds", epoch, self.sent, self.rounds)
