"""Exact search by cosine. Lengths are taken in the same pass, so they cannot go stale."""

import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from fastw2v import _kernels
from fastw2v._arrays import zeros
from fastw2v._corpus.batches import Encoded
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array

SMALLEST_PART = 1 << 20  # values in the smallest part of a matrix that is worth another thread
QUERY_BLOCK = 2048
SCORE_BLOCK = 1 << 20  # scores that are worked out at once; they should stay in cache

# Rows and their scores, best first.
Ranking = Iterator[tuple[int, float]]


def _widened(array: Any) -> Array:
    """Squares of float16 and of integers overflow."""
    array = np.asarray(array)
    wide: Array = array if array.dtype.char in "fd" else array.astype(np.float32)
    return wide


def row_norms(rows: Array) -> Array:
    dtype = np.promote_types(rows.dtype, np.float32)
    norms: Array = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=dtype))
    return norms


def unit_rows(rows: Array, norms: Array | None = None, out: Array | None = None) -> Array:
    norms = row_norms(rows) if norms is None else norms
    if out is None and rows.dtype.kind == "f":
        out = np.empty(rows.shape, rows.dtype)
    units: Array = np.divide(rows, np.where(norms == 0, 1, norms)[:, None], out=out)
    return units


def unit_vector(vector: Array) -> Array:
    wide = _widened(vector)
    unit: Array = wide / (math.sqrt(wide.dot(wide)) or 1)
    return unit.astype(np.float16) if vector.dtype.char == "e" else unit


def as_query(vector: Array) -> Array:
    """The vector at length 1, as float32."""
    vector = _widened(vector)
    if not math.isfinite(length := math.sqrt(vector.dot(vector))):
        raise ValueError("the query's vector holds NaN or infinity")
    return np.asarray(vector / (length or 1), np.float32)


def cosine(a: Array, b: Array) -> "np.floating[Any]":
    """Exactly 1 for a vector and itself, and 0 if either is zero."""
    a, b = _widened(a), _widened(b)
    kind: type[np.floating[Any]] = a.dtype.type
    return kind(float(a.dot(b)) / (math.sqrt(float(a.dot(a)) * float(b.dot(b))) or 1))


@functools.cache
def _crew() -> Crew:
    return Crew(helper_count() - 1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.cache_clear)


