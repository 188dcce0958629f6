"""Which rows each thread trains in private, and how often it merges them back.

A row that several cores write moves between their caches at every use. A private copy ends that,
but threads that miss too many of each other's steps all make the same correction, and overshoot.
"""

from typing import NamedTuple

import numpy as np

from fastw2v._types import Array

TICK = 32  # positions between two merges of the busiest rows; a power of two
HORIZON = 4096  # positions that all threads together may train between two merges of any row
FEWEST_USES = 4  # between two merges, for a copy to repay its cost
UNSEEN_RATE = 10.0  # the summed rate of all replicas' steps on a row between two merges
MOST_DAMPED = 0.01  # as a share of all rows


class Weights(NamedTuple):
    """A matrix and its private rows. matrix.pxd describes the fields."""

    array: Array
    load: Array  # the pairs that train each row at an average position
    slots: Array | None = None
    first: int = 0
    busy: Array | None = None
    gains: Array | None = None
    due: Array | None = None


def safe_periods(load: Array) -> Array:
    """How long each row may go between merges, in positions of all replicas times the rate."""
    return UNSEEN_RATE / load


def gains(longest: Array, period: float) -> Array:
    """The share of its change that each row hands back. It is 1 unless the period is unsafe."""
    return longest / np.maximum(longest, period)


def share_out(
    array: Array, uses: Array, pairs: int, rate: float, workers: int, may_damp: bool
) -> Weights:
    """`uses` is how often a position uses each row, and each use trains it with `pairs` pairs."""
    shared = Weights(array, uses * pairs)
    if workers == 1 or rate <= 0:
        return shared
    periods = TICK << np.arange(max(1, (HORIZON // workers // TICK).bit_length()))
    busy = np.flatnonzero(uses * periods[-1] >= FEWEST_USES)
    busy = busy[np.argsort(-uses[busy], kind="stable")].astype(np.int32)
    longest = safe_periods(shared.load[busy]) / (rate * workers)

    # An output row that is too busy even for one tick hands back only part of its change. A few
    # have steps to spare, but a model with many would learn more slowly, so there they stay shared.
    # So does such an input row: if it lagged, the outputs would grow to make up for it.
    if (too_busy := np.count_nonzero(longest < TICK)) > may_damp * MOST_DAMPED * len(array):
        busy, longest = busy[too_busy:], longest[too_busy:]
    if not len(busy):
        return shared
    due = np.append(np.searchsorted(longest, periods[1:]), len(busy)).astype(np.int32)
    first = int(busy.min())
    slots = np.full(busy.max() - first + 2, -1, np.int32)
    slots[busy - first] = np.arange(len(busy))
    return Weights(*shared[:2], slots, first, busy, gains(longest, TICK).astype(np.float32), due)
