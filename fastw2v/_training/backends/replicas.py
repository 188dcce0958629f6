"""Replicas that each train alone for a round, and then merge their changes in a fixed order.

It is the rule of `sharing`, with rounds for ticks: a row is merged before the steps that it has
missed can overshoot, and a row that is too busy even for one round hands back part of its change.
The replicas are the threads of a deterministic run, or the ranks of an MPI job.
"""

from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from fastw2v._corpus.batches import LARGEST_BATCH
from fastw2v._threads import Crew, result_of
from fastw2v._training.backends.threads import Batch, Threads
from fastw2v._training.call import Call, Outcome
from fastw2v._training.engine import Job
from fastw2v._training.transports import Transport
from fastw2v._training.transports.ranks import BetweenRanks
from fastw2v._training.transports.threads import BetweenThreads

# In one call, for each replica. CBOW's rows move together, so they go stale sooner.
SKIP_GRAM_ROUNDS, CBOW_ROUNDS = 200, 400
SHORTEST_ROUND = 20  # tokens of one replica
RAMP = 32  # a round adds at most this share to the tokens read so far
LEVELS = 6  # every row is merged at least once in 2 ** LEVELS rounds


def rounds_for(replicas: int, sg: bool) -> int:
    """Two replicas need few, since they cannot overshoot by much."""
    return (SKIP_GRAM_ROUNDS if sg else CBOW_ROUNDS) * (replicas if replicas > 2 else 1)


def next_chance(number: int, period: float, last: bool) -> float:
    """How long a row that is not merged after this round might have to wait in all."""
    level = (number & -number).bit_length()
    return np.inf if last or level > LEVELS else period * (1 << level)


class Replicas(Threads):
    """Its counts, rates and outcomes are those of all replicas together."""

    transport: Transport

    @staticmethod
    def accepts(call: Call) -> bool:
        settings = call.weights.settings()
        return call.cluster.size > 1 or (settings.deterministic and settings.workers > 1)

    def open(self) -> None:
        super().open()
        call, cluster = self.call, self.call.cluster
        self.transport = (
            BetweenRanks(self.plan, cluster) if cluster.size > 1 else BetweenThreads(self.plan)
        )
        cluster.warn_if_confined(call.weights.model.workers)
        self.first_seed, replicas = cluster.rank << 32, self.transport.replicas
        rounds = rounds_for(replicas, self.plan.settings.sg)
        even = call.schedule.tokens * call.schedule.epochs // (rounds * replicas)
        self.longest_round = min(even, self.transport.longest_round)
        self.batch_size = lambda done: self._batch_size(call.read + done * cluster.size)

    def _length(self, read: int) -> int:
        """The tokens that one replica trains in a round."""
        ramp = read // (RAMP * self.transport.replicas)
        return max(SHORTEST_ROUND, min(ramp, self.longest_round))

    def _batch_size(self, read: int) -> int:
        length, parts = self._length(read), self.transport.fewest_batches
        return max(length // max(parts, -(-length // LARGEST_BATCH)), SHORTEST_ROUND)

    def outcomes(self, crew: Crew, batches: Iterable[Batch]) -> Iterator[Outcome]:
        transport, remaining, ready = self.transport, iter(batches), list[Batch]()
        transport.start_epoch()
        for number in count(1):
            rate = self.rate()
            outcome = self._round(crew, remaining, ready)
            period = outcome.kept * rate * (1 - 1 / transport.replicas)  # that a replica missed
            transport.merge(crew, period, next_chance(number, period, last=not self.pace))
            yield outcome
            if not self.pace:
                break
        transport.finish_epoch(self.call.epochs_done)

    def _round(self, crew: Crew, remaining: Iterator[Batch], ready: list[Batch]) -> Outcome:
        cluster, read = self.call.cluster, self.call.read + self.tokens
        each = max(self._length(read) // self._batch_size(read), 1)
        wanted, before = (
            each * self.transport.replicas // cluster.size,
            (self.sentences, self.tokens),
        )
        ready += islice(remaining, max(wanted - len(ready), 0))
        taken, ready[:wanted] = ready[:wanted], []
        running = self.transport.start(crew, self._work_in_turn, list(map(self._job, taken)))
        ready += islice(remaining, max(wanted - len(ready), 0))  # while the threads are busy
        done = sum((outcome[:4] for jobs in running for outcome in result_of(jobs)), np.zeros(4))
        own = np.array([*done, *sum((batch[1:] for batch in taken), np.zeros(2)), bool(ready)])
        kept, read, loss, predictions, *totals = cluster.allreduce(own).tolist()
        sentences, tokens, self.pace = map(int, totals)
        self.sentences, self.tokens = before[0] + sentences, before[1] + tokens
        return Outcome(int(kept), int(read), loss, int(predictions), self.rate())

    def _work_in_turn(self, jobs: list[Job]) -> list[Outcome]:
        return list(map(self._work, jobs))