def _in_parallel(function: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    others = [_crew().submit(function, part) for part in parts[1:]]
    return [function(parts[0]), *(other.result() for other in others)]


def _divided(count: int, most_parts: int) -> list[range]:
    """Even parts, at most one for each thread."""
    length = -(-count // max(1, min(_crew().workers + 1, most_parts))) or 1
    return [range(count)[start : start + length] for start in range(0, count or 1, length)]


def _readable(rows: Array, part: range, is_ready: bool) -> Iterator[tuple[slice, Array]]:
    """Some rows as they are if a kernel can read them, and else as small float32 copies."""
    step = max(1, len(part) if is_ready else SMALLEST_PART // rows.shape[1])
    for start in part[::step]:
        block = slice(start, min(start + step, part.stop))
        yield block, rows[block] if is_ready else np.array(rows[block], np.float32, order="C")


def cosines(rows: Array, vector: Array) -> Array:
    """Each row's cosine with `vector`, as float32."""
    if vector.shape != rows.shape[1:]:
        raise ValueError(f"the query has shape {vector.shape}, not {rows.shape[1:]}")
    query = as_query(vector)
    scores = np.empty(len(rows), np.float32)
    ready = rows.dtype == np.float32 and rows.flags.c_contiguous and rows.flags.aligned
    if ready and rows.size < 2 * SMALLEST_PART:
        _kernels.active.cosines(rows, query, scores)
        return scores

    def scan(part: range) -> None:
        for block, values in _readable(rows, part, ready):
            _kernels.active.cosines(values, query, scores[block])

    _in_parallel(scan, _divided(len(rows), rows.size // SMALLEST_PART))
    return scores


class Best(NamedTuple):
    """The best rows so far for each of several queries; -1 where there is none yet."""

    scores: Array
    rows: Array

    @classmethod
    def empty(cls, queries: int, count: int) -> "Best":
        shape = queries, count
        return cls(np.full(shape, -np.inf, np.float32), np.full(shape, -1, np.int64))

    def offer(self, scores: Array, first_row: int, **options: Any) -> None:
        _kernels.active.keep_best(scores, first_row, self.scores, self.rows, **options)

    def sorted(self, count: int | None = None) -> "Best":
        """Best first. Of equal scores the earlier row leads."""
        order = np.lexsort((self.rows, -self.scores))[:, :count]
        places = np.arange(len(order))[:, None], order
        return Best(self.scores[places], self.rows[places])

    def ranked(self) -> list[Ranking]:
        pairs = zip(*(array.tolist() for array in self.sorted()), strict=True)
        return [zip(takewhile((0).__le__, rows), scores, strict=False) for scores, rows in pairs]


def best_of(scores: Array, count: int, allowed: Array | None = None) -> Ranking:
    """The rows with the highest scores, best first. Of equal scores the earlier row leads."""
    if count > 256:
        rows = np.flatnonzero(~np.isnan(scores) & (True if allowed is None else allowed))
        rows = rows[np.argsort(-scores[rows], kind="stable")[:count]]
        return zip(rows.tolist(), scores[rows].tolist(), strict=True)
    best = Best.empty(1, count)
    best.offer(scores[None], 0, allowed=allowed)
    # NumPy would take longer to sort so few than the search took.
    found = sorted(zip((-best.scores[0]).tolist(), best.rows[0].tolist(), strict=True))
    return ((row, -negated) for negated, row in found if row >= 0)


def unit_blocks(rows: Array, queries: int) -> Iterator[tuple[int, Array]]:
    """The rows at length 1, in blocks whose scores stay in cache, each with its first row."""
    step = max(1, SCORE_BLOCK // max(queries, rows.shape[1]))
    for start in range(0, len(rows), step):
        yield start, unit_rows(np.asarray(rows[start : start + step], np.float32))


def _panels(queries: Array) -> Array:
    """The layout that products.pxi describes."""
    kernels, (count, size) = _kernels.active, queries.shape
    width = kernels.WIDE_PANEL if count > kernels.NARROW_PANEL else kernels.NARROW_PANEL
    panels = zeros((-(-count // width), size, width))
    panel, lane = np.divmod(np.arange(count), width)
    panels[panel, :, lane] = queries
    return panels


def best_of_each(
    rows: Array,
    queries: Array,
    count: int,
    barred: Encoded | None = None,
    allowed: Array | None = None,
    unit: bool = True,
) -> Best:
    """For each query, its `count` best rows by dot product, sorted. `unit` scales the rows to 1.

    `barred` lists the rows that each query must not get. Give at most QUERY_BLOCK queries.
    """
    barred = barred or Encoded.of([()] * len(queries))
    in_order = barred.ids[np.lexsort((barred.ids, barred.owners()))].astype(np.int64)
    starts = np.append(0, barred.ends).astype(np.int64)
    ready = rows.dtype == np.float32 and rows.strides[1] == 4 and rows.flags.aligned

    def scan(asked: range, part: range) -> Best:
        best, panels = Best.empty(len(asked), count), _panels(queries[asked.start : asked.stop])
        bars = in_order, starts[asked.start : asked.stop + 1]
        for block, values in _readable(rows, part, ready):
            mask = None if allowed is None else allowed[block]
            _kernels.active.keep_best_products(
                values, block.start, panels, unit, mask, *bars, *best
            )
        return best

    if not (len(queries) and count):
        return Best.empty(len(queries), count)
    # Each thread has its own queries if there are many, since its heaps then fill only once.
    if len(groups := _divided(len(queries), len(queries) // 256)) > 1:
        found = _in_parallel(lambda asked: scan(asked, range(len(rows))).sorted(), groups)
        return Best(*map(np.vstack, zip(*found, strict=True)))
    parts = _divided(len(rows), rows.size * (1 + len(queries) // 16) // SMALLEST_PART)
    found = _in_parallel(lambda part: scan(groups[0], part), parts)
    return Best(*map(np.hstack, zip(*found, strict=True))).sorted(count)


def cosmul(positive: list[Array], negative: list[Array]) -> Array:
    """3CosMul, from each term's cosines."""
    scores = np.empty_like(positive[0])
    _kernels.active.cosmul(np.array(positive + negative), len(positive), scores)
    return scores
