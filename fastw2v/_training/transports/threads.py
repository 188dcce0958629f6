"""Threads as replicas. During a round they only read the model, and train copies of its rows."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np

from fastw2v._arrays import whole_lines, zeros
from fastw2v._threads import Crew, usable_cores, usable_memory
from fastw2v._training._merging import merge_copies
from fastw2v._training.call import Outcome
from fastw2v._training.engine import Job
from fastw2v._training.plan import Plan
from fastw2v._training.sharing import Replica, Table
from fastw2v._training.transports import Transport, Urgency, Work
from fastw2v._types import Array

FEWEST_COPIES = 1 << 17  # rows of a matrix that a thread may hold, however small that is
COPIED_SHARE = 8  # or one row in so many
SMALLEST_PART = 2000  # copies that are worth another thread


def _room(table: Table) -> int:
    """A thread's copies are all merged and dropped once they are more than this."""
    return min(len(table.array), max(FEWEST_COPIES, len(table.array) // COPIED_SHARE))


def _bytes(table: Table) -> int:
    """For one thread. A round adds about as many copies again, at the most."""
    rows, size = map(int, table.array.shape)
    return min(rows, 2 * _room(table)) * (4 * whole_lines(size) + 4) + 4 * rows


class Copies:
    """All threads' copies of one matrix. There is room for every row, in pages not yet used."""

    def __init__(self, table: Table, threads: int) -> None:
        (rows, size), self.array, self.room = table.array.shape, table.array, _room(table)
        self.slots, self.owners = (np.zeros((threads, rows + 1), np.int32) for _ in range(2))
        self.rows = zeros((threads, rows + 1, whole_lines(size)))
        self.urgency = Urgency(table.load, threads)
        self.places = np.full(rows, len(self.urgency.rows) - 1)
        self.places[self.urgency.rows] = np.arange(len(self.urgency.rows))

    def of(self, thread: int) -> Replica:
        return Replica(self.slots[thread], self.owners[thread], self.rows[thread])

    def merges(self, period: float, wait: float, parts: int) -> list[Callable[[], None]]:
        """Tasks that each have their own rows, so their order makes no difference."""
        due = self.urgency.due(wait)
        self.is_whole = due == len(self.urgency.rows) or self.owners[:, 0].max() > self.room
        if self.is_whole:
            held = np.sort(np.concatenate(self._held())).astype(np.int64)
            rows = held[np.diff(held, prepend=-1) > 0]
            gains = self.urgency.gains(self.places[rows], period) if len(rows) else np.empty(0)
        else:
            rows, gains = self.urgency.rows[:due], self.urgency.gains(slice(due), period)
        merge = partial(merge_copies, self.array, self.slots, self.rows)
        step = max(SMALLEST_PART // len(self.slots), -(-len(rows) // parts), 1)
        shares = (slice(start, start + step) for start in range(0, len(rows), step))
        return [partial(merge, rows[share], gains[share], not self.is_whole) for share in shares]

    def drop_merged(self) -> None:
        if self.is_whole:
            for slots, held in zip(self.slots, self._held(), strict=True):
                slots[held] = 0
            self.owners[:, 0] = 0

    def _held(self) -> list[Array]:
        return [owners[1 : owners[0] + 1] for owners in self.owners]


class BetweenThreads(Transport):
    def __init__(self, plan: Plan) -> None:
        self.replicas, tables = plan.settings.workers, plan.matrices
        needed = self.replicas * sum(map(_bytes, tables.values()))
        if needed + sum(table.array.nbytes for table in tables.values()) > usable_memory():
            raise MemoryError(
                f"deterministic=True on {self.replicas} workers needs {needed / 2**30:.1f} GB "
                f"beside the model, and there are {usable_memory() / 2**30:.1f}. Use fewer workers."
            )
        self.copies = {name: Copies(table, self.replicas) for name, table in tables.items()}
        self.views: list[Any] = [
            {
                name: table._replace(replica=self.copies[name].of(n))
                for name, table in tables.items()
            }
            for n in range(self.replicas)
        ]
        if large := [_room(table) for table in tables.values() if _room(table) < len(table.array)]:
            self.longest_round = min(large) // (1 + plan.settings.negative)

    def start(self, crew: Crew, work: Work, jobs: list[Job]) -> list[Future[list[Outcome]]]:
        views = cycle(self.views)
        jobs = [job._replace(plan=replace(job.plan, **next(views))) for job in jobs]
        return [crew.submit(work, jobs[n :: self.replicas]) for n in range(self.replicas)]

    def merge(self, crew: Crew, period: float, wait: float) -> None:
        parts = min(self.replicas, usable_cores())
        tasks = [task for each in self.copies.values() for task in each.merges(period, wait, parts)]
        list(crew.stream(lambda task: task(), tasks, len(tasks)))
        for each in self.copies.values():
            each.drop_merged()
