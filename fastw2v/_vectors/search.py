"""Exact search by cosine. Lengths are taken in the same pass, so they cannot go stale."""

import functools
import math
import os
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from fastw2v import _kernels
from fastw2v._threads import Crew, helper_count
from fastw2v._types import Array

SMALLEST_PART = 1 << 20  # values in the smallest part of a matrix that is worth another thread
QUERY_BLOCK = 1024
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


def cosine(a: Array, b: Array) -> Any:
    """Exactly 1 for a vector and itself, and 0 if either is zero."""
    a, b = _widened(a), _widened(b)
    return a.dtype.type(float(a.dot(b)) / (math.sqrt(float(a.dot(a)) * float(b.dot(b))) or 1))


@functools.cache
def _crew() -> Crew:
    return Crew(helper_count() - 1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.cache_clear)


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
    parts = max(1, min(_crew().workers + 1, rows.size // SMALLEST_PART))
    length = -(-len(rows) // parts)
    step = max(1, length if ready else SMALLEST_PART // len(query))

    def scan(first: int) -> None:
        for start in range(first, min(first + length, len(rows)), step):
            part = slice(start, min(start + step, first + length))
            block = rows[part] if ready else np.array(rows[part], np.float32, order="C")
            _kernels.active.cosines(block, query, scores[part])

    others = [_crew().submit(scan, part * length) for part in range(1, parts)]
    scan(0)
    for other in others:
        other.result()
    return scores


class Best:
    """The `count` best rows so far for each of several queries; -1 where there is none yet."""

    def __init__(self, queries: int, count: int) -> None:
        self.scores = np.full((queries, count), -np.inf, np.float32)
        self.rows = np.full((queries, count), -1, np.int64)

    def offer(
        self, scores: Array, first_row: int, analogies: Array | None = None, multiply: bool = False
    ) -> None:
        _kernels.active.keep_best(scores, first_row, self.scores, self.rows, analogies, multiply)

    def ranked(self) -> list[Ranking]:
        order = np.arange(len(self.rows))[:, None], np.lexsort((self.rows, -self.scores))
        pairs = zip(self.rows[order].tolist(), self.scores[order].tolist(), strict=True)
        return [zip(takewhile((0).__le__, rows), scores, strict=False) for rows, scores in pairs]


def best_of(scores: Array, count: int) -> Ranking:
    """The rows with the highest scores, best first. Of equal scores the earlier row leads."""
    if count > 256:
        rows = np.argsort(-scores, kind="stable")[:count]
        rows = rows[~np.isnan(scores[rows])]
        return zip(rows.tolist(), scores[rows].tolist(), strict=True)
    best = Best(1, count)
    best.offer(scores[None], 0)
    return best.ranked()[0]


def unit_blocks(rows: Array, queries: int) -> Iterator[tuple[int, Array]]:
    """The rows at length 1, in blocks whose scores stay in cache, each with its first row."""
    step = max(1, SCORE_BLOCK // max(queries, rows.shape[1]))
    for start in range(0, len(rows), step):
        yield start, unit_rows(np.asarray(rows[start : start + step], np.float32))


def best_of_each(rows: Array, queries: Array, count: int) -> list[Ranking]:
    """`best_of` the cosines of each of many unit vectors, through matrix products."""
    best = Best(len(queries), max(1, min(count, len(rows))))
    for start, units in unit_blocks(rows, len(queries)):
        best.offer(queries @ units.T, start)
    return best.ranked()


def cosmul(positive: list[Array], negative: list[Array]) -> Array:
    """3CosMul, from each term's cosines."""
    scores = np.empty_like(positive[0])
    _kernels.active.cosmul(np.array(positive + negative), len(positive), scores)
    return scores
