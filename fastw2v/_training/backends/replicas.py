"""Training on several ranks: each trains its own replica for a round, then they merge changes.

It is the rule of `sharing`, with rounds for ticks: a row is merged before the steps that it has
missed can overshoot, and a row that is too busy even for one round hands back part of its change.
"""

import logging
import zlib
from collections.abc import Iterable, Iterator
from itertools import count

import numpy as np

from fastw2v._corpus.batches import LARGEST_BATCH
from fastw2v._threads import Crew
from fastw2v._training import sharing
from fastw2v._training._merging import apply_changes, drop_unchanged, find_changes
from fastw2v._training.backends.threads import Batch, Threads
from fastw2v._training.call import Call, Outcome
from fastw2v._training.cluster import Cluster

logger = logging.getLogger("fastw2v.models.word2vec")

ROUNDS = 200  # in one call, for each rank after the first
SHORTEST_ROUND = 20  # tokens of one rank
RAMP = 32  # a round adds at most this share to the tokens read so far
CAUTION = 3  # ranks all merge at one moment, so they overshoot sooner than threads do
LEVELS = 6  # every row is merged at least once in 2 ** LEVELS rounds
BLOCK = 1 << 18  # values that are merged at once


def next_chance(number: int, period: float, last: bool) -> float:
    """How long a row that is not merged after this round might have to wait in all."""
    level = (number & -number).bit_length()
    return np.inf if last or level > LEVELS else period * (1 << level)


class Replica:
    """One matrix: the rows that training can reach, busiest first, as they were last merged."""

    def __init__(self, table: sharing.Table, cluster: Cluster) -> None:
        self.array, self.cluster = table.array, cluster
        load = cluster.bcast(table.load)  # unlike CPUs may round it differently
        self.rows = np.argsort(-load, kind="stable")[: np.count_nonzero(load)]
        self.longest = sharing.safe_periods(load[self.rows]) / CAUTION
        self.base = self.array[self.rows]
        self.changes = np.empty_like(self.base[: BLOCK // self.array.shape[1] + 1])

    def merge(self, period: float, wait: float) -> int:
        """Merge the rows that cannot `wait`, and return the bytes sent.

        Both arguments are in positions of the other ranks, times the rate.
        """
        due, step = self.longest.searchsorted(wait), len(self.changes) or 1
        blocks = (slice(start, min(start + step, due)) for start in range(0, due, step))
        return sum(self._merge_block(block, period) for block in blocks)

    def _merge_block(self, block: slice, period: float) -> int:
        rows, base = self.rows[block], self.base[block]
        changes, squares = self.changes[: len(rows)], np.empty(len(rows), np.float32)
        find_changes(self.array, rows, base, changes, squares)
        totals = changes[: drop_unchanged(changes, self.cluster.allreduce(squares))]
        gains = sharing.gains(self.longest[block], period)
        apply_changes(self.array, rows, base, self.cluster.allreduce(totals), squares, gains)
        return squares.nbytes + totals.nbytes


class Replicas(Threads):
    """Its counts, rates and outcomes are those of all ranks together."""

    @staticmethod
    def accepts(call: Call) -> bool:
        return call.cluster.size > 1

    def open(self) -> None:
        super().open()
        call, self.cluster, workers = self.call, self.call.cluster, self.plan.settings.workers
        self.cluster.warn_if_confined(call.weights.model.workers)
        self.first_seed, self.compared = self.cluster.rank << 32, False
        rounds = ROUNDS * (self.cluster.size - 1)
        even = call.schedule.tokens * call.schedule.epochs // (rounds * self.cluster.size)
        self.longest_round = max(SHORTEST_ROUND, even)
        # Small batches keep every thread busy until a round ends.
        batches = 1 if workers == 1 else 4 * workers
        self.batch_sizes = SHORTEST_ROUND, min(self.longest_round // batches, LARGEST_BATCH)

    def outcomes(self, crew: Crew, batches: Iterable[Batch]) -> Iterator[Outcome]:
        if not self.compared:  # the first epoch, or a callback may have made edits
            self.compared = True
            sums = [zlib.crc32(table.array.data) for table in self.plan.matrices]
            self.cluster.agree({"the checksums of their weights": sums})
        replicas = [Replica(table, self.cluster) for table in self.plan.matrices]
        remaining, sent = iter(batches), 0
        for number in count(1):
            rate = self.rate()
            outcome = self._round(crew, remaining)
            period = outcome.kept * rate * (1 - 1 / self.cluster.size)  # that a rank missed
            wait = next_chance(number, period, last=not self.pace)
            sent += sum(replica.merge(period, wait) for replica in replicas)
            yield outcome
            if not self.pace:
                break
        epoch = self.call.epochs_done
        logger.info("epoch %d: merged %d bytes a rank in %d rounds", epoch, sent, number)

    def _round(self, crew: Crew, remaining: Iterator[Batch]) -> Outcome:
        before = self.sentences, self.tokens
        ramp = (self.call.read + self.tokens) // (RAMP * self.cluster.size)
        quota = max(SHORTEST_ROUND, min(ramp, self.longest_round))
        sentences = tokens = has_more = 0

        def taken() -> Iterator[Batch]:
            nonlocal sentences, tokens, has_more
            for batch in remaining:
                sentences, tokens = sentences + batch[1], tokens + batch[2]
                yield batch
                if has_more := tokens >= quota:
                    return

        outcomes = super().outcomes(crew, taken())
        done = sum((outcome[:4] for outcome in outcomes), np.zeros(4))
        totals = self.cluster.allreduce(np.append(done, [sentences, tokens, has_more]))
        kept, read, loss, predictions, sentences, tokens, ranks_with_more = totals.tolist()
        self.sentences, self.tokens = before[0] + int(sentences), before[1] + int(tokens)
        self.pace = int(ranks_with_more)
        return Outcome(int(kept), int(read), loss, int(predictions), self.rate())
