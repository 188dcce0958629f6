"""Which rows each thread trains in private, and how often it merges them back.

A row that several cores write moves between their caches at every use. A private copy ends that,
but threads that miss too many of each other's steps all make the same correction, and overshoot.
"""

from typing import NamedTuple

import numpy as np

from fastw2v._types import Array

PRIVATE_ROWS = 256  # of each matrix
SHORTEST_PERIOD = 4  # uses of a row between two merges, for a copy to repay its cost
LONGEST_PERIOD = 32
UNSEEN_RATE = 10.0  # the summed rate of all replicas' steps on a row between two merges
MOST_DAMPED = 0.01  # as a share of all rows
DAMPED_USES = 1 / 32  # a position's use of the least busy row that may be damped


class Replica(NamedTuple):
    """One thread's copies of the rows that it has used. matrix.pxd describes the fields."""

    slots: Array
    owners: Array
    rows: Array


class Table(NamedTuple):
    """A matrix and its private rows. matrix.pxd describes the fields."""

    array: Array
    load: Array  # the pairs that train each row at an average position
    private: range = range(0)
    gain: float = 1.0
    replica: Replica | None = None


def safe_periods(load: Array) -> Array:
    """How long each row may go between merges, in positions of all replicas times the rate."""
    return UNSEEN_RATE / load


def gains(longest: Array, period: float) -> Array:
    """The share of its change that each row hands back. It is 1 unless the period is unsafe."""
    return longest / np.maximum(longest, period)


class Sharing(NamedTuple):
    """How long threads may keep a row to themselves, in uses of that row."""

    safe: float  # 0 for one thread, which needs no private rows

    @classmethod
    def of(cls, pairs: int, rate: float, workers: int) -> "Sharing":
        """Each use of a row trains it with `pairs` pairs."""
        return cls(UNSEEN_RATE / (pairs * rate * workers) if workers > 1 and rate > 0 else 0)

    @property
    def period(self) -> int:
        """The positions between two merges, or 0 if there are none."""
        if self.safe >= SHORTEST_PERIOD:
            return int(min(self.safe, LONGEST_PERIOD))
        return LONGEST_PERIOD if self.safe else 0

    def table(self, array: Array, uses: Array, pairs: int, is_output: bool) -> Table:
        """`uses` is how often a position uses each row."""
        if self.safe >= SHORTEST_PERIOD:
            return Table(array, uses * pairs, _busiest(uses, PRIVATE_ROWS))
        # With many threads no period is safe, so a private row hands back part of its change. The
        # few busiest outputs have steps to spare. If an input lagged, its outputs would grow.
        count = int((uses >= DAMPED_USES).sum()) if self.safe and is_output else 0
        if not 0 < count <= MOST_DAMPED * len(array):
            return Table(array, uses * pairs)
        return Table(array, uses * pairs, _busiest(uses, count), self.safe / self.period)


def _busiest(uses: Array, count: int) -> range:
    """The busiest stretch of rows. Words fall in frequency, and a tree's nodes rise."""
    count, totals = min(count, len(uses)), np.append(0, uses.cumsum())
    first = int((totals[count:] - totals[: len(totals) - count]).argmax())
    return range(first, first + count)
